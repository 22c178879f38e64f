"""Locations in the checkout and in its environment."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
INPUTS = ROOT / "tests" / "inputs"
STORED = ROOT / "tests" / "stored"
BIN = Path(sys.executable).parent
