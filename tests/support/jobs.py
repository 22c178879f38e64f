"""Running `bdi score` in the background, and waiting for it to reach a given state."""

import subprocess
from contextlib import contextmanager

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from bdi_batch.subjects import MAX_POSTS_PER_BATCH
from support.paths import BIN

_MIN_WAL_BYTES = 70_000  # Several SQLite pages more than an empty journal's: a few results.


def build_filler_posts(subjects_per_batch):
    """Return posts that are dropped before encoding, but split a small job into several batches."""
    return ["[removed]"] * (MAX_POSTS_PER_BATCH // subjects_per_batch)


@contextmanager
def start_score_process(*arguments, **popen_options):
    """Start `bdi score` with `arguments` and a stderr pipe, and kill it on exit."""
    command = [BIN / "bdi", "score", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen_options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout=120, poll_interval=0.005):
    """Poll `condition` until it returns a truthy value, and return that. Raise on timeout."""
    retrying = Retrying(
        retry=retry_if_result(lambda value: not value),
        stop=stop_after_delay(timeout),
        wait=wait_fixed(poll_interval),
    )
    return retrying(condition)


def wait_for_line(process, substring):
    """Read the stderr of `process` until a line contains `substring`."""
    assert any(substring in line for line in process.stderr), f"stderr lacks {substring!r}."


def wait_for_results(out):
    """Wait until the journal of the score file `out` holds a few results."""
    wal_path = out.with_name(f"{out.name}.journal-wal")
    wait_until(lambda: wal_path.exists() and wal_path.stat().st_size > _MIN_WAL_BYTES)


def read_directory_files(directory):
    """Return the content of each file under `directory`, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}
