import pytest

from bdi_core.errors import ErrorCode
from bdi_data import open_histories, read_histories
from support.errors import expect_error
from support.input_files import read_texts, write_file, write_files

DIALOGUES = {
    "android": "24/03/2021, 18:00 - Bo added Ann\n24/03/2021, 18:00 - Ann: One\nNote: two\n"
    "24/03/2021, 18:01 - Bo: Other\n24/03/2021, 18:02 - Ann: <Media omitted>\n",
    "ios": "[3/24/21, 6:00:00\u202fPM] Ann: One\nNote: two\n[3/24/21, 6:01:00\u202fPM] Bo: Other\n"
    "\u200e[3/24/21, 6:02:00\u202fPM] Ann: \u200eimage omitted\n",
    "web": "[18:00, 24/03/2021] Ann: One\nNote: two\n[18:01, 24/03/2021] +49 151 234 56 78: Other",
    "otter": "Interviewer  0:01\nOther\n\nAnn  0:05\nOne\nNote: two\n",
}


def read_titles(path, **options):
    return [post.title for posts in read_histories(path, **options).values() for post in posts]


@pytest.mark.parametrize("name", DIALOGUES)
def test_dialogue_requires_speaker(tmp_path, name):
    write_file(tmp_path / "p1.txt", DIALOGUES[name])
    with expect_error(ErrorCode.MISSING_OPTION, "speaker"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, speaker="ann") == {"p1": ["One\nNote: two"]}
    assert read_texts(tmp_path, speaker="none") == {"p1": [DIALOGUES[name].strip()]}
    with expect_error(ErrorCode.INVALID_OPTION, "speaker"):
        read_texts(tmp_path, speaker="Cy")


@pytest.mark.parametrize("other", ["I", "Interviewer (00:01)", "[00:00:01] Researcher"])
def test_text_transcript_requires_speaker(tmp_path, other):
    write_file(tmp_path / "p1.txt", f"Session one\n{other}: Other\nP: One\n\ntwo\n")
    with expect_error(ErrorCode.MISSING_OPTION, "speaker"):
        read_texts(tmp_path)
    assert read_texts(tmp_path, speaker="P") == {"p1": ["One\n\ntwo"]}


def test_diary_labels_are_not_speakers(tmp_path):
    text = "Mood: low\nSleep: bad\nI stayed in.\nUpdate: went out."
    assert read_texts(write_files(tmp_path, {"p1.txt": text})) == {"p1": [text]}


def test_transcript_table_requires_speaker(tmp_path):
    content = "subject,role,text\na,assistant,Other\na,User:,One\nb,assistant,Other\n"
    path = write_file(tmp_path / "a.csv", content)
    with expect_error(ErrorCode.MISSING_OPTION, "speaker", mentions="line 3"):
        read_texts(path)
    histories = open_histories(path, speaker="user")
    assert [post.text for post in histories["a"]] == ["One"]
    with expect_error(ErrorCode.INVALID_OPTION, "speaker"):
        histories["b"]


def test_labels_in_cells_require_speaker(tmp_path):
    content = 'subject,text\na,"Interviewer: Other\nP: One"\na,Interviewer: Other\na,P: Two\n'
    path = write_file(tmp_path / "a.csv", content)
    with expect_error(ErrorCode.MISSING_OPTION, "speaker", mentions="line 2"):
        read_texts(path)
    assert read_texts(path, speaker="P") == {"a": ["One", "Two"]}


def test_transcripts_by_directory(tmp_path):
    content = "id\ttimestamp\tspeaker\ttext\n1\t00:01\tI\tOther\n2\t00:05\tP\tOne\n"
    write_files(tmp_path, dict.fromkeys(["a/1.tsv", "a/2.txt", "b/1.tsv"], content))
    expected = {"a": ["One", "One"], "b": ["One"]}
    assert read_texts(tmp_path, speaker="P", person_per="folder") == expected
    with expect_error(ErrorCode.MISSING_COLUMN, "person_per"):
        read_texts(write_file(tmp_path / "c.csv", "speaker,text\nP,One\n"), speaker="P")


def test_retweets_are_omitted(tmp_path):
    rows = "a,RT @bo: Other,\na,So true RT @bo: Other,\na,Other,TRUE\na,ART @home: fun,FALSE\n"
    path = write_file(tmp_path / "a.csv", f"user,text,is_retweet\n{rows}")
    assert read_texts(path) == {"a": ["So true", "ART @home: fun"]}


@pytest.mark.parametrize(
    "content",
    [
        "author,title,body,parent_id\na,Mine,One,\nb,Mine,Two,t3_1\n",
        "author,title,body,type\na,Mine,One,post\nb,Mine,Two,Comment\n",
        "author,title,selftext,body\na,Mine,One,\nb,Mine,,Two\n",
        "author,title,body,permalink\na,Mine,One,/comments/x/y/\nb,Mine,Two,/comments/x/y/z/\n",
        "author,title,body\na,Mine,One\nb,Re: Mine,Two\n",
    ],
)
def test_comment_omits_thread_title(tmp_path, content):
    assert read_titles(write_file(tmp_path / "a.csv", content)) == ["Mine", None]


def test_shared_title_requires_option(tmp_path):
    path = write_file(tmp_path / "a.csv", "user,title,text\na,I give up,One\nb,I give up,Two\n")
    with expect_error(ErrorCode.AMBIGUOUS_COLUMN, "title_column", mentions="line 3"):
        read_titles(path)
    assert read_titles(path, title_column="none") == [None, None]
    assert read_titles(path, title_column="Title") == ["I give up"] * 2
