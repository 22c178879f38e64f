import re

from hypothesis import given
from hypothesis import strategies as st

from bdi_core.preprocessing import PreprocessingSettings, normalize_text, preprocess_history
from bdi_core.schemas import Post


@given(st.lists(st.text("aé1? \n\u200b", max_size=8), min_size=10), st.integers(1, 3))
def test_bulk_preprocessing_shortens_repeats(texts, max_length):
    options = PreprocessingSettings(max_repeat_length=max_length)
    stripped = (" ".join(text.replace("\u200b", "").split()) for text in texts)
    expected = [re.sub(rf"(\D)\1{{{max_length},}}", r"\1" * max_length, text) for text in stripped]
    assert [normalize_text(text, options) for text in texts] == expected
    history = preprocess_history([Post(text=text) for text in texts], options)
    assert [post.text for post in history.posts] == sorted(set(expected) - {""})
