import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from bdi_core.temp_directories import create_temp_directory, remove_stale_temp_directories

CHILD_SCRIPT = """
import sys
from pathlib import Path
from bdi_core.temp_directories import create_temp_directory
with create_temp_directory(Path(sys.argv[1]), sys.argv[2], remove_on_kill={}) as directory:
    (directory / "posts.txt").write_text("text")
    print(directory, flush=True)
    sys.stdin.read()
"""


def create_and_kill(parent, label="", *, remove_on_kill=False, kill=os.kill):
    """Return the temporary directory of a child process that was killed while using it."""
    with subprocess.Popen(
        [sys.executable, "-c", CHILD_SCRIPT.format(remove_on_kill), parent, label],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as child:
        directory = Path(child.stdout.readline().strip())
        assert (directory / "posts.txt").exists()
        kill(child.pid, signal.SIGKILL)
        assert child.wait() == -signal.SIGKILL
    return directory


def test_directory_is_private_and_hidden(tmp_path):
    with create_temp_directory(tmp_path, "job") as directory:
        assert directory.parent == tmp_path
        assert directory.name.startswith(".bdi-job-")
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700


def test_relative_parent_yields_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with create_temp_directory(Path()) as directory:
        assert directory.is_absolute()


@pytest.mark.parametrize("remove_on_kill", [False, True])
def test_exit_removes_directory_and_subprocess(remove_on_kill, tmp_path):
    existing_children = set(psutil.Process().children())
    with create_temp_directory(tmp_path, remove_on_kill=remove_on_kill) as directory:
        (directory / "posts.txt").touch()
        children = set(psutil.Process().children()) - existing_children
    assert len(children) == int(remove_on_kill)
    assert not any(child.is_running() for child in children)
    assert not directory.exists()


def test_exception_removes_directory(tmp_path):
    with pytest.raises(KeyboardInterrupt), create_temp_directory(tmp_path):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_remove_on_kill_handles_sigkill(kill, tmp_path):
    directory = create_and_kill(tmp_path, remove_on_kill=True, kill=kill)
    for attempt in Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.02), reraise=True):
        with attempt:
            assert not directory.exists()


def test_stale_removal_matches_exact_label(tmp_path):
    label = "scores[1].csv"  # Contains glob metacharacters.
    stale_directory = create_and_kill(tmp_path, label)
    assert stale_directory.exists()
    with (
        create_temp_directory(tmp_path) as unlabeled,
        create_temp_directory(tmp_path, "scores1.csv") as glob_match,
        create_temp_directory(tmp_path, f"{label}-2") as prefix_match,
    ):
        remove_stale_temp_directories(tmp_path, label)
        assert set(tmp_path.iterdir()) == {unlabeled, glob_match, prefix_match}
