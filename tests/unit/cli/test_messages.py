import pytest

from bdi_cli.output.messages import render_flags

FLAGS = {"--date-order", "--device", "--merge-ids", "--out", "--text-column"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set `date_order`.", "Set --date-order."),
        ("Set `device=cpu`.", "Set --device cpu."),
        ("Set `merge_ids=True`.", "Set --merge-ids."),
        ("Set `text_column=a=b`.", "Set --text-column a=b."),
        ("`out`, `ca_file` or `device`", "--out, `ca_file` or --device"),
        ("Run `bdi serve` with `device=cpu`.", "Run `bdi serve` with --device cpu."),
    ],
)
def test_parameters_become_flags(message, expected):
    assert render_flags(message, FLAGS) == expected


@pytest.mark.parametrize(
    "message",
    ["", "Set device.", "Set `timeout`.", "Set `timeout=5`.", "`Device`", "`device", "`device=`"],
)
def test_other_text_is_unchanged(message):
    assert render_flags(message, FLAGS) == message
