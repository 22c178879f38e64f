"""Reading emotion-labeled texts from SemEval-2018 E-c and GoEmotions files."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bdi_core.errors import ErrorCode, InputError
from bdi_data.text import read_single_line_rows, read_text
from bdi_train.settings import EmotionLabels

_SEMEVAL = "SemEval-2018 E-c"
_GOEMOTIONS = "GoEmotions"
CORPUS_CITATIONS = {
    _GOEMOTIONS: "Demszky et al. 2020, Google Research; CC BY 4.0",
    _SEMEVAL: "Mohammad et al. 2018",
}

_SEMEVAL_LABELS = (
    *("anger", "anticipation", "disgust", "fear", "joy", "love", "optimism", "pessimism"),
    *("sadness", "surprise", "trust"),
)
_EKMAN_GROUPS = {
    "anger": "anger annoyance disapproval",
    "disgust": "disgust",
    "fear": "fear nervousness",
    "joy": "admiration amusement approval caring desire excitement gratitude joy love optimism "
    "pride relief",
    "sadness": "disappointment embarrassment grief remorse sadness",
    "surprise": "confusion curiosity realization surprise",
    "neutral": "neutral",
}
_EKMAN_GROUP_BY_LABEL = {
    label: group for group, labels in _EKMAN_GROUPS.items() for label in labels.split()
}
# GoEmotions files contain indices into this tuple.
_GOEMOTIONS_LABELS = (*sorted(_EKMAN_GROUP_BY_LABEL.keys() - {"neutral"}), "neutral")
# A dict, so that a negative index is an error.
_GOEMOTIONS_LABEL_BY_INDEX = dict(enumerate(_GOEMOTIONS_LABELS))

type EmotionExample = tuple[str, set[str]]  # A text and its positive labels.


@dataclass(frozen=True)
class EmotionDataset:
    """One split of an emotion corpus.

    Attributes:
        corpus: The corpus name, a key of `CORPUS_CITATIONS`.
        labels: The label set, in the order of the model's outputs.
        examples: The texts and their positive labels.
    """

    corpus: str
    labels: tuple[str, ...]
    examples: list[EmotionExample]


def read_emotions(path: Path, goemotions_labels: EmotionLabels) -> EmotionDataset:
    """Read a tab-separated file: SemEval-2018 E-c if it has that header, otherwise GoEmotions.

    Args:
        path: The file.
        goemotions_labels: For GoEmotions, "ekman" for the 7 Ekman groups or "all" for 28 labels.

    Returns:
        The examples, in file order.

    Raises:
        InputError: If the file is unreadable, has a malformed row or has no examples.
    """
    content = read_text(path)
    # SemEval's tweets contain unescaped quotes, whereas GoEmotions quotes its cells.
    rows = read_single_line_rows(path, content, delimiter="\t", quoting=csv.QUOTE_NONE)
    header = [cell.strip().lower() for cell in next(rows, (0, []))[1]]
    if {"tweet", *_SEMEVAL_LABELS} <= set(header):
        examples = _parse_rows(path, rows, partial(_parse_semeval_row, header))
        return EmotionDataset(_SEMEVAL, _SEMEVAL_LABELS, examples)
    rows = read_single_line_rows(path, content, delimiter="\t")
    examples = _parse_rows(path, rows, _parse_goemotions_row)
    if goemotions_labels == "all":
        return EmotionDataset(_GOEMOTIONS, _GOEMOTIONS_LABELS, examples)
    grouped_examples = [
        (text, {_EKMAN_GROUP_BY_LABEL[label] for label in labels}) for text, labels in examples
    ]
    return EmotionDataset(_GOEMOTIONS, tuple(_EKMAN_GROUPS), grouped_examples)


def _parse_rows(
    path: Path,
    rows: Iterable[tuple[int, list[str]]],
    parse_row: Callable[[list[str]], EmotionExample],
) -> list[EmotionExample]:
    examples = []
    for line_number, cells in rows:
        try:
            examples.append(parse_row(cells))
        except ValueError, LookupError:
            raise InputError(
                f"{path}, line {line_number}: expected a tab-separated row of GoEmotions (text, "
                "label indices from 0 to 27, id), or of SemEval-2018 E-c below its header (ID, "
                "Tweet, then 0 or 1 for each of its 11 emotions).",
                ErrorCode.MALFORMED_RECORD,
            ) from None
    if not examples:
        raise InputError(f"{path} has no labeled examples.", ErrorCode.EMPTY_INPUT)
    return examples


def _parse_semeval_row(header: list[str], cells: list[str]) -> EmotionExample:
    row = dict(zip(header, cells, strict=True))
    is_positive = {"0": False, "1": True}
    return row["tweet"], {label for label in _SEMEVAL_LABELS if is_positive[row[label].strip()]}


def _parse_goemotions_row(cells: list[str]) -> EmotionExample:
    text, label_indices, *_ = cells
    return text, {_GOEMOTIONS_LABEL_BY_INDEX[int(index)] for index in label_indices.split(",")}
