"""The frozen encoder, run on the fastest graph that passes its self-check."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import get_args

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import Field

from bdi_core.errors import ErrorCode, InputError
from bdi_core.model_types import States
from bdi_core.schemas import DeviceChoice, Precision, PrecisionChoice, Schema
from bdi_handlers.checksums import compute_checksums, compute_fingerprint
from bdi_handlers.encoder.caches import (
    DEFAULT_MEMORY_CACHE_MB,
    DiskCache,
    MemoryCache,
    encode_with_cache,
)
from bdi_handlers.encoder.devices import list_runtime_candidates
from bdi_handlers.encoder.self_check import REFERENCES_FILE, TOLERANCES, compute_reference_error
from bdi_handlers.encoder.session import EncoderSession, Vectors
from bdi_handlers.encoder.windows import CharacterSettings, PieceSettings, Window, create_windower

# Encoding in chunks avoids a second copy of all the vectors of a long history.
_WINDOWS_PER_CHUNK = 2_000

_logger = logging.getLogger(__name__)


def get_graph_filename(precision: Precision) -> str:
    """Return the name of the ONNX file for `precision` in an encoder directory."""
    return f"{precision}.onnx"


class EncoderSettings(Schema):
    """The manifest's description of an exported encoder.

    Attributes:
        name: The model's hub name, or the base name of its file or directory.
        tuning: A description of its fine-tuning, if any.
        layer: The pooled layer, from 1. None means the mean of all layers, as in ELMo.
        states: Whether a window pools all its token states or only the CLS state.
        windows: How text is tokenized and split.
        precisions: The precisions that have a graph.
    """

    name: str
    tuning: str | None = None
    layer: int | None
    states: States = "mean"
    windows: PieceSettings | CharacterSettings = Field(discriminator="kind")
    precisions: tuple[Precision, ...] = get_args(Precision)

    def count_pooled_states(self, window: Window) -> int:
        """Return the number of token states that the graph sums for `window`."""
        return 1 if self.states == "cls" else len(window)


@dataclass(frozen=True)
class PostVectors:
    """Encoder outputs, with a row per post.

    Attributes:
        sums: The sum of each post's pooled states.
        counts: The number of states in each sum.
    """

    sums: Vectors
    counts: NDArray[np.int64]

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> PostVectors:
        return PostVectors(self.sums[rows], self.counts[rows])

    def mean(self) -> Vectors:
        """Return the mean over all states of all posts."""
        mean = self.sums.sum(axis=0, dtype=np.float64) / self.counts.sum()
        return np.asarray(mean, np.float32)

    def compute_post_means(self) -> Vectors:
        """Return each post's mean state."""
        return np.asarray(self.sums / self.counts[:, None], np.float32)


class Encoder:
    """An exported encoder with its tokenizer and embedding cache.

    Args:
        directory: The directory that export wrote.
        settings: The settings that export returned.
        precision: A precision, or "auto" for the fastest that passes the self-check.
        device: A device, or "auto" for CUDA if it starts, otherwise the CPU.
        cores: The number of CPU threads. Defaults to the number of usable cores.
        memory_mb: The capacity of the in-memory cache, in MiB.

    Attributes:
        windower: Splits text into the windows that `encode` takes.
        precision: The precision in use.
        device: The device in use.
        width: The dimension of an output vector.

    Raises:
        InputError: If `precision` or `device` is unavailable, or no graph passes the self-check.
    """

    def __init__(
        self,
        directory: Path,
        settings: EncoderSettings,
        precision: PrecisionChoice = "auto",
        device: DeviceChoice = "auto",
        cores: int | None = None,
        memory_mb: int = DEFAULT_MEMORY_CACHE_MB,
    ) -> None:
        self._directory = directory
        self.settings = settings
        self.windower = create_windower(directory, settings.windows)
        self._session = _create_validated_session(directory, settings, precision, device, cores)
        self._cache: MemoryCache | DiskCache = MemoryCache(memory_mb)
        self.precision = self._session.precision
        self.device = self._session.device
        self.width = self._session.width

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the encoder files, precision, device and runtime version."""
        # Verifying the bundle has usually just hashed these files, which total hundreds of MB.
        checksums = compute_checksums(self._directory, trust_metadata=True)
        runtime = self.precision, self.device, onnxruntime.__version__
        return compute_fingerprint(checksums, runtime)

    def enable_disk_cache(self, directory: Path) -> None:
        """Replace the in-memory cache with a disk cache in `directory`.

        Raises:
            InputError: If `directory` is not writable or its database is unusable.
        """
        self._cache = DiskCache(directory, self.fingerprint)

    def encode(self, posts: Sequence[Sequence[Window]]) -> PostVectors:
        """Encode posts, using the cache.

        Args:
            posts: Each post's windows, from `windower`.

        Returns:
            A row per post, summed over its windows.

        Raises:
            InputError: If the disk cache's database is unusable.
        """
        sums = np.zeros((len(posts), self.width), np.float32)
        indexed_windows = ((row, window) for row, post in enumerate(posts) for window in post)
        for chunk in batched(indexed_windows, _WINDOWS_PER_CHUNK, strict=False):
            rows, windows = zip(*chunk, strict=True)
            window_sums = encode_with_cache(self._cache, self._session.sum_states, windows)
            for row, window_sum in zip(rows, window_sums, strict=True):
                sums[row] += window_sum
        counts = [sum(map(self.settings.count_pooled_states, post)) for post in posts]
        return PostVectors(sums, np.array(counts, np.int64))


def _create_validated_session(
    directory: Path,
    settings: EncoderSettings,
    requested_precision: PrecisionChoice,
    requested_device: DeviceChoice,
    core_count: int | None,
) -> EncoderSession:
    if requested_precision not in ("auto", *settings.precisions):
        raise InputError(
            f"The encoder {settings.name} does not support `precision={requested_precision}`. "
            f"Use {' or '.join(settings.precisions)}.",
            ErrorCode.INVALID_OPTION,
            "precision",
        )
    failures: list[str] = []
    error_code = ErrorCode.MODEL_LOAD_FAILED
    for device, precision in list_runtime_candidates(requested_precision, requested_device):
        if precision not in settings.precisions:
            continue
        graph_path = directory / get_graph_filename(precision)
        try:
            session = EncoderSession(
                graph_path, device, precision, settings.windows.kind, core_count
            )
            reference_error = compute_reference_error(
                session, directory / REFERENCES_FILE, settings.count_pooled_states
            )
        except Exception as error:  # ONNX Runtime's errors have no narrower base class.
            failures.append(f"The {precision} graph failed to run on {device}: {error}.")
            continue
        if reference_error <= TOLERANCES[precision]:
            if failures:
                _logger.warning("%s Using %s on %s.", " ".join(failures), precision, device)
            return session
        error_code = ErrorCode.SELF_CHECK_FAILED
        failures.append(
            f"The {precision} graph failed its self-check on {device} "
            f"(error {reference_error:.3g}, tolerance {TOLERANCES[precision]})."
        )
    message = f"{' '.join(failures)} Set another `precision`, or rebuild the archive."
    raise InputError(message, error_code, "precision")
