"""Offline detection of non-English text."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

# Sampling keeps the cost constant in the length of the history.
_SAMPLE_COUNT = 120
_SAMPLE_LENGTH = 300
# Relative to the most probable language. English slang often scores nearly as high in another
# language, whereas non-English text scores far lower in English.
_MIN_ENGLISH_PROBABILITY_RATIO = 0.02
# The same ratio for the ambiguous samples joined, once the history as a whole has failed that test.
_MIN_AMBIGUOUS_PROBABILITY_RATIO = 0.25

type _Probabilities = dict[str, float]


def is_english(texts: Sequence[str]) -> bool:
    """Return True if at least half of `texts`, by length, is English or too short to classify.

    A few words rarely rule out English, so the ambiguous texts are also classified together. The
    order of `texts` has no effect.
    """
    if not any(texts):
        return True
    samples = _sample_texts(sorted(texts))
    candidates: list[str] = []
    english_count = 0
    for sample, count in samples.most_common():
        if _load_identifier().classify(sample)[0] != "en":  # Faster than rank().
            candidates.append(sample)
        elif (english_count := english_count + count) >= _SAMPLE_COUNT / 2:
            return True
    language = _find_foreign_language(_compute_probabilities(" ".join(samples)))
    foreign_samples = _select_foreign_samples(candidates, language)
    return sum(samples[sample] for sample in foreign_samples) <= _SAMPLE_COUNT / 2


def _sample_texts(texts: Sequence[str]) -> Counter[str]:
    """Return samples spaced evenly over all characters, so that each text counts by its length."""
    end_offsets = list(accumulate(map(len, texts)))
    samples: Counter[str] = Counter()
    for sample_index in range(_SAMPLE_COUNT):
        global_offset = end_offsets[-1] * (2 * sample_index + 1) // (2 * _SAMPLE_COUNT)
        text_index = bisect_right(end_offsets, global_offset)
        text = texts[text_index]
        offset = global_offset - end_offsets[text_index] + len(text)
        start = min(offset - offset % _SAMPLE_LENGTH, max(len(text) - _SAMPLE_LENGTH, 0))
        samples[text[start : start + _SAMPLE_LENGTH]] += 1
    return samples


def _select_foreign_samples(samples: Sequence[str], language: str | None) -> set[str]:
    """Return the samples that rule out English alone, or that match the history's `language`."""
    ambiguous = {
        sample: probabilities
        for sample in samples
        if not _find_foreign_language(probabilities := _compute_probabilities(sample))
    }
    foreign = set(samples) - ambiguous.keys()
    # The ambiguous samples may be English slang in a history that also has foreign posts.
    if language and _find_foreign_language(
        _compute_probabilities(" ".join(ambiguous)), _MIN_AMBIGUOUS_PROBABILITY_RATIO
    ):
        foreign.update(
            sample
            for sample, probabilities in ambiguous.items()
            if probabilities[language] > probabilities["en"]
        )
    return foreign


def _find_foreign_language(
    probabilities: _Probabilities, min_english_ratio: float = _MIN_ENGLISH_PROBABILITY_RATIO
) -> str | None:
    """Return the most probable language if English is under `min_english_ratio` of it, or None."""
    language = max(probabilities, key=probabilities.__getitem__)
    return language if probabilities["en"] < min_english_ratio * probabilities[language] else None


def _compute_probabilities(text: str) -> _Probabilities:
    return dict(_load_identifier().rank(text))


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
