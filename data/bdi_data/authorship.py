"""Recognizing text that the subject did not write: retweets, quotations, titles and turns."""

import re
from collections.abc import Iterable

from bdi_core.errors import ErrorCode, InputError
from bdi_data.cells import MISSING_TOKENS, is_true
from bdi_data.diary_headings import is_diary_heading
from bdi_data.tables import Row

_COMMENT_ID_COLUMNS = ("commentid", "parentid", "linkid", "replyid")
_PRAW_COMMENT_COLUMNS = ("issubmitter", "depth")
_RETWEET_SOURCE_COLUMNS = ("retweetedtweet", "retweetedstatus", "retweetedstatusid")
_POST_TYPE_COLUMNS = ("type", "kind", "posttype")
_THREAD_ID_COLUMNS = ("submissionid", "threadid", "topicid", "postid")  # In order of preference.
AUTHORSHIP_COLUMNS = (
    *_COMMENT_ID_COLUMNS,
    *_POST_TYPE_COLUMNS,
    *_THREAD_ID_COLUMNS,
    *_PRAW_COMMENT_COLUMNS,
    *_RETWEET_SOURCE_COLUMNS,
    *("isretweet", "retweet", "iscomment", "postnumber", "permalink", "url", "subreddit"),
)
RETWEET_COLUMNS = frozenset(("isretweet", "retweet", "type", *_RETWEET_SOURCE_COLUMNS))

_RETWEET = re.compile(r"^\W*rt:? @\w+|(?<!\S)rt @\w+:", re.IGNORECASE)
# Not a spoiler (>!), an emoticon (>.<) or a quantity (>50 mg).
_MARKDOWN_QUOTATION = re.compile(r"^ {0,3}>(?![!:\d]|[._]?<).*\n?", re.MULTILINE)
_COMMENT_PERMALINK = re.compile(r"/comments/\w+/[^/]*/\w+")
_REPLY_TITLE = re.compile(r"\s*re ?:", re.IGNORECASE)
_MIN_DISTINCTIVE_WORDS = 3  # Subjects choose shorter titles, such as "Bad day", independently.
_MAX_SHARED_FRACTION = 0.2
_SAMPLE_TITLE_COUNT = 10_000


def strip_retweet(text: str) -> str | None:
    """Return `text` up to any "RT @name:", or None if the subject added no words before it."""
    if " @" in text and (retweet := _RETWEET.search(text)):
        return text[: retweet.start()].rstrip() or None
    return text


def strip_quotations(text: str) -> str:
    """Return the Markdown `text` without its block quotations."""
    own_text, line_count = _MARKDOWN_QUOTATION.subn("", text) if ">" in text else (text, 0)
    return own_text.strip() if line_count else text


def is_retweet_row(row: Row) -> bool:
    """Return True if one of the `RETWEET_COLUMNS` marks `row` as a retweet."""
    return (
        is_true(row.get("isretweet"))
        or str(row.get("retweet")).lower() == "true"  # A 1 may be a count.
        or str(row.get("type")).lower() in ("retweet", "retweeted")
        or any(_is_filled(row.get(name)) for name in _RETWEET_SOURCE_COLUMNS)
    )


def is_reply_row(row: Row, title: str, text_columns: Iterable[str]) -> bool:
    """Return True if the text in `text_columns` of `row` is a comment on the thread `title`."""
    # A submission's url is the page that it links to, which may be a comment.
    link = row.get("permalink", None if "selftext" in row else row.get("url"))
    has_thread = _get_thread_id(row) is not None
    is_forum_row = has_thread or not {"author", "username"}.isdisjoint(row)
    return (
        bool(_REPLY_TITLE.match(title))
        or (_is_filled(row.get("body")) and _has_reddit_comment_fields(row))
        or bool(_COMMENT_PERMALINK.search(str(link)))
        or str(row.get("id")).startswith("t1_")
        or is_true(row.get("iscomment"))
        or (has_thread and _is_filled(row.get("postnumber")) and not is_true(row["postnumber"]))
        or any(
            _is_filled(row.get(name)) and (is_forum_row or name != "comment")
            for name in text_columns
            if name.startswith(("comment", "reply"))
        )
        or any(_is_filled(row[name]) for name in _COMMENT_ID_COLUMNS if name in row)
        or any(
            str(row[name]).strip().lower() in ("comment", "reply", "t1")
            for name in _POST_TYPE_COLUMNS
            if name in row
        )
    )


def normalize_speaker(name: object) -> str:
    """Return the speaker label `name` so that "Participant:" and "participant" compare equal."""
    return " ".join(str(name).rstrip(": ").split()).casefold().removesuffix(".0")


def build_several_speakers_error(location: object) -> InputError:
    """Return the error for a second speaker at `location`, when none was selected."""
    return InputError(
        f"{location}: this is a chat or transcript with several speakers. Set `speaker` to the "
        "subject's name in it, or `speaker=none` if the subject wrote all of it.",
        ErrorCode.MISSING_OPTION,
        "speaker",
    )


def build_absent_speaker_error(location: object, speaker: str) -> InputError:
    """Return the error for a subject's transcript, at `location`, with no turn by `speaker`."""
    message = f"{location}: the subject has no turn labeled {speaker}. Correct `speaker`."
    return InputError(message, ErrorCode.INVALID_OPTION, "speaker")


class SharedTitleDetector:
    """Detects thread titles in a table that does not mark its comments."""

    def __init__(self) -> None:
        self._first_uses: dict[str, tuple[str, str | None, int]] = {}  # Subject, thread and line.
        self._title_count = self._shared_count = self._first_shared_line = 0

    def observe(self, line: int, row: Row, subject: str, title: str) -> None:
        """Record the `title` of `row`, which is by `subject` and on `line`."""
        # A Reddit submission's title is its author's, even if it is a repost.
        if self._title_count == _SAMPLE_TITLE_COUNT or "selftext" in row or title.startswith("["):
            return
        if is_diary_heading(title):
            return
        self._title_count += 1
        thread_id = _get_thread_id(row)
        first_subject, first_thread_id, first_line = self._first_uses.setdefault(
            title, (subject, thread_id, line)
        )
        is_distinctive = len(title.split()) >= _MIN_DISTINCTIVE_WORDS or (
            "comment" in row or "subreddit" in row
        )
        is_same_thread = thread_id and thread_id == first_thread_id and line != first_line
        if is_same_thread or (subject != first_subject and is_distinctive):
            self._shared_count += 1
            self._first_shared_line = self._first_shared_line or line

    def check_titles(self, location_prefix: str) -> None:
        """Raise an InputError that starts with `location_prefix` if many titles are shared."""
        if self._shared_count and self._shared_count >= self._title_count * _MAX_SHARED_FRACTION:
            raise InputError(
                f"{location_prefix} {self._first_shared_line}: several posts have the same "
                "title, so it may be a thread's or a prompt's. Set `title_column=none` to ignore "
                "titles, or `title_column=title` if the subjects wrote them.",
                ErrorCode.AMBIGUOUS_COLUMN,
                "title_column",
            )


def _has_reddit_comment_fields(row: Row) -> bool:
    """Return True if `row`, which has a body, has fields that a submission's body would not."""
    submission_id = row.get("submissionid")
    return (
        "selftext" in row
        or any(str(row.get(name)).lower() not in MISSING_TOKENS for name in _PRAW_COMMENT_COLUMNS)
        or (
            "author" in row
            and _is_filled(submission_id)
            and row.get("id", submission_id) != submission_id
        )
    )


def _get_thread_id(row: Row) -> str | None:
    return next((str(row[name]) for name in _THREAD_ID_COLUMNS if _is_filled(row.get(name))), None)


def _is_filled(cell: object) -> bool:
    return str(cell).strip().lower() not in MISSING_TOKENS and cell not in (0, "0")
