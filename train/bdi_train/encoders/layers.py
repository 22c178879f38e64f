"""The layer types that the graph writers take. Importing them does not import torch."""

from dataclasses import dataclass

from bdi_handlers.encoder.session import Vectors

MAX_WINDOW_TOKENS = 512  # Including BOS and EOS.


@dataclass(frozen=True)
class Affine:
    """The parameters of a linear layer, convolution or layer norm.

    Attributes:
        name: A unique name, which prefixes those of its tensors in a graph.
        weight: For a linear layer, an (input, output) matrix.
        bias: A value per output channel.
    """

    name: str
    weight: Vectors
    bias: Vectors


@dataclass(frozen=True)
class TransformerLayer:
    """A post-norm transformer layer: self-attention, then the feed-forward block."""

    query: Affine
    key: Affine
    value: Affine
    attention_output: Affine
    attention_norm: Affine
    intermediate: Affine
    output: Affine
    output_norm: Affine
