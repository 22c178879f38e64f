from datetime import datetime

import pytest

from bdi_core.preprocessing import PreprocessedPost
from bdi_core.schemas import Post
from bdi_handlers.timeline import group_rows_by_period


@pytest.mark.parametrize(
    ("period", "last_day", "expected_range"),
    [
        ("week", "2020-02-29", ("2020-02-24", "2020-03-01")),
        ("quarter", "2020-02-29", ("2020-01-01", "2020-03-31")),
        ("auto", "2020-04-01", ("2020-02-24", "2020-03-01")),
        ("auto", "2021-04-01", ("2020-02-01", "2020-02-29")),
        ("auto", "9999-12-31", ("2020-01-01", "2020-12-31")),
        ("week", "9999-12-31", ("2020-02-24", "2020-03-01")),
    ],
)
def test_first_period_date_range(period, last_day, expected_range):
    days = "2020-02-29", last_day
    posts = [PreprocessedPost("", datetime.fromisoformat(day), 0, Post(text="")) for day in days]
    first_range = next(iter(group_rows_by_period(posts, period)))
    assert tuple(map(str, first_range)) == expected_range
