"""The stored archives of each format, and modified copies of them."""

import json
import zipfile

from bdi_core.schemas import Prediction
from support.paths import STORED

FORMAT_DIRECTORIES = sorted(STORED.glob("format-*"), key=lambda path: int(path.name.split("-")[1]))
LATEST_ARCHIVE = FORMAT_DIRECTORIES[-1] / "bdi.mar"


def read_stored_predictions(directory):
    records = map(json.loads, (directory / "scores.jsonl").read_text().splitlines())
    return {record["subject"]: Prediction.model_validate(record) for record in records}


def list_members(archive):
    with zipfile.ZipFile(archive) as zip_file:
        return zip_file.namelist()


def write_modified_archive(path, transforms):
    """Copy the latest archive to `path`, applying `transforms[name]` to each member's bytes."""
    with (
        zipfile.ZipFile(LATEST_ARCHIVE) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, transforms.get(name, bytes)(source.read(name)))
    return path


def write_instrumented_archive(path, marker_file):
    """Copy the latest archive to `path`, with Python modules that only create `marker_file`."""
    source = f"open({str(marker_file)!r}, 'w').close()".encode()
    modules = [name for name in list_members(LATEST_ARCHIVE) if name.endswith(".py")]
    assert modules
    return write_modified_archive(path, dict.fromkeys(modules, lambda _: source))
