"""Detecting delimited text whose missing quotes would move words between subjects."""

import re
from itertools import chain

from bdi_core.errors import InputError
from bdi_data.cells import get_id_pattern
from bdi_data.tables import build_record_error

_SPLIT_SENTENCE = re.compile(r'(?:[^",\d]+|[^", ]+ [^",]*), \S')  # Not an ID such as p12.


class QuotingChecker:
    """Call `check_record` for every record, then `check_file`.

    In a file that was written without quoting, a post that starts with a quote absorbs the
    following rows, and a post's second line can pass for a row.

    Args:
        name: The file, as error messages name it.
        header_line: The header as written.
        delimiter: The delimiter.
    """

    def __init__(self, name: object, header_line: str, delimiter: str) -> None:
        self._name, self._delimiter = name, delimiter
        # In prose, a space follows a comma, except in a number.
        self._separator = re.compile(rf"{re.escape(delimiter)}(?! |000)")
        self._checks_spacing = delimiter == "," and ", " not in header_line
        self._quoted_record_count = int('"' in header_line)
        self._previous_first_cell: str | None = None
        self._split_sentence_line = self._suspect_quote_line = 0

    def check_record(self, line: int, record_lines: list[str], cells: list[str]) -> None:
        """Raise InputError if `record_lines`, from `line` on, are rows and not one's `cells`."""
        if len(record_lines) > 1:
            self._check_multiline_record(line, record_lines, cells)
        if self._quoted_record_count > 1:  # The file's writer quotes, so nothing else is needed.
            return
        first_line = record_lines[0]
        if first_line.startswith('"') or f'{self._delimiter}"' in first_line:
            self._quoted_record_count += 1
        elif self._checks_spacing and _SPLIT_SENTENCE.match(first_line):
            if self._previous_first_cell is None:  # The file may have been typed with spaces.
                self._checks_spacing = False
            elif cells[0] != self._previous_first_cell:
                self._split_sentence_line = self._split_sentence_line or line
        self._previous_first_cell = cells[0] if cells else self._previous_first_cell

    def check_file(self) -> None:
        """Raise InputError for a suspect record, if no other shows that cells are quoted."""
        if self._suspect_quote_line and self._quoted_record_count <= 1:
            raise build_quote_error(self._name, self._suspect_quote_line)
        if self._split_sentence_line and not self._quoted_record_count:
            raise build_record_error(
                f"{self._name}, line {self._split_sentence_line}",
                "this may be the rest of the post above. Quote text that contains a line break, "
                "or remove the space after the first comma",
            )

    def _check_multiline_record(self, line: int, record_lines: list[str], cells: list[str]) -> None:
        if self._delimiter == "\t" and any(map(_contains_tab_separated_rows, cells)):
            raise build_quote_error(self._name, line)
        last_row = self._separator.split(record_lines[-1].rstrip("\r\n"))
        if len(last_row) < len(cells):
            return
        rows = [self._separator.split(text.rstrip("\r\n")) for text in record_lines]
        full_rows = [row for row in rows if len(row) >= len(cells)]
        if len(full_rows) < 2:
            return
        is_all_rows = len(full_rows) == sum(not text.isspace() for text in record_lines)
        has_prose = any(" " in text for text in record_lines[1:])
        # Rows have an ID column, at the same distance from their start or their end.
        columns = zip(*full_rows, strict=False), zip(*map(reversed, full_rows), strict=False)
        for values in chain(*columns):
            if not all(re.fullmatch(r'[^\s"]+', value) for value in values):
                continue
            patterns = set(map(get_id_pattern, values))
            # A quoted list, such as "milk,eggs", has no prose and no code like its row's ID.
            if (
                get_id_pattern(values[0])
                and not any(map(get_id_pattern, values[1:]))
                and not has_prose
            ):
                continue
            has_codes = len(patterns) == 1 and patterns.isdisjoint(["", "0"])
            if has_codes or (is_all_rows and len(full_rows) + len(cells) > 4):
                raise build_quote_error(self._name, line)
            if len(patterns) == 1:
                self._suspect_quote_line = self._suspect_quote_line or line


def build_quote_error(name: object, line: int) -> InputError:
    """Return the error for an unbalanced quote on `line` of the file `name`."""
    problem = 'a quote is unbalanced or the file is truncated. Inside quotes, write " as ""'
    return build_record_error(f"{name}, line {line}", problem)


def find_quoted_cells(record: str, delimiter: str) -> list[bool]:
    """Return whether each cell of `record`, split at `delimiter`, is quoted. `csv` hides that."""
    escaped = re.escape(delimiter)
    pattern = rf'(?:^|{escaped}) *(?:(")(?:[^"]++|"")*+"|[^{escaped}]*)'
    return [bool(quote) for quote in re.findall(pattern, record)]


def _contains_tab_separated_rows(cell: str) -> bool:
    later_lines = list(filter(str.strip, re.split("[\r\n]", cell)[1:]))
    return bool(later_lines) and all(re.match(r"[^\t]+\t", line) for line in later_lines)
