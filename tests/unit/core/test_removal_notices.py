import pytest

from bdi_core.preprocessing import PreprocessingSettings, preprocess_history
from bdi_core.schemas import Post


@pytest.mark.parametrize(
    "notice",
    [
        "[ Removed by Reddit on account of violating the [content policy](/help/contentpolicy). ]",
        "[ Removed by reddit in response to a copyright notice. ]",
    ],
)
def test_long_removal_notice_is_dropped(notice):
    posts = [Post(title="[ Removed by Reddit ]", text=notice), Post(text=f"{notice} why? [sad]")]
    history = preprocess_history(posts, PreprocessingSettings())
    assert (history.dropped, [post.position for post in history.posts]) == ({"removed": 1}, [1])
