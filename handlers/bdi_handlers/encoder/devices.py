"""Selecting the device and precision."""

import ctypes
import logging
import os
import sys
from contextlib import redirect_stdout
from functools import cache

import onnxruntime
from onnxruntime.datasets import get_example

from bdi_core.errors import ErrorCode, InputError
from bdi_core.schemas import Device, DeviceChoice, Precision, PrecisionChoice

CUDA_PROVIDER = "CUDAExecutionProvider"
PROVIDERS: dict[Device, list[tuple[str, dict[str, str]]]] = {
    "cpu": [("CPUExecutionProvider", {})],
    # TF32 would make the float graph almost as imprecise as the half graph.
    "cuda": [(CUDA_PROVIDER, {"use_tf32": "0"}), ("CPUExecutionProvider", {})],
}

# Fastest first.
_DEFAULT_PRECISIONS: dict[Device, tuple[Precision, ...]] = {
    "cuda": ("half", "float"),
    "cpu": ("int8", "float"),
}

_logger = logging.getLogger(__name__)


def check_precision_and_device(precision: PrecisionChoice, device: DeviceChoice) -> None:
    """Check that `precision` and `device` are compatible, and that the device is available.

    Raises:
        InputError: If `device` is "cuda", and `precision` is "int8" or CUDA does not start.
    """
    if device == "cuda" and precision == "int8":
        message = "`precision=int8` runs only on a CPU. With `device=cuda`, use half or float."
        raise InputError(message, ErrorCode.CONFLICTING_OPTIONS, "precision")
    if device == "cuda" and (problem := find_cuda_problem()):
        message = f"`device=cuda` needs a working GPU, but {problem}. Set `device=cpu`."
        raise InputError(message, ErrorCode.DEVICE_UNAVAILABLE, "device")


def list_runtime_candidates(
    precision: PrecisionChoice, device: DeviceChoice
) -> list[tuple[Device, Precision]]:
    """List the (device, precision) pairs to try, fastest first.

    Args:
        precision: A precision, or "auto" for each device's defaults.
        device: A device, or "auto" for CUDA if it starts, then the CPU. "auto" logs a warning if
            an NVIDIA driver is installed but CUDA does not start.

    Returns:
        At least one pair.

    Raises:
        InputError: If `check_precision_and_device` rejects the arguments.
    """
    check_precision_and_device(precision, device)
    devices: list[Device]
    if device != "auto":
        devices = [device]
    elif precision == "int8":
        devices = ["cpu"]
    else:
        devices = _detect_devices()
    if precision != "auto":
        return [(candidate, precision) for candidate in devices]
    return [
        (candidate, default) for candidate in devices for default in _DEFAULT_PRECISIONS[candidate]
    ]


@cache
def find_cuda_problem() -> str | None:
    """Return the reason that CUDA is unusable, or None if it starts. The result is cached."""
    if CUDA_PROVIDER not in onnxruntime.get_available_providers():
        return "this build of ONNX Runtime has no CUDA provider"
    if not has_nvidia_driver():
        return "no NVIDIA driver is installed"
    # A listed provider can still fail to load. ONNX Runtime then falls back to the CPU silently.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
        probe = onnxruntime.InferenceSession(
            get_example("sigmoid.onnx"), options, providers=[CUDA_PROVIDER]
        )
    if CUDA_PROVIDER not in probe.get_providers():
        return (
            "ONNX Runtime could not start CUDA (no GPU is visible, the driver is too old, "
            "or a CUDA or cuDNN library is missing)"
        )
    return None


def has_nvidia_driver() -> bool:
    """Return True if the NVIDIA driver's CUDA library can be loaded."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _detect_devices() -> list[Device]:
    problem = find_cuda_problem()
    if problem is None:
        return ["cuda", "cpu"]
    # An empty CUDA_VISIBLE_DEVICES hides the GPUs deliberately.
    if os.environ.get("CUDA_VISIBLE_DEVICES") != "" and has_nvidia_driver():
        _logger.warning(
            "An NVIDIA driver is installed, but %s. Using the CPU. "
            "Set `device=cpu` to suppress this warning.",
            problem,
        )
    return ["cpu"]
