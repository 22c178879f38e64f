"""The documentation's examples run, and its commands, options and links exist.

A code block is skipped if the line before it is `<!-- not run: REASON -->`. An indented one
is part of a list of steps that edit the source, and is skipped too.
"""

import os
import re
import subprocess

import pytest
import typer

from bdi_cli.main import app
from support.paths import BIN, EXAMPLES, ROOT
from support.samples import SMALL_ENCODER

PAGES = [
    *(ROOT / name for name in ("README.md", "CHANGELOG.md", "CONTRIBUTING.md")),
    *sorted(ROOT.glob("docs/*.md")),
]
CODE_BLOCK = re.compile(
    r"(<!-- not run: [^\n]+ -->\n)?^```(\w+)\n(.*?)```", re.DOTALL | re.MULTILINE
)
BDI_COMMAND = re.compile(r"(?:^|`)bdi ([a-z][a-z-]*)((?:\\\n|[^`\n#])*)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
DEFAULT_SERVER_URL = re.compile(r"http://127\.0\.0\.1:(808\d)")
# Makes `bdi train` use a small encoder and few trees. Other commands run as written.
SHELL_PRELUDE = f"""
bdi() {{
    if [ "$1" = train ]; then set -- "$@" --encoder {SMALL_ENCODER} --trees 30; fi
    command bdi "$@"
}}
"""


def extract_examples(page):
    return [
        (language, code)
        for skip_marker, language, code in CODE_BLOCK.findall(page.read_text("utf-8"))
        if language in ("sh", "python") and not skip_marker
    ]


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def get_page_name(page):
    return page.name


@pytest.mark.parametrize("page", [*filter(extract_examples, PAGES)], ids=get_page_name)
def test_examples_exit_successfully(page, archive, server, tmp_path):
    for target in (EXAMPLES, archive, server.working_directory / "key_file.json"):
        (tmp_path / target.name).symlink_to(target)
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "BDI_URL": server.url}
    url_by_port = {"8080": server.url, "8081": server.management_url, "8082": server.metrics_url}
    for language, example in extract_examples(page):
        code = DEFAULT_SERVER_URL.sub(lambda match: url_by_port[match[1]], example)
        if language == "python":
            command = [BIN / "python", "-c", code]
        else:
            command = ["bash", "-eo", "pipefail", "-c", SHELL_PRELUDE + code]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_commands_and_options_exist(page):
    commands = typer.main.get_command(app).commands
    for name, arguments in BDI_COMMAND.findall(page.read_text("utf-8")):
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", arguments)) <= options | {"--help"}, arguments


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_relative_links_resolve(page):
    broken_links = []
    for path, anchor in RELATIVE_LINK.findall(page.read_text("utf-8")):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in extract_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    assert not broken_links
