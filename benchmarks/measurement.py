"""Measuring time and memory, and describing the CPU. Linux only."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from bdi_handlers.encoder.session import count_usable_cores

_CPU_INFO = Path("/proc/cpuinfo")
_CPU_FEATURE = re.compile(r"\b(?:avx2|avx512f|\w*(?:vnni|bf16|amx_int8|i8mm))\b")


def measure_seconds(function: Callable[[], object]) -> float:
    """Call `function`, and return the elapsed wall-clock time."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def list_cpu_features() -> list[str]:
    """Return the CPU's instruction set extensions that accelerate matrix multiplication."""
    return sorted(set(_CPU_FEATURE.findall(_CPU_INFO.read_text())))


def describe_cpu() -> str:
    """Return the CPU's model name, usable core count and instruction set extensions."""
    match = re.search(r"model name\s*: (.*)", _CPU_INFO.read_text())
    name = match[1] if match else "CPU"
    return f"{name}, {count_usable_cores()} cores: {' '.join(list_cpu_features())}"


def read_peak_memory_mb(pid: int) -> int:
    """Return the peak resident set size of process `pid`."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def reset_peak_memory(pid: int) -> None:
    """Reset the peak resident set size of process `pid` to its current value."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
