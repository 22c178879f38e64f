import csv
import gzip
import io
import json
from datetime import UTC, date, datetime, time
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bdi_core.errors import ErrorCode
from bdi_core.schemas import Post
from bdi_data import open_histories, read_histories
from bdi_data.repair import repair_text
from support.errors import expect_error
from support.input_files import (
    build_reddit_dump,
    build_workbook,
    build_zip,
    read_texts,
    replace_in_zip,
    write_file,
    write_files,
)
from support.paths import EXAMPLES
from support.samples import MARKER

TIMESTAMP = datetime(2021, 3, 24, 18, tzinfo=UTC)
EXPECTED = {"007": ["Paid £40; naïve, I know.", 'Two\n"lines"'], "NA": ["null"]}
CSV = 'subject,text\n007,"Paid £40; naïve, I know."\nNA,null\n007,"Two\n""lines"""\n'
XML = "<INDIVIDUAL>\n<ID>s1</ID>\n<WRITING>\n<TEXT> {} </TEXT>\n</WRITING>\n</INDIVIDUAL>\n"

TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn"], include_characters="\n\t"))
ROWS = st.lists(
    st.tuples(
        st.sampled_from(["007", "7", "NA", "Zoë"]),
        st.datetimes(datetime(2002, 1, 1), datetime(2037, 1, 1)).map(
            lambda value: value.replace(microsecond=0, fold=0)
        ),
        TEXTS.map(str.strip),
    ),
    min_size=1,
    max_size=6,
)


@settings(max_examples=25)
@given(rows=ROWS)
def test_formats_give_identical_posts(tmp_path_factory, rows):
    expected = {}
    for subject, timestamp, text in rows:
        expected.setdefault(subject, []).append(Post(text=repair_text(text), date=timestamp))
    header = ["Subject", "Date", "Text"]
    frame = pd.DataFrame(rows, columns=header)
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=";").writerows([["Wave 2"], header, *rows])
    records = [
        {
            "author": subject,
            "created_utc": value.replace(tzinfo=UTC).timestamp(),
            "body": escape(text),
        }
        for subject, value, text in rows
    ]
    files = {
        "a.csv.gz": gzip.compress(buffer.getvalue().encode("utf-16")),
        "a.zip": build_zip({"inner/a.csv": buffer.getvalue()}),
        "a.xlsx": build_workbook(Notes=[["Wave 2"]], Posts=[header, *rows]),
        "a.parquet": frame.to_parquet(),
        "a.json": frame.to_json(orient="records", date_format="iso", indent=1),
        "RC_2021-03.zst": build_reddit_dump(*records),
    }
    directory = write_files(tmp_path_factory.mktemp("formats"), files)
    for source in (frame, *(directory / name for name in files)):
        assert read_histories(source) == expected

    template = "<WRITING><DATE>{}</DATE><TEXT> {} </TEXT></WRITING>"
    for subject, posts in expected.items():
        elements = "".join(template.format(post.date, escape(post.text)) for post in posts)
        comments = [
            {"user_id": subject, "target": True, "body": post.text, "created_utc": str(post.date)}
            for post in posts
        ]
        files = {
            "a.xml": f"<INDIVIDUAL><ID>{subject}</ID>{elements}</INDIVIDUAL>",
            "a.json": json.dumps([{"submission": {"target": False}, "comments": comments}]),
        }
        for name, content in files.items():
            assert read_histories(write_file(directory / name, content)) == {subject: posts}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("subject,text", " User ID , BODY"),
        f"Diary study, wave 2\n\n{CSV}\n,\n",
        f"Text,of the study\n{CSV}subject,text\n",
        'id;Person;Date;Text\n1;007;23.4.21;"Paid £40; naïve, I know."\n;;;\n2;NA;;null\n'
        '3;007;April 5, 2021;"Two\n""lines"""',
        'text\tsubject\t\rPaid £40; naïve, I know.\t007\rnull\tNA\r"Two\n""lines"""\t007 \r',
    ],
)
def test_csv_dialects_and_encodings(tmp_path, content, encoding):
    assert read_texts(write_file(tmp_path / "posts.CSV", content.encode(encoding))) == EXPECTED


@given(
    texts=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1),
    delimiter=st.sampled_from(",;\t"),
)
@example(texts=["\U0001a451"], delimiter=",")  # Valid UTF-8 that resembles Windows-1252.
def test_csv_and_jsonl_round_trip(tmp_path_factory, texts, delimiter):
    directory = tmp_path_factory.mktemp("tables")
    with (directory / "a.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [("subject", "text"), *(("a", text) for text in texts)]
        csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    lines = (json.dumps({"subject": "b", "text": text}, ensure_ascii=False) for text in texts)
    write_file(directory / "b.jsonl", "\n".join(lines))
    expected = list(map(repair_text, texts))
    assert read_texts(directory) == {"a": expected, "b": expected}


def test_jsonl_nulls_and_lone_surrogate(tmp_path):
    content = (
        '{"Author": 7, "title": "Hi", "body": null}\n\n{"Author": 7, "body": NaN}\n'
        '{"Author": 7, "body": "cut \\ud83d"}\n'
    )
    posts = read_histories(write_file(tmp_path / "posts.jsonl", content))["7"]
    assert [(post.title, post.text) for post in posts] == [("Hi", ""), (None, ""), (None, "cut ")]


def test_dump_field_appears_late(tmp_path):
    comments = [{"author": "a", "subreddit": "x", "body": "One"}] * 300
    record = {"author": "b", "title": "&gt;T", "selftext": "&amp;lt;", "created_utc": 1616608800}
    write_file(tmp_path / "a.zst", build_reddit_dump(*comments, record))
    assert read_histories(tmp_path)["b"] == [Post(title=">T", text="<", date=TIMESTAMP)]


def test_dump_skips_deleted_authors(tmp_path, caplog):
    content = "author,selftext,body\na,One,\na,,Two\n[deleted],,Three\n"
    assert read_texts(write_file(tmp_path / "posts.csv", content)) == {"a": ["One", "Two"]}
    assert "Skipped 1 post" in caplog.text


def test_repeating_id_is_subject(tmp_path):
    path = write_file(tmp_path / "posts.csv", "ID,text\na,1\na,2\n")
    assert read_texts(path) == {"a": ["1", "2"]}


def test_options_resolve_ambiguous_columns(tmp_path):
    path = write_file(tmp_path / "posts.csv", "subject,author,text,body\na,b,c,d\n")
    with expect_error(ErrorCode.AMBIGUOUS_COLUMN, "text_column", mentions="text and body"):
        read_histories(path, subject_column="author")
    with expect_error(ErrorCode.AMBIGUOUS_COLUMN, "subject_column", mentions="subject and author"):
        read_histories(path, text_column="body")
    assert read_texts(path, text_column="Body", subject_column="author") == {"b": ["d"]}


def test_frame_with_numeric_index_ids():
    frame = pd.DataFrame({"text": ["Hi", None], "date": [TIMESTAMP, pd.NaT]})
    for ids in ([7.0, 7.0], pd.array([7, 7], "Int64")):
        posts = read_histories(frame.set_index(pd.Index(ids, name="pid")))["7"]
        assert posts == [Post(text="Hi", date=TIMESTAMP), Post(text="")]


def test_parquet_zones_categories_and_bytes(tmp_path):
    dates = pd.to_datetime([TIMESTAMP]).tz_convert("Asia/Tokyo").as_unit("ns")
    frame = pd.DataFrame({"user": pd.Categorical(["a"]), "text": ["é".encode()], "date": dates})
    frame.to_parquet(tmp_path / "a.parquet")
    assert read_histories(tmp_path) == {"a": [Post(text="é", date=TIMESTAMP)]}


def test_parquet_overflow_fails_one_subject(tmp_path):
    dates = pa.array([1616608800 * 10**6, 4 * 10**17], pa.timestamp("us"))
    table = pa.table({"user": ["a", "b"], "text": ["Hi", "Hi"], "date": dates})
    pq.write_table(table, tmp_path / "a.parquet")
    histories = open_histories(tmp_path)
    assert histories["a"] == [Post(text="Hi", date=TIMESTAMP)]
    with expect_error(ErrorCode.INVALID_DATE, mentions="row 2"):
        histories["b"]


def test_xlsx_uses_displayed_values(tmp_path):
    def pad_ids(workbook):
        workbook["Posts"]["A2"].number_format = "000"

    rows = [
        ["pid", "date", "time", "text"],
        [7, TIMESTAMP.date(), time(18), 42],
        [7.0, "24.03.2021", "18:00", "=) one_x000D_\ntwo"],
        [date(2021, 1, 2), TIMESTAMP.date(), "6:00 PM", date(2021, 3, 4)],
    ]
    write_file(tmp_path / "a.xlsx", build_workbook(pad_ids, Posts=rows))
    assert read_histories(tmp_path) == {
        "007": [Post(text="42", date=TIMESTAMP)],
        "7": [Post(text="=) one\r\ntwo", date=TIMESTAMP)],
        "2021-01-02": [Post(text="2021-03-04", date=TIMESTAMP)],
    }


def test_xlsx_formula_and_wrong_dimension(tmp_path):
    workbook = build_workbook(Posts=[["pid", "text"], ["a", "=B3"], ["a", "Hi"]])
    workbook = replace_in_zip(workbook, b"</f>", b"</f><v>5</v>")
    workbook = replace_in_zip(workbook, b'ref="A1:B3"', b'ref="A1:B2"')
    assert read_texts(write_files(tmp_path, {"a.xlsx": workbook})) == {"a": ["5", "Hi"]}


def test_sheet_option_resolves_ambiguity(tmp_path):
    posts = build_workbook(One=[["pid", "text"], ["a", "1"]], Two=[["pid", "text"], ["b", "2"]])
    gold = build_workbook(Gold=[["pid", "total"], ["b", 3]])
    write_files(tmp_path, {"a.xlsx": posts, "gold.xlsx": gold})
    with expect_error(ErrorCode.AMBIGUOUS_LAYOUT, "sheet", mentions="One and Two"):
        read_histories(tmp_path)
    with expect_error(ErrorCode.INVALID_OPTION, "sheet", mentions="Three"):
        read_histories(tmp_path, sheet="Three")
    assert read_texts(tmp_path, sheet="two") == {"b": ["2"]}


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("AT&T <3 a<b", "AT&T <3 a<b"),
        ("fish &amp; chips &#8217; &amp;lt;", "fish & chips \u2019 <"),
        ("?a=1&copy=2", "?a=1&copy=2"),
        ("use <b>bold</b> or <TITLE>", "use <b>bold</b> or <TITLE>"),
        ("<![CDATA[1 < 2 &amp;]]>", "1 < 2 &"),
        ("&notit; <![CDATA[ x", "&notit; <![CDATA[ x"),
    ],
)
def test_erisk_xml_preserves_text(tmp_path, raw_text, expected):
    content = '<?xml version="1.0"?>\n' + XML.format(raw_text)
    assert read_texts(write_file(tmp_path / "s1.xml", content)) == {"s1": [expected]}


def test_erisk_xml_has_dates():
    histories = read_histories(EXAMPLES / "histories")
    assert all(post.date for posts in histories.values() for post in posts)


def test_truncated_xml_is_rejected(tmp_path):
    content = (EXAMPLES / "histories" / "lurker.xml").read_text().strip()
    for length in range(len(content)):
        code = ErrorCode.MALFORMED_RECORD if length else ErrorCode.EMPTY_INPUT
        with expect_error(code, mentions="truncated.xml"):
            read_histories(write_file(tmp_path / "truncated.xml", content[:length]))


INVALID_FILES = {
    ErrorCode.EMPTY_INPUT: [("a.csv", "", []), ("a.csv", "subject,text\n", [])],
    ErrorCode.MISSING_COLUMN: [
        ("a.csv", f"p1,{MARKER}\n", ["text_column"]),
        ("a.csv", f"text\n{MARKER}\n", ["subject_column"]),
        ("posts.csv", f"permalink,date,subreddit,body\n,,a,{MARKER}\n", ["subject_column"]),
    ],
    ErrorCode.AMBIGUOUS_COLUMN: [("a.csv", f"id,text\nc1,{MARKER}\nc2,more\n", ["subject_column"])],
    ErrorCode.MALFORMED_RECORD: [
        ("a.csv", f"subject,text\np1,fine\np1,{MARKER}, unquoted\n", ["line 3: 3 cell"]),
        ("a.csv", f"subject,text\np1,broken\n{MARKER}\n", ["line 3: 1 cell"]),
        ("a.csv", f'subject,text\np1,"{MARKER}\np2,more\n', ["line 2:", "quote"]),
        ("a.tsv", f'subject\ttext\na\t"{MARKER}\nb\tfine\nc\t5 foot 2"\n', ["line 2:", "quote"]),
        ("a.jsonl", f'{{"subject": "a", "text": "{MARKER}', ["line 1:", "JSON"]),
        ("a.jsonl", f'{{"subject": "a", "text": ["{MARKER}"]}}', ["line 1:", "list"]),
        ("a.jsonl", f'{{"user": "a", "text": ""}}\n{{"user": "a", "x": "{MARKER}"}}', ["line 2:"]),
        ("a.jsonl", f'{{"user": "a", "text": "", "Text": "{MARKER}"}}', ["line 1:", "text"]),
        ("a.xml", XML.format(MARKER).replace("</TEXT>", ""), ["line 4:"]),
    ],
    ErrorCode.INVALID_SUBJECT: [
        ("a.csv", f"subject,text\n,{MARKER}\n", ["line 2:"]),
        ("a.csv", f"subject,text\n1.23457E+17,{MARKER}\n", ["line 2:", "1.23457E+17"]),
        ("a.csv", f"subject,text\n#REF!,{MARKER}\n", ["line 2:", "#REF!"]),
        ("a.csv", f"subject,text\na,One\nand {MARKER} is the next, too\n", ["line 3:", "4 words"]),
    ],
    ErrorCode.LIMIT_EXCEEDED: [("a.jsonl", "[" * 100_000, ["200 levels"])],
    ErrorCode.UNSUPPORTED_FORMAT: [("a.pdf", MARKER, [".xml", ".csv"])],
}


@pytest.mark.parametrize(
    ("code", "name", "content", "mentions"),
    [(code, *case) for code, cases in INVALID_FILES.items() for case in cases],
    ids=lambda value: str(value)[:24],
)
def test_file_error_omits_post_text(tmp_path, code, name, content, mentions):
    with expect_error(code, mentions=[name, *mentions]) as raised:
        read_histories(write_file(tmp_path / name, content))
    assert MARKER not in str(raised.value)
