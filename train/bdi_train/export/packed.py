"""The int8 graph for CPUs. Windows are concatenated, so matrix products are large and unpadded.

Each elementwise pass over the states is costly, so quantization scales and offsets are folded into
the preceding operator.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from bdi_train.encoders.layers import Affine, TransformerLayer
from bdi_train.encoders.weights import EncoderWeights
from bdi_train.export.builder import RUNTIME_DOMAIN, GraphBuilder
from bdi_train.export.quantization import (
    SYMMETRIC_ZERO_POINT,
    ChannelStatistics,
    QuantizationParams,
    QuantizedLinear,
)

_OPSET = 23  # The first with the Attention operator.
# GELU's minimum is about -0.17, so nearly all of the 256 levels represent positive values.
_GELU_ZERO_POINT = 16
_GELU_NEGATIVE_RANGE = 0.17

# PackedBatcher.build_inputs describes these inputs. Stored graphs fix their names.
_INPUTS = [
    helper.make_tensor_value_info("ids", TensorProto.INT32, ["tokens"]),
    helper.make_tensor_value_info("places", TensorProto.INT64, ["tokens"]),
    helper.make_tensor_value_info("runs", TensorProto.INT64, ["runs", 3]),
]


class PackedGraphWriter:
    """Writes the int8 graph. Its states have the shape (token, width).

    Args:
        weights: The encoder and the states to pool.
        graph: An empty graph builder.
        statistics: The input statistics of each linear layer, by layer name.
    """

    def __init__(
        self,
        weights: EncoderWeights,
        graph: GraphBuilder,
        statistics: Mapping[str, ChannelStatistics],
    ) -> None:
        self._weights, self._graph, self._statistics = weights, graph, statistics
        self._width = weights.hidden_size
        bias = weights.position_bias
        self._position_bias = None if bias is None else graph.add_weight("position_bias", bias)

    def write(self, path: Path) -> None:
        """Build the graph and write it to `path`."""
        weights, graph = self._weights, self._graph
        # The parameters of each layer's input, followed by those of the last layer's output.
        params = [self._fit_params(layer.query, layer.key, layer.value) for layer in weights.layers]
        params.append(QuantizationParams.create_identity(self._width))
        states = self._embed_tokens(params[0])
        layer_outputs = []
        for layer, (input_params, output_params) in zip(
            weights.layers, pairwise(params), strict=True
        ):
            feed_forward_params = self._fit_params(layer.intermediate)
            states = self._apply_attention(states, layer, input_params, feed_forward_params)
            states = self._apply_feed_forward(states, layer, feed_forward_params, output_params)
            layer_outputs.append((states, output_params))
        pooled = [
            self._pool_states(self._unscale_states(*output))
            for output in layer_outputs[weights.pooled_layers]
        ]
        sums = graph.add_node("Concat", *pooled, axis=1)
        graph.save(path, _INPUTS, sums, len(pooled) * self._width, _OPSET)

    def _embed_tokens(self, output_params: QuantizationParams) -> str:
        weights, graph = self._weights, self._graph
        word_embeddings = graph.add_weight("words", weights.word_embeddings)
        position_embeddings = graph.add_weight("positions", weights.position_embeddings)
        return self._add_and_normalize(
            graph.add_node("Gather", word_embeddings, "ids"),
            graph.add_node("Gather", position_embeddings, "places"),
            output_params.fold_into_producer(weights.embedding_norm),
        )

    def _apply_attention(
        self,
        states: str,
        layer: TransformerLayer,
        input_params: QuantizationParams,
        output_params: QuantizationParams,
    ) -> str:
        # The context is a weighted mean of the values, so its scaling folds into their projection.
        context_params = self._fit_params(layer.attention_output)
        quantized = _quantize_states(self._graph, states)
        projections = [
            self._apply_linear(quantized, self._quantize_layer(projection, input_params))
            for projection in (
                layer.query,
                layer.key,
                context_params.fold_into_producer(layer.value),
            )
        ]

        def attend_run(body: GraphBuilder, length: str, *query_key_value: str) -> str:
            inputs, head_count = list(query_key_value), self._weights.head_count
            if self._position_bias:
                inputs.append(body.slice_position_bias(self._position_bias, length))
            context = body.add_node(
                "Attention", *inputs, q_num_heads=head_count, kv_num_heads=head_count
            )
            return body.add_node("Flatten", _quantize_states(body, context), axis=2)

        context = self._map_runs(attend_run, projections, TensorProto.UINT8)
        output_layer = self._quantize_layer(layer.attention_output, context_params)
        output = self._apply_linear(context, output_layer)
        residual = self._unscale_states(states, input_params)
        norm = output_params.fold_into_producer(layer.attention_norm)
        return self._add_and_normalize(output, residual, norm)

    def _apply_feed_forward(
        self,
        states: str,
        layer: TransformerLayer,
        input_params: QuantizationParams,
        output_params: QuantizationParams,
    ) -> str:
        graph = self._graph
        intermediate = self._apply_linear(
            _quantize_states(graph, states), self._quantize_layer(layer.intermediate, input_params)
        )
        activations = graph.add_node("Gelu", intermediate, domain=RUNTIME_DOMAIN)

        # GELU's outliers would make a static scale too coarse, so each token has its own scale.
        maxima = graph.add_node("ReduceMax", activations, graph.add_integers(1), keepdims=0)
        token_scales = graph.add_node(
            "Max",
            graph.add_node("Div", maxima, graph.add_constant(255 - _GELU_ZERO_POINT)),
            graph.add_constant(_GELU_NEGATIVE_RANGE / _GELU_ZERO_POINT),
        )
        zero_point = graph.add_constant(_GELU_ZERO_POINT, np.uint8)
        zero_points = graph.add_node("Expand", zero_point, graph.add_node("Shape", token_scales))
        quantized = graph.add_node("QuantizeLinear", activations, token_scales, zero_points, axis=0)
        identity_params = QuantizationParams.create_identity(len(layer.intermediate.bias))
        output_layer = self._quantize_layer(layer.output, identity_params)
        output = graph.add_node(
            "Mul",
            self._apply_integer_matmul(quantized, _GELU_ZERO_POINT, output_layer, bias=""),
            graph.add_node("Unsqueeze", token_scales, graph.add_integers(1)),
        )
        # The token scales must not apply to the output layer's bias, so the residual carries it.
        residual_params = replace(input_params, center=input_params.center + output_layer.bias)
        residual = self._unscale_states(states, residual_params)
        norm = output_params.fold_into_producer(layer.output_norm)
        return self._add_and_normalize(output, residual, norm)

    def _pool_states(self, states: str) -> str:
        def pool_run(body: GraphBuilder, length: str, windows: str) -> str:
            if self._weights.states == "cls":
                return body.add_node("Gather", windows, body.add_constant(0, np.int64), axis=1)
            # Not ReduceSum, whose summation order depends on the number of windows.
            shape = body.add_node("Concat", body.add_integers(1), length, axis=0)
            ones = body.add_node("Expand", body.add_constant(1), shape)
            return body.add_node("Flatten", body.add_node("MatMul", ones, windows))

        return self._map_runs(pool_run, [states], TensorProto.FLOAT)

    def _map_runs(
        self, build_step: Callable[..., str], tensors: list[str], element_type: int
    ) -> str:
        """Apply `build_step(builder, length, *tensors)` to each run of equal-length windows.

        It receives the run's slice of each tensor, reshaped to (window, position, width).
        """

        def build_run_step(body: GraphBuilder, run: str) -> str:
            start, end, length = (
                body.add_node("Gather", run, body.add_integers(column)) for column in range(3)
            )
            shape = body.add_node(
                "Concat", body.add_integers(-1), length, body.add_integers(self._width), axis=0
            )
            slices = [
                body.add_node("Reshape", body.add_node("Slice", tensor, start, end), shape)
                for tensor in tensors
            ]
            return build_step(body, length, *slices)

        return self._graph.map_rows(build_run_step, "runs", element_type)

    def _fit_params(self, *consumers: Affine) -> QuantizationParams:
        return QuantizationParams.fit(self._statistics[consumers[0].name], consumers)

    def _quantize_layer(self, layer: Affine, input_params: QuantizationParams) -> QuantizedLinear:
        return input_params.quantize_consumer(layer, self._statistics[layer.name].mean)

    def _apply_linear(self, quantized: str, layer: QuantizedLinear) -> str:
        bias = self._graph.add_constant(layer.bias)
        return self._apply_integer_matmul(quantized, SYMMETRIC_ZERO_POINT, layer, bias)

    def _apply_integer_matmul(
        self, quantized: str, zero_point: int, layer: QuantizedLinear, bias: str
    ) -> str:
        graph = self._graph
        return graph.add_node(
            "MatMulIntegerToFloat",
            quantized,
            graph.add_weight(f"{layer.name}.int8", layer.weight),
            graph.add_constant(1),
            graph.add_constant(layer.scales),
            graph.add_constant(zero_point, np.uint8),
            "",
            bias,
            domain=RUNTIME_DOMAIN,
        )

    def _unscale_states(self, states: str, params: QuantizationParams) -> str:
        # With mean 0 and variance 1, BatchNormalization computes scale * x + center in one pass.
        operands = params.scale, params.center, np.zeros(self._width), np.ones(self._width)
        constants = map(self._graph.add_constant, np.array(operands))
        return self._graph.add_node("BatchNormalization", states, *constants, epsilon=0.0)

    def _add_and_normalize(self, states: str, residual: str, norm: Affine) -> str:
        graph = self._graph
        return graph.add_node(
            "LayerNormalization",
            graph.add_node("Add", states, residual),
            graph.add_constant(norm.weight),
            graph.add_constant(norm.bias),
            epsilon=self._weights.norm_epsilon,
        )


def _quantize_states(graph: GraphBuilder, scaled_states: str) -> str:
    zero_point = graph.add_constant(SYMMETRIC_ZERO_POINT, np.uint8)
    return graph.add_node("QuantizeLinear", scaled_states, graph.add_constant(1), zero_point)
