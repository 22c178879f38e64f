"""Messages and progress on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

_LOG_INTERVAL_SECONDS = 10
# Results arrive in batches, which can be further apart than rich's default of 30 seconds.
_SPEED_ESTIMATE_PERIOD_SECONDS = 3600


def print_to_stderr(message: str) -> None:
    """Print `message` to standard error, and flush it."""
    print(message, file=sys.stderr, flush=True)


class StderrLogHandler(logging.Handler):
    """Prints to the current `sys.stderr`, which a progress bar replaces while it is shown.

    Args:
        render_message: Applied to each message before it is printed.
    """

    def __init__(self, render_message: Callable[[str], str]) -> None:
        super().__init__()
        self._render_message = render_message

    def emit(self, record: logging.LogRecord) -> None:
        """Print the message of `record`."""
        print_to_stderr(self._render_message(record.getMessage()))


def track_progress[T](steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Report progress: as a bar on a terminal, else as a line at most every 10 seconds.

    Args:
        steps: The values to iterate over.
        description: The label of the operation.
        total: The expected number of steps.

    Yields:
        The values of `steps`, unchanged.
    """
    if sys.stderr.isatty():
        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            speed_estimate_period=_SPEED_ESTIMATE_PERIOD_SECONDS,
        ) as progress:
            yield from progress.track(steps, total, description=description)
        return
    print_to_stderr(f"{description}...")
    start_time = last_log_time = time.monotonic()
    for step_count, step in enumerate(steps, 1):
        yield step
        if (now := time.monotonic()) - last_log_time > _LOG_INTERVAL_SECONDS:
            seconds_per_step = (now - start_time) / step_count
            remaining = timedelta(seconds=round(seconds_per_step * (total - step_count)))
            print_to_stderr(f"{description}: {step_count} of {total}, about {remaining} remaining")
            last_log_time = now
