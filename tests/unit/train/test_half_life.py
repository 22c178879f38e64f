from dataclasses import replace

import numpy as np
import pytest

from bdi_train.estimators.cross_validation import cross_validate
from bdi_train.estimators.half_life import select_half_life
from bdi_train.settings import SYSTEMS
from bdi_train.training_set import HALF_LIFE_CANDIDATE_DAYS
from support.evidence import build_evidence
from support.training import DEFAULT_LAYOUT, STATE_WIDTH, build_default_features, build_training_set

SUBJECT_COUNT = 60
AGES = np.arange(0, 360, 4)


def simulate_diaries(signal_days, seed):
    """Return rows whose noisy posts reflect the total only in the last `signal_days`."""
    rng = np.random.default_rng(seed)
    totals, earlier_totals = rng.integers(0, 64, (2, SUBJECT_COUNT))
    states = np.where(signal_days > AGES, totals[:, None], earlier_totals[:, None])
    states = states + rng.normal(0, 20, states.shape)
    evidence = [build_evidence({})] * SUBJECT_COUNT

    def compute_features(days):
        means = np.average(states, axis=1, weights=0.5 ** (AGES / days))
        return build_default_features(np.tile(means[:, None], STATE_WIDTH), evidence)

    data = build_training_set(compute_features(np.inf), totals.tolist(), layout=DEFAULT_LAYOUT)
    features = {days: compute_features(days) for days in HALF_LIFE_CANDIDATE_DAYS}
    rows = [
        replace(row, by_half_life={days: (features[days][index], 10) for days in features})
        for index, row in enumerate(data.rows)
    ]
    return replace(data, rows=rows)


@pytest.mark.parametrize(("signal_days", "expected"), [(14, {3, 7}), (120, {14, 30})])
def test_recent_signal_selects_decay(signal_days, expected):
    assert select_half_life(simulate_diaries(signal_days, seed=0)) in expected


def test_stable_signal_selects_no_decay():
    choices = [select_half_life(simulate_diaries(np.inf, seed)) for seed in range(6)]
    assert choices.count(None) >= 5
    assert set(choices) <= {None, 365}


def test_undated_study_has_no_half_life():
    data = simulate_diaries(14, seed=0)
    undated = replace(data, rows=[replace(row, by_half_life={}) for row in data.rows])
    assert select_half_life(undated) is None


def test_undated_rows_keep_their_features():
    data = simulate_diaries(14, seed=0)
    data = replace(data, rows=[replace(data.rows[0], by_half_life={}), *data.rows[1:]])
    decayed = data.apply_half_life(select_half_life(data))
    assert (decayed.vectors != data.vectors).any(axis=1).tolist() == [False] + [True] * 59


def test_cross_validation_applies_half_life():
    data = simulate_diaries(14, seed=0)
    held_out = cross_validate(data, SYSTEMS["default"].override(trees=30, folds=2))
    assert np.corrcoef([estimate.total for estimate in held_out.estimates], data.totals)[0, 1] > 0.7
