import math

import numpy as np
import pytest

from bdi_handlers.lexical.dynamics import DynamicsFeatures, EmotionDynamics, compute_dynamics

# The Mahalanobis radius of the 68% confidence ellipse.
HOME_BASE_RADIUS = math.sqrt(2.27887)
LEXICON = EmotionDynamics(np.array(["glad", "sad"]), np.array([[1.0, 0.6], [0.0, 0.2]]))


def build_valence_trajectory(valences):
    return np.c_[valences, np.full(len(valences), 0.5)]


def test_fast_rise_and_slow_recovery():
    displacement = [5, 4, 3]
    mirrored = [-valence for valence in displacement]
    trajectory = build_valence_trajectory([0] * 20 + displacement + [0] * 20 + mirrored + [0] * 54)
    peak_distance = 5 - HOME_BASE_RADIUS  # The mean is 0, and the variance is 2 * 50 / 100.
    expected = (0, 0.5, 1, 0, 2, 3, peak_distance, peak_distance, peak_distance / 3)
    assert compute_dynamics(trajectory) == pytest.approx(expected, abs=1e-5)


def test_home_base_follows_covariance():
    # The major-axis points are inside the ellipse; the nearer minor-axis points are outside it.
    major, minor = [[1, 1], [-1, -1]] * 12, [[0.2, -0.2], [-0.2, 0.2]]
    features = compute_dynamics(np.array([*major, minor[0], *major, minor[1], *major[:2]], float))
    expected_distance = math.hypot(0.2, 0.2) * (1 - HOME_BASE_RADIUS / math.sqrt(52 / 2))
    assert (features.displacement_count, features.displacement_length) == (2, 1)
    assert features.peak_distance == pytest.approx(expected_distance, abs=1e-5)


def test_final_displacement_has_no_recovery():
    features = compute_dynamics(build_valence_trajectory([0] * 30 + [3, 4]))
    assert features.recovery_rate == 0
    assert features.rise_rate == pytest.approx(features.peak_distance / 2)


def test_trajectory_is_rolling_mean():
    words = ["sad", "unrated"] * 10 + ["glad"] * 2
    trajectory = np.array([[0, 0.2], [0.1, 0.24], [0.2, 0.28]])
    assert LEXICON.compute_features(words) == pytest.approx(compute_dynamics(trajectory))


@pytest.mark.parametrize(
    ("words", "mean"), [(["glad"] * 99, (1, 0.6)), (["sad", "glad"], (0.5, 0.4)), ([], (0.5, 0.4))]
)
def test_degenerate_trajectory_has_only_means(words, mean):
    assert LEXICON.compute_features(words) == pytest.approx(DynamicsFeatures(*mean, *[0] * 7))
