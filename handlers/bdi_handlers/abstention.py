"""Deciding whether a history has enough usable English text to score."""

from collections.abc import Sequence
from itertools import islice

from bdi_core.preprocessing import PreprocessedPost, PreprocessingSettings, extract_words
from bdi_handlers.language import is_english


def get_abstention_reason(
    posts: Sequence[PreprocessedPost], settings: PreprocessingSettings
) -> str | None:
    """Return the reason that `posts` cannot be scored under `settings`, or None if they can."""
    texts = [post.text for post in posts]
    words = (word for text in texts for word in extract_words(text) if word != settings.url_word)
    word_count = len(list(islice(words, settings.min_words)))
    is_too_short = word_count < settings.min_words
    # Language identification is unreliable on a few words, but some scripts have no spaces between
    # words, so non-ASCII text is checked whatever its word count.
    if not (is_too_short and "".join(texts).isascii()) and not is_english(texts):
        return "not English"
    return f"under {settings.min_words} usable words (found {word_count})" if is_too_short else None
