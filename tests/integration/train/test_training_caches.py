import shutil
import zipfile
from typing import NamedTuple
from unittest import mock

from bdi_handlers.encoder.session import EncoderSession
from bdi_train.export.encoder import export_encoder
from bdi_train.export.sample_texts import REFERENCE_TEXTS
from support.cli import run_cli


class TrainingRun(NamedTuple):
    manifest: bytes
    export_count: int
    window_counts: list[int]  # For each call to the graph.


def test_retraining_reuses_export_and_embeddings(study, small_models, tmp_path, monkeypatch):
    monkeypatch.setenv("BDI_CACHE_HOME", str(tmp_path / "artifacts"))
    encoder_directory = shutil.copytree(small_models.bert, tmp_path / "encoder")
    archive_path = tmp_path / "bdi.mar"

    def run_training(tree_count):
        with (
            mock.patch("bdi_train.export.encoder.export_encoder", wraps=export_encoder) as export,
            mock.patch.object(
                EncoderSession, "sum_states", autospec=True, side_effect=EncoderSession.sum_states
            ) as sum_states,
        ):
            result = run_cli(
                *("train", "--posts", study.posts, "--gold", study.gold, "--out", archive_path),
                *("--system", "bert", "--encoder", encoder_directory, "--trees", tree_count),
                *("--folds", 0, "--cache", tmp_path / "embeddings", "--overwrite"),
            )
        assert result.returncode == 0, result.stderr
        with zipfile.ZipFile(archive_path) as archive:
            manifest = archive.read("bundle/manifest.json")
        window_counts = [len(call.args[1]) for call in sum_states.call_args_list]
        return TrainingRun(manifest, export.call_count, window_counts)

    uncached = run_training(2)
    assert uncached.export_count == 1
    assert sum(uncached.window_counts) > 100

    cached = run_training(3)
    assert cached.manifest != uncached.manifest
    assert cached.export_count == 0
    assert cached.window_counts == [len(REFERENCE_TEXTS)]  # Only the self-check.

    next((tmp_path / "artifacts").rglob("weights.bin")).write_bytes(b"corrupt")
    rebuilt = run_training(2)
    assert rebuilt.manifest == uncached.manifest
    assert rebuilt.export_count == 1

    config_path = encoder_directory / "config.json"
    config_path.write_text(config_path.read_text().replace("1e-12", "0.001"))
    modified = run_training(2)
    assert modified.manifest != uncached.manifest
    assert modified.export_count == 1
    assert sum(modified.window_counts) > 100
