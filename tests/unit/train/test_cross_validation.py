import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi_train.estimators.cross_validation import cross_validate, split_folds
from bdi_train.settings import SYSTEMS
from support.training import build_training_set


def test_duplicate_subjects_do_not_leak():
    rng = np.random.default_rng(0)
    vectors, totals = rng.normal(size=(60, 80)), rng.integers(0, 64, 60).tolist()
    data = build_training_set(np.tile(vectors, (2, 1)), totals * 2, groups=[*range(60)] * 2)
    settings = SYSTEMS["bert"].override(decoder="joint", trees=30, min_samples_leaf=3)
    held_out = cross_validate(data, settings)
    # On noise, r has a standard deviation of 0.2 around 0. With leakage, it is near 1.
    assert np.corrcoef([estimate.total for estimate in held_out.estimates], data.totals)[0, 1] < 0.5
    assert sorted(held_out.learning_curve) == [15, 30, 48]  # Subjects, not rows.
    test_indices = [index for _, indices in split_folds(data, 5, 0) for index in indices]
    assert sorted(test_indices) == list(range(120))


@given(st.integers(0, 10**6))
def test_folds_are_stratified_by_total(seed):
    data = build_training_set(np.zeros((32, 1)), list(range(0, 64, 2)))
    for _, test_indices in split_folds(data, 2, seed):
        assert abs(data[test_indices].totals.mean() - 31) <= 1


@pytest.mark.parametrize("fold_count", [4, 10])
def test_fold_count_limited_to_subjects(fold_count):
    data = build_training_set(np.zeros((4, 1)), [0, 10, 20, 30])
    assert sorted(indices for _, indices in split_folds(data, fold_count, 0)) == [
        [0],
        [1],
        [2],
        [3],
    ]
