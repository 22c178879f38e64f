"""Grouping dated posts into calendar periods."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from bdi_core.preprocessing import PreprocessedPost
from bdi_core.schemas import PeriodName

type DateRange = tuple[date, date]  # Inclusive at both ends.

_MONTHS_PER_PERIOD: dict[PeriodName, int] = {"month": 1, "quarter": 3, "year": 12}
# "auto" selects the shortest period that gives at most about 24 periods.
_MAX_HISTORY_DAYS: dict[PeriodName, int] = {"week": 120, "month": 730, "quarter": 2190}


def group_rows_by_period(
    posts: Sequence[PreprocessedPost], period: PeriodName
) -> dict[DateRange, list[int]]:
    """Group posts by their date in their own time zone. Undated posts are omitted.

    Args:
        posts: One subject's posts.
        period: The length of a period, or "auto" to select it from the history's duration.

    Returns:
        The indices into `posts` for each non-empty period, in date order.
    """
    days = {row: post.date.date() for row, post in enumerate(posts) if post.date}
    if days and period == "auto":
        period = _select_period((max(days.values()) - min(days.values())).days)
    rows_by_range = defaultdict(list)
    for row, day in days.items():
        rows_by_range[_get_date_range(day, period)].append(row)
    return dict(sorted(rows_by_range.items()))


def _select_period(history_days: int) -> PeriodName:
    periods = (name for name, max_days in _MAX_HISTORY_DAYS.items() if history_days <= max_days)
    return next(periods, "year")


def _get_date_range(day: date, period: PeriodName) -> DateRange:
    if period == "week":
        monday = day.toordinal() - day.weekday()
        return date.fromordinal(monday), date.fromordinal(min(monday + 6, date.max.toordinal()))
    first_month = day.month - (day.month - 1) % _MONTHS_PER_PERIOD[period]
    last_month = first_month + _MONTHS_PER_PERIOD[period] - 1
    _, last_day = monthrange(day.year, last_month)
    return date(day.year, first_month, 1), date(day.year, last_month, last_day)
