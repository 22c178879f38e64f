import re
import sys
import tomllib

import pytest

from bdi_cli.extras import EXTRA_MODULES, require_extra
from bdi_core.errors import ErrorCode
from support.errors import expect_error
from support.paths import ROOT


def test_modules_match_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    expected = {
        extra: {re.match(r"[\w-]+", line)[0] for line in requirements} - {project["name"]}
        for extra, requirements in project["optional-dependencies"].items()
        if extra != "dev"
    }
    assert {extra: set(modules) for extra, modules in EXTRA_MODULES.items()} == expected


@pytest.mark.parametrize("extra", EXTRA_MODULES)
def test_installed_extra_is_accepted(extra):
    require_extra(extra)


@pytest.mark.parametrize("extra", EXTRA_MODULES)
def test_every_extra_requires_serve(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, "filelock", None)
    with expect_error(ErrorCode.MISSING_DEPENDENCY, mentions=[f"[{extra}]", "filelock"]):
        require_extra(extra)
