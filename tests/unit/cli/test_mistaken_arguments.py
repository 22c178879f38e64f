"""Arguments that would lose estimates or invalidate an evaluation."""

import pytest

from bdi_core.errors import ErrorCode
from support.cli import run_cli
from support.input_files import write_file
from support.paths import STORED

POST = "I woke before five again and lay there dreading the whole working day."


def score_posts(directory, out, *options):
    content = f"subject,date,text\na,2021-03-01,{POST}\nb,2021-04-01,{POST}\n"
    posts = write_file(directory / "posts.csv", content)
    archive = STORED / "format-2" / "bdi.mar"
    return run_cli("score", posts, "--archive", archive, "--out", out, *options)


def test_date_filter_keeps_earlier_estimates(tmp_path):
    out, date_filter = tmp_path / "run.csv", ("--since", "2021-03-15")
    assert score_posts(tmp_path, out).returncode == 0
    original = out.read_bytes()
    assert score_posts(tmp_path, out, *date_filter).error.code == ErrorCode.OUTPUT_EXISTS
    assert out.read_bytes() == original
    assert score_posts(tmp_path, out, *date_filter, "--overwrite").returncode == 0
    assert score_posts(tmp_path, out, *date_filter).returncode == 0


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
def test_evaluate_rejects_misplaced_gold(tmp_path, suffix):
    run, gold = tmp_path / f"run{suffix}", write_file(tmp_path / "gold.csv", "id,total\na,3\nb,9\n")
    score_posts(tmp_path, run)
    for parameter, arguments in {
        "gold": ("--gold", run, "--run", gold),
        "compare": ("--gold", gold, "--run", run, "--compare", gold),
    }.items():
        error = run_cli("evaluate", *arguments).error
        assert (error.code, error.parameter) == (ErrorCode.CONFLICTING_OPTIONS, parameter)
