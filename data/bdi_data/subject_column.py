"""Reading a table's subject column without inventing subjects. No error quotes a cell."""

import re
from collections import Counter

from bdi_core.errors import ErrorCode, InputError
from bdi_core.schemas import is_blank
from bdi_data.cells import R_MISSING_VALUE, check_not_annotation, get_id_pattern
from bdi_data.columns import PostColumns
from bdi_data.tables import Row, Table

# Reddit's name for every deleted account, and what scrapers and pandas write in its place.
_ABSENT_SUBJECT = re.compile(
    r"(?i:(?:u/)?\[?(?:deleted(?: user| account)?|removed)\]?|\[unknown\])|nan|NaN|<NA>"
    r"|\{\{.*\}\}|\$\{.*\}"  # A survey link's placeholder, which was not filled in.
)
_PYTHON_NONE = "None"  # A deleted account in a scrape, but a possible ID in a study's own table.
_STUDY_COLUMN = re.compile(r"(?:subject|participant|person|p)?(?:id)?")
_ABSENT_SCRAPED_SUBJECTS = (R_MISSING_VALUE, "N/A", "NULL", "null", "none")
_ACCOUNT_COLUMNS = ("author", "username")
_NAME_PARTICLES = frozenset(
    ("al", "bin", "da", "de", "del", "della", "den", "der", "di", "dos", "du", "la", "le", "van")
) | {"von", "y"}
_LOWER_CASE_NAME = re.compile(r"[a-z]+ [a-z]+")  # Or a phrase: the other IDs decide.
_WORDS = re.compile(r"[A-Za-z][A-Za-z' .!?\u2019]{2,}")


class SubjectColumn:
    """Call `parse_subject` for every row, then `check_ids`.

    Args:
        table: The table.
        columns: Its columns.
        is_explicit: Whether the user named the subject column.
        is_survey: Whether the table is a survey export, in which a response may have no ID.
    """

    def __init__(
        self, table: Table, columns: PostColumns, is_explicit: bool, is_survey: bool
    ) -> None:
        self._table, self._columns = table, columns
        self._is_explicit = is_explicit
        self._subject_by_cell: dict[object, str] = {}  # Each ID is validated once.
        self._first_lines: dict[str, int] = {}
        self._repeated_subjects: set[str] = set()
        # A deleted account or a survey preview has no ID. Elsewhere, a missing ID is a mistake.
        self._allows_missing_id = (
            is_survey or columns.is_scrape or columns.subject in _ACCOUNT_COLUMNS
        )
        self._has_study_ids = not self._allows_missing_id and bool(
            _STUDY_COLUMN.fullmatch(columns.subject or "")
        )
        self._has_r_missing_value = False
        self._optional_columns = [*filter(None, [columns.title]), *columns.dates]

    def parse_subject(self, line: int, row: Row) -> str:
        """Return the subject of `row`, which is on `line`, or "" if it belongs to no one.

        Raises:
            InputError: If the ID is invalid, or is more likely text than an ID.
        """
        for name in self._optional_columns:
            if isinstance(value := row.get(name), str) and value == R_MISSING_VALUE:
                self._has_r_missing_value = True
        cell = row.get(self._columns.subject or "")
        cache_key = cell if isinstance(cell, str) else (repr(cell),)
        if (subject := self._subject_by_cell.get(cache_key)) is not None:
            self._repeated_subjects.add(subject)
            return subject
        subject = self._subject_by_cell[cache_key] = self._parse_new_cell(line, cell)
        if subject:
            self._first_lines.setdefault(subject, line)
        return subject

    def check_ids(self) -> None:
        """Raise InputError if the IDs, taken together, show that some are not subjects."""
        table, first_lines = self._table, self._first_lines
        if self._columns.may_identify_rows and first_lines and not self._repeated_subjects:
            raise InputError(
                f"{table.name}: every row has a different {self._columns.subject}, so that column "
                "may identify posts and not subjects. Set `subject_column`.",
                ErrorCode.AMBIGUOUS_COLUMN,
                "subject_column",
            )
        if table.has_bare_cells and self._has_r_missing_value and R_MISSING_VALUE in first_lines:
            raise InputError(
                f"{table.format_location(first_lines[R_MISSING_VALUE])}: the subject ID is NA, "
                "which elsewhere in this table is a missing value. Remove the rows with no "
                "subject, or give that subject another ID.",
                ErrorCode.INVALID_SUBJECT,
            )
        if not self._columns.is_scrape and (outlier := self._find_outlier()):
            raise self._build_text_error(first_lines[outlier])

    def _parse_new_cell(self, line: int, cell: object) -> str:
        table, columns = self._table, self._columns
        is_empty = not cell.strip() if isinstance(cell, str) else is_blank(cell)
        is_r_missing_value = cell is None and table.is_delimited
        if is_empty and (self._allows_missing_id or is_r_missing_value):
            return ""
        subject = table.parse_subject(line, cell)
        if _ABSENT_SUBJECT.fullmatch(subject) or (
            self._allows_missing_id and table.has_bare_cells and subject in _ABSENT_SCRAPED_SUBJECTS
        ):
            return ""
        if subject == _PYTHON_NONE:
            return subject if self._has_study_ids else ""
        if columns.is_scrape:  # Any word can be a username.
            if not self._is_explicit and _is_phrase(subject):
                raise self._build_text_error(line)
            return subject
        if columns.subject not in _ACCOUNT_COLUMNS or not subject.isalpha():
            check_not_annotation(subject, table.format_location(line), not self._first_lines)
        if self._is_explicit:
            return subject
        if columns.alternative_subject and not re.fullmatch(r"\S*\d\S*", subject):
            raise InputError(
                f"{table.format_location(line)}: the column subject may be a message's title, and "
                f"{columns.alternative_subject} its author. Set `subject_column` to one of them.",
                ErrorCode.AMBIGUOUS_COLUMN,
                "subject_column",
            )
        is_message_table = columns.subject == "subject" and "message" in columns.texts
        if (_is_phrase(subject) and not _LOWER_CASE_NAME.fullmatch(subject)) or (
            is_message_table and " " in subject and not get_id_pattern(subject)
        ):
            raise self._build_text_error(line)
        return subject

    def _find_outlier(self) -> str | None:
        """Return an ID that, unlike most of the others, looks like text."""
        subjects = self._first_lines.keys()
        unrepeated = [subject for subject in subjects if subject not in self._repeated_subjects]
        first_subject = next(iter(subjects), "")
        # Only in delimited text can a line break turn the rest of a post into a row.
        may_be_fragment = self._table.is_delimited and not self._is_explicit
        single_words = [subject for subject in subjects if " " not in subject]
        patterns = Counter(filter(None, map(get_id_pattern, single_words)))
        has_given_names = all(word.isalpha() and word.istitle() for word in single_words)
        may_be_title = self._columns.subject == "subject" and not self._is_explicit
        for subject in filter(_is_phrase, subjects):
            is_possible_title = may_be_title and subject not in self._repeated_subjects
            if is_possible_title or len(single_words) >= len(subjects) / 2:
                return subject
        for subject in unrepeated:
            if has_given_names and subject.istitle():
                continue
            is_rare = " " in subject and len(single_words) >= len(subjects) * 2 / 3
            if (
                is_rare
                and may_be_fragment
                and get_id_pattern(subject.replace(" ", "")) not in patterns
            ):
                return subject
        if len(patterns) != 1 or patterns.total() < max(2, len(subjects) / 2):
            return None
        words = [word for word in unrepeated if _WORDS.fullmatch(word) and word != _PYTHON_NONE]
        # A multi-word first ID among codes is a second header row, in any format.
        if first_subject in words and " " in first_subject:
            return first_subject
        # Usernames are words, with or without a number.
        is_account = self._columns.subject in _ACCOUNT_COLUMNS
        return words[0] if words and may_be_fragment and not is_account else None

    def _build_text_error(self, line: int) -> InputError:
        remedy = "correct the ID" if self._is_explicit else "set `subject_column` to confirm it"
        return InputError(
            f"{self._table.format_location(line)}: the subject ID looks like text, not an ID. "
            "Quote a post that contains a line break, and remove a second header row. If the row "
            f"is a subject's post, {remedy}.",
            ErrorCode.INVALID_SUBJECT,
            "subject_column",
        )


def _is_phrase(subject: str) -> bool:
    """Return True for "Maria left me", but not for "Maria de Luca" or "participant 12"."""
    words = subject.split()
    if len(words) < 2 or (len(words) == 2 and (get_id_pattern(words[1]) or len(words[1]) == 1)):
        return False
    return subject.endswith(("?", "!", ":")) or any(
        word[0].islower() and word not in _NAME_PARTICLES and not get_id_pattern(word)
        for word in words
    )
