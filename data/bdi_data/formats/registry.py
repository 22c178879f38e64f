"""The readers by file suffix. A new format is one row in `TABLE_READERS` or `SUBJECT_FORMATS`."""

from collections.abc import Callable
from dataclasses import dataclass

from bdi_data.formats.columnar import read_parquet_table
from bdi_data.formats.csv_reader import read_csv_table
from bdi_data.formats.erisk_json import is_erisk_json, read_erisk_json
from bdi_data.formats.erisk_xml import guess_xml_subject, read_erisk_xml
from bdi_data.formats.json_reader import read_json_table
from bdi_data.formats.spss_reader import read_spss_table
from bdi_data.formats.xlsx_reader import read_xlsx_table
from bdi_data.input_file import InputFile
from bdi_data.subject_file import SubjectReader
from bdi_data.tables import Table, TableOptions

type TableReader = Callable[[InputFile, TableOptions], Table]


def _get_stem(source: InputFile) -> str:
    return source.decompressed_path.stem


@dataclass(frozen=True)
class SubjectFormat:
    """A format with one subject per file.

    Attributes:
        name: The format, as `bdi inspect` prints it.
        read: Its reader.
        guess_subject: Returns the subject ID even if the file is unreadable.
        matches: Tells this format from a table with the same suffix, where that is necessary.
    """

    name: str
    read: SubjectReader
    guess_subject: Callable[[InputFile], str] = _get_stem
    matches: Callable[[InputFile, TableOptions], bool] | None = None


SUBJECT_FORMATS = {
    ".xml": SubjectFormat("eRisk XML", read_erisk_xml, guess_subject=guess_xml_subject),
    ".json": SubjectFormat("eRisk JSON", read_erisk_json, matches=is_erisk_json),
}
TABLE_READERS: dict[str, TableReader] = {
    ".csv": read_csv_table,
    ".tsv": read_csv_table,
    ".json": read_json_table,
    ".jsonl": read_json_table,
    ".ndjson": read_json_table,
    ".xlsx": read_xlsx_table,
    ".xlsm": read_xlsx_table,
    ".parquet": read_parquet_table,
    ".sav": read_spss_table,
    ".zsav": read_spss_table,
}

TEXT_SUFFIX, ZIP_SUFFIX = ".txt", ".zip"
WORKBOOK_SUFFIXES = tuple(
    suffix for suffix, reader in TABLE_READERS.items() if reader is read_xlsx_table
)
SUPPORTED_SUFFIXES = tuple(
    dict.fromkeys([*SUBJECT_FORMATS, *TABLE_READERS, TEXT_SUFFIX, ZIP_SUFFIX])
)


def find_subject_format(source: InputFile, options: TableOptions) -> SubjectFormat | None:
    """Return the single-subject format of `source`, or None if it is a table under `options`."""
    file_format = SUBJECT_FORMATS.get(source.suffix)
    if file_format and file_format.matches and not file_format.matches(source, options):
        return None
    return file_format


def read_table(source: InputFile, options: TableOptions) -> Table:
    """Open `source` as a table, with `options`. An unregistered suffix is read as delimited text.

    Raises:
        InputError: If the file is empty, corrupt or malformed.
    """
    return TABLE_READERS.get(source.suffix, read_csv_table)(source, options)
