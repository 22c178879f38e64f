"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bdi_core.schemas import DeviceChoice, PrecisionChoice

DEFAULT_ARCHIVE = Path("bdi.mar")

PostPaths = Annotated[
    list[Path], Argument(help="eRisk files, Reddit exports or dumps, tables, directories or zips.")
]
PrecisionOption = Annotated[
    PrecisionChoice,
    Option(envvar="BDI_PRECISION", help="auto is int8 on a CPU, and half on a GPU."),
]
DeviceOption = Annotated[
    DeviceChoice, Option(envvar="BDI_DEVICE", help="auto is cuda if a GPU is usable, else cpu.")
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, help="The random seed. Training is deterministic.")
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Replace existing files that are not outputs of the same job."),
]
Cache = Annotated[
    Path | None,
    Option(help="A directory for the embedding cache, which is as sensitive as the posts."),
]
