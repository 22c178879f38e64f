import os
import pickle
import tempfile
from datetime import UTC, datetime

import pandas as pd

from bdi_core.schemas import Post
from bdi_data import limits, open_histories, read_histories

TIMESTAMP = datetime(2021, 3, 24, 18, tzinfo=UTC)


def test_spill_is_private_and_ordered(tmp_path, monkeypatch):
    rows = [(f"p{index % 7}", f"é {index}", TIMESTAMP) for index in range(500)]
    frame = pd.DataFrame(rows, columns=["user", "text", "date"])
    expected = read_histories(frame)
    files, create_file = [], tempfile.TemporaryFile

    def record_file(**options):
        files.append(create_file(**options))
        return files[-1]

    monkeypatch.setattr(limits, "MAX_BUFFERED_CHARACTERS", 10_000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", record_file)
    histories = open_histories(frame)
    assert list(histories.items()) == list(expected.items())
    (file,) = files
    status = os.fstat(file.fileno())
    assert (status.st_nlink, status.st_mode & 0o077) == (0, 0)
    assert not list(tmp_path.iterdir())


def test_constructed_post_equals_validated():
    frame = pd.DataFrame({"user": ["a"], "text": ["Hi"], "date": [TIMESTAMP]})
    (post,) = read_histories(frame)["a"]
    expected = Post(text="Hi", title=None, date=TIMESTAMP)
    assert pickle.loads(pickle.dumps(post)) == expected
    assert (hash(post), post.model_dump_json()) == (hash(expected), expected.model_dump_json())
