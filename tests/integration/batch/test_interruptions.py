"""`bdi score` under SIGKILL, server outages and a file size limit."""

import os
import resource
import signal
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from bdi_archive.torchserve.ports import find_free_port
from bdi_archive.torchserve.server import run_server
from bdi_core.errors import ErrorCode
from support.cli import run_cli, run_cli_subprocess
from support.jobs import (
    build_filler_posts,
    read_directory_files,
    start_score_process,
    wait_for_line,
    wait_for_results,
    wait_until,
)
from support.samples import MARKER, TEXTS, write_posts
from support.server import read_api_key


@pytest.fixture(scope="module")
def reference(archive, tmp_path_factory):
    """The input of an uninterrupted job, and the files that it wrote."""
    histories = {
        f"subject{index}": [f"{TEXTS[index]} {MARKER}", *build_filler_posts(10)]
        for index in range(80)
    }
    posts = write_posts(tmp_path_factory.mktemp("posts") / "posts.jsonl", histories)
    output_directory = tmp_path_factory.mktemp("reference")
    arguments = build_arguments(posts, output_directory, "--archive", archive)
    assert run_cli("score", *arguments).returncode == 0
    return SimpleNamespace(posts=posts, files=read_directory_files(output_directory))


def build_arguments(posts, output_directory, *options):
    out, html = output_directory / "run.jsonl", output_directory / "pages"
    return (posts, *options, "--out", out, "--html", html)


def test_job_resumes_after_sigkill(archive, reference, tmp_path):
    output_directory, temp_directory = tmp_path / "out", tmp_path / "tmp"
    temp_directory.mkdir()
    arguments = build_arguments(reference.posts, output_directory, "--archive", archive)
    options = {"env": os.environ | {"TMPDIR": str(temp_directory)}, "start_new_session": True}

    # While it loads the model.
    with start_score_process(*arguments, **options) as process:
        wait_until(lambda: list(temp_directory.glob(".bdi-*/*")))
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not list(temp_directory.glob("*bdi-*")), 10)

    # While it scores.
    with start_score_process(*arguments, **options) as process:
        wait_for_results(output_directory / "run.jsonl")
        process.send_signal(signal.SIGSTOP)
        assert not list(temp_directory.rglob("*.onnx"))
        concurrent_result = run_cli("score", *arguments)
        assert concurrent_result.returncode == 2
        assert concurrent_result.error.code == ErrorCode.RESOURCE_BUSY
    for journal in output_directory.glob("*.journal*"):
        assert journal.stat().st_mode & 0o777 == 0o600
        assert MARKER.encode() not in journal.read_bytes()
        assert b"subject1" not in journal.read_bytes()

    # While it writes pages.
    with start_score_process(*arguments, **options) as process:
        wait_for_line(process, "Resuming")
        wait_until(lambda: list(output_directory.glob("pages/*.html")))
    wait_until(lambda: not list(output_directory.glob("pages/.bdi-*")), 10)
    assert (output_directory / "run.jsonl").read_bytes() == reference.files["run.jsonl"]

    assert "interrupted job: 80 of 80" in run_cli("score", *arguments).stderr
    assert read_directory_files(output_directory) == reference.files


def test_full_disk_preserves_results(server, reference, tmp_path):
    out = tmp_path / "run.jsonl"
    out.write_text("old")
    arguments = ("score", *build_arguments(reference.posts, tmp_path, "--url", server.url))
    arguments += ("--overwrite",)
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (150_000, 150_000))
    result = run_cli_subprocess(
        *arguments, cwd=server.working_directory, preexec_fn=limit_file_size
    )
    assert result.returncode == 2
    _, error_line = result.stderr.splitlines()
    assert f"{out}.journal: run the same command" in error_line
    assert out.read_text() == "old"
    result = run_cli_subprocess(*arguments, cwd=server.working_directory)
    assert "Resuming" in result.stderr
    assert " 0 of 80" not in result.stderr
    assert read_directory_files(tmp_path) == reference.files


def test_restart_requires_same_model(archive, reference, tmp_path):
    port = find_free_port()
    with ExitStack() as stack:

        def start_suspended_job(name, *options, env=None):
            url = f"http://127.0.0.1:{port}"
            arguments = build_arguments(reference.posts, tmp_path / name, "--url", url, *options)
            process = stack.enter_context(start_score_process(*arguments, cwd=tmp_path, env=env))
            wait_for_results(tmp_path / name / "run.jsonl")
            process.send_signal(signal.SIGSTOP)
            return process

        with run_server(archive, tmp_path, port) as server:
            same_model_job = start_suspended_job("same_model")
            other_model_job = start_suspended_job("other_model")
            environment = os.environ | {"BDI_API_KEY": read_api_key(server)}
            stale_key_job = start_suspended_job("stale_key", "--wait", 1, env=environment)
        same_model_job.send_signal(signal.SIGCONT)
        wait_for_line(same_model_job, "Waiting up to 600 s")
        same_model_job.send_signal(signal.SIGSTOP)

        with run_server(archive, tmp_path, port) as server:
            worker = server.find_worker_process()
            stale_key_job.send_signal(signal.SIGCONT)
            same_model_job.send_signal(signal.SIGCONT)
            wait_for_line(same_model_job, "has recovered")
            worker.kill()
            assert not (tmp_path / "same_model" / "run.jsonl").exists()
            assert same_model_job.wait(120) == 0
            wait_for_line(stale_key_job, "within 1 s (--wait)")
            assert stale_key_job.wait() == 2
        assert read_directory_files(tmp_path / "same_model") == reference.files

        with run_server(archive, tmp_path, port, precision="float"):
            other_model_job.send_signal(signal.SIGCONT)
            wait_for_line(other_model_job, "The model changed")
            assert other_model_job.wait() == 2
        assert list(read_directory_files(tmp_path / "other_model")) == ["run.jsonl.journal"]
