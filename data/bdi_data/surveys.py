"""Qualtrics and REDCap exports: recognizing them, and omitting rows that are not responses."""

import re
from collections.abc import Collection
from itertools import chain, islice

from bdi_data.tables import NumberedRows, Row, Table, normalize_column_name

QUALTRICS_UNANSWERED = "-99"

_QUALTRICS_DATE_COLUMNS = ("recordeddate", "enddate", "startdate")
_QUALTRICS_COLUMNS = frozenset(("responseid", "distributionchannel", "durationinseconds"))
_QUALTRICS_LABELS = _QUALTRICS_COLUMNS | {*_QUALTRICS_DATE_COLUMNS, "responsetype"}
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']""")
# As labels and as codes. A code is the sum of 1 for preview, 2 for test, 4 for imported, 8 for spam
# and 16 for offline.
_TEST_STATUS = re.compile(r".*(?:preview|test|spam).*|(?:1|2|8|9|12|17)(?:\.0)?", re.IGNORECASE)


class SurveyRows:
    """The rows of any table, without a Qualtrics export's extra header rows and test responses.

    Args:
        table: The table, whose first rows are read at once.
        columns: The normalized names of the columns that are needed.

    Attributes:
        is_qualtrics: Whether the table is a Qualtrics export.
        is_survey: Whether it is a Qualtrics or REDCap export.
        test_response_count: The number of previews, tests and spam responses omitted so far.
    """

    def __init__(self, table: Table, columns: Collection[str]) -> None:
        extra_columns = (
            *_QUALTRICS_LABELS,
            "status",
            "v1",
            *find_survey_date_columns(table.columns),
        )
        rows = table.read_rows({*columns, *extra_columns})
        head = list(islice(rows, 2))
        self._rows = chain(head, rows)
        self._header_rows = [row for _, row in head[:1] if _is_wording_row(row)]
        if head and _is_import_id_row(head[-1][1]):
            self._header_rows = [row for _, row in head]
        elif [_has_response_id(row) for _, row in head] == [False, True]:  # In any language.
            self._header_rows = [head[0][1]]
        self.is_qualtrics = (
            bool(self._header_rows)
            or is_qualtrics_header(table.columns)
            or any(_is_import_id_row(row) for _, row in head)
        )
        self.is_survey = self.is_qualtrics or is_redcap_header(table.columns)
        self.test_response_count = 0

    def __iter__(self) -> NumberedRows:
        return self._filter_responses() if self.is_qualtrics else self._rows

    def _filter_responses(self) -> NumberedRows:
        for line, row in self._rows:
            # In concatenated or sorted exports, header rows can be anywhere.
            if row in self._header_rows or _is_import_id_row(row) or _is_wording_row(row):
                continue
            if _is_test_response(row):
                self.test_response_count += 1
            else:
                yield line, row


def is_qualtrics_header(columns: Collection[str]) -> bool:
    """Return True if the normalized `columns` include Qualtrics' metadata."""
    return "recordeddate" in columns or (
        "responseid" in columns and not {"startdate", "distributionchannel"}.isdisjoint(columns)
    )


def is_redcap_header(columns: Collection[str]) -> bool:
    """Return True if the normalized `columns` are those of a raw or labeled REDCap export."""
    return any(name.startswith("redcap") for name in columns) or (
        not {"recordid", "studyid"}.isdisjoint(columns)
        and any(name.endswith(("complete", "eventname")) for name in columns)
    )


def find_survey_date_columns(columns: Collection[str]) -> list[str]:
    """Return those of the normalized `columns` that could be a survey response's date."""
    if is_redcap_header(columns):
        return [name for name in columns if name.endswith("timestamp")]
    if "responseid" in columns or is_qualtrics_header(columns):
        return [name for name in _QUALTRICS_DATE_COLUMNS if name in columns][:1]
    return []


def _is_import_id_row(row: Row) -> bool:
    return any(isinstance(cell, str) and _IMPORT_ID.match(cell) for cell in row.values())


def _is_wording_row(row: Row) -> bool:
    # The oldest exports name their first columns V1, V2 and so on.
    return any(
        normalize_column_name(str(row[name])) in _QUALTRICS_LABELS
        for name in (*_QUALTRICS_LABELS, "status", "v1")
        if name in row
    )


def _has_response_id(row: Row) -> bool:
    return str(row.get("responseid")).startswith("R_")


def _is_test_response(row: Row) -> bool:
    if str(row.get("distributionchannel")).strip().lower() in ("preview", "test"):
        return True
    # Without Qualtrics' other metadata, "status" may be one of the study's questions.
    has_metadata = not _QUALTRICS_LABELS.isdisjoint(row)
    return has_metadata and bool(_TEST_STATUS.fullmatch(str(row.get("status")).strip()))
