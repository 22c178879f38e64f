"""Parsing a column of dates, whose field order is inferred from the whole column."""

from collections.abc import Sequence
from datetime import datetime

from bdi_core.dates import DateOrder, find_possible_date_orders, parse_date
from bdi_core.errors import ErrorCode, InputError
from bdi_data.cells import RawDate, normalize_date_cell


class DateColumn:
    """A date parser. Call `observe` for every date, then `resolve_order`, then `parse`.

    Args:
        name: The file or table, as error messages name it.
        order: The field order. By default it is inferred.
        unit: What error messages call a row.
    """

    def __init__(self, name: object, order: DateOrder | None, unit: str = "line") -> None:
        self._location_prefix, self._unit = f"{name}, {unit}", unit
        self._order = order
        self._candidate_orders: set[DateOrder] = set()
        self._deciding_line = 0  # The last line that narrowed the candidates.

    def observe(self, line: int, raw_date: RawDate) -> None:
        """Narrow the candidate field orders to those that fit `raw_date`, which is on `line`.

        Raises:
            InputError: If it contradicts an earlier date.
        """
        if self._order or not isinstance(raw_date, str):
            return
        orders, candidates = find_possible_date_orders(raw_date), self._candidate_orders
        if not orders or (candidates and candidates <= orders):
            return
        remaining_orders = candidates & orders if candidates else orders
        if not remaining_orders:
            # Either date may be the wrong one, and that determines how all the others are read.
            raise InputError(
                f"{self._location_prefix} {line}: this date is {_format_orders(orders)}, but that "
                f"in {self._unit} {self._deciding_line} is {_format_orders(candidates)}. Correct "
                "one, or set `date_order`.",
                ErrorCode.AMBIGUOUS_DATE,
                "date_order",
            )
        self._candidate_orders, self._deciding_line = remaining_orders, line

    def resolve_order(self) -> None:
        """Fix the field order, or raise InputError if several fit all the observed dates."""
        if len(self._candidate_orders) > 1:
            raise InputError(
                f"{self._location_prefix} {self._deciding_line}: the dates could be "
                f"{_format_orders(self._candidate_orders)}. Set `date_order`.",
                ErrorCode.AMBIGUOUS_DATE,
                "date_order",
            )
        self._order = next(iter(self._candidate_orders), self._order)

    def parse(self, line: int, raw_date: RawDate) -> datetime | None:
        """Return `raw_date` as a datetime, or None if it is missing.

        Raises:
            InputError: If it is invalid. The message names `line`.
        """
        if not isinstance(raw_date, str):
            return raw_date
        try:
            return parse_date(raw_date, self._order) if raw_date else None
        except ValueError:
            order = f" {self._order}" if self._order else ""
            raise InputError(
                f"{self._location_prefix} {line}: expected a complete, valid{order} date. Write it "
                "as 2021-03-04 18:30, or set `date_column=none` to read no dates.",
                ErrorCode.INVALID_DATE,
                "date_column",
            ) from None


def parse_date_column(
    name: object, cells: Sequence[tuple[int, object]], order: DateOrder | None = None
) -> list[datetime | None]:
    """Return the dates in `cells`, which pair a line number with a value.

    `name` and `order` are as in `DateColumn`.

    Raises:
        InputError: If a date is invalid, or the field order is ambiguous.
    """
    column = DateColumn(name, order)
    raw_dates = [(line, normalize_date_cell(cell)) for line, cell in cells]
    for line, raw_date in raw_dates:
        column.observe(line, raw_date)
    column.resolve_order()
    return [column.parse(line, raw_date) for line, raw_date in raw_dates]


def _format_orders(orders: set[DateOrder]) -> str:
    return " or ".join(sorted(orders))
