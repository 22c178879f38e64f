"""Parquet files and pandas data frames."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Protocol

from bdi_data import limits
from bdi_data.input_file import InputFile, build_corruption_error
from bdi_data.tables import (
    HEAD_ROW_COUNT,
    NumberedRows,
    Table,
    TableOptions,
    normalize_column_name,
)

_BATCH_ROW_COUNT = 1024


class DataFrame(Protocol):
    """A pandas data frame. pandas need not be installed."""

    def itertuples(self, *, index: Any, name: Any) -> Any:
        """Iterate over the rows. `index` and `name` are as in pandas."""


def read_frame_table(frame: Any, name: str) -> Table:
    """Return `frame` as a table called `name`. Its named index levels become columns."""
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels)
    headings = list(map(str, frame.columns))
    columns = list(map(normalize_column_name, headings))

    def read_rows(_: Collection[str]) -> NumberedRows:
        for number, cells in enumerate(frame.itertuples(index=False, name=None), 1):
            yield number, dict(zip(columns, map(_unwrap_numpy_scalar, cells), strict=True))

    return Table(name, "a data frame", headings, read_rows, sample=(), unit="row")


def read_parquet_headings(source: InputFile) -> list[str]:
    """Return the column names of `source`, or raise InputError if it is corrupt."""
    with _open_parquet(source) as file:
        return list(file.schema_arrow.names)


def read_parquet_table(source: InputFile, _options: TableOptions) -> Table:
    """Open `source` as a table, or raise InputError if it is corrupt. No option applies."""
    headings = read_parquet_headings(source)

    def read_rows(selected_columns: Collection[str]) -> NumberedRows:
        names = [name for name in headings if normalize_column_name(name) in selected_columns]
        columns = list(map(normalize_column_name, names))
        for number, cells in enumerate(_read_tuples(source, names), 1):
            yield number, dict(zip(columns, cells, strict=True))

    def read_sample() -> Iterator[object]:
        # Unpacking closes the file before the first cell is yielded.
        yield from chain(*islice(_read_tuples(source, headings), HEAD_ROW_COUNT))

    return Table(str(source), "Parquet", headings, read_rows, read_sample(), unit="row")


def _unwrap_numpy_scalar(cell: Any) -> object:
    # pandas' nullable columns yield NumPy scalars.
    return cell.item() if getattr(cell, "shape", None) == () else cell


@contextmanager
def _open_parquet(source: InputFile) -> Iterator[Any]:
    import pyarrow.parquet  # Slow to import, and rarely needed.

    with source.open_seekable() as stream:
        try:
            # Without a buffer, a whole row group is read at once.
            yield pyarrow.parquet.ParquetFile(
                stream, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
            )
        except OSError, ValueError, pyarrow.ArrowException:
            raise build_corruption_error(source) from None


def _read_tuples(source: InputFile, names: list[str]) -> Iterator[tuple[object, ...]]:
    with _open_parquet(source) as file:
        compressed_size, decompressed_size = source.compressed_size, 0
        for batch in file.iter_batches(_BATCH_ROW_COUNT, columns=names, use_threads=False):
            decompressed_size += batch.nbytes
            limits.check_compression_ratio(
                source, compressed_size, decompressed_size, limits.MAX_ZSTD_RATIO
            )
            yield from zip(*(_convert_column(batch.column(name)) for name in names), strict=True)


def _convert_column(column: Any) -> list[object]:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)  # Naive, in UTC.
    try:
        return list(column.to_pylist())
    except OverflowError:  # A year outside datetime's range should fail only its own subject.
        return list(column.cast(pa.string()).to_pylist())
