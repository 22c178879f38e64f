"""Quantizing linear layers to int8, without overflow on any CPU.

No scale depends on the batch: each is either fixed at export or computed per token.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bdi_handlers.encoder.session import Vectors
from bdi_train.encoders.layers import Affine

SYMMETRIC_ZERO_POINT = 128  # Of uint8 activations.

_INT8_MAX = 127
# Candidates for SmoothQuant's alpha: the fraction of a channel's range moved into the weights.
_SMOOTHING_ALPHAS = (0.4, 0.55, 0.7, 0.85, 1)
# A margin for activations outside the calibrated range.
_RANGE_MARGIN = 1.1
_EPSILON = 1e-6


@dataclass(frozen=True)
class ChannelStatistics:
    """Per-channel statistics of a linear layer's input on the calibration texts."""

    minimum: Vectors
    maximum: Vectors
    mean: Vectors
    variance: Vectors


@dataclass(frozen=True)
class QuantizedLinear:
    """A linear layer whose (input, output) matrix is approximately `weight * scales`."""

    name: str
    weight: NDArray[np.int8]
    scales: Vectors
    bias: Vectors


@dataclass(frozen=True)
class QuantizationParams:
    """Per-channel activation parameters. A state is represented as `(state - center) / scale`."""

    center: Vectors
    scale: Vectors

    @classmethod
    def fit(cls, statistics: ChannelStatistics, consumers: Sequence[Affine]) -> Self:
        """Center and scale each channel, so that all channels fit in 8 bits.

        Args:
            statistics: The statistics of the activations.
            consumers: The linear layers that take the activations as input.

        Returns:
            The parameters for the smoothing alpha with the least estimated output error.
        """
        weight = np.hstack([layer.weight for layer in consumers])
        half_range = np.maximum((statistics.maximum - statistics.minimum) / 2, _EPSILON)
        weight_std = np.maximum(weight.std(axis=1), _EPSILON)

        def compute_scale(alpha: float) -> Vectors:
            scale = half_range**alpha / weight_std ** (1 - alpha)
            return np.asarray(scale * (half_range / scale).max() * _RANGE_MARGIN / _INT8_MAX)

        def estimate_output_error(scale: Vectors) -> float:
            weight_scales = _compute_weight_scales(weight * scale[:, None])
            weight_error = np.square(weight_scales).mean() * (statistics.variance / scale**2).sum()
            activation_error = np.square(scale * weight_std).sum()
            return float(activation_error + weight_error)

        center = (statistics.maximum + statistics.minimum) / 2
        return cls(center, min(map(compute_scale, _SMOOTHING_ALPHAS), key=estimate_output_error))

    @classmethod
    def create_identity(cls, width: int) -> Self:
        """Return parameters that leave `width` channels unchanged."""
        return cls(np.zeros(width, np.float32), np.ones(width, np.float32))

    def fold_into_producer(self, layer: Affine) -> Affine:
        """Return the linear layer or layer norm `layer`, with its output centered and scaled."""
        bias = (layer.bias - self.center) / self.scale
        return replace(layer, weight=layer.weight / self.scale, bias=bias)

    def quantize_consumer(self, layer: Affine, input_mean: Vectors) -> QuantizedLinear:
        """Quantize a linear layer whose input is centered and scaled by these parameters.

        Args:
            layer: The float layer.
            input_mean: The mean of its original input.

        Returns:
            The int8 layer, with a bias corrected so that its output for `input_mean` is exact.
        """
        weight, scales = quantize_weights(layer.weight * self.scale[:, None])
        quantized_output = (input_mean - self.center) / self.scale @ (weight * scales)
        bias = layer.bias + input_mean @ layer.weight - quantized_output
        return QuantizedLinear(layer.name, weight, scales, bias)


def quantize_weights(weight: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Return the (input, output) matrix `weight` as int8 values and a scale per output."""
    scales = _compute_weight_scales(weight)
    return np.round(weight / scales).astype(np.int8), scales


def _compute_weight_scales(weight: Vectors) -> Vectors:
    # A CPU without VNNI adds adjacent products in 16 bits, and saturates silently. That cannot
    # happen if each pair of weights sums to at most 128 in magnitude, since 255 * 128 < 2 ** 15.
    pair_sums = weight[:-1:2] + weight[1::2]
    max_magnitude = np.maximum(np.abs(weight).max(axis=0), np.abs(pair_sums).max(axis=0))
    return np.asarray(np.maximum(max_magnitude, _EPSILON) / _INT8_MAX)
