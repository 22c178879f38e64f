"""Reading a text file whole, or only its head."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bdi_core.errors import ErrorCode, InputError
from bdi_data.decoding import TextDecoder
from bdi_data.input_file import InputFile


def read_text(
    file: Path | InputFile, encoding: str | None = None, allow_empty: bool = False
) -> str:
    """Return a file's text, decompressed and decoded.

    Args:
        file: The file.
        encoding: Its encoding. By default it is detected.
        allow_empty: Accept a file that is empty or only whitespace.

    Raises:
        InputError: If the file is unreadable, corrupt, too large, undecodable or empty.
    """
    source = file if isinstance(file, InputFile) else InputFile(file)
    text = TextDecoder(source, encoding).read_all()
    if not allow_empty and (not text or text.isspace()):
        raise build_empty_file_error(source)
    return text


def decode_head(source: InputFile) -> str:
    """Return the start of `source` for format detection, omitting undecodable bytes."""
    return source.head.decode(json.detect_encoding(source.head), "ignore")


def build_empty_file_error(source: InputFile) -> InputError:
    """Return the error for a `source` that has no content."""
    return InputError(f"{source} is empty.", ErrorCode.EMPTY_INPUT)


def read_single_line_rows(path: Path, text: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Parse each line as one row, so that an unclosed quote affects only that row.

    Args:
        path: The file, as an error message names it.
        text: Its content.
        **dialect: The options of `csv.reader`.

    Yields:
        The line number and cells of each non-blank row.

    Raises:
        InputError: If a cell exceeds the `csv` module's field size limit.
    """
    for line, row in enumerate(io.StringIO(text, newline=None), 1):
        try:
            cells = next(csv.reader([row], **dialect))
        except csv.Error:
            message = f"{path}, line {line}: the row is too long."
            raise InputError(message, ErrorCode.LIMIT_EXCEEDED) from None
        if any(map(str.strip, cells)):
            yield line, cells
