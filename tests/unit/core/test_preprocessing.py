import pytest

from bdi_core.errors import ErrorCode, TooLargeError
from bdi_core.preprocessing import PreprocessingSettings, normalize_text, preprocess_history
from bdi_core.schemas import Post
from support.errors import expect_error

SETTINGS = PreprocessingSettings()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SO  Tired\n\ttoday", "so tired today"),
        ("sooooo goOOod!!!!!", "soo good!!"),
        ("paid 1000 for it", "paid 1000 for it"),
        ("see HTTPS://example.com/a?b=1 or www.example.org", "see url or url"),
        ("[this](https://example.com/a) helped", "[this](url) helped"),
        ("awww. poor thing", "aww. poor thing"),
        ("\u201cI can\u2019t\u201d", '"i can\'t"'),
        ("cafe\u0301\u200b", "café"),
    ],
)
def test_normalize_text_output(text, expected):
    assert normalize_text(text, SETTINGS) == expected


def test_dropped_posts_counted_by_cause():
    texts = ["Kept", "kept ", "", " \n", "[removed]", "[Deleted]", "[ Removed by Reddit ]"]
    posts = [Post(text=text) for text in texts] + [Post(title="A title", text="[removed]")]
    history = preprocess_history(posts, SETTINGS)
    assert [post.text for post in history.posts] == ["a title", "kept"]
    assert history.dropped == {"duplicate": 1, "empty": 2, "removed": 3}


def test_oversized_post_is_rejected():
    with expect_error(ErrorCode.LIMIT_EXCEEDED, mentions="1,000,000") as raised:
        preprocess_history([Post(text="a" * 1_000_001)], SETTINGS)
    assert raised.type is TooLargeError
