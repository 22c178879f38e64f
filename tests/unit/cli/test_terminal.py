from itertools import count
from types import SimpleNamespace

from bdi_cli.output import terminal


def test_progress_log_estimates_remaining_time(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=count(0, 60).__next__))
    assert list(terminal.track_progress(range(100), "Scoring", 100)) == list(range(100))
    assert "Scoring: 10 of 100, about 1:30:00 remaining\n" in capsys.readouterr().err
