"""Selecting the device and dtype for training in torch."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from bdi_core.errors import ErrorCode, InputError
from bdi_core.schemas import DeviceChoice
from bdi_handlers.encoder.threads import apply_cpu_quota


class Accelerator:
    """A torch device, and the fastest dtype that it supports natively.

    Args:
        device: The requested device. "auto" selects a GPU if torch finds one.

    Attributes:
        device: "cuda" or "cpu".
        dtype: bfloat16 or float32.

    Raises:
        InputError: If `device` is "cuda" and torch finds no GPU.
    """

    def __init__(self, device: DeviceChoice) -> None:
        apply_cpu_quota()
        has_gpu = torch.cuda.is_available()
        if device == "cuda" and not has_gpu:
            raise InputError(
                "`device=cuda` requires a GPU, and torch finds none. Install a CUDA build of "
                "torch, or set `device=cpu`.",
                ErrorCode.DEVICE_UNAVAILABLE,
                "device",
            )
        self.device = "cuda" if has_gpu and device != "cpu" else "cpu"
        # Emulated bfloat16 is many times slower than float32.
        if self.device == "cuda":
            has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bf16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
        self.dtype = torch.bfloat16 if has_bf16 else torch.float32

    def configure_attention(self, encoder: Any) -> None:
        """Set `encoder` to the attention implementation that trains fastest on this device."""
        if self.device == "cpu":
            encoder.set_attn_implementation("eager")  # The fused kernel's backward pass is slow.

    def autocast(self) -> AbstractContextManager[Any]:
        """Return a mixed-precision context, which has no effect if `dtype` is float32."""
        is_enabled = self.dtype != torch.float32
        return torch.autocast(self.device, torch.bfloat16, enabled=is_enabled)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        return f"{str(self.dtype).removeprefix('torch.')} on {self.device}"
