"""Batching examples of similar length, to minimize padding."""

import random
from collections.abc import Sequence
from itertools import batched

from bdi_train.spanemo.emotions import EmotionExample

type Batch = Sequence[EmotionExample]

_BATCHES_PER_SORTED_CHUNK = 50


def batch_by_length(examples: Sequence[EmotionExample], batch_size: int) -> list[Batch]:
    """Sort `examples` by text length, and split them into batches of at most `batch_size`."""
    sorted_examples = sorted(examples, key=lambda example: len(example[0]))
    return list(batched(sorted_examples, batch_size, strict=False))


def build_shuffled_batches(
    examples: Sequence[EmotionExample], batch_size: int, rng: random.Random
) -> list[Batch]:
    """Shuffle the examples, batch each chunk of them by length, and shuffle the batches.

    Args:
        examples: The training examples.
        batch_size: The maximum number of examples in a batch.
        rng: The source of both shuffles.

    Returns:
        The batches of one epoch.
    """
    shuffled_examples = rng.sample(examples, len(examples))
    chunks = batched(shuffled_examples, batch_size * _BATCHES_PER_SORTED_CHUNK, strict=False)
    batches = [batch for chunk in chunks for batch in batch_by_length(chunk, batch_size)]
    return rng.sample(batches, len(batches))
