"""Mapping the names stored by earlier archive formats to the current ones."""

from typing import Any

# By the name of the manifest section, or of the .npz file, that holds the key.
_RENAMED_IN_FORMAT_3 = {
    "cleaning": {"longest_repeat": "max_repeat_length", "fewest_words": "min_words"},
    "embedding": {"cleaning": "preprocessing"},
    "windows": {
        "most_tokens": "max_tokens",
        "opening_id": "bos_token_id",
        "closing_id": "eos_token_id",
    },
    "estimator": {"scorer": "classifier"},
    "calibration": {
        "spread": "residual_std",
        "usual_mean": "prior_mean",
        "usual_spread": "prior_std",
        "enough_evidence": "min_evidence",
        "least_plausibility": "min_tail_probability",
    },
    "familiarity.npz": {"centre": "mean", "spread": "std", "farthest": "max_distance"},
    "relevance.npz": {
        "centre": "center",
        "own_state": "own_state_weights",
        "topics": "topic_weights",
        "severities": "severity_weights",
    },
}


def migrate_keys(stored: dict[str, Any], section: str = "") -> dict[str, Any]:
    """Rename the keys of a stored manifest or array file, recursively.

    Args:
        stored: The parsed manifest, one of its sections, or the arrays of an .npz file.
        section: The name of that section or file.

    Returns:
        The same values under the current names. Current names pass through unchanged.
    """
    renamed = _RENAMED_IN_FORMAT_3.get(section, {})
    return {
        renamed.get(key, key): migrate_keys(value, key) if isinstance(value, dict) else value
        for key, value in stored.items()
    }
