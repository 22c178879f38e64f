"""The paper's preprocessing: drop empty, removed and duplicate posts, and normalize the rest."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial

from bdi_core import limits
from bdi_core.schemas import Post, Schema

_REMOVED = re.compile(
    r"\[\s*(?:removed|deleted)(?: by [a-z ]{1,30})?\s*\]"
    # Reddit's long notices give a reason, which may contain a Markdown link.
    r"|\[\s*removed by reddit\b(?:[^\[\]]|\[[^\[\]]*+\]){0,500}+\]",
    re.IGNORECASE,
)
_URL = re.compile(r"\b(?:https?://|www\.(?=\w))[^\s)\]>]+")
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\u00ad\u200b\u2060\ufeff]")
# Phones and word processors curl quotes, and the encoder would see those as other tokens.
_STRAIGHT_QUOTES = (("\u2018", "'"), ("\u2019", "'"), ("\u201c", '"'), ("\u201d", '"'))
_MIN_TEXTS_TO_VECTORIZE = 10


class PreprocessingSettings(Schema):
    """Stored in the manifest, so that a model always sees text as it did in training.

    Attributes:
        url_word: Replaces each URL.
        max_repeat_length: Longer runs of one character are shortened to this length.
        min_words: The model abstains on a history with fewer usable words.
    """

    url_word: str = "url"
    max_repeat_length: int = 2
    min_words: int = 10


@dataclass(frozen=True)
class PreprocessedPost:
    """A normalized post.

    Attributes:
        text: The title and body, normalized.
        date: When it was written, if known.
        position: Its index among the posts received.
        source: The post as it was received.
        repeat_date: The date of its latest duplicate, if any is dated.
    """

    text: str = field(repr=False)
    date: datetime | None
    position: int
    source: Post = field(repr=False)
    repeat_date: datetime | None = None

    @property
    def last_date(self) -> datetime | None:
        """When the text was last written, if known."""
        return self.repeat_date or self.date

    def get_sort_key(self) -> tuple[object, ...]:
        """Return a key that sorts by date, with undated posts last in input order."""
        return (0, self.date, self.text) if self.date else (1, self.position)


@dataclass(frozen=True)
class PreprocessedHistory:
    """One subject's usable posts.

    Attributes:
        posts: Sorted by text, so that input order cannot affect even floating-point rounding.
        dropped: The number of dropped posts, by cause.
    """

    posts: list[PreprocessedPost]
    dropped: dict[str, int]

    def get_texts_in_date_order(self) -> list[str]:
        """Return the posts' texts, oldest first."""
        return [post.text for post in sorted(self.posts, key=PreprocessedPost.get_sort_key)]


def extract_words(text: str) -> list[str]:
    """Return the words of `text`, without numbers or punctuation."""
    return _WORD.findall(text)


def preprocess_history(
    posts: Sequence[Post], settings: PreprocessingSettings
) -> PreprocessedHistory:
    """Normalize a subject's posts, and drop the empty, removed and duplicate ones.

    Args:
        posts: The posts as received.
        settings: The model's preprocessing settings.

    Returns:
        The remaining posts, and counts of the others. Of duplicates, the earliest is kept.

    Raises:
        TooLargeError: If the post count or a post's length exceeds its limit.
    """
    limits.POSTS.check(len(posts))
    unique_posts: dict[str, PreprocessedPost] = {}
    dropped: Counter[str] = Counter()
    parts = [((post.title or "").strip(), post.text.strip()) for post in posts]
    limits.POST_CHARACTERS.check(max((len(title) + len(body) for title, body in parts), default=0))
    texts = [
        _normalize_characters(_join_title_and_body(title, body), settings) for title, body in parts
    ]
    for position in _find_texts_with_runs(texts, settings.max_repeat_length):
        texts[position] = _compile_run_shortener(settings.max_repeat_length)(texts[position])
    for position, (post, text) in enumerate(zip(posts, texts, strict=True)):
        preprocessed = PreprocessedPost(text, post.date, position, post)
        if not text:
            is_removed = any(map(_REMOVED.fullmatch, parts[position]))
            dropped["removed" if is_removed else "empty"] += 1
        elif text in unique_posts:
            dropped["duplicate"] += 1
            pair = unique_posts[text], preprocessed
            repeat_date = max(filter(None, (each.last_date for each in pair)), default=None)
            earliest = min(pair, key=PreprocessedPost.get_sort_key)
            unique_posts[text] = replace(earliest, repeat_date=repeat_date)
        else:
            unique_posts[text] = preprocessed
    return PreprocessedHistory(
        [unique_posts[text] for text in sorted(unique_posts)], dict(sorted(dropped.items()))
    )


def get_raw_text(post: Post) -> str:
    """Return the title and body of `post` joined, without removal notices and not normalized."""
    return _join_title_and_body((post.title or "").strip(), post.text.strip())


def _join_title_and_body(title: str, body: str) -> str:
    if body.startswith("[") and _REMOVED.fullmatch(body):
        body = ""
    if not title or _REMOVED.fullmatch(title):
        return body
    return f"{title} {body}" if body else title


def normalize_text(text: str, settings: PreprocessingSettings) -> str:
    """Return `text` in lower case, with URLs, whitespace and repeats reduced as `settings` say."""
    return _compile_run_shortener(settings.max_repeat_length)(_normalize_characters(text, settings))


def _normalize_characters(text: str, settings: PreprocessingSettings) -> str:
    """Normalize all but repeated characters, skipping each step that cannot apply."""
    is_plain = text.isprintable()  # Then nothing is invisible, and the only white space is " ".
    if not is_plain:
        text = _INVISIBLE.sub("", text)
    text = unicodedata.normalize("NFC", text).lower()
    if not text.isascii():
        for curly, straight in _STRAIGHT_QUOTES:
            text = text.replace(curly, straight)
    if "://" in text or "www." in text:
        text, is_plain = _URL.sub(settings.url_word, text), False
    return text.strip() if is_plain and "  " not in text else " ".join(text.split())


def _find_texts_with_runs(texts: Sequence[str], max_length: int) -> Iterable[int]:
    """Return the indices of all texts with a longer run, and of a few others. Faster than re."""
    if len(texts) < _MIN_TEXTS_TO_VECTORIZE:
        return range(len(texts))
    import numpy as np  # Slow to import.

    # A byte for each character, and one more so that even an empty last text has a start.
    codes = np.frombuffer("".join([*texts, " "]).encode("ascii", "replace"), np.uint8)
    starts_run = np.ones(len(codes), bool)
    for step in range(1, max_length + 1):
        starts_run[:-step] &= codes[:-step] == codes[step:]
    starts = np.cumsum([0, *map(len, texts[:-1])])
    indices: list[int] = np.flatnonzero(np.logical_or.reduceat(starts_run, starts)).tolist()
    return indices


@cache
def _compile_run_shortener(max_length: int) -> Callable[[str], str]:
    def shorten_run(run: re.Match[str]) -> str:
        # Digits are left alone: 1000 is not 100.
        return run[0] if run[1].isdecimal() else run[1] * max_length

    # The backreference is repeated literally, since a counted repeat is much slower.
    return partial(re.compile("(.)" + r"\1" * max_length + r"\1*", re.DOTALL).sub, shorten_run)
