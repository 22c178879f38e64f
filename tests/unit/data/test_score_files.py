import csv

import pytest

from bdi_batch.writers import WRITERS, write_predictions
from bdi_core.schemas import ModelInfo, PostCounts, Prediction
from bdi_data.labels.reader import read_labels
from support.input_files import (
    write_file,
)
from support.samples import build_uniform_answers


def build_prediction(answers):
    return Prediction(
        status="scored" if answers else "abstained",
        answers=answers,
        prior=None if answers else build_uniform_answers(2),
        posts=PostCounts(received=1, used=1, tokens=1, dropped={}),
        model=ModelInfo(
            system="bert",
            fingerprint="0",
            precision="int8",
            device="cpu",
            trained_on="nothing",
            calibrated_on=None,
        ),
    )


@pytest.mark.parametrize("suffix", WRITERS)
def test_score_formats_round_trip(tmp_path, suffix):
    levels = {"007": 1, "s2": 0, "=1+1": 3, "'=2": 2}
    labels = {subject: build_uniform_answers(level) for subject, level in levels.items()}
    predictions = {subject: build_prediction(answers) for subject, answers in labels.items()}
    path = tmp_path / f"run{suffix}"
    write_predictions(path, predictions | {"abstained": build_prediction(None)})
    table = read_labels(path)
    prior_labels = {"abstained": build_uniform_answers(2)} if suffix == ".txt" else {}
    assert table.labels == labels | prior_labels
    assert list(table.incomplete) == ([] if suffix == ".txt" else ["abstained"])
    assert path.stat().st_mode & 0o777 == 0o600


def test_csv_escapes_formula_ids(tmp_path):
    path = tmp_path / "run.csv"
    write_predictions(path, {"=1+1": build_prediction(build_uniform_answers(0))})
    assert next(csv.DictReader(path.read_text().splitlines()))["subject"] == "'=1+1"


def test_failed_write_preserves_file(tmp_path):
    path = write_file(tmp_path / "run.txt", "old")
    with pytest.raises(AttributeError):
        write_predictions(path, {"a": build_prediction(build_uniform_answers(0)), "b": None})
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
