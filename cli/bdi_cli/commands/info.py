"""The `bdi info` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from bdi_cli.options.common import DEFAULT_ARCHIVE


def info(archive: Annotated[Path, Argument(help="The model archive.")] = DEFAULT_ARCHIVE) -> None:
    """Verify an archive's integrity, and print its model card."""
    from bdi_archive.reading import read_model_card, verify_archive

    verify_archive(archive)
    print(read_model_card(archive), end="")
