"""Splitting a stream into batches of a bounded total size."""

from collections.abc import Iterable, Iterator


def batch_by_size[T](sized_values: Iterable[tuple[T, int]], max_size: int) -> Iterator[list[T]]:
    """Group consecutive values so that each batch's total size is at most `max_size`.

    Args:
        sized_values: Pairs of a value and its size.
        max_size: The limit for one batch. A larger value forms a batch by itself.

    Yields:
        Non-empty batches, in input order.
    """
    batch: list[T] = []
    batch_size = 0
    for value, size in sized_values:
        if batch and batch_size + size > max_size:
            yield batch
            batch, batch_size = [], 0
        batch.append(value)
        batch_size += size
    if batch:
        yield batch
