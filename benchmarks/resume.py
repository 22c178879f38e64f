"""Test `bdi score` under SIGKILL at random times, a server outage, or a large input.

Exits with status 1 if a resumed job's files differ from those of an uninterrupted job.
"""

import argparse
import filecmp
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bdi_archive.torchserve.ports import find_free_port
from bdi_archive.torchserve.server import run_server
from bdi_batch.writers import WRITERS
from scoring_jobs import SCORE_COMMAND, Command, run_to_completion, write_histories

_CLEANUP_DELAY_SECONDS = 1
_OUTAGE_SECONDS = 70
_TIMEOUT_GROWTH_FACTOR = 1.06  # Ensures that the job eventually finishes.


def _build_output_options(directory: Path, suffix: str) -> Command:
    return ["--out", directory / f"run{suffix}", "--html", directory / "pages"]


def _check_outputs_match(expected: Path, actual: Path, allow_missing: bool = False) -> None:
    """Exit unless the directories hold identical files. An unfinished job may lack some."""
    expected_names, actual_names = (
        {path.relative_to(root) for path in root.rglob("*")} for root in (expected, actual)
    )
    for name in expected_names & actual_names:
        is_file = (expected / name).is_file()
        if is_file and not filecmp.cmp(expected / name, actual / name, shallow=False):
            sys.exit(f"{name} differs from the uninterrupted job's file.")
    if not allow_missing and expected_names != actual_names:
        sys.exit(f"Missing or unexpected files: {expected_names ^ actual_names}")


def _run_kill_trial(archive: Path, directory: Path, subject_count: int) -> None:
    posts = write_histories(directory / "posts.jsonl", subject_count, 2)
    command = [*SCORE_COMMAND, posts, "--archive", archive]
    temp_directory, rng = directory / "temp", random.Random(0)
    temp_directory.mkdir()
    for suffix in WRITERS:
        expected, actual = directory / f"expected{suffix}", directory / f"actual{suffix}"
        usage = run_to_completion([*command, *_build_output_options(expected, suffix)])
        max_timeout = usage.seconds / 3
        kills_by_stage: Counter[str] = Counter()
        while True:
            with subprocess.Popen(
                [*command, *_build_output_options(actual, suffix)],
                env=os.environ | {"TMPDIR": str(temp_directory)},
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(timeout=rng.uniform(0, max_timeout))
                    break
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                lines = ["Starting...", *process.communicate()[1].splitlines()]
            stages = [line.rstrip(".") for line in lines if line.endswith("...")]
            kills_by_stage[stages[-1]] += 1
            _check_outputs_match(expected, actual, allow_missing=True)
            max_timeout *= _TIMEOUT_GROWTH_FACTOR
        time.sleep(_CLEANUP_DELAY_SECONDS)
        _check_outputs_match(expected, actual)
        if stale_paths := list(temp_directory.glob("*bdi-*")):
            sys.exit(f"Temporary directories were not removed: {stale_paths}")
        print(f"{suffix}: identical after {kills_by_stage.total()} kills: {dict(kills_by_stage)}")


def _run_outage_trial(archive: Path, directory: Path, subject_count: int) -> None:
    command = [*SCORE_COMMAND, write_histories(directory / "posts.jsonl", subject_count, 2)]
    expected, actual = directory / "expected", directory / "actual"
    run_to_completion([*command, "--archive", archive, *_build_output_options(expected, ".csv")])
    port = find_free_port()
    with run_server(archive, directory, port) as server:
        options = ["--url", server.url, *_build_output_options(actual, ".csv")]
        process = subprocess.Popen([*command, *options], cwd=directory)
        time.sleep(2)
    time.sleep(_OUTAGE_SECONDS)
    if process.poll() is not None:
        sys.exit(f"The job exited with code {process.returncode} before the server restarted.")
    with run_server(archive, directory, port):
        process.wait()
    _check_outputs_match(expected, actual)
    print(f"Identical after a server outage of {_OUTAGE_SECONDS} s.")


def _run_memory_trial(archive: Path, directory: Path, subject_count: int) -> None:
    for count in (subject_count, subject_count * 10):
        posts = write_histories(directory / "posts.jsonl", count, 1)
        options = _build_output_options(directory / str(count), ".parquet")
        usage = run_to_completion([*SCORE_COMMAND, posts, "--archive", archive, *options])
        print(f"{count:,} subjects: peak {usage.peak_memory_mb:.0f} MB, {usage.seconds:.0f} s")


_TRIALS = {"kills": _run_kill_trial, "outage": _run_outage_trial, "memory": _run_memory_trial}


def main() -> None:
    """Run the selected trial in a temporary directory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=_TRIALS)
    parser.add_argument("--archive", type=Path, default=Path("bdi.mar"))
    parser.add_argument("--people", dest="subject_count", type=int, default=500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_trial = _TRIALS[arguments.trial]
        run_trial(arguments.archive.resolve(), Path(directory), arguments.subject_count)


if __name__ == "__main__":
    main()
