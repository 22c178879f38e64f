import pytest

from bdi_core.errors import ErrorCode
from bdi_data.labels.reader import read_labels
from support.errors import expect_error
from support.input_files import read_texts, write_file


@pytest.mark.parametrize("author", ["None", "deleted", "[removed]", "NA", "nan", "", " "])
def test_deleted_author_is_skipped(tmp_path, author):
    path = write_file(tmp_path / "a.csv", f"user,subreddit,body\na,x,One\n{author},x,Two\n")
    assert read_texts(path) == {"a": ["One"]}


@pytest.mark.parametrize("delimiter", ",;\t")
def test_r_distinguishes_quoted_na(tmp_path, delimiter):
    content = '"n"|"subject"|"text"\n"a ""b""|\nNA"|"NA"|"NA"\n1|NA|"Other"\n2|"a"|NA\n'
    path = write_file(tmp_path / "a.csv", content.replace("|", delimiter))
    assert read_texts(path) == {"NA": ["NA"], "a": [""]}


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("p1,One\nMaria left me,again\n", 3),
        ("p1,One\nMaria,I miss you\np2,Two\n", 3),
        ("p1,One\nDear Maria,I miss you\np2,Two\n", 3),
        ("p1,One\nMaria 3am,I miss you\np2,Two\n", 3),
        ("PROLIFIC_PID,How are you?\np1,One\n", 2),
        ("p1,One\nTotal,1\n", 3),
        ("(id),(text)\np1,One\n", 2),
        ("Participant code,Diary entry\np1,One\n", 2),
    ],
)
def test_text_is_not_a_subject(tmp_path, rows, line):
    with expect_error(ErrorCode.INVALID_SUBJECT, mentions=f"line {line}:") as raised:
        read_texts(write_file(tmp_path / "a.csv", f"subject,text\n{rows}"))
    assert "Maria" not in str(raised.value)


def test_split_sentence_is_rejected(tmp_path):
    content = "subject,text\nann,One\nHonestly, no\n"
    with expect_error(ErrorCode.MALFORMED_RECORD, mentions="line 3:"):
        read_texts(write_file(tmp_path / "a.csv", content))
    assert len(read_texts(write_file(tmp_path / "a.csv", content + 'bo,"Two, three"\n'))) == 3


def test_ambiguous_na_is_rejected(tmp_path):
    with expect_error(ErrorCode.INVALID_SUBJECT, mentions="line 3:"):
        read_texts(write_file(tmp_path / "a.csv", "subject,title,text\na,NA,One\nNA,Hi,Two\n"))


def test_names_are_subjects(tmp_path):
    names = ["Maria de Luca", "participant 12", "Ann", "007"]
    content = "subject,text\n" + "".join(f"{name},Hi\n" for name in names)
    assert list(read_texts(write_file(tmp_path / "a.csv", content))) == names


def test_option_confirms_unusual_ids(tmp_path):
    path = write_file(tmp_path / "a.csv", "subject,text\nann lee,One\nbo li,Two\n")
    assert list(read_texts(path, subject_column="subject")) == ["ann lee", "bo li"]


def test_full_width_id_is_normalized(tmp_path):
    path = write_file(tmp_path / "a.csv", "subject,text\nP1,One\n\uff30\uff11,Two\n")
    assert read_texts(path) == {"P1": ["One", "Two"]}
    assert read_labels(write_file(path, "subject,total\n\uff30\uff11,\uff17\n")).labels == {"P1": 7}


@pytest.mark.parametrize(
    "content",
    [
        'subject,text\np1,"Nobody cares\np2,Fine, thanks\n\np3,she said bye"\n',
        'subject,text\np1,"Nobody cares\nat all\np2,bye"\n',
        'subject,text\nann,"Nobody cares\nbo,bye"\n',
        'text;subject\n"Nobody cares;p1\nbye";p2\n',
        'subject,date,text\nann,2021-03-04,"Nobody cares\nbo,2021-03-05,bye"\n',
    ],
)
def test_unclosed_quote_absorbs_no_rows(tmp_path, content):
    with expect_error(ErrorCode.MALFORMED_RECORD, mentions=["line 2:", "quote"]):
        read_texts(write_file(tmp_path / "a.csv", content))


@pytest.mark.parametrize("text", ["Hi\nWell, no\nSo, yes", "Hi\nsad,tired", "I owe\n2,500 dollars"])
def test_quoted_lines_are_one_post(tmp_path, text):
    path = write_file(tmp_path / "a.csv", f'subject,text\np1,"{text}"\n')
    assert read_texts(path) == {"p1": [text]}
