import gzip
import json
from compression import zstd

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi_core.errors import ErrorCode, InputError
from bdi_data import limits, open_histories
from support.errors import expect_error
from support.input_files import (
    XML_TEMPLATE,
    build_workbook,
    build_zip,
    read_texts,
    replace_in_zip,
    write_file,
    write_files,
)
from support.samples import MARKER

ROWS = [["user", "text"], ["a", f"One {MARKER}"], ["b", "Two"]]
EXPECTED = {subject: [text] for subject, text in ROWS[1:]}
CSV = "".join(f"{subject},{text}\n" for subject, text in ROWS).encode()
COMPRESSED_FILES = {
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.csv.zst": zstd.compress(CSV, options={zstd.CompressionParameter.checksum_flag: 1}),
    "a.zip": build_zip({"a.csv": CSV}),
    "a.xlsx": build_workbook(Posts=ROWS),
    "a.parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet(),
}


def assert_rejected(directory, name, content, code, *mentions):
    with expect_error(code, mentions=[name, *mentions]) as raised:
        open_histories(write_files(directory, {name: content}))
    assert MARKER not in str(raised.value)


@pytest.mark.parametrize("name", COMPRESSED_FILES)
def test_truncated_file_is_rejected(tmp_path, name):
    content = COMPRESSED_FILES[name]
    write_files(tmp_path, {"z.xml": XML_TEMPLATE.format("z", "Hi"), name: content})
    assert read_texts(tmp_path) == EXPECTED | {"z": ["Hi"]}
    for length in range(len(content) - 1, -1, -1 - len(content) // 150):
        is_empty = not length and name == "a.csv.gz"  # gzip accepts an empty stream.
        code = ErrorCode.EMPTY_INPUT if is_empty else ErrorCode.CORRUPT_FILE
        assert_rejected(tmp_path, name, content[:length], code)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.zip", "a.xlsx"])
@given(fraction=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_bit_flip_never_changes_posts(tmp_path_factory, name, fraction, bit):
    content = bytearray(COMPRESSED_FILES[name])
    content[int(fraction * len(content))] ^= 1 << bit
    try:
        result = read_texts(write_file(tmp_path_factory.mktemp("flipped") / name, content))
    except InputError as error:
        result = str(error)
    assert result == EXPECTED or name in result


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst"])
def test_concatenated_streams_are_read(tmp_path, name):
    path = write_file(tmp_path / name, COMPRESSED_FILES[name] * 2)
    assert read_texts(path) == {subject: texts * 2 for subject, texts in EXPECTED.items()}


def test_compression_ratio_is_limited(tmp_path):
    content = CSV + (b" " * 4095 + b"\n") * (limits.RATIO_EXEMPT_BYTES // 4096 + 256)
    zipped = build_zip({"a.csv": content})
    files = {"a.csv.gz": gzip.compress(content, 6), "a.csv.zst": zstd.compress(content)}
    for name, compressed in (files | {"a.zip": zipped, "a.xlsx": zipped}).items():
        ratio = "1,000 times" if name.endswith("zst") else "200 times"
        assert_rejected(tmp_path / name[2:], name, compressed, ErrorCode.LIMIT_EXCEEDED, ratio)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_line_length_is_limited(tmp_path, name):
    content = b"\n" + b"x" * (limits.MAX_LINE_CHARACTERS + 1)
    assert_rejected(tmp_path, name, content, ErrorCode.LIMIT_EXCEEDED, "line 2:", "16,777,216")


@pytest.mark.parametrize("depth", [limits.MAX_JSON_DEPTH + 1, 100_000])
def test_json_depth_is_limited(tmp_path, depth):
    record = json.dumps({"user": "a", "text": "Hi", "x": 0}).replace("0", "[" * depth + "]" * depth)
    assert_rejected(tmp_path, "a.jsonl", record, ErrorCode.LIMIT_EXCEEDED, "line 1:", "200 levels")


@pytest.mark.parametrize("root", [b"<workbook", b"<worksheet"])
def test_doctype_is_rejected(tmp_path, root):
    doctype = b'<!DOCTYPE a [<!ENTITY b "c">]>'
    workbook = replace_in_zip(COMPRESSED_FILES["a.xlsx"], root, doctype + root)
    assert_rejected(tmp_path / "workbook", "a.xlsx", workbook, ErrorCode.UNSAFE_INPUT)
    xml = doctype.decode() + XML_TEMPLATE
    assert_rejected(tmp_path / "erisk", "a.xml", xml, ErrorCode.UNSAFE_INPUT, "line 1")
