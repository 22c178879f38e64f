import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bdi_train.export.quantization import quantize_weights


@given(arrays(np.float32, (8, 3), elements=st.floats(-8, 8, width=32)))
def test_no_saturation_without_vnni(weight):
    quantized, scales = quantize_weights(weight)
    pairs = quantized.astype(int).reshape(-1, 2, 3)
    max_pair_sums = 255 * np.maximum(pairs.clip(min=0).sum(1), -pairs.clip(max=0).sum(1))
    assert max_pair_sums.max() < 2**15
    assert (np.abs(quantized * scales - weight) <= 0.501 * scales).all()
