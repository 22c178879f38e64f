"""Running the `bdi` command."""

import io
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import pytest

from bdi_cli.main import main
from support.paths import BIN


class CliResult(NamedTuple):
    returncode: int
    stdout: str
    stderr: str
    error: BaseException | None  # The exception that ended the command.


def run_cli(*arguments):
    """Run the command in this process, which avoids importing torch again."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        mock.patch("sys.argv", ["bdi", *map(str, arguments)]),
        mock.patch("signal.signal"),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        pytest.raises(SystemExit) as raised,
    ):
        main()
    system_exit = raised.value
    error = system_exit.__context__ if system_exit.code else None
    return CliResult(system_exit.code, stdout.getvalue(), stderr.getvalue(), error)


def run_cli_subprocess(*arguments, **options):
    command = [BIN / "bdi", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
