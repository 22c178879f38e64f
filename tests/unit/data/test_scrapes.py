import pytest

from bdi_core.errors import ErrorCode
from bdi_data import read_histories
from support.errors import expect_error
from support.input_files import build_erisk_json, build_reddit_dump, read_texts, write_file


@pytest.mark.parametrize(
    ("content", "text_column"),
    [
        ("author,title,body,is_submitter\na,Other,One,False", None),
        ("author,title,body,depth\na,Other,One,0", None),
        ("author,title,body,id\na,Other,One,t1_x", None),
        ("author,title,body,id,submission_id\na,Other,One,c1,s1", None),
        ("author,title,body,url\na,Other,One,https://reddit.com/r/x/comments/s1/y/c1/", None),
        ("author,title,text,is_comment\na,Other,One,True", None),
        ("author,title,comment\na,Other,One", None),
        ("user,title,text,thread_id,post_number\na,Other,One,1,4", None),
        ("user,title,comment_body\na,Other,One", "comment_body"),
    ],
)
def test_comment_omits_unrepeated_title(tmp_path, content, text_column):
    [post] = read_histories(write_file(tmp_path / "a.csv", content), text_column=text_column)["a"]
    assert (post.title, post.text) == (None, "One")


@pytest.mark.parametrize(
    "content",
    [
        "author,title,body,id,submission_id\na,Mine,One,s1,s1",
        "author,title,selftext,url\na,Mine,One,https://reddit.com/r/x/comments/s1/y/c1/",
        "user,title,text,thread_id,post_number\na,Mine,One,1,1",
        "subject,title,comment\na,Mine,One",
    ],
)
def test_submission_keeps_title(tmp_path, content):
    assert read_histories(write_file(tmp_path / "a.csv", content))["a"][0].title == "Mine"


@pytest.mark.parametrize("title", ["Day 1", "Week 1 Day 1", "Diary entry 2", "Monday 3rd May"])
def test_diary_titles_may_be_shared(tmp_path, title):
    content = f"subject,post_id,title,text\na,1,{title},One\nb,1,{title},Two\n"
    assert read_histories(write_file(tmp_path / "a.csv", content))["b"][0].title == title


@pytest.mark.parametrize(
    ("column", "own_value", "retweet_value"),
    [
        ("retweet", "1", "True"),
        ("retweetedTweet", "", "https://twitter.com/x/status/1"),
        ("retweeted_status", "NA", "{'id': 3}"),
        ("type", "original", "retweeted"),
    ],
)
def test_marked_retweet_is_skipped(tmp_path, column, own_value, retweet_value):
    content = f"user,text,{column}\na,One,{own_value}\na,Other,{retweet_value}\n"
    assert read_texts(write_file(tmp_path / "a.csv", content)) == {"a": ["One"]}


def test_reddit_quotation_is_skipped(tmp_path):
    body = "&gt; Other\n>more\n\nOne > two\n>!spoiler!<\n>.<\n>50 mg"
    files = {
        "dump.ndjson.zst": build_reddit_dump({"author": "a", "subreddit": "x", "body": body}),
        "a.json": build_erisk_json("a", body),
        "a/comments.csv": f'permalink,date,ip,subreddit,body\nx,,,x,"{body}"\n',
    }
    for name, content in files.items():
        texts = read_texts(write_file(tmp_path / name, content))
        assert texts == {"a": ["One > two\n>!spoiler!<\n>.<\n>50 mg"]}
    diary = write_file(tmp_path / "diary.csv", "subject,text\na,> be me\n")
    assert read_texts(diary) == {"a": ["> be me"]}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (r"b'caf\xc3\xa9\nit\'s'", "café\nit's"),
        ("caf<U+00E9> <U+0001F61E> <U+D83D>", "café 😞 <U+D83D>"),
        ("b'day was fine, y'all'", "b'day was fine, y'all'"),
        ("NA", ""),
    ],
)
def test_scraped_text_is_decoded(tmp_path, cell, expected):
    path = write_file(tmp_path / "a.tsv", f"user\ttweet_id\ttext\na\t1\t{cell}\n")
    assert read_texts(path) == {"a": [expected]}


@pytest.mark.parametrize(
    "author", ["None", "Deleted User", "[unknown]", "{{%PROLIFIC_PID%}}", "${e://Field/PID}"]
)
def test_placeholder_is_not_a_subject(tmp_path, author):
    path = write_file(tmp_path / "a.csv", f"user,text\na,One\n{author},Other\n")
    assert read_texts(path) == {"a": ["One"]}


@pytest.mark.parametrize(
    ("column", "subjects"),
    [
        ("subject", ["p1", "p2", "None", "p3"]),
        ("username", ["string", "average", "total"]),
        ("author", ["user12", "user77", "sleepless"]),
        ("subject", ["Ann", "Bo", "Cy", "Mary Jane"]),
        ("subject", ["ann lee", "ann lee", "bo li", "bo li"]),
        ("subject", ["participant a", "participant b"]),
    ],
)
def test_word_like_ids_are_subjects(tmp_path, column, subjects):
    content = f"{column},text\n" + "".join(f"{subject},Hi\n" for subject in subjects)
    assert set(read_texts(write_file(tmp_path / "a.csv", content))) == set(subjects)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("p1,One\nMaria left me,again\n" * 2, {"subject_column": "subject"}),
        ("maria left,One\nbad night,Two\n", {}),
    ],
)
def test_phrase_is_not_a_subject(tmp_path, rows, options):
    with expect_error(ErrorCode.INVALID_SUBJECT) as raised:
        read_texts(write_file(tmp_path / "a.csv", f"subject,text\n{rows}"), **options)
    assert "maria" not in str(raised.value).lower()


def test_quoted_list_is_one_post(tmp_path):
    text = "List:\nmilk,eggs\nbread,jam"
    path = write_file(tmp_path / "a.csv", f'subject,text\np1,"{text}"\n')
    assert read_texts(path) == {"p1": [text]}


def test_year_first_applies_to_month_names(tmp_path):
    path = write_file(tmp_path / "a.csv", "subject,date,text\na,21-Mar-24,One\n")
    [post] = read_histories(path, date_order="year-first")["a"]
    assert f"{post.date:%F}" == "2021-03-24"
