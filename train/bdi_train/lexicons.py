"""Loading the lexicons of the lexical features, and storing them in a bundle."""

import math
from pathlib import Path

import numpy as np
from empath import Empath

from bdi_core.errors import ErrorCode, InputError
from bdi_core.preprocessing import extract_words
from bdi_data.tables import normalize_column_name
from bdi_data.text import read_single_line_rows, read_text
from bdi_handlers.lexical.dynamics import EmotionDynamics
from bdi_handlers.lexical.empath import EmpathCategories
from bdi_train.settings import TrainingSettings

_MAX_WORD_LENGTH = 50
_ROW_FORMAT = "a word, its valence, its arousal and optionally its dominance"


def save_lexicons(settings: TrainingSettings, bundle: Path) -> None:
    """Write the lexicon of each of `settings.features` to a bundle.

    Args:
        settings: The features, and the path of the NRC-VAD lexicon.
        bundle: The bundle's directory.

    Raises:
        InputError: If the NRC-VAD file is invalid.
    """
    if "empath" in settings.features:
        load_empath_categories().save(bundle)
    if "emotion-dynamics" in settings.features and settings.nrc_vad:
        read_nrc_vad(settings.nrc_vad).save(bundle)


def load_empath_categories() -> EmpathCategories:
    """Return the categories of the installed empath package, with names and words sorted."""
    categories = {name: set(words) for name, words in sorted(Empath().cats.items())}
    words = sorted(set().union(*categories.values()))
    members = [[word in category for category in categories.values()] for word in words]
    return EmpathCategories(np.array([*categories]), np.array(words), np.array(members))


def read_nrc_vad(path: Path) -> EmotionDynamics:
    """Read the NRC-VAD lexicon.

    Args:
        path: A file delimited by tabs, semicolons or commas. Without a header, its first columns
            are the word, valence and arousal.

    Returns:
        The ratings of single words, sorted by word. Multi-word terms are skipped.

    Raises:
        InputError: If the file is unreadable, has a malformed row or rates no word.
    """
    content = read_text(path)
    last_line = content.rstrip().rpartition("\n")[2]
    delimiter = next((character for character in "\t;" if character in last_line), ",")
    rows = list(read_single_line_rows(path, content, delimiter=delimiter))
    header_line_number, column_indices = _find_header(rows)
    ratings: dict[str, list[float]] = {}
    for line_number, cells in rows:
        if line_number <= header_line_number:
            continue
        try:
            word, *numbers = (cells[index].strip().lower() for index in column_indices)
            rating = [float(number.replace(",", ".")) for number in numbers]
        except IndexError, ValueError:
            message = f"{path}, line {line_number}: expected {_ROW_FORMAT}, as in NRC-VAD."
            raise InputError(message, ErrorCode.MALFORMED_RECORD, "nrc_vad") from None
        if not all(map(math.isfinite, rating)):
            message = f"{path}, line {line_number}: expected finite ratings; received {rating}."
            raise InputError(message, ErrorCode.MALFORMED_RECORD, "nrc_vad")
        if extract_words(word) == [word] and len(word) <= _MAX_WORD_LENGTH:
            ratings.setdefault(word, rating)
    if not ratings:
        message = f"{path} has no rated words: expected {_ROW_FORMAT} on each line."
        raise InputError(message, ErrorCode.EMPTY_INPUT, "nrc_vad")
    words = sorted(ratings)
    return EmotionDynamics(np.array(words), np.array([ratings[word] for word in words]))


def _find_header(rows: list[tuple[int, list[str]]]) -> tuple[int, list[int]]:
    """Return the header's line number (0 if none), and the word, valence and arousal indices."""
    for line_number, cells in rows:
        names = list(map(normalize_column_name, cells))
        if "valence" in names and "arousal" in names:
            word_index = next(
                (index for index, name in enumerate(names) if name in ("word", "term")), 0
            )
            return line_number, [word_index, names.index("valence"), names.index("arousal")]
    return 0, [0, 1, 2]
