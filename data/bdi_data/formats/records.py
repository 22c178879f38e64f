"""Building a table from dictionaries, whose keys may vary from one to the next."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import Any

from bdi_data.decoding import TextDecoder
from bdi_data.input_file import InputFile
from bdi_data.tables import NumberedRows, Table, build_record_error, normalize_column_name
from bdi_data.text import build_empty_file_error

_SAMPLE_RECORD_COUNT = 200
_MAX_CACHED_KEYS = 10_000

type NumberedRecords = Iterator[tuple[int, dict[str, Any]]]


def build_table(
    source: InputFile,
    format_name: str,
    records: NumberedRecords,
    unit: str = "line",
    decoder: TextDecoder | None = None,
) -> Table:
    """Return a table that consumes `records` lazily.

    Args:
        source: The file that they come from.
        format_name: Its format, as `bdi inspect` prints it.
        records: Each record with its number.
        unit: What the numbers count, as error messages name it.
        decoder: The file's decoder, if its encoding should be reported.

    Raises:
        InputError: If there is no record.
    """
    head = list(islice(records, _SAMPLE_RECORD_COUNT))
    if not head:
        raise build_empty_file_error(source)
    # One heading per column, however the records spell it.
    head_keys = dict.fromkeys(key for _, record in head for key in record)
    heading_by_column = {normalize_column_name(key): key for key in head_keys}
    headings = list(heading_by_column.values())

    def read_rows(selected_columns: Collection[str]) -> NumberedRows:
        seen_keys: set[str] = set()
        column_by_key: dict[str, str] = {}
        for line, record in chain(head, records):
            if not seen_keys.issuperset(record):
                if len(seen_keys) > _MAX_CACHED_KEYS:
                    seen_keys.clear()
                for key in [key for key in record if key not in seen_keys]:
                    seen_keys.add(key)
                    if (column := normalize_column_name(key)) not in selected_columns:
                        continue
                    if any(column_by_key.get(other) == column for other in record.keys() - {key}):
                        problem = f"two fields are named {column}. Keep only one"
                        raise build_record_error(f"{source}, {unit} {line}", problem)
                    column_by_key[key] = column
                    if column not in heading_by_column:
                        heading_by_column[column] = key
                        headings.append(key)
            yield line, {name: record[key] for key, name in column_by_key.items() if key in record}

    sample = [cell for _, record in head for cell in record.values()]
    return Table(str(source), format_name, headings, read_rows, sample, unit, decoder=decoder)
