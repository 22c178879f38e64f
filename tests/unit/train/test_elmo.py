"""The ELMo graph, compared with an independent NumPy implementation."""

import copy
import json

import h5py
import numpy as np
import pytest

from bdi_core.errors import ErrorCode
from bdi_handlers.encoder.encoder import Encoder
from bdi_train.export.elmo import export_elmo
from support.errors import expect_error
from support.samples import TEXTS
from support.small_models import ELMO_OPTIONS, save_random_elmo

WORDS_BY_TEXT = {
    "i can't sleep, again.": ["i", "can", "'t", "sleep", ",", "again", "."],
    "café 😭 incomprehensibilities": ["café", "😭", "incomprehensibilities"],
    "no " * 40: ["no"] * 40,
}


@pytest.fixture
def elmo_directory(tmp_path):
    return save_random_elmo(tmp_path / "elmo")


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def embed_word(weights, cnn, character_ids):
    width = cnn["max_characters_per_token"]
    ids = ([258, *character_ids[: width - 2], 259] + [260] * width)[:width]
    characters = weights["char_embed"][ids]
    x = []
    for index, (kernel_width, filter_count) in enumerate(cnn["filters"]):
        kernels, biases = weights[f"CNN/W_cnn_{index}"][0], weights[f"CNN/b_cnn_{index}"]
        for channel in range(filter_count):
            responses = [
                (characters[start : start + kernel_width] * kernels[:, :, channel]).sum()
                for start in range(width - kernel_width + 1)
            ]
            x.append(max(responses) + biases[channel])
    x = np.maximum(x, 0) if cnn["activation"] == "relu" else np.tanh(x)
    for index in range(cnn["n_highway"]):
        gate, candidate = (
            x @ weights[f"CNN_high_{index}/W_{name}"] + weights[f"CNN_high_{index}/b_{name}"]
            for name in ("carry", "transform")
        )
        x = sigmoid(gate) * np.maximum(candidate, 0) + (1 - sigmoid(gate)) * x
    return x @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]


def run_lstm(weights, lstm, direction, layer, inputs):
    cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
    cell_state, output = np.zeros(lstm["dim"]), np.zeros(lstm["projection_dim"])
    for x in inputs:
        gates = np.r_[x, output] @ weights[f"{cell}/W_0"] + weights[f"{cell}/B"]
        input_gate, candidate, forget_gate, output_gate = np.split(gates, 4)
        update = sigmoid(input_gate) * np.tanh(candidate)
        cell_state = sigmoid(forget_gate + 1) * cell_state + update
        cell_state = cell_state.clip(-lstm["cell_clip"], lstm["cell_clip"])
        output = (sigmoid(output_gate) * np.tanh(cell_state)) @ weights[f"{cell}/W_P_0"]
        output = output.clip(-lstm["proj_clip"], lstm["proj_clip"])
        yield output + x if layer and lstm["use_skip_connections"] else output


def compute_reference_mean(directory, options, words):
    weights = {}

    def read_dataset(name, node):
        if isinstance(node, h5py.Dataset):
            weights[name] = node[()]

    with h5py.File(next(directory.glob("*.hdf5"))) as file:
        file.visititems(read_dataset)
    tokens = [[256], *(list(word.encode()) for word in words), [257]]
    forward = [embed_word(weights, options["char_cnn"], token) for token in tokens]
    backward = forward[::-1]
    layers = [np.c_[forward, forward]]
    for layer in range(2):
        forward = list(run_lstm(weights, options["lstm"], 0, layer, forward))
        backward = list(run_lstm(weights, options["lstm"], 1, layer, backward))
        layers.append(np.c_[forward, backward[::-1]])
    return np.mean(layers, axis=(0, 1))


def encode_texts(encoder, texts):
    return encoder.encode(list(encoder.windower.split(texts))).compute_post_means()


def override_options(section, **overrides):
    options = copy.deepcopy(ELMO_OPTIONS)
    options[section].update(overrides)
    return options


@pytest.mark.parametrize(
    "options",
    [
        ELMO_OPTIONS,
        override_options("char_cnn", activation="tanh", n_highway=1),
        override_options("lstm", use_skip_connections=False),
    ],
)
def test_graph_matches_reference(options, tmp_path):
    source = save_random_elmo(tmp_path / "elmo", options)
    expected = [compute_reference_mean(source, options, words) for words in WORDS_BY_TEXT.values()]
    encoder = Encoder(tmp_path, export_elmo(source, tmp_path))
    np.testing.assert_allclose(encode_texts(encoder, list(WORDS_BY_TEXT)), expected, atol=1e-5)


@pytest.mark.parametrize("clip_option", ["cell_clip", "proj_clip"])
def test_random_weights_exercise_clipping(elmo_directory, clip_option):
    clipped, unclipped = (
        compute_reference_mean(elmo_directory, options, ["no"] * 40)
        for options in (ELMO_OPTIONS, override_options("lstm", **{clip_option: 1e9}))
    )
    assert np.abs(clipped - unclipped).max() > 1e-3


def test_vectors_are_batch_invariant(elmo_directory, tmp_path):
    encoder = Encoder(tmp_path, export_elmo(elmo_directory, tmp_path), memory_mb=0)
    unbatched = np.concatenate([encode_texts(encoder, [text]) for text in TEXTS[:20]])
    np.testing.assert_array_equal(encode_texts(encoder, TEXTS[:20]), unbatched)


def test_int8_precision_is_rejected(elmo_directory, tmp_path):
    settings = export_elmo(elmo_directory, tmp_path)
    with expect_error(ErrorCode.INVALID_OPTION, "precision", mentions=["int8", "float"]):
        Encoder(tmp_path, settings, "int8")


def test_mismatched_options_are_rejected(elmo_directory, tmp_path):
    options = override_options("lstm", dim=8)
    next(elmo_directory.glob("*.json")).write_text(json.dumps(options))
    with expect_error(ErrorCode.MODEL_MISMATCH, "encoder", mentions="W_0"):
        export_elmo(elmo_directory, tmp_path)


def test_invalid_options_are_rejected(elmo_directory, tmp_path):
    path = next(elmo_directory.glob("*.json"))
    path.write_text("{}")
    with expect_error(ErrorCode.CORRUPT_MODEL, "encoder", mentions=[path, "char_cnn"]):
        export_elmo(elmo_directory, tmp_path)


def test_truncated_weights_are_rejected(elmo_directory, tmp_path):
    path = next(elmo_directory.glob("*.hdf5"))
    path.write_bytes(path.read_bytes()[:900])
    with expect_error(ErrorCode.CORRUPT_MODEL, "encoder", mentions=[path]):
        export_elmo(elmo_directory, tmp_path)


def test_missing_weights_are_rejected(elmo_directory, tmp_path):
    next(elmo_directory.glob("*.hdf5")).unlink()
    with expect_error(ErrorCode.FILE_NOT_FOUND, "encoder", mentions="*weights.hdf5"):
        export_elmo(elmo_directory, tmp_path)
