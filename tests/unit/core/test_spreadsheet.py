import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdi_core.spreadsheet import escape_formula, unescape_formula


@pytest.mark.parametrize("value", ["=1+1", "+1", "-1", "@name", "'=1", "''-1"])
def test_formula_prefix_is_escaped(value):
    assert escape_formula(value) == f"'{value}"


@pytest.mark.parametrize("value", ["", "p01", "a=b", "a-1", "'", "'quoted'"])
def test_plain_value_is_unchanged(value):
    assert escape_formula(value) == value
    assert unescape_formula(value) == value


def test_unescaped_formula_is_read_verbatim():
    assert unescape_formula("-1") == "-1"


@given(st.text("'=+-@a ", max_size=5))
def test_escaping_round_trips(value):
    cell = escape_formula(value)
    assert not cell.startswith(tuple("=+-@"))
    assert unescape_formula(cell) == value
