"""Reddit's personal data export: one directory or zip per subject."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bdi_core.errors import ErrorCode, InputError
from bdi_data.formats.csv_reader import find_csv_header, read_csv_table
from bdi_data.input_file import InputFile
from bdi_data.subject_file import RawPost, SubjectFile
from bdi_data.tables import TableOptions
from bdi_data.text import decode_head

# The export's other files contain votes and private messages.
_POST_FILE_NAME = re.compile(r"(posts|comments)( \(\d+\))?\.csv", re.IGNORECASE)
_REQUIRED_COLUMNS = frozenset(("permalink", "date", "subreddit", "body"))
_EXPORT_ONLY_COLUMNS = frozenset(("ip", "gildings"))  # Scraped tables have the required ones too.


def assign_export_subjects(
    sources: list[InputFile], root: Path | None, root_name: str, subject_names: Collection[str]
) -> dict[InputFile, str | None]:
    """Find the CSV files that belong to a Reddit export.

    Args:
        sources: The candidate files.
        root: The directory or zip that contains them, if any.
        root_name: The subject ID if `root` itself is one export.
        subject_names: The names of a subject column, which an export does not have.

    Returns:
        The subject of each file of posts, and None for each of the exports' other CSV files.
    """
    exports = {source.path.parent for source in sources if _is_export_file(source, subject_names)}
    subjects: dict[InputFile, str | None] = {}
    for source in sources:
        directory = source.path.parent
        if directory not in exports or source.suffix != ".csv":
            continue
        if not _has_post_file_name(source):
            subjects[source] = None
        elif directory == root or (source.member and len(exports) == 1):
            # A zip is easier to rename after its subject than the directory inside it.
            subjects[source] = root_name
        else:
            subjects[source] = directory.resolve().name
    return subjects


def read_export_file(subject: str, source: InputFile, encoding: str | None) -> SubjectFile:
    """Return the rows of `source`, decoded with `encoding`, as posts by `subject`.

    Raises:
        InputError: If the file is malformed or lacks a required column.
    """
    table = read_csv_table(source, TableOptions(_score_header, encoding))
    title_columns = {"title"} if source.path.name.lower().startswith("posts") else set()
    if missing_columns := (_REQUIRED_COLUMNS | title_columns).difference(table.columns):
        message = f"{source} has no column {min(missing_columns)}. Copy the export again."
        raise InputError(message, ErrorCode.MISSING_COLUMN)
    posts = [
        RawPost(line, row.get("title", ""), row["body"], row["date"])
        for line, row in table.read_rows(_REQUIRED_COLUMNS)
    ]
    return SubjectFile(subject, posts, is_reddit_markdown=True)


def _has_post_file_name(source: InputFile) -> bool:
    return bool(_POST_FILE_NAME.fullmatch(source.decompressed_path.name))


def _is_export_file(source: InputFile, subject_names: Collection[str]) -> bool:
    with suppress(InputError):
        if _has_post_file_name(source):
            columns = set(find_csv_header(decode_head(source).splitlines(), _score_header).columns)
            is_personal = bool(columns & _EXPORT_ONLY_COLUMNS) and columns.isdisjoint(subject_names)
            return is_personal and columns >= _REQUIRED_COLUMNS
    return False


def _score_header(columns: Collection[str]) -> int:
    return len(_REQUIRED_COLUMNS.intersection(columns))
