"""Private temporary directories."""

import glob
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_RANDOM_SUFFIX_PATTERN = "[a-z0-9_]" * 8  # As tempfile generates it.
# Standard input reaches EOF when the parent exits, for any reason. The removal is repeated because
# the parent's other children may still be writing.
_CLEANUP_SCRIPT = """
import shutil, sys, time
sys.stdin.read()
for delay in (0, 1, 4):
    time.sleep(delay)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


@contextmanager
def create_temp_directory(
    parent: Path | None = None, label: str = "", *, remove_on_kill: bool = False
) -> Iterator[Path]:
    """Create a hidden directory with mode 0700, and remove it on exit.

    Args:
        parent: Where to create it. Defaults to the system's temporary directory.
        label: Part of its name, by which `remove_stale_temp_directories` finds it.
        remove_on_kill: Start a subprocess that removes it if this process is killed. Set this
            where post text or a whole model is written.

    Yields:
        Its absolute path.
    """
    with ExitStack() as stack:
        directory = Path(tempfile.mkdtemp(prefix=_build_prefix(label), dir=parent))
        try:
            if remove_on_kill:
                stack.callback(stack.enter_context(_start_cleanup_process(directory)).kill)
            yield directory
        finally:
            shutil.rmtree(directory, ignore_errors=True)


def remove_stale_temp_directories(parent: Path, label: str) -> None:
    """Remove the temporary directories that a crash or power failure left behind.

    Args:
        parent: The directory to search.
        label: The label that they were created with. No running process may be using it.
    """
    for directory in parent.glob(glob.escape(_build_prefix(label)) + _RANDOM_SUFFIX_PATTERN):
        shutil.rmtree(directory, ignore_errors=True)


def _start_cleanup_process(directory: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _CLEANUP_SCRIPT, directory],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # So that a signal to the process group does not reach it.
    )


def _build_prefix(label: str) -> str:
    return f".bdi-{label}-" if label else ".bdi-"
