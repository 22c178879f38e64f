"""CSV and other delimited text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from bdi_data import limits
from bdi_data.cells import R_MISSING_VALUE
from bdi_data.decoding import TextDecoder
from bdi_data.formats.csv_quoting import QuotingChecker, build_quote_error, find_quoted_cells
from bdi_data.input_file import InputFile
from bdi_data.tables import (
    HEAD_ROW_COUNT,
    Header,
    HeaderScorer,
    NumberedRows,
    Row,
    Table,
    TableOptions,
    build_record_error,
    find_header,
    normalize_column_name,
)
from bdi_data.text import build_empty_file_error

_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_MAX_HEADER_LENGTH = 2**16


def find_csv_header(lines: Sequence[str], score_header: HeaderScorer) -> Header:
    """Return the line, among the first `lines`, and delimiter that `score_header` ranks highest."""
    candidates = (
        Header(line, _split_line(text, delimiter), delimiter)
        for line, text in enumerate(lines[:HEAD_ROW_COUNT], 1)
        for delimiter in _DELIMITER_NAMES
    )
    return find_header(candidates, score_header)


def read_csv_table(source: InputFile, options: TableOptions) -> Table:
    """Open `source` as a table, detecting its header and delimiter by `options`.

    Raises:
        InputError: If the file is empty, corrupt or undecodable.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    decoder = TextDecoder(source, options.encoding)
    lines = decoder.read_lines()
    head = list(islice(lines, HEAD_ROW_COUNT))
    if len(head) < HEAD_ROW_COUNT and not any(map(str.strip, head)):
        raise build_empty_file_error(source)
    header = find_csv_header(head, options.score_header)
    header_line = head[header.line - 1]
    # R quotes every string, headings included, and writes a missing value as a bare NA.
    quotes_strings = all(find_quoted_cells(header_line.rstrip(), header.delimiter))
    quoting = QuotingChecker(source, header_line, header.delimiter)
    return Table(
        str(source),
        f"text split by {_DELIMITER_NAMES[header.delimiter]}",
        header.headings,
        lambda _: _parse_rows(
            source, header, chain(head[header.line :], lines), quoting, quotes_strings
        ),
        sample=(cell for text in head for cell in _split_line(text, header.delimiter)),
        escapes_formulas=source.suffix == ".csv",
        decoder=decoder,
        is_delimited=True,
        has_bare_cells=not quotes_strings,
    )


def _parse_rows(
    source: InputFile,
    header: Header,
    lines: Iterable[str],
    quoting: QuotingChecker,
    quotes_strings: bool,
) -> NumberedRows:
    columns, delimiter = header.columns, header.delimiter
    record_lines: list[str] = []

    def record_each_line() -> Iterator[str]:
        for text in lines:
            record_lines.append(text)
            yield text

    named_indices = [index for index, column in enumerate(columns) if column]
    first_index, column_count = named_indices[0], named_indices[-1] + 1
    first_heading = _strip_heading(header.headings[first_index])
    reader = csv.reader(record_each_line(), delimiter=delimiter, strict=True, skipinitialspace=True)
    next_line = header.line + 1
    try:
        for cells in reader:
            line, next_line = next_line, header.line + reader.line_num + 1
            quoting.check_record(line, record_lines, cells)
            has_missing_value = quotes_strings and R_MISSING_VALUE in cells
            record = "".join(record_lines) if has_missing_value else ""
            record_lines.clear()
            if not any(map(str.strip, cells)):
                continue
            if len(cells) != column_count and (
                len(cells) < column_count or any(map(str.strip, cells[len(columns) :]))
            ):
                raise build_record_error(
                    f"{source}, line {line}",
                    f"{len(cells)} cell(s) under a header of {column_count}. Quote text that "
                    "contains the delimiter or a line break, and check that the file is not "
                    "truncated",
                )
            # Concatenated files repeat their header.
            if (
                _strip_heading(cells[first_index]) != first_heading
                or list(map(normalize_column_name, cells)) != columns
            ):
                row: Row = dict(zip(columns, cells, strict=False))
                if has_missing_value:
                    quoted_flags = find_quoted_cells(record, delimiter)
                    for column, cell, is_quoted in zip(columns, cells, quoted_flags, strict=False):
                        if cell == R_MISSING_VALUE and not is_quoted:
                            row[column] = None
                yield line, row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.build_long_line_error(source, next_line) from None
        raise build_quote_error(source, next_line) from None
    quoting.check_file()


def _split_line(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text[:_MAX_HEADER_LENGTH]], delimiter=delimiter), [])


def _strip_heading(cell: str) -> str:
    return cell.strip(' "\ufeff').lower()
