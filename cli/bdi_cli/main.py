"""The entry point: command registration, error reporting and signal handling."""

import io
import logging
import signal
import sys
from functools import cache
from types import FrameType
from typing import Annotated, NoReturn

import typer

from bdi_cli.commands.embed import embed
from bdi_cli.commands.evaluate import evaluate
from bdi_cli.commands.health import health
from bdi_cli.commands.info import info
from bdi_cli.commands.inspect import inspect
from bdi_cli.commands.reproduce import reproduce
from bdi_cli.commands.score import score
from bdi_cli.commands.serve import serve
from bdi_cli.commands.sweep import sweep
from bdi_cli.commands.train import train
from bdi_cli.commands.train_spanemo import train_spanemo
from bdi_cli.exit_codes import EXIT_USER_ERROR
from bdi_cli.options.groups import StrictCommand, expand_option_groups
from bdi_cli.output.messages import render_flags
from bdi_cli.output.terminal import StderrLogHandler, print_to_stderr
from bdi_core.errors import BDIError

_LIBRARY_PACKAGES = (
    *("bdi_archive", "bdi_batch", "bdi_client", "bdi_core", "bdi_data", "bdi_handlers"),
    "bdi_train",
)

app = typer.Typer(
    help="Estimate BDI-II answers from a subject's posts. For research: it does not diagnose.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    # Rich tracebacks can print local variables, which hold posts.
    pretty_exceptions_enable=False,
)
for command in (
    inspect,
    train,
    serve,
    health,
    score,
    embed,
    evaluate,
    info,
    reproduce,
    sweep,
    train_spanemo,
):
    app.command(cls=StrictCommand)(expand_option_groups(command))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print("bdi-estimator", version("bdi-estimator"))
        raise typer.Exit


@app.callback()
def _initialize_context(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    context.obj = _render_message  # For commands that write library messages to files.


@cache
def _collect_flags() -> set[str]:
    commands = typer.main.get_group(app).commands.values()
    return {flag for command in commands for option in command.params for flag in option.opts}


def _render_message(message: str) -> str:
    return render_flags(message, _collect_flags()) if "`" in message else message


_LOG_HANDLER = StderrLogHandler(_render_message)


def main() -> None:
    """Run the command in `sys.argv`. A BDIError or OSError prints one message and exits with 2."""
    for package in _LIBRARY_PACKAGES:
        logging.getLogger(package).addHandler(_LOG_HANDLER)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A subject id can have characters that the locale's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    install_signal_handlers()
    try:
        app()
    except (BDIError, OSError) as error:
        print_to_stderr(_render_message(f"Error: {error}"))
        sys.exit(EXIT_USER_ERROR)


def install_signal_handlers() -> None:
    """Raise SystemExit on SIGTERM and SIGHUP, so that cleanup code runs as it does on Ctrl-C."""

    def exit_on_signal(signal_number: int, _: FrameType | None) -> NoReturn:
        sys.exit(128 + signal_number)

    signal.signal(signal.SIGTERM, exit_on_signal)
    # Under nohup, SIGHUP must stay ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, exit_on_signal)
