import pytest

from bdi_core.errors import ErrorCode
from support.cli import run_cli


@pytest.mark.parametrize(
    ("command", "parameter"),
    [("inspect", "sheet"), ("score", "out"), ("evaluate", "gold"), ("train", "gold_sheet")],
)
def test_repeated_option_is_rejected(command, parameter):
    flag = f"--{parameter.replace('_', '-')}"
    error = run_cli(command, flag, "a", f"{flag}=b").error
    assert (error.code, error.parameter) == (ErrorCode.CONFLICTING_OPTIONS, parameter)
