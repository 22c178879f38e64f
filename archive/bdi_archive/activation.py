"""Making `source .venv/bin/activate` configure TorchServe, and `deactivate` undo that.

`python -m bdi_archive.activation` patches the active environment's script. It is idempotent.
"""

import os
import shlex
import sys
from pathlib import Path

from bdi_archive.torchserve.environment import build_torchserve_environment

_LINE_MARKER = "  # bdi"
_LAUNCHER_DIRECTORY = Path(__file__).parent / "torchserve" / "bin"


def patch_activate_script(script: Path) -> None:
    """Add the TorchServe hooks to `script`, a bash or zsh `activate` written by uv or venv."""
    lines = script.read_text("utf-8").splitlines()
    lines = [line for line in lines if not line.endswith(_LINE_MARKER)]
    # Java is located at each activation, since it may be installed or removed later.
    command = f"{shlex.quote(sys.executable)} -m {__spec__.name} --shell"
    lines.append(f'eval "$({command})"{_LINE_MARKER}')
    undo_line = f'    eval "${{_BDI_UNDO:-}}"; unset _BDI_UNDO{_LINE_MARKER}'
    lines.insert(lines.index("deactivate () {") + 1, undo_line)
    script.write_text("\n".join([*lines, ""]), "utf-8")


def build_shell_commands() -> str:
    """Return shell code that exports TorchServe's variables and stores its inverse in _BDI_UNDO."""
    variables = build_torchserve_environment() | {
        "BDI_PYTHON": sys.executable,
        "PATH": f"{_LAUNCHER_DIRECTORY}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    undo_commands = [
        _format_export(name, os.environ[name]) if name in os.environ else f"unset {name}"
        for name in variables
    ]
    exports = [_format_export(name, value) for name, value in variables.items()]
    return "\n".join([f"_BDI_UNDO={shlex.quote('; '.join(undo_commands))}", *exports])


def _format_export(name: str, value: str) -> str:
    return f"export {name}={shlex.quote(value)}"


if __name__ == "__main__":
    if "--shell" in sys.argv:
        print(build_shell_commands())
    else:
        patch_activate_script(Path(sys.prefix, "bin", "activate"))
