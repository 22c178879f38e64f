"""The interface through which long operations report progress."""

from collections.abc import Iterable, Iterator
from typing import Protocol


class ProgressTracker(Protocol):
    """A function that reports progress as an iterable is consumed."""

    def __call__[T](self, steps: Iterable[T], description: str, total: int) -> Iterator[T]:
        """Yield `steps` unchanged, reporting under `description` how many of `total` are done."""


def track_silently[T](steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Return an iterator over `steps`: the `ProgressTracker` that reports nothing."""
    return iter(steps)
