import stat

import pytest

from bdi_core.errors import ErrorCode
from bdi_core.files import (
    check_output_directory,
    check_output_file,
    write_atomically,
    write_bytes_atomically,
)
from support.errors import expect_error


def test_output_check_creates_only_directory(tmp_path):
    path = tmp_path / "a" / "b" / "scores.CSV"
    check_output_file(path, [".csv"])
    assert list(path.parent.iterdir()) == []


def test_unsupported_suffix_is_rejected(tmp_path):
    with expect_error(ErrorCode.INVALID_OUTPUT, mentions=["scores.xls", ".csv", ".jsonl"]):
        check_output_file(tmp_path / "scores.xls", [".csv", ".jsonl"])


def test_directory_as_file_is_rejected(tmp_path):
    path = tmp_path / "scores.csv"
    path.mkdir()
    with expect_error(ErrorCode.INVALID_OUTPUT, mentions=[path]):
        check_output_file(path, [".csv"])


@pytest.mark.parametrize("name", ["posts.csv", "symlink.csv", "hardlink.csv"])
def test_overwriting_input_is_rejected(name, tmp_path):
    input_path = tmp_path / "posts.csv"
    input_path.touch()
    (tmp_path / "symlink.csv").symlink_to(input_path)
    (tmp_path / "hardlink.csv").hardlink_to(input_path)
    with expect_error(ErrorCode.INVALID_OUTPUT, mentions=name):
        check_output_file(tmp_path / name, [".csv"], [input_path])


def test_existing_output_is_accepted_unchanged(tmp_path):
    path, input_path = tmp_path / "scores.csv", tmp_path / "posts.csv"
    path.write_text("old")
    input_path.touch()
    check_output_file(path, [".csv"], [input_path, tmp_path / "missing.csv"])
    assert path.read_text() == "old"


def test_uncreatable_directory_is_rejected(tmp_path):
    (tmp_path / "file").touch()
    directory = tmp_path / "file" / "output"
    with expect_error(ErrorCode.FILE_ACCESS_FAILED, mentions=[directory]):
        check_output_directory(directory)


def test_emptiness_check_ignores_hidden_files(tmp_path):
    (tmp_path / ".hidden").touch()
    check_output_directory(tmp_path, must_be_empty=True)
    (tmp_path / "visible").touch()
    check_output_directory(tmp_path)
    with expect_error(ErrorCode.OUTPUT_EXISTS, "overwrite", mentions=[tmp_path]):
        check_output_directory(tmp_path, must_be_empty=True)


def test_file_is_replaced_on_exit(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with write_atomically(path) as temp_path:
        temp_path.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("error_class", [OSError, KeyboardInterrupt])
def test_failed_write_preserves_file(error_class, tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")

    def write_partially():
        with write_atomically(path) as temp_path:
            temp_path.write_text("partial")
            raise error_class

    with pytest.raises(error_class):
        write_partially()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_supplied_temp_directory_is_reused(tmp_path):
    path, temp_directory = tmp_path / "scores.csv", tmp_path / "temp"
    temp_directory.mkdir()
    with write_atomically(path, temp_directory) as temp_path:
        assert temp_path.parent == temp_directory
        temp_path.write_bytes(b"first")
    write_bytes_atomically(path, b"second", temp_directory)
    assert path.read_bytes() == b"second"
    assert list(temp_directory.iterdir()) == []
