"""Checking a graph's outputs against reference vectors that were stored at export."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bdi_core.schemas import Precision
from bdi_handlers.encoder.session import EncoderSession, Vectors
from bdi_handlers.encoder.windows import Window

REFERENCES_FILE = "references.npz"

# The maximum centered error. That of a correct int8 graph is about 0.05.
TOLERANCES: dict[Precision, float] = {"float": 0.001, "half": 0.02, "int8": 0.15}


def save_references(path: Path, windows: list[Window], sums: Vectors) -> None:
    """Write the reference `windows` and their expected state `sums` to the .npz file `path`."""
    ends = np.cumsum([len(window) for window in windows])
    np.savez(path, ids=np.concatenate(windows), ends=ends, sums=sums)


def compute_reference_error(
    session: EncoderSession, path: Path, count_pooled_states: Callable[[Window], int]
) -> float:
    """Encode the reference windows, and compare their mean states with the stored ones.

    Args:
        session: The graph to check.
        path: The file that `save_references` wrote.
        count_pooled_states: Returns the number of states in a window's sum.

    Returns:
        The centered error.
    """
    with np.load(path) as stored:
        windows = np.split(stored["ids"], stored["ends"][:-1])
        counts = np.array([[count_pooled_states(window)] for window in windows])
        return compute_centered_error(session.sum_states(windows) / counts, stored["sums"] / counts)


def compute_centered_error(vectors: Vectors, expected: Vectors) -> float:
    """Return the norm of `vectors - expected`, relative to that of the mean-centered `expected`.

    All vectors share a large common component, so an uncentered norm would understate the error.
    """
    return float(np.linalg.norm(vectors - expected) / np.linalg.norm(expected - expected.mean(0)))
