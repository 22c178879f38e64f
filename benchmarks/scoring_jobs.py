"""Generating inputs for `bdi score`, and running it as a subprocess."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from bdi_train.starter.corpus import read_corpus
from sample_texts import shuffle_words

type Command = list[str | Path]

SCORE_COMMAND: Command = [Path(sys.executable).with_name("bdi"), "score"]


class ResourceUsage(NamedTuple):
    """A process's wall-clock time and peak resident set size."""

    seconds: float
    peak_memory_mb: float


def write_histories(path: Path, subject_count: int, post_count: int) -> Path:
    """Write `subject_count` histories of `post_count` posts as JSON Lines, and return `path`."""
    texts, rng = [post.text for post in read_corpus(with_forum=False)], random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for index in range(subject_count):
            for text in shuffle_words(rng.choices(texts, k=post_count)):
                print(json.dumps({"subject": f"p{index}", "text": text}), file=file)
    return path


def run_to_completion(command: Command) -> ResourceUsage:
    """Run `command`, and return its resource usage. Raises SystemExit if it fails."""
    start = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Exit code {os.waitstatus_to_exitcode(status)} from {command}")
    return ResourceUsage(time.perf_counter() - start, usage.ru_maxrss / 1024)
