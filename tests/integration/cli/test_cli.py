"""`bdi score`, `bdi embed` and `bdi evaluate` with a trained model."""

import json
import subprocess
import sys

import numpy as np

from bdi_client import ErrorCode, Prediction, read_histories
from support.cli import run_cli, run_cli_subprocess
from support.paths import EXAMPLES
from support.samples import POSTS, write_posts

HISTORIES = EXAMPLES / "histories"
BLOCKED_MODULES = ["numpy", "onnxruntime", "sklearn", "tokenizers", "torch", "transformers", "ts"]


def run_with_blocked_modules(*arguments, **options):
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({BLOCKED_MODULES}));"
        "from bdi_cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_base_install_matches_in_process(archive, server, predictor, tmp_path):
    local_out, server_out = tmp_path / "local.jsonl", tmp_path / "server.jsonl"
    assert run_cli("score", HISTORIES, "--archive", archive, "--out", local_out).returncode == 0
    result = run_with_blocked_modules(
        "score", HISTORIES, "--url", server.url, "--out", server_out, cwd=server.working_directory
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert local_out.read_text() == server_out.read_text()
    rows = map(json.loads, local_out.read_text().splitlines())
    predictions = {row["subject"]: Prediction.model_validate(row) for row in rows}
    assert predictions == dict(predictor.predict_each(read_histories(HISTORIES)))


def test_missing_extra_is_named(archive):
    result = run_with_blocked_modules("score", HISTORIES, "--archive", archive)
    assert result.returncode == 2
    assert "[serve]" in result.stderr


def test_erisk_run_includes_abstentions(archive, predictor, tmp_path):
    run = tmp_path / "new directory" / "run.txt"
    result = run_cli("score", HISTORIES, "--archive", archive, "--out", run)
    assert result.returncode == 0
    assert "lurker: under 10 usable words (found 6), so the line contains the" in result.stderr
    assert f"lurker {' '.join(predictor.predict([]).prior)}\n" in run.read_text()
    result = run_cli("evaluate", "--gold", EXAMPLES / "gold.txt", "--run", run, "--json")
    evaluation = json.loads(result.stdout)
    assert (evaluation["people"], [*evaluation["left_out"]]) == (4, ["lurker"])
    assert evaluation.keys() >= {"ahr", "acr", "adodl", "dchr", "baselines"}


def test_embed_writes_subject_means(archive, predictor, tmp_path):
    histories = {"empty": ["[removed]"], "007": POSTS}
    posts, out = write_posts(tmp_path / "posts.jsonl", histories), tmp_path / "vectors.npz"
    result = run_cli("embed", posts, "--archive", archive, "--out", out)
    assert result.returncode == 0
    assert "Excluded empty" in result.stderr
    expected = predictor.embedder.embed(read_histories(posts)["007"]).compute_mean()
    with np.load(out) as arrays:
        assert list(arrays["subjects"]) == ["007"]
        np.testing.assert_array_equal(arrays["vectors"], [expected])


def test_partial_failure_exits_1(archive, tmp_path):
    posts = write_posts(tmp_path / "posts.jsonl", {"oversized": ["a" * 1_000_001], "[bold]": POSTS})
    score_result = run_cli_subprocess("score", posts, "--archive", archive)
    embed_result = run_cli("embed", posts, "--archive", archive, "--out", tmp_path / "vectors.npz")
    for result in (score_result, embed_result):
        assert result.returncode == 1
        assert "Failed on oversized" in result.stderr
    assert "[bold]" in score_result.stdout


def test_server_device_mismatch_is_rejected(server, monkeypatch):
    monkeypatch.chdir(server.working_directory)
    result = run_cli("score", HISTORIES, "--url", server.url, "--device", "cuda")
    assert result.returncode == 2
    assert (result.error.code, result.error.parameter) == (ErrorCode.MODEL_MISMATCH, "device")
    assert "--device cuda" in result.stderr
    assert "int8 on cpu" in result.stderr


def test_demo_prints_every_example(archive, tmp_path):
    (tmp_path / "bdi.mar").symlink_to(archive)
    command = [sys.executable, EXAMPLES / "demo.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(read_histories(HISTORIES)) <= set(result.stdout.split())
