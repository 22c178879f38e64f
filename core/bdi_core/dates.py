"""Parsing one date in any common format. No error quotes the input, which might be a post."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Literal

from dateutil import parser, tz

DateOrder = Literal["day-first", "month-first", "year-first"]

# Three numbers, the first of one or two digits, that are not a time of day.
_THREE_NUMBERS = re.compile(r"(?<![\w:/.+-])(\d\d?)([/. -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_CLOCK = re.compile(r" *(?:(\d\d?)(:\d\d(?::\d\d)?)(?: ([AP])M)?)?")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"(\d+)(?:[.,]\d*)?")
# dateutil would read GMT+3 as three hours west, and fails on JavaScript's name for the zone.
_UNSUPPORTED_ZONE_SYNTAX = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([A-Za-z ]+\)$")
_UNIX_EPOCH, _EXCEL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30)
_UNIX_SECONDS_BY_DIGITS = {9: 1, 10: 1, 13: 1e-3, 16: 1e-6, 19: 1e-9}
_COMPACT_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_EXCEL_DIGITS = 5
_MAX_DATE_LENGTH = 80


def find_possible_date_orders(text: str) -> set[DateOrder]:
    """Return the field orders that fit `text`, or an empty set if its format fixes the order."""
    # Unix time and ISO 8601 are nearly all the dates of a large file.
    is_plain = text.isdigit() or _ISO_DAY.match(text)
    match = None if is_plain else _THREE_NUMBERS.search(text[:_MAX_DATE_LENGTH])
    if not match:
        return set()
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    # A year-first format pads its month, so 24.3.21 is not one.
    may_start_with_year = len(match[1]) == len(match[4]) == 2 and (
        len(match[3]) == 2 or match[2] == "-"
    )
    fits: dict[DateOrder, bool] = {
        "day-first": second <= 12,
        "month-first": first <= 12,
        "year-first": may_start_with_year and second <= 12 and 0 < third <= 31,
    }
    if first == second and not fits["year-first"]:
        return set()
    return {order for order, fit in fits.items() if fit}


def parse_date(text: str, order: DateOrder | None = None) -> datetime:
    """Parse ISO 8601, Unix time, an Excel serial number or a written date.

    Args:
        text: The date, stripped of whitespace.
        order: The field order of a date such as 04/03/2021.

    Returns:
        The date, which is naive if `text` names no time zone.

    Raises:
        ValueError: If `text` is not a complete date, or is ambiguous and `order` is None.
    """
    try:
        return _parse_any_format(text, order)
    except ValueError, OverflowError:
        pass
    raise ValueError("expected a complete, unambiguous date such as 2021-03-04 18:30")


def _parse_any_format(text: str, order: DateOrder | None) -> datetime:
    if len(text) > _MAX_DATE_LENGTH:
        raise ValueError
    if len(text) == 10 and text.isdigit():
        return _UNIX_EPOCH + timedelta(0, int(text))
    if number := _NUMBER.fullmatch(text):
        return _parse_numeric_date(text.replace(",", "."), digits=number[1])
    try:
        return datetime.fromisoformat(text.replace(" UTC", "Z"))
    except ValueError:
        pass
    if numbers := _THREE_NUMBERS.search(text):
        orders = find_possible_date_orders(text)
        if not order and len(orders) > 1:
            raise ValueError
        iso_date = _format_iso_date(numbers, order or min(orders, default="day-first"))
        text = f"{iso_date} {text[: numbers.start()]} {text[numbers.end() :]}"
        if clock := _CLOCK.fullmatch(text, len(iso_date)):  # Much faster than dateutil.
            return datetime.fromisoformat(f"{iso_date} {_parse_hour(clock):02}{clock[2] or ''}")
    # dateutil fills in what is missing from a default, so two defaults must give one date.
    first, second = (
        parser.parse(
            _UNSUPPORTED_ZONE_SYNTAX.sub("", text),
            default=default,
            tzinfos=_resolve_time_zone,
            yearfirst=order == "year-first",
        )
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if first != second:
        raise ValueError
    return first


def _parse_hour(clock: re.Match[str]) -> int:
    hour = int(clock[1] or 0)
    if clock[3] and hour > 12:
        raise ValueError
    return hour % 12 + 12 * (clock[3] == "P") if clock[3] else hour


def _format_iso_date(numbers: re.Match[str], order: DateOrder) -> str:
    """Return an ISO date. dateutil would silently swap a day and month that do not fit `order`."""
    group_indices = {"day-first": (4, 3, 1), "month-first": (4, 1, 3), "year-first": (1, 3, 4)}[
        order
    ]
    year, month, day = numbers.group(*group_indices)
    return date(
        int(year) if len(year) == 4 else _expand_year(year), int(month), int(day)
    ).isoformat()


@cache
def _expand_year(two_digit_year: str) -> int:
    return datetime.strptime(two_digit_year, "%y").year


def _parse_numeric_date(text: str, digits: str) -> datetime:
    if len(digits) in _UNIX_SECONDS_BY_DIGITS:
        return _UNIX_EPOCH + timedelta(seconds=float(text) * _UNIX_SECONDS_BY_DIGITS[len(digits)])
    if len(digits) == _EXCEL_DIGITS:
        return _EXCEL_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    if len(digits) in _COMPACT_FORMATS and digits.startswith(("19", "20")):
        return datetime.strptime(digits, _COMPACT_FORMATS[len(digits)])
    raise ValueError


def _resolve_time_zone(name: str | None, offset: int | None) -> tz.tzoffset | None:
    """Return the zone for dateutil. Ambiguous abbreviations, such as IST, are ignored."""
    if offset is None and name in _ZONE_HOURS:
        offset = 3600 * _ZONE_HOURS[name]
    return None if offset is None else tz.tzoffset(None, offset)
