"""Every usage error exits with status 2 and one message, and changes no file."""

import pytest

from bdi_client import ErrorCode
from support.cli import run_cli
from support.samples import POSTS, write_posts


@pytest.mark.parametrize(
    ("command", "code", "mention"),
    [
        ("score absent.csv", "FILE_NOT_FOUND", "absent.csv"),
        ("score posts.jsonl --out run.pdf", "INVALID_OUTPUT", ".txt"),
        ("score posts.jsonl --out posts.jsonl", "INVALID_OUTPUT", "posts.jsonl"),
        ("score . --out posts.jsonl", "INVALID_OUTPUT", "posts.jsonl"),
        ("score posts.jsonl --out run.txt", "INVALID_SUBJECT", "'Ann Lee'"),
        ("score posts.jsonl --url localhost:80", "INVALID_OPTION", "localhost:80"),
        ("score posts.jsonl --archive absent.mar", "FILE_NOT_FOUND", "bdi train"),
        ("score posts.jsonl --archive posts.jsonl", "CORRUPT_MODEL", "posts.jsonl"),
        ("score posts.jsonl --archive a.mar --url localhost", "CONFLICTING_OPTIONS", "--url"),
        ("score posts.jsonl --cache vectors", "CONFLICTING_OPTIONS", "--cache"),
        ("score posts.jsonl --explain", "CONFLICTING_OPTIONS", "--html"),
        ("score posts.jsonl --timeline week --out run.jsonl", "MISSING_DATES", "--timeline"),
        ("score posts.jsonl --person c", "UNKNOWN_SUBJECT", "--person"),
        ("score posts.jsonl --ray local", "MISSING_OPTION", "--archive"),
        ("score posts.jsonl --look-back 14", "MISSING_OPTION", "--gold"),
        ("train --out a.mar --posts posts.jsonl", "MISSING_OPTION", "--gold"),
        ("train --out a.mar --posts posts.jsonl --gold absent.txt", "FILE_NOT_FOUND", "absent.txt"),
        ("evaluate --gold posts.jsonl --run posts.jsonl", "MISSING_COLUMN", "21"),
    ],
)
def test_usage_error_exits_2(tmp_path, monkeypatch, command, code, mention):
    posts = write_posts(tmp_path / "posts.jsonl", {"Ann Lee": POSTS})
    original_text = posts.read_text()
    monkeypatch.chdir(tmp_path)
    result = run_cli(*command.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert result.error.code == ErrorCode[code]
    (line,) = result.stderr.splitlines()
    assert mention in line
    assert list(tmp_path.iterdir()) == [posts]
    assert posts.read_text() == original_text
