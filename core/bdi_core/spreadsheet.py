"""Escaping CSV cells that a spreadsheet would evaluate as formulas."""

import re

_FORMULA = re.compile(r"'*[=+\-@]")


def escape_formula(value: str) -> str:
    """Return `value`, prefixed with an apostrophe if it starts like a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def unescape_formula(cell: str) -> str:
    """Return the value that `escape_formula` turned into `cell`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
