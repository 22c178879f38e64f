"""Records that identify the outputs whose format has no field for their origin."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from bdi_core.files import write_bytes_atomically
from bdi_core.schemas import Schema


class Provenance(Schema):
    """The SHA-256 digests of a job and its outputs. It holds no post text and no subject id.

    Attributes:
        job: The digest of the inputs and options, if only an identical job may replace the outputs.
        files: The digest of each output file.
        abstentions: For an eRisk run, the digest of each line that holds the training prior.
    """

    job: str = ""
    files: tuple[str, ...] = ()
    abstentions: tuple[str, ...] = ()

    @classmethod
    def load(cls, output: Path) -> Self:
        """Return the record beside the file `output`, or an empty one if there is no valid one."""
        try:
            return cls.model_validate_json(_get_record_path(output).read_bytes())
        except FileNotFoundError, ValidationError:
            return cls()

    def save(self, output: Path, temp_directory: Path | None = None) -> None:
        """Write the record beside `output`. `write_atomically` describes `temp_directory`."""
        content = self.model_dump_json().encode()
        write_bytes_atomically(_get_record_path(output), content, temp_directory)

    def has_file(self, path: Path) -> bool:
        """Return True if the file `path` is an unmodified output of the job."""
        return bool(self.files) and compute_file_digest(path) in self.files


def compute_digest(content: bytes) -> str:
    """Return the hexadecimal SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()


def compute_file_digest(path: Path) -> str:
    """Return `compute_digest` of the content of the file `path`, in constant memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_line_digest(subject: str, answers: Sequence[str]) -> str:
    """Return the digest of the line of an eRisk run that has `subject` and `answers`."""
    return compute_digest(" ".join([subject, *answers]).encode())


def _get_record_path(output: Path) -> Path:
    # Hidden, so that it is not read as posts if it is in an input directory.
    return output.with_name(f".{output.name}.provenance")
