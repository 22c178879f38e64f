"""Excel workbooks."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any

from bdi_core.errors import ErrorCode, InputError
from bdi_data import limits
from bdi_data.cells import contains_prose, restore_integer
from bdi_data.input_file import InputFile, build_corruption_error, open_zip
from bdi_data.tables import (
    HEAD_ROW_COUNT,
    Header,
    HeaderScorer,
    NumberedRows,
    Table,
    TableOptions,
    find_header,
)
from bdi_data.text import build_empty_file_error

CERTAIN_SHEET_SCORE = 2

type Cells = list[str | date | time]

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sheet:
    """A worksheet that can be read once.

    Attributes:
        name: The file and the sheet's title, as messages name them.
        head: The first rows.
        remaining_rows: The other rows.
    """

    name: str
    head: list[Cells]
    remaining_rows: Iterator[Cells]

    def read_rows(self) -> Iterator[tuple[int, Cells]]:
        """Return all the rows with their numbers."""
        return enumerate(chain(self.head, self.remaining_rows), 1)

    def find_header(self, score_header: HeaderScorer) -> Header:
        """Return the row of the head that `score_header` ranks highest."""
        candidates = (Header(line, list(map(str, row))) for line, row in enumerate(self.head, 1))
        return find_header(candidates, score_header)

    def to_table(self, score_header: HeaderScorer) -> Table:
        """Return the rows below the header that `score_header` selects."""
        header = self.find_header(score_header)
        columns = header.columns

        def read_rows(_: Collection[str]) -> NumberedRows:
            for line, cells in islice(self.read_rows(), header.line, None):
                is_filled = any(not isinstance(cell, str) or cell.strip() for cell in cells)
                if is_filled and cells != self.head[header.line - 1]:
                    yield line, dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))

        return Table(
            self.name,
            "xlsx",
            header.headings,
            read_rows,
            chain(*self.head),
            unit="row",
            has_bare_cells=True,
        )


def read_xlsx_table(source: InputFile, options: TableOptions) -> Table:
    """Open the sheet of `source` that `options` names, or else the one with the best header.

    Raises:
        InputError: As `select_sheet` does.
    """

    def score_sheet(sheet: Sheet) -> int:
        return options.score_header(sheet.find_header(options.score_header).columns)

    return select_sheet(source, options.sheet, "sheet", score_sheet).to_table(options.score_header)


def select_sheet(
    source: InputFile, title: str | None, parameter: str, score_sheet: Callable[[Sheet], int]
) -> Sheet:
    """Return the sheet with a given title, or else the one with the highest score.

    Args:
        source: The workbook.
        title: The requested title. A workbook in which no sheet is certain may lack it.
        parameter: The option that sets `title`, as error messages name it.
        score_sheet: Returns `CERTAIN_SHEET_SCORE` for a sheet with the expected content.

    Raises:
        InputError: If the workbook is corrupt or unsafe, or the sheet is missing or ambiguous.
    """
    sheets = _load_sheets(source)
    for name, sheet in sheets.items():
        if title and name.strip().lower() == title.strip().lower():
            return sheet
    scores = {name: score_sheet(sheet) for name, sheet in sheets.items()}
    max_score = max(scores.values())
    best_name, *tied_names = [name for name, score in scores.items() if score == max_score]
    if max_score < CERTAIN_SHEET_SCORE:
        return sheets[best_name]
    if title:
        message = f"{source} has no sheet {title}. Set `{parameter}` to one of {', '.join(sheets)}."
        raise InputError(message, ErrorCode.INVALID_OPTION, parameter)
    if tied_names:
        raise InputError(
            f"{source}: the sheets {' and '.join([best_name, *tied_names])} have the expected "
            f"content. Set `{parameter}` to one of them, or save it as a separate file.",
            ErrorCode.AMBIGUOUS_LAYOUT,
            parameter,
        )
    selected = sheets.pop(best_name)
    if unread := [name for name, sheet in sheets.items() if contains_prose(chain(*sheet.head))]:
        _logger.warning(
            "Read only the sheet %s of %s, not %s.", best_name, source, ", ".join(unread)
        )
    return selected


def _load_sheets(source: InputFile) -> dict[str, Sheet]:
    _check_no_doctype(source)
    with source.open_seekable() as file:
        content = file.read()  # Kept compressed in memory, so unread sheets hold no file open.
    with _translate_parser_errors(source):
        worksheets = _load_workbook(content, data_only=False).worksheets
        rows_by_title = {sheet.title: _read_rows(source, content, sheet) for sheet in worksheets}
    if not rows_by_title:
        raise build_empty_file_error(source)
    return {
        title: Sheet(f"{source}, sheet {title}", list(islice(rows, HEAD_ROW_COUNT)), rows)
        for title, rows in rows_by_title.items()
    }


def _check_no_doctype(source: InputFile) -> None:
    from defusedxml import DefusedXmlException, ElementTree

    with open_zip(source) as archive:
        for entry in archive.infolist():
            with (
                _translate_parser_errors(source),
                archive.open(entry) as part,
                suppress(ElementTree.ParseError),
            ):
                try:
                    # Declarations can occur only before the first element.
                    next(ElementTree.iterparse(part, ["start"], forbid_dtd=True))
                except DefusedXmlException:
                    raise limits.build_doctype_error(source) from None


@contextmanager
def _translate_parser_errors(source: InputFile) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, and may quote a cell.
            yield
    except InputError:
        raise
    except Exception:  # openpyxl has no base error class, and a corrupt part can raise any.
        raise build_corruption_error(source) from None


def _load_workbook(content: bytes, data_only: bool) -> Any:
    import openpyxl  # Slow to import, and rarely needed.

    workbook = openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False
    )
    for worksheet in workbook.worksheets:
        worksheet.reset_dimensions()  # Some programs declare too few rows, which would lose data.
    return workbook


def _read_rows(source: InputFile, content: bytes, worksheet: Any) -> Iterator[Cells]:
    rows = (list(map(_convert_cell, cells)) for cells in _resolve_formulas(content, worksheet))
    row_count, max_rows = 0, limits.MAX_SHEET_ROWS
    while True:
        with _translate_parser_errors(source):
            batch = list(islice(rows, HEAD_ROW_COUNT))
        if not batch:
            return
        if (row_count := row_count + len(batch)) > max_rows:
            raise limits.build_limit_error(source, max_rows, "rows in a sheet", "Save it as CSV.")
        yield from batch


def _resolve_formulas(content: bytes, worksheet: Any) -> Iterator[Any]:
    """Replace formulas with their cached results. One with none is a post that starts with =."""
    result_rows = None
    for number, cells in enumerate(worksheet.iter_rows(), 1):
        if result_rows is None and any(cell.data_type == "f" for cell in cells):
            result_sheet = _load_workbook(content, data_only=True)[worksheet.title]
            result_rows = result_sheet.iter_rows(min_row=number)
        if result_rows is None:
            yield cells
        else:
            yield [
                cell if result.value is None and result.data_type == "n" else result
                for cell, result in zip(cells, next(result_rows), strict=True)
            ]


def _convert_cell(cell: Any) -> str | date | time:
    """Return a date or time as it is, and any other value as a CSV export would write it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape

        return unescape(value) if "_x" in value else value
    if isinstance(value, datetime) and value.time() == time():
        return value.date()  # Excel has no separate type for a date with no time.
    if isinstance(value, date | time):
        return value
    if isinstance(value, float) and value.is_integer():
        value = restore_integer(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # An ID that is displayed as 007.
    return str(value)
