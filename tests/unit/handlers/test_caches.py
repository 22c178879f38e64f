import hashlib
import sqlite3
from contextlib import closing
from unittest import mock

import numpy as np
import pytest

from bdi_archive.reading import extract_bundle
from bdi_core.errors import ErrorCode
from bdi_core.schemas import Post
from bdi_handlers.encoder.caches import DATABASE_FILE, MemoryCache, encode_with_cache
from bdi_handlers.encoder.session import EncoderSession
from bdi_handlers.predictor import Predictor
from support.errors import expect_error
from support.paths import STORED
from support.samples import MARKER, TEXTS

HISTORY = [Post(text=f"{text} {MARKER}") for text in TEXTS[:25]]


@pytest.fixture(scope="module")
def bundle():
    with extract_bundle(STORED / "format-2" / "bdi.mar") as directory:
        yield directory


@pytest.fixture
def window_counts(monkeypatch):
    """The number of windows in each call to the graph."""
    counts, sum_states = [], EncoderSession.sum_states

    def record_call(session, windows):
        counts.append(len(windows))
        return sum_states(session, windows)

    monkeypatch.setattr(EncoderSession, "sum_states", record_call)
    return counts


def read_cache_keys(directory):
    with closing(sqlite3.connect(directory / DATABASE_FILE)) as database:
        return {key for (key,) in database.execute("SELECT key FROM vectors")}


def test_only_new_posts_are_encoded(bundle, window_counts):
    cached, uncached = Predictor(bundle), Predictor(bundle, memory_mb=0)
    window_counts.clear()
    results = [
        [predictor.predict(HISTORY[:20]), predictor.predict(HISTORY)]
        for predictor in (cached, uncached)
    ]
    assert window_counts == [20, 5, 20, 25]
    assert results[0] == results[1]


def test_memory_cache_evicts_oldest_entries():
    cache, miss_counts = MemoryCache(1), []

    def sum_states(windows):
        miss_counts.append(len(windows))
        return np.zeros((len(windows), 384), np.float32)

    windows = [np.array([index]) for index in range(700)]
    for batch in (windows[:10], windows[10:], windows[-10:], windows[:10]):
        encode_with_cache(cache, sum_states, batch)
    assert miss_counts == [10, 690, 10]


def test_disk_cache_persists_without_text(bundle, window_counts, tmp_path):
    expected = Predictor(bundle).predict(HISTORY)
    (tmp_path / "first").mkdir(0o755)
    for name, precision, expected_counts in [
        ("first", "int8", [25]),
        ("first", "int8", []),
        ("second", "int8", [25]),
        ("first", "float", [25]),
    ]:
        predictor = Predictor(bundle, precision, cache=tmp_path / name)
        window_counts.clear()
        assert (predictor.predict(HISTORY) == expected) == (precision == "int8")
        assert window_counts == expected_counts
    assert read_cache_keys(tmp_path / "first").isdisjoint(read_cache_keys(tmp_path / "second"))
    for path in tmp_path.rglob("*"):
        assert not path.stat().st_mode & 0o077
        assert path.is_dir() or MARKER.encode() not in path.read_bytes()


def test_encoder_files_are_hashed_once(bundle, tmp_path):
    with mock.patch("hashlib.file_digest", wraps=hashlib.file_digest) as file_digest:
        Predictor(bundle, cache=tmp_path)
    paths = [call.args[0].name for call in file_digest.call_args_list]
    assert paths.count(str(bundle / "encoder" / "weights.bin")) == 1


def test_corrupt_database_is_reported(bundle, tmp_path):
    (tmp_path / DATABASE_FILE).write_text("not a database" * 20)
    with expect_error(ErrorCode.CORRUPT_FILE, "cache", mentions=DATABASE_FILE):
        Predictor(bundle, cache=tmp_path)
