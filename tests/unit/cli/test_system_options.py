import pytest

from bdi_core.errors import ErrorCode
from support.cli import run_cli


@pytest.mark.parametrize(
    ("options", "code", "parameter", "mentions"),
    [
        ("--system elmo", ErrorCode.MISSING_OPTION, "encoder", ["--encoder", "--nrc-vad"]),
        ("--features emotion-dynamics", ErrorCode.MISSING_OPTION, "nrc_vad", ["--nrc-vad"]),
        ("--features liwc", ErrorCode.INVALID_OPTION, "features", ["empath", "emotion-dynamics"]),
        ("--system mtl --trees 5", ErrorCode.CONFLICTING_OPTIONS, "trees", ["--trees"]),
        ("--epochs 2", ErrorCode.CONFLICTING_OPTIONS, "epochs", ["--epochs"]),
        ("--windows joined", ErrorCode.CONFLICTING_OPTIONS, "windows", ["--system default"]),
        ("--system mtl --decoder joint", ErrorCode.CONFLICTING_OPTIONS, "decoder", ["mtl"]),
        ("--trees 5", ErrorCode.INVALID_OPTION, "trees", ["--trees", "30"]),
    ],
)
def test_invalid_system_options_are_rejected(options, code, parameter, mentions, tmp_path):
    result = run_cli("train", "--starter", "--out", tmp_path / "bdi.mar", *options.split())
    assert result.returncode == 2
    assert (result.error.code, result.error.parameter) == (code, parameter)
    assert all(value in result.stderr for value in mentions), result.stderr
