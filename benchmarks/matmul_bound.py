"""The upper bound that matrix multiplication sets on an encoder's throughput."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from bdi_handlers.encoder.session import count_usable_cores, create_inference_session
from measurement import measure_seconds

_TOKENS_PER_BATCH = 640
_BATCHES_PER_CORE = 8


class MatmulBound:
    """A graph of only an encoder's int8 matrix multiplications, with random operands.

    Args:
        graph_path: The encoder's int8 graph, which supplies the weight shapes.
    """

    def __init__(self, graph_path: Path) -> None:
        tensors = onnx.load(graph_path, load_external_data=False).graph.initializer
        shapes = [tuple(tensor.dims) for tensor in tensors if tensor.data_type == TensorProto.INT8]
        rng = np.random.default_rng(0)
        self._inputs = {
            f"input{width}": rng.integers(0, 256, (_TOKENS_PER_BATCH, width), np.uint8)
            for width, _ in shapes
        }
        nodes = [helper.make_node("Constant", [], ["row_index"], value_int=0)]
        weights, outputs = [], []
        for index, shape in enumerate(shapes):
            weight, product, output = f"weight{index}", f"product{index}", f"output{index}"
            weights.append(numpy_helper.from_array(rng.integers(-64, 64, shape, np.int8), weight))
            nodes.append(helper.make_node("MatMulInteger", [f"input{shape[0]}", weight], [product]))
            nodes.append(helper.make_node("Gather", [product, "row_index"], [output]))
            outputs.append(helper.make_empty_tensor_value_info(output))
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.UINT8, None) for name in self._inputs
        ]
        graph = helper.make_graph(nodes, "matmuls", inputs, outputs, weights)
        model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
        self._session = create_inference_session(model.SerializeToString(), "cpu")

    def measure_throughput(self) -> float:
        """Run the graph on every core, and return the tokens per second."""
        core_count = count_usable_cores()
        batches = [self._inputs] * _BATCHES_PER_CORE * core_count
        with ThreadPoolExecutor(core_count) as pool:
            seconds = measure_seconds(
                lambda: list(pool.map(self._session.run, [None] * len(batches), batches))
            )
        return len(batches) * _TOKENS_PER_BATCH / seconds
