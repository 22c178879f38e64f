"""Choosing how quickly a post's weight decays with its age."""

import numpy as np

from bdi_train.estimators.totals import fit_weighted_ridge, is_significant_gain
from bdi_train.training_set import TrainingSet

_MIN_GAIN_IN_STANDARD_ERRORS = 1


def select_half_life(data: TrainingSet) -> float | None:
    """Choose among the half-lives that the rows have features for, by leaving out each subject.

    Args:
        data: The training rows, with no decay applied.

    Returns:
        The best half-life in days, or None unless it is clearly better than no decay.
    """
    if not (candidates := sorted({days for row in data.rows for days in row.by_half_life})):
        return None
    estimates = {
        days: fit_weighted_ridge(data.apply_half_life(days)).held_out_totals
        for days in [None, *candidates]
    }
    best = min(candidates, key=lambda days: np.square(estimates[days] - data.totals).sum())
    is_better = is_significant_gain(
        estimates[best], estimates[None], data, _MIN_GAIN_IN_STANDARD_ERRORS
    )
    return best if is_better else None
