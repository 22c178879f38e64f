import json

import pytest

from bdi_core.errors import ErrorCode
from bdi_core.schemas import Post
from bdi_data import list_input_files, open_histories, read_histories
from support.errors import expect_error
from support.input_files import (
    XML_TEMPLATE,
    build_erisk_json,
    build_reddit_dump,
    build_workbook,
    build_zip,
    read_texts,
    write_file,
    write_files,
)
from support.paths import INPUTS
from support.samples import MARKER

GOLD = "a" + " 0" * 21 + "\n"
PROSE = "I slept badly again and could not face work"
MAIL_CSV = f"id,permalink,date,from,to,subject,body\n1,x,2021-03-04,a,b,re: hello,{PROSE}\n"
EXPORT_TEMPLATE = "permalink,date,ip,subreddit,title,body\nx,2021-03-04,,r,,{}\n"
EXPORT_FILES = {
    "posts.csv": (INPUTS / "reddit_export" / "posts.csv").read_bytes(),
    "comments.csv": (INPUTS / "reddit_export" / "comments.csv").read_bytes(),
    "chat_history.csv": f"message_id,username,message\n1,friend,{MARKER}\n",
}


def test_unknown_option_is_rejected(tmp_path):
    with pytest.raises(TypeError, match="text_colum"):
        read_histories(tmp_path, text_colum="body")


def test_only_dumps_share_ids(tmp_path):
    comment = {"author": "a", "created_utc": 1616608800, "body": "One"}
    submission = {"author": "a", "created_utc": "1616608800", "title": "T", "selftext": "Two"}
    write_file(tmp_path / "AskUK.comments.zst", build_reddit_dump(comment))
    write_file(tmp_path / "RS_2021-03", json.dumps(submission))
    assert read_texts(tmp_path) == {"a": ["One", "Two"]}
    write_file(tmp_path / "diary.csv", "subject,text\na,Three\n")
    with expect_error(ErrorCode.DUPLICATE_SUBJECT, "merge_ids", mentions="diary.csv"):
        read_histories(tmp_path)
    assert read_texts(tmp_path, merge_ids=True) == {"a": ["One", "Two", "Three"]}


def test_duplicate_subject_names_both_files(tmp_path):
    names = ["2019.xml", "2020.xml"]
    write_files(tmp_path, dict.fromkeys(names, XML_TEMPLATE.format("s1", "Hello")))
    with expect_error(ErrorCode.DUPLICATE_SUBJECT, "merge_ids", mentions=["s1", *names]):
        read_histories(tmp_path)


def test_reddit_export_omits_private_data(tmp_path):
    expected = read_histories(INPUTS / "reddit_export")["reddit_export"]
    files = {f"ann/{name}": content for name, content in EXPORT_FILES.items()}
    files |= {"bo.zip": build_zip(EXPORT_FILES), "cy.zip": build_zip(files)}
    histories = read_histories(write_files(tmp_path, files))
    assert histories == dict.fromkeys(["ann", "bo", "cy"], expected)
    assert read_histories(*sorted(tmp_path.glob("ann/*"))) == {"ann": expected}
    assert "192.0.2.1" not in "".join(post.model_dump_json() for post in expected)


def test_directory_and_zip_skip_other_files(tmp_path, caplog):
    files = {
        "data/a.xml": XML_TEMPLATE.format("a", "Hello"),
        "data/b.json": build_erisk_json("b", "Hi"),
        "__MACOSX/data/._a.xml": "x",
        "README.txt": "The person and total of each.",
        "notes.txt": "Call the lab.",
        "Depression Questionnaires_anon.txt": GOLD + "b 0 1\n",
        "answers.xlsx": build_workbook(Gold=[["subject", "total", "comment"], ["a", 3, "Late"]]),
        "ages.csv": "subject,age\na,31\n",
        "key_file.json": '{\n"inference": {"key": "x"}\n}',
        "run.txt": GOLD,
        "run.csv": "subject,status,band,total\na,abstained,,\n",
    }
    zip_path = write_file(tmp_path / "study.zip", build_zip(files))
    directory = write_files(tmp_path / "study", files)
    assert read_texts(directory) == read_texts(zip_path) == {"a": ["Hello"], "b": ["Hi"]}
    assert "notes.txt" in caplog.text
    assert "README" not in caplog.text
    input_names = {path.name for path in list_input_files(directory)}
    assert {"a.xml", "notes.txt", "Depression Questionnaires_anon.txt"} <= input_names
    assert input_names.isdisjoint(["run.txt", "run.csv"])


def test_gold_and_hidden_files_are_skipped(tmp_path):
    files = {
        "s1.xml": XML_TEMPLATE.format("s1", "Hello").lower(),
        "._s1.xml": "left by macOS",
        "Depression Questionnaires_anon.txt": "s1" + " 0" * 21,
        "gold.csv": "s1" + ",0" * 21,
        "~$gold.csv": "left by Excel",
    }
    assert read_texts(write_files(tmp_path, files)) == {"s1": ["hello"]}


def test_subject_ids_are_normalized(tmp_path):
    write_files(tmp_path, {"texts/Zoe\u0308.txt": "One", "a.csv": "user,text\nZo\xeb,Two\n"})
    histories = read_histories(tmp_path / "texts", tmp_path / "a.csv", merge_ids=True)
    assert histories == {"Zo\xeb": [Post(text="One"), Post(text="Two")]}


def test_unrecognized_text_column_is_error(tmp_path):
    files = {"a.xml": XML_TEMPLATE.format("a", "Hi"), "b.csv": f"subject,entry\nb,{PROSE}\n"}
    with expect_error(ErrorCode.MISSING_COLUMN, "text_column", mentions="b.csv"):
        read_histories(write_files(tmp_path, files))


def test_deferred_error_raised_without_posts(tmp_path):
    with expect_error(ErrorCode.MISSING_COLUMN, "text_column", mentions="ages.csv"):
        read_histories(write_files(tmp_path, {"ages.csv": "subject,age\na,31\n"}))


@pytest.mark.parametrize(
    ("names", "person_per", "subjects"),
    [
        ("ann/1.txt ann/2.txt bo/1.txt", None, "ann ann bo"),
        ("all/ann/walk.txt all/bo/rain.txt", None, "ann bo"),
        ("ann.txt bo.txt", None, "ann bo"),
        ("2021-03-24.txt day2.txt", None, "study study"),
        ("1.txt 2.txt", "file", "1 2"),
        ("cases/p1.txt controls/p2.txt", "file", "p1 p2"),
        ("control/ann.txt depressed/bob.txt", "file", "ann bob"),
        ("ann/2020/a.txt bo/2020/a.txt", "folder", "ann bo"),
    ],
)
def test_text_layout_determines_subjects(tmp_path, names, person_per, subjects):
    files = {name: f"In {name}\r\n" for name in names.split()}
    directory = write_files(tmp_path / "study", files | {"README.txt": "Hi", "answers.txt": GOLD})
    if person_per:
        with expect_error(ErrorCode.AMBIGUOUS_LAYOUT, "person_per"):
            read_histories(directory)
    expected = {}
    for subject, name in zip(subjects.split(), files, strict=True):
        expected.setdefault(subject, []).append(f"In {name}")
    assert read_texts(directory, person_per=person_per) == expected


MALFORMED = ErrorCode.MALFORMED_RECORD


@pytest.mark.parametrize(
    ("files", "code", "location"),
    [
        ({"x.xml": XML_TEMPLATE.format("bad", MARKER)[:-20]}, MALFORMED, "x.xml, line 1"),
        ({"bad.xml": ""}, ErrorCode.EMPTY_INPUT, "bad.xml"),
        ({"bad.json": build_erisk_json("bad", MARKER)[:-3]}, MALFORMED, "bad.json, line 1"),
        ({"bad.json": "[{"}, MALFORMED, "bad.json, line 1"),
        ({"bad.json": build_erisk_json("bad", [MARKER])}, MALFORMED, "thread 1"),
        ({"bad.json": build_erisk_json("bad", MARKER, target="maybe")}, MALFORMED, "thread 1"),
        (
            {"bad/posts.csv": EXPORT_FILES["posts.csv"], "bad/comments.csv": "id,perma"},
            ErrorCode.MISSING_COLUMN,
            "comments.csv",
        ),
        (
            {"t.csv": f"user,date,text\nbad,2021-03-24,Hi\nbad,{MARKER},Hi\n"},
            ErrorCode.INVALID_DATE,
            "line 3",
        ),
        ({"t.jsonl": json.dumps({"user": "bad", "text": {"a": MARKER}})}, MALFORMED, "line 1"),
    ],
)
def test_subject_error_is_isolated(tmp_path, files, code, location):
    with expect_error(code, mentions=location):
        open_histories(write_files(tmp_path, files))
    histories = open_histories(write_files(tmp_path, {"z.json": build_erisk_json("good", "Hi")}))
    assert list(histories) == ["bad", "good"]
    assert "bad" in histories
    assert histories["good"] == [Post(text="Hi")]
    for read in (lambda: histories["bad"], lambda: read_histories(tmp_path)):
        with expect_error(code, mentions=location) as raised:
            read()
        assert MARKER not in str(raised.value)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"golden_dogs.csv": f"author,comment\na,{PROSE}\n"}, {"a": [PROSE]}),
        ({"Amy Golden.txt": PROSE, "b.txt": "Hi"}, {"Amy Golden": [PROSE], "b": ["Hi"]}),
        ({"a/license renewal.txt": "One", "b/1.txt": "Two"}, {"a": ["One"], "b": ["Two"]}),
        ({"p1_2021-03-04.txt": "One", "p1_2021-03-05.txt": "Two"}, {"p1": ["One", "Two"]}),
        (
            {
                "a/comments (1).csv": EXPORT_TEMPLATE.format(1),
                "a/posts.csv": EXPORT_TEMPLATE.format(2),
                "b/messages.csv": MAIL_CSV,
            },
            {"a": ["1", "2"]},
        ),
        ({"r.csv": "author,selftext,body\na,One,NA\na,NA,none\n"}, {"a": ["One", "none"]}),
    ],
)
def test_similar_files_are_classified_correctly(tmp_path, files, expected):
    assert read_texts(write_files(tmp_path, files)) == expected


def test_skipped_prose_logs_warning(tmp_path, caplog):
    workbook = build_workbook(first=[["subject", "text"], ["a", "One"]], rest=[["b", PROSE]])
    read_texts(write_files(tmp_path, {"a.xlsx": workbook, "diary.md": PROSE, "README.md": PROSE}))
    assert "not rest" in caplog.text
    assert "diary.md" in caplog.text
    assert "README" not in caplog.text


def test_symbolic_links_are_followed(tmp_path):
    study = write_files(tmp_path, {"study/a/1.txt": "One", "elsewhere/1.txt": "Two"}) / "study"
    (study / "b").symlink_to(tmp_path / "elsewhere")
    (study / "a" / "cycle").symlink_to(study)
    assert read_texts(study) == {"a": ["One"], "b": ["Two"]}
    (study / "c.xml").symlink_to("missing")
    with expect_error(ErrorCode.FILE_NOT_FOUND, mentions="c.xml"):
        read_texts(study)
