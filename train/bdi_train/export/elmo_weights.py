"""Reading ELMo's options.json and weights.hdf5, in the layout of allenai/bilm-tf."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import h5py
import numpy as np
from pydantic import BaseModel, ValidationError

from bdi_core.errors import ErrorCode, InputError
from bdi_handlers.encoder.session import Vectors
from bdi_train.encoders.layers import Affine

_CHARACTER_COUNT = 261


class _EmbeddingOptions(BaseModel):
    dim: int


class _CharacterCnnOptions(BaseModel):
    activation: Literal["relu", "tanh"]
    embedding: _EmbeddingOptions
    filters: list[tuple[int, int]]  # (kernel width, filter count)
    max_characters_per_token: int
    n_highway: int = 0


class _LstmOptions(BaseModel):
    dim: int
    projection_dim: int
    n_layers: int = 1
    cell_clip: float | None = None
    proj_clip: float | None = None
    use_skip_connections: bool


class ElmoOptions(BaseModel):
    """The fields of options.json that inference uses."""

    char_cnn: _CharacterCnnOptions
    lstm: _LstmOptions


@dataclass(frozen=True)
class LstmCell:
    """The weights of a projected LSTM cell.

    Attributes:
        gates: Maps [input, previous output] to the input, candidate, forget and output gates.
        projection: Maps the hidden state to the output.
    """

    gates: Affine
    projection: Vectors


class ElmoWeights:
    """ELMo's weights, validated against its options.

    Args:
        directory: Contains exactly one *options.json and one *weights.hdf5.

    Raises:
        InputError: If either file is missing or corrupt, or the two are inconsistent.
    """

    def __init__(self, directory: Path) -> None:
        self.options = _read_options(_find_single_file(directory, "*options.json"))
        self._path = _find_single_file(directory, "*weights.hdf5")
        try:
            with h5py.File(self._path) as self._file:
                self._read_layers(self.options.char_cnn, self.options.lstm)
        except OSError:
            message = f"{self._path} is truncated or is not an HDF5 file. Download it again."
            raise InputError(message, ErrorCode.CORRUPT_MODEL, "encoder") from None

    def _read_layers(self, cnn: _CharacterCnnOptions, lstm: _LstmOptions) -> None:
        cnn_dim = sum(filter_count for _, filter_count in cnn.filters)
        embedding_dim = cnn.embedding.dim
        self.character_embeddings = self._read_array("char_embed", _CHARACTER_COUNT, embedding_dim)
        self.convolutions = [
            self._read_affine(f"CNN/%s_cnn_{index}", 1, width, embedding_dim, filter_count)
            for index, (width, filter_count) in enumerate(cnn.filters)
        ]
        self.highways = [
            [
                self._read_affine(f"CNN_high_{index}/%s_{gate}", cnn_dim, cnn_dim)
                for gate in ("carry", "transform")
            ]
            for index in range(cnn.n_highway)
        ]
        self.projection = (
            self._read_affine("CNN_proj/%s_proj", cnn_dim, lstm.projection_dim)
            if cnn_dim != lstm.projection_dim
            else None
        )
        self.forward_cells, self.backward_cells = (
            [
                self._read_cell(f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell", lstm)
                for layer in range(lstm.n_layers)
            ]
            for direction in (0, 1)
        )

    def _read_cell(self, name: str, lstm: _LstmOptions) -> LstmCell:
        weight = self._read_array(f"{name}/W_0", 2 * lstm.projection_dim, 4 * lstm.dim)
        bias = self._read_array(f"{name}/B", 4 * lstm.dim)
        bias[2 * lstm.dim : 3 * lstm.dim] += 1  # TensorFlow adds this forget bias at run time.
        projection = self._read_array(f"{name}/W_P_0", lstm.dim, lstm.projection_dim)
        return LstmCell(Affine(name, weight, bias), projection)

    def _read_affine(self, name_template: str, *shape: int) -> Affine:
        weight = self._read_array(name_template % "W", *shape)
        return Affine(name_template % "W", weight, self._read_array(name_template % "b", shape[-1]))

    def _read_array(self, name: str, *shape: int) -> Vectors:
        if getattr(self._file.get(name), "shape", None) != shape:
            raise InputError(
                f"{self._path} has no dataset {name} of shape {shape}, which the options file "
                "requires. Check that both files are from the same ELMo model.",
                ErrorCode.MODEL_MISMATCH,
                "encoder",
            )
        return np.array(self._file[name], np.float32)


def _read_options(path: Path) -> ElmoOptions:
    try:
        return ElmoOptions.model_validate_json(path.read_bytes())
    except ValidationError as error:
        details = error.errors()[0]
        field = ".".join(map(str, details["loc"]))
        message = f"{path} is not a valid ELMo options file ({field}: {details['msg']})."
        raise InputError(message, ErrorCode.CORRUPT_MODEL, "encoder") from None


def _find_single_file(directory: Path, pattern: str) -> Path:
    paths = list(directory.glob(pattern))
    if len(paths) != 1:
        raise InputError(
            f"ELMo needs a directory with one file named {pattern}, but {directory} has "
            f"{len(paths)}.",
            ErrorCode.AMBIGUOUS_LAYOUT if paths else ErrorCode.FILE_NOT_FOUND,
            "encoder",
        )
    return paths[0]
