"""Weighting and selecting posts by age. Age is measured from the subject's own latest post."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from bdi_core.preprocessing import PreprocessedPost
from bdi_handlers.features import Float64Array

_MAX_HALVINGS = 20  # So that no weight underflows.


def compute_recency_weights(
    posts: Sequence[PreprocessedPost], half_life_days: float | None
) -> Float64Array:
    """Compute each post's weight, which halves with every `half_life_days` of age.

    Args:
        posts: One subject's posts.
        half_life_days: None for no decay.

    Returns:
        1 for the latest post. An undated post gets the mean weight of the dated ones, or 1.
    """
    weights = np.ones(len(posts))
    dates = {row: post.last_date for row, post in enumerate(posts) if post.last_date}
    if dates and half_life_days:
        latest, half_life = max(dates.values()), timedelta(half_life_days)
        halvings = np.array([(latest - date) / half_life for date in dates.values()])
        dated_weights = 0.5 ** np.minimum(halvings, _MAX_HALVINGS)
        weights[:] = dated_weights.mean()
        weights[list(dates)] = dated_weights
    return weights


def select_look_back_rows(posts: Sequence[PreprocessedPost], days: int) -> NDArray[np.int64]:
    """Return the rows dated at most `days` days before the latest, or all if none is dated."""
    ordinals = np.array(
        [post.last_date.toordinal() if post.last_date else -np.inf for post in posts], float
    )
    return np.flatnonzero(ordinals >= ordinals.max(initial=-np.inf) - days)
