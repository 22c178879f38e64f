import shutil
import tempfile
from pathlib import Path

import pytest

from bdi_train import artifact_cache


@pytest.fixture
def corpus_directory(tmp_path, monkeypatch):
    directory = shutil.copytree(artifact_cache.CORPUS_DIRECTORY, tmp_path / "corpus")
    monkeypatch.setattr(artifact_cache, "CORPUS_DIRECTORY", directory)
    return directory


@pytest.fixture
def get_artifact(corpus_directory, tmp_path, monkeypatch):
    """A function that returns the cached content for `key`, or else caches `content`."""
    monkeypatch.setenv("BDI_CACHE_HOME", str(tmp_path / "cache"))

    def restore_or_build(content, key="key"):
        path = Path(tempfile.mkdtemp(dir=tmp_path), "artifact")
        artifact_cache.restore_or_build_artifact(
            "kind", key, path.parent, lambda directory: (directory / path.name).write_text(content)
        )
        return path.read_text()

    return restore_or_build


def test_artifact_is_cached_by_key(get_artifact):
    assert get_artifact("first") == "first"
    assert get_artifact("second") == "first"
    assert get_artifact("third", key="other") == "third"


def test_export_version_invalidates_cache(get_artifact, monkeypatch):
    get_artifact("stale")
    monkeypatch.setattr(artifact_cache, "EXPORT_VERSION", artifact_cache.EXPORT_VERSION + 1)
    assert get_artifact("rebuilt") == "rebuilt"


def test_corpus_change_invalidates_cache(get_artifact, corpus_directory):
    get_artifact("stale")
    next(corpus_directory.rglob("*.tsv")).write_text("0\tAn edited post.\n")
    assert get_artifact("rebuilt") == "rebuilt"


def test_missing_corpus_is_an_error(get_artifact, corpus_directory):
    shutil.rmtree(corpus_directory)
    with pytest.raises(FileNotFoundError):
        get_artifact("content")
