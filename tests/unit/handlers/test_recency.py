from datetime import UTC, datetime, timedelta

import pytest

from bdi_core.preprocessing import PreprocessedPost, PreprocessingSettings, preprocess_history
from bdi_core.schemas import Post
from bdi_handlers.recency import compute_recency_weights, select_look_back_rows

LATEST = datetime(2021, 6, 1, 12, tzinfo=UTC)


def build_aged_posts(ages):
    """Return a post for each age in days, or an undated one for None."""
    dates = [None if age is None else LATEST - timedelta(age) for age in ages]
    return [PreprocessedPost("", date, row, Post(text="")) for row, date in enumerate(dates)]


@pytest.mark.parametrize(
    ("ages", "half_life_days", "expected"),
    [
        ([14, 0, 28, 7], 14, [0.5, 1, 0.25, 0.5**0.5]),
        ([514, 500], 14, [0.5, 1]),
        ([0.25, 0], 0.25, [0.5, 1]),
        ([14, None, 0], 14, [0.5, 0.75, 1]),
        ([None, None], 14, [1, 1]),
        ([900, 0], None, [1, 1]),
        ([], 14, []),
    ],
)
def test_weight_halves_with_age(ages, half_life_days, expected):
    weights = compute_recency_weights(build_aged_posts(ages), half_life_days)
    assert weights.tolist() == pytest.approx(expected)


def test_weight_never_underflows():
    assert 0 < compute_recency_weights(build_aged_posts([700_000, 0]), 0.25)[0] < 1e-5


def test_repeated_post_counts_as_recent():
    posts = [Post(text="I feel hopeless.", date=LATEST - timedelta(age)) for age in (400, 0)]
    history = preprocess_history([*posts, Post(text="Rain.", date=LATEST)], PreprocessingSettings())
    assert compute_recency_weights(history.posts, 14).tolist() == [1, 1]
    assert select_look_back_rows(history.posts, 14).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        ([15, 14, 0, 14.4], [1, 2, 3]),
        ([515, 500], [1]),
        ([None, 0], [1]),
        ([None, None], [0, 1]),
        ([], []),
    ],
)
def test_look_back_selects_whole_days(ages, expected):
    assert select_look_back_rows(build_aged_posts(ages), 14).tolist() == expected
