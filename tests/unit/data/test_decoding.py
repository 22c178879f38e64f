import io

import pytest

from bdi_core.errors import ErrorCode
from bdi_data import open_histories
from bdi_data.decoding import TextDecoder
from bdi_data.input_file import BLOCK_BYTES, InputFile
from support.errors import expect_error
from support.input_files import XML_TEMPLATE, read_texts, write_file, write_files


@pytest.mark.parametrize("padding", [0, 1_100_000])
@pytest.mark.parametrize(("is_stray_first", "line"), [(True, 2), (False, 4)])
def test_stray_byte_in_utf8_is_rejected(tmp_path, padding, is_stray_first, line):
    rows = ["a,café\n".encode(), b"a," + b"x" * padding + b"\n", b"a,\x92\n"]
    content = b"user,text\n" + b"".join(reversed(rows) if is_stray_first else rows)
    with expect_error(ErrorCode.INVALID_ENCODING, "encoding", mentions=f"a.csv, line {line}:"):
        open_histories(write_file(tmp_path / "a.csv", content))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Я плохо сплю уже третью ночь", "cp1251"), ("眠れない夜です", "shift-jis")],
)
def test_other_code_page_requires_encoding(tmp_path, text, encoding):
    write_file(tmp_path / "a.csv", f"user,text\na,{text}\n".encode(encoding))
    with expect_error(ErrorCode.INVALID_ENCODING, "encoding", mentions="a.csv"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, encoding=encoding) == {"a": [text]}


def test_unknown_encoding_is_rejected(tmp_path):
    with expect_error(ErrorCode.INVALID_OPTION, "encoding", mentions="klingon"):
        read_texts(tmp_path, encoding="klingon")


@pytest.mark.parametrize(
    "text", ["£", "é", "It cost €5 at 30°C", "“Ça va” \u2013 «très» bien…", "Não coração"]
)
def test_short_cp1252_is_detected(tmp_path, text):
    write_file(tmp_path / "a.csv", f"user,text\na,{text}".encode("cp1252"))
    assert read_texts(tmp_path) == {"a": [text]}


def test_xml_declares_code_page(tmp_path):
    content = '<?xml version="1.0" encoding="ISO-8859-2"?>' + XML_TEMPLATE.format("a", "Zła noc")
    write_file(tmp_path / "a.xml", content.encode("latin2"))
    assert read_texts(tmp_path) == {"a": ["Zła noc"]}


@pytest.mark.parametrize("offset", [1, 2, 3])
@pytest.mark.parametrize(
    ("tail", "encoding"),
    [("😀 y\n", "utf-8"), ("é y", "cp1252"), ("\r\ny\r", "utf-8"), ("\ry\u2028z", "utf-8")],
)
def test_lines_span_block_boundary(tmp_path, offset, tail, encoding):
    text = ("word " * BLOCK_BYTES)[: BLOCK_BYTES - offset] + tail
    source = InputFile(write_file(tmp_path / "a.txt", text.encode(encoding)))
    is_equal = list(TextDecoder(source).read_lines()) == list(io.StringIO(text, newline=""))
    assert is_equal  # pytest would be slow to diff megabyte strings.


def test_truncated_character_is_rejected(tmp_path):
    path = write_file(tmp_path / "a.csv", "user,text\na,é\na,é".encode()[:-1])
    with expect_error(ErrorCode.INVALID_ENCODING, mentions="line 3"):
        open_histories(path)


@pytest.mark.parametrize("name", ["a.csv", "a.xml"])
def test_zeroed_block_is_corruption(tmp_path, name):
    text = "Before" + "\0" * 512
    content = XML_TEMPLATE.format("a", text) if name == "a.xml" else f"subject,text\na,{text}"
    with expect_error(ErrorCode.CORRUPT_FILE, mentions=name):
        read_texts(write_files(tmp_path, {name: content}))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I don\u2019t sleep", "mac-roman"),
        ("At the café", "mac-roman"),
        ("She said “no”", "mac-roman"),
        ("Była zła noc", "cp1250"),
        ("Mám těžký týden", "cp1250"),
    ],
)
def test_similar_code_page_requires_encoding(tmp_path, text, encoding):
    write_file(tmp_path / "a.csv", f"user,text\na,{text}\n".encode(encoding))
    with expect_error(ErrorCode.INVALID_ENCODING, "encoding", mentions="line 2"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, encoding=encoding) == {"a": [text]}
