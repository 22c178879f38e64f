"""Measure the throughput of `bdi score` with and without a local Ray cluster.

Each backend is timed on a small and a large job. The difference excludes the startup time, and is
extrapolated to a million histories.
"""

import argparse
import filecmp
import json
import sys
import tempfile
from pathlib import Path

from bdi_handlers.encoder.session import count_usable_cores
from scoring_jobs import SCORE_COMMAND, run_to_completion, write_histories

_BACKEND_OPTIONS = {"in-process": [], "ray": ["--ray", "local"]}


def main() -> None:
    """Time both backends. Exit with status 1 if their score files differ."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--archive", type=Path, default=Path("bdi.mar"))
    parser.add_argument("--people", dest="subject_count", type=int, default=20)
    parser.add_argument("--posts", type=int, default=380, help="per subject")
    arguments = parser.parse_args()
    subject_count, core_count = arguments.subject_count, count_usable_cores()

    with tempfile.TemporaryDirectory() as directory:
        input_paths = [
            write_histories(Path(directory, f"{count}.jsonl"), count, arguments.posts)
            for count in (1, 1 + subject_count)
        ]
        output_paths = {name: Path(directory, f"{name}.jsonl") for name in _BACKEND_OPTIONS}
        for name, output_path in output_paths.items():
            options = ["--archive", arguments.archive, "--device", "cpu", "--out", output_path]
            small_job_seconds, large_job_seconds = (
                run_to_completion([*SCORE_COMMAND, path, *options, *_BACKEND_OPTIONS[name]]).seconds
                for path in input_paths
            )
            rows = output_path.read_text("utf-8").splitlines()[1:]
            mean_tokens = sum(json.loads(row)["posts"]["tokens"] for row in rows) / subject_count
            seconds_per_subject = (large_job_seconds - small_job_seconds) / subject_count
            core_hours = seconds_per_subject * core_count * 1e6 / 3600
            print(
                f"{name}: startup {small_job_seconds - seconds_per_subject:.1f} s, then "
                f"{seconds_per_subject:.2f} s for {mean_tokens:,.0f} tokens on {core_count} cores: "
                f"{core_hours:,.0f} core-hours per million histories"
            )
        if not filecmp.cmp(output_paths["in-process"], output_paths["ray"], shallow=False):
            sys.exit("The in-process and Ray score files differ.")


if __name__ == "__main__":
    main()
