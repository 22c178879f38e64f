"""Emotion dynamics (Hipson and Mohammad 2021): statistics of a valence-arousal trajectory.

The terms are theirs. The home base is the trajectory's 68% confidence ellipse, and a displacement
is a run of consecutive points outside it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bdi_handlers.stored_arrays import StoredArrays

type Points = NDArray[np.float64]  # (point, 2): valence and arousal

_ROLLING_WINDOW_WORDS = 10
# The Mahalanobis radius that contains 68% of a bivariate normal distribution.
_HOME_BASE_RADIUS = math.sqrt(-2 * math.log(1 - 0.68))
# Keeps the covariance of a constant or collinear trajectory invertible.
_MIN_VARIANCE = 1e-12


class DynamicsFeatures(NamedTuple):
    """The nine features, in feature-vector order. The last four are means over displacements."""

    mean_valence: float
    mean_arousal: float
    valence_variability: float
    arousal_variability: float
    displacement_count: int
    displacement_length: float
    peak_distance: float
    rise_rate: float
    recovery_rate: float


@dataclass(frozen=True)
class EmotionDynamics(StoredArrays):
    """A valence-arousal lexicon. The field names are the stored keys.

    Attributes:
        words: The vocabulary, of shape (word,).
        ratings: The valence and arousal of each word, of shape (word, 2).
    """

    FILE = "valence_arousal.npz"

    words: NDArray[np.str_]
    ratings: Points

    def compute_features(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Compute the features of the rolling mean of the words' ratings.

        Args:
            words: A subject's words, in date order. Those not in the lexicon are skipped.

        Returns:
            The values of `DynamicsFeatures`. With no rated word, the trajectory is one point: the
            lexicon's mean.
        """
        indices = [self._index_by_word[word] for word in words if word in self._index_by_word]
        ratings = self.ratings[indices] if indices else self.ratings.mean(axis=0, keepdims=True)
        windows = sliding_window_view(ratings, min(_ROLLING_WINDOW_WORDS, len(ratings)), axis=0)
        return np.array(compute_dynamics(windows.mean(axis=-1)))

    @cached_property
    def _index_by_word(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words.tolist())}


def compute_dynamics(trajectory: Points) -> DynamicsFeatures:
    """Return the features of a non-empty `trajectory`. A mean over no displacements is 0."""
    distances = _compute_home_base_distances(trajectory)
    boundaries = np.flatnonzero(np.diff(distances > 0, prepend=False, append=False))
    lengths, peak_distances, rise_rates, recovery_rates = [], [], [], []
    for start, end in boundaries.reshape(-1, 2):
        peak_index = start + distances[start:end].argmax()
        lengths.append(end - start)
        peak_distances.append(distances[peak_index])
        # The rise is unobserved at the start of the trajectory, and the recovery at its end.
        if start > 0:
            rise_rates.append(distances[peak_index] / (peak_index - start + 1))
        if end < len(trajectory):
            recovery_rates.append(distances[peak_index] / (end - peak_index))
    means = [
        fmean(values or [0]) for values in (lengths, peak_distances, rise_rates, recovery_rates)
    ]
    return DynamicsFeatures._make(
        [*trajectory.mean(axis=0), *trajectory.std(axis=0), len(lengths), *means]
    )


def _compute_home_base_distances(trajectory: Points) -> NDArray[np.float64]:
    """Return each point's distance to the ellipse along the line to its center; 0 inside it."""
    offsets = trajectory - trajectory.mean(axis=0)
    covariance = offsets.T @ offsets / len(trajectory) + _MIN_VARIANCE * np.eye(2)
    radii = np.sqrt((offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1))
    outside_fractions = 1 - _HOME_BASE_RADIUS / np.maximum(radii, _HOME_BASE_RADIUS)
    return np.asarray(np.linalg.norm(offsets, axis=1) * outside_fractions)
