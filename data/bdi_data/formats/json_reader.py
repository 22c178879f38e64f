"""JSON Lines, and JSON arrays of records."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from bdi_core.errors import InputError
from bdi_data import limits
from bdi_data.decoding import TextDecoder
from bdi_data.formats.records import NumberedRecords, build_table
from bdi_data.input_file import InputFile
from bdi_data.tables import Table, TableOptions, build_record_error
from bdi_data.text import decode_head, read_text


def parse_json(text: str, source: InputFile, line: int | None = None) -> Any:
    """Return the JSON value in `text`, which is all of `source` or else its `line`.

    Raises:
        InputError: If it is malformed or nested too deeply.
    """
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        is_too_deep = "recursion limit" in str(error)
    if not is_too_deep:
        try:
            # Slower, but accepts the raw tabs and lone surrogates that real dumps contain.
            return json.loads(text.lstrip("\ufeff"), strict=False)
        except RecursionError:
            is_too_deep = True
        except ValueError as error:
            line = line or getattr(error, "lineno", 1)
    # Raised outside the handlers: a JSONDecodeError, as the context, would carry the document.
    location = f"{source}, line {line}" if line else str(source)
    if is_too_deep:
        unit = "levels of JSON nesting"
        raise limits.build_limit_error(location, limits.MAX_JSON_DEPTH, unit, "Flatten it.")
    raise _build_syntax_error(location)


def read_json_table(source: InputFile, options: TableOptions) -> Table:
    """Open `source` as a table with a row per object, in the encoding that `options` gives.

    Raises:
        InputError: If the file is empty or malformed.
    """
    if _is_single_document(source):
        document = parse_json(read_text(source, options.encoding), source)
        values = document if isinstance(document, list) else [document]
        records = (value if isinstance(value, dict) else {"": value} for value in values)
        return build_table(source, "a JSON list", enumerate(records, 1), "entry")
    decoder = TextDecoder(source, options.encoding)
    return build_table(
        source, "JSON lines", _parse_lines(source, decoder.read_lines()), decoder=decoder
    )


def _is_single_document(source: InputFile) -> bool:
    """Decide by content, since .json and .jsonl are each used for both formats."""
    first_line, line_break, _ = decode_head(source).lstrip().partition("\n")
    if first_line.startswith("["):
        return True
    if source.suffix != ".json" or not line_break:
        return False
    with suppress(InputError):
        return not isinstance(parse_json(first_line, source), dict)
    return True


def _parse_lines(source: InputFile, lines: Iterable[str]) -> NumberedRecords:
    for line, text in enumerate(lines, 1):
        if not text.isspace():
            record = parse_json(text, source, line)
            if not isinstance(record, dict):
                raise _build_syntax_error(f"{source}, line {line}")
            yield line, record


def _build_syntax_error(location: str) -> InputError:
    problem = "expected a complete JSON object. Check that the file is not truncated"
    return build_record_error(location, problem)
