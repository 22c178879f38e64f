"""Empath (Fast, Chen and Bernstein 2016): the fraction of a subject's words in each category."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bdi_handlers.stored_arrays import StoredArrays


@dataclass(frozen=True)
class EmpathCategories(StoredArrays):
    """Empath's word lists, stored in the bundle so that the features do not depend on the host.

    The field names are the stored keys.

    Attributes:
        categories: The category names, of shape (category,).
        words: The vocabulary, of shape (word,).
        members: Whether each word is in each category, of shape (word, category).
    """

    FILE = "empath.npz"

    categories: NDArray[np.str_]
    words: NDArray[np.str_]
    members: NDArray[np.bool_]

    def compute_features(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Return the fraction of `words` in each category, or zeros if `words` is empty."""
        counter = Counter(words)
        word_counts = np.array([counter.get(word, 0) for word in self.words.tolist()])
        is_present = word_counts > 0
        return np.asarray(word_counts[is_present] @ self.members[is_present] / max(len(words), 1))
