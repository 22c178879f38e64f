"""Fixed, model-written texts for calibration and the self-check. Export uses no user data."""

from bdi_core.preprocessing import PreprocessingSettings, normalize_text
from bdi_handlers.encoder.windows import Window, Windower
from bdi_train.starter.corpus import read_corpus

# Their token ids and vectors are stored in the bundle for the self-check. They are held out from
# calibration, so that the check is unbiased.
REFERENCE_TEXTS = [
    "The 7:42 was cancelled again, so I walked along the canal and got in before the next one.",
    "I have felt flat since March. I go to work, come home, and lie there until it is morning.",
    "Has anyone tried swapping the stock tyres for 32s? Not sure they'd clear the mudguards.",
    "Honestly a lovely weekend: my sister came over, we cooked far too much, and I slept well.",
    "can't stop worrying about rent and i keep snapping at everyone, then i feel awful about it",
    "That referee has been a disgrace all season, and the league will do nothing, as usual.",
]

_EDGE_CASE_TEXTS = [
    "?",
    "ok",
    "😭😭 🎉 ¯\\_(ツ)_/¯ :-) <3",
    "for (i = 0; i < 10; i++) { x[i] += 0.25; } // 2021-03-04 12:30 | $1,200 | 45%",
    "Mañana será otro día. Ça ira. Schöne Grüße! Привет, 你好",
    "> **edit:** see [this](https://example.com/a?b=1) &amp; r/all --- #1 @you",
]
_SHORT_TEXT_COUNT = 60
_POSTS_IN_LONG_TEXT = 12


def load_calibration_texts() -> list[str]:
    """Return short, long and edge-case texts on which to measure activation ranges."""
    corpus = [post.text for post in read_corpus(with_forum=False)]
    sample = corpus[:: len(corpus) // (_SHORT_TEXT_COUNT + _POSTS_IN_LONG_TEXT)]
    long_text = " ".join(sample[:_POSTS_IN_LONG_TEXT])
    return [*_EDGE_CASE_TEXTS, *sample[_POSTS_IN_LONG_TEXT:], long_text]


def build_windows(texts: list[str], windower: Windower) -> list[Window]:
    """Normalize `texts` like posts, and return all their windows from `windower` in one list."""
    normalized = [normalize_text(text, PreprocessingSettings()) for text in texts]
    return [window for windows in windower.split(normalized) for window in windows]
