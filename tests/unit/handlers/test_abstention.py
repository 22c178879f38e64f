import random
from itertools import product
from unittest import mock

import pytest
from py3langid.langid import LanguageIdentifier

from bdi_core.preprocessing import PreprocessingSettings, normalize_text, preprocess_history
from bdi_handlers.abstention import get_abstention_reason
from bdi_handlers.language import is_english
from support.samples import TEXTS
from support.short_posts import FOREIGN_POSTS, SLANG_POSTS
from support.training import build_posts

SETTINGS = PreprocessingSettings()


def get_reason(texts):
    return get_abstention_reason(preprocess_history(build_posts(texts), SETTINGS).posts, SETTINGS)


def sample_posts(posts, count, seed=0):
    """Return `count` distinct posts, using pairs of `posts` if there are too few."""
    if count > len(posts):
        posts = [*posts, *map(" ".join, product(posts, posts))]
    return random.Random(seed).sample(posts, count)


def test_word_count_excludes_urls_numbers_duplicates():
    texts = ["I can't sleep 123 !!! https://example.com/a/b/c"] * 5
    assert get_reason(texts) == "under 10 usable words (found 3)"


@pytest.mark.parametrize(
    "text",
    [
        "No puedo dormir y me siento muy triste todos los días de la semana.",
        "Ik kan niet slapen en ik ben elke dag erg moe en verdrietig.",
        "mujhe neend nahi aati aur main har din bahut udaas rehta hoon yaar",
        "我每天都睡不着。觉得很累很难过。不想见任何人",
    ],
)
def test_non_english_majority_abstains(text):
    assert get_reason([text]) == get_reason([text, "ok"]) == "not English"
    assert get_reason([text, *TEXTS[:3]]) is None


@pytest.mark.parametrize("prefix", ["a", "m", "z"])
def test_language_weighted_by_text_length(prefix):
    german = f"{prefix} " + "ich kann nicht schlafen und bin jeden tag sehr traurig. " * 100
    assert is_english(sorted([german, *TEXTS[:400]]))
    assert not is_english(sorted([german, *TEXTS[:10]]))


@pytest.mark.parametrize("language", FOREIGN_POSTS)
def test_short_foreign_posts_abstain(language):
    for count, seed in product((7, 12, 30, 400), range(3)):
        texts = sample_posts(FOREIGN_POSTS[language], count, seed)
        assert get_reason(texts) == get_reason([" ".join(texts)]) == "not English"


def test_short_english_slang_is_scored():
    for count, seed in product((10, 20, 50, 400), range(5)):
        assert get_reason(sample_posts(SLANG_POSTS, count, seed)) is None


@pytest.mark.parametrize("language", FOREIGN_POSTS)
def test_majority_language_decides(language):
    foreign_posts = FOREIGN_POSTS[language]
    assert get_reason([*SLANG_POSTS, *foreign_posts[:10]]) is None
    assert get_reason([*TEXTS[:20], *foreign_posts]) is None
    assert get_reason([*SLANG_POSTS[:7], *foreign_posts]) == "not English"


def test_language_ignores_post_order():
    for count in range(20, 50, 3):  # Around an even split.
        texts = [*SLANG_POSTS[:count], *FOREIGN_POSTS["french"]]
        assert len({is_english(sample_posts(texts, len(texts), seed)) for seed in range(3)}) == 1


def test_language_detection_cost_is_bounded():
    texts = [f"{post} {index}" for index in range(1500) for post in FOREIGN_POSTS["italian"]]
    with mock.patch.object(
        LanguageIdentifier, "rank", autospec=True, side_effect=LanguageIdentifier.rank
    ) as rank:
        assert not is_english(texts)
    assert sum(len(call.args[1]) for call in rank.call_args_list) < 10_000


def test_english_false_negative_rate():
    texts = [normalize_text(text, SETTINGS) for text in TEXTS if len(text.split()) >= 10]
    assert sum(not is_english([text]) for text in texts) <= len(texts) / 500
