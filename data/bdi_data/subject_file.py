"""What the reader of a single-subject file returns."""

from collections.abc import Callable
from typing import NamedTuple

from bdi_data.input_file import InputFile
from bdi_data.read_report import PostSkipReason


class RawPost(NamedTuple):
    """A post with its line number, and its date as the file stores it."""

    line: int
    title: str
    text: str
    date: object


class SubjectFile(NamedTuple):
    """The content of a single-subject file.

    Attributes:
        subject: The subject ID.
        posts: The subject's posts.
        unit: What `RawPost.line` counts, as error messages name it.
        other_author_post_count: The number of skipped posts by other authors.
        skip_reason: How the report describes those posts.
        is_reddit_markdown: Whether the text is Reddit's Markdown.
    """

    subject: str
    posts: list[RawPost]
    unit: str = "line"
    other_author_post_count: int = 0
    skip_reason: PostSkipReason = PostSkipReason.OTHER_AUTHOR
    is_reddit_markdown: bool = False


type SubjectReader = Callable[[InputFile, str | None], SubjectFile]  # Takes a file and an encoding.
