"""Input texts for the benchmarks."""

import random
from itertools import islice
from pathlib import Path

from bdi_client import read_histories
from bdi_core.preprocessing import PreprocessingSettings, preprocess_history
from bdi_train.starter.corpus import read_corpus

_RNG = random.Random(0)


def load_sample_history(post_count: int, path: Path | None = None) -> list[str]:
    """Load the texts of one history.

    Args:
        post_count: The target number of posts.
        path: A file or directory of histories. Defaults to a sample of the starter corpus.

    Returns:
        The preprocessed history in `path` whose length is nearest to `post_count`, or that sample.
    """
    if path is None:
        return [post.text for post in _RNG.sample(read_corpus(), post_count)]
    posts = min(read_histories(path).values(), key=lambda posts: abs(len(posts) - post_count))
    return [post.text for post in preprocess_history(posts, PreprocessingSettings()).posts]


def shuffle_words(texts: list[str]) -> list[str]:
    """Return the words of `texts` shuffled into texts of the same lengths, to avoid cache hits."""
    words = [word for text in texts for word in text.split()]
    shuffled_words = iter(_RNG.sample(words, len(words)))
    return [" ".join(islice(shuffled_words, len(text.split()))) for text in texts]
