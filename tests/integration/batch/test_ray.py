"""`bdi score --ray`, on real clusters that use only loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bdi_batch.backends.base import MAX_ATTEMPTS
from bdi_batch.backends.ray.environment import create_private_environment
from bdi_core.errors import ErrorCode
from support.archives import LATEST_ARCHIVE
from support.cli import run_cli
from support.jobs import (
    build_filler_posts,
    read_directory_files,
    start_score_process,
    wait_for_line,
    wait_until,
)
from support.paths import EXAMPLES
from support.processes import LOOPBACK_ADDRESSES, is_alive, list_descendants
from support.samples import MARKER, TEXTS, write_posts

# With `ray start`, a second node would not bind to loopback.
TWO_NODE_SCRIPT = """
import signal
from ray.cluster_utils import Cluster
cluster = Cluster()
cluster.add_node(num_cpus=1, object_store_memory=400_000_000, include_dashboard=False)
cluster.add_node(num_cpus=1, object_store_memory=400_000_000)
print(cluster.address, flush=True)
signal.pause()
"""
# Runs the dispatcher with a stub worker that exits on a batch that has one of the given subjects.
CRASH_SCRIPT = """
import json, os, pickle, sys, ray
from bdi_batch.backends.ray import dispatch, worker
from bdi_core.errors import BDIError

archive, crash_log, *fatal_subjects = sys.argv[1:]

class CrashingWorker:
    def __init__(self, config, options): pass
    def ping(self): pass
    def predict_batch(self, batch):
        subjects = list(pickle.loads(batch))
        if set(subjects) & set(fatal_subjects):
            with open(crash_log, "a") as file:
                print("+".join(subjects), file=file)
            os._exit(1)
        return pickle.dumps([(subject, "scored") for subject in subjects])

worker.Worker = CrashingWorker
ray.init("local", num_cpus=1, include_dashboard=False, log_to_driver=False)
dispatcher = dispatch.Dispatcher(archive, "float", "cpu", lambda message: None)
batches = (pickle.dumps(dict.fromkeys(subjects, [])) for subjects in ("ab", "cd", "ef", "gh"))
try:
    outcomes = dispatcher.predict_batches(batches, {})
    result = sorted((subject, getattr(value, "code", value)) for subject, value in outcomes)
except BDIError as error:
    result = error.code
print("result:", json.dumps(result), flush=True)
"""


@pytest.fixture(scope="module")
def baseline(archive, tmp_path_factory):
    """A job's input, and its output files without Ray."""
    directory = tmp_path_factory.mktemp("baseline")
    histories = {
        f"p{index}": [f"{MARKER} {TEXTS[index]}", *TEXTS[:8], *build_filler_posts(6)]
        for index in range(48)
    }
    histories["oversized"] = [MARKER * 200_000]
    posts = write_posts(tmp_path_factory.mktemp("posts") / "posts.jsonl", histories)
    result = run_cli("score", posts, "--archive", archive, "--out", directory / "run.parquet")
    assert result.returncode == 1
    return SimpleNamespace(posts=posts, files=read_directory_files(directory))


def list_busy_actors(cluster):
    with suppress(psutil.NoSuchProcess):
        return [
            process
            for process in list_descendants(cluster)
            if "Worker.predict_batch" in " ".join(process.cmdline()[:1])
        ]


@contextmanager
def start_ray_script(script, *arguments):
    """Yield the process and its environment, and kill its process group on exit."""
    with create_private_environment() as variables:
        environment = os.environ | variables
        with subprocess.Popen(
            [sys.executable, "-c", script, *arguments],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process, environment
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def run_crashing_workers(crash_log, *fatal_subjects):
    with start_ray_script(CRASH_SCRIPT, LATEST_ARCHIVE, crash_log, *fatal_subjects) as (process, _):
        line = next(line for line in process.stdout if line.startswith("result:"))
    return json.loads(line.removeprefix("result:"))


def test_cluster_survives_killed_worker(archive, baseline, tmp_path):
    archive_copy = shutil.copy(archive, tmp_path / "bdi.mar")
    output_path = tmp_path / "output" / "run.parquet"
    with start_ray_script(TWO_NODE_SCRIPT) as (cluster, environment):
        address = next(line for line in cluster.stdout if line.startswith("127.0.0.1:")).strip()
        arguments = ("--archive", archive_copy, "--out", output_path, "--ray", address)
        with start_score_process(baseline.posts, *arguments, env=environment) as process:
            wait_for_line(process, "Ray: 2 actor(s)")
            archive_copy.unlink()  # The workers must read the model from the object store.
            wait_until(lambda: list_busy_actors(cluster), 120, 0.1)[0].kill()
            assert MARKER not in process.stderr.read()
            assert process.wait() == 1
        logs = read_directory_files(Path(environment["TMPDIR"], "ray"))
    assert read_directory_files(output_path.parent) == baseline.files
    assert any("raylet" in name for name in logs)
    assert not [name for name, content in logs.items() if MARKER.encode() in content]


def test_crash_fails_only_one_subject(tmp_path):
    outcomes = run_crashing_workers(tmp_path / "crashes", "a")
    assert outcomes == [["a", ErrorCode.WORKER_FAILED], *([name, "scored"] for name in "bcdefgh")]
    attempts = (tmp_path / "crashes").read_text().split()
    assert attempts == ["a+b"] * MAX_ATTEMPTS + ["a"] * MAX_ATTEMPTS


def test_crashing_probe_stops_job(tmp_path):
    probe_subject = ""
    assert run_crashing_workers(tmp_path / "crashes", "a", probe_subject) == ErrorCode.WORKER_FAILED


def test_sigkill_removes_local_cluster(archive, baseline, tmp_path):
    arguments = (baseline.posts, "--archive", archive, "--ray", "local")
    with start_score_process(*arguments, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        wait_for_line(process, "actor(s)")
        ray_processes = [
            child for child in list_descendants(process) if child.name().startswith(("ray", "gcs"))
        ]
        addresses = {
            connection.laddr.ip
            for child in filter(is_alive, ray_processes)
            for connection in child.net_connections()
        }
        assert addresses
        assert addresses <= LOOPBACK_ADDRESSES
        (home_directory,) = (path.parent for path in tmp_path.glob(".bdi-*/ray"))
        assert home_directory.stat().st_mode & 0o777 == 0o700
        assert list(home_directory.glob("ray/session_*/logs"))
        symlink_directory = Path(ray_processes[0].environ()["RAY_TMPDIR"])
    wait_until(lambda: not any(map(is_alive, ray_processes)), 20)
    wait_until(lambda: not (home_directory.exists() or symlink_directory.exists()), 20)


@pytest.mark.parametrize(
    ("template", "code"),
    [("127.0.0.1:{port}", ErrorCode.CONNECTION_FAILED), ("{port}", ErrorCode.INVALID_OPTION)],
)
def test_invalid_address_is_rejected(template, code):
    with socket.socket() as reserved_socket:  # It is bound but not listening.
        reserved_socket.bind(("127.0.0.1", 0))
        address = template.format(port=reserved_socket.getsockname()[1])
        arguments = ("--archive", LATEST_ARCHIVE, "--ray", address)
        result = run_cli("score", EXAMPLES / "histories", *arguments)
    assert (result.returncode, result.error.code, result.error.parameter) == (2, code, "ray")
    assert address in result.stderr
