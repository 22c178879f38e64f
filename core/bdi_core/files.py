"""Validating output paths, and writing files atomically."""

import os
import secrets
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from bdi_core.errors import ErrorCode, InputError
from bdi_core.temp_directories import create_temp_directory


def check_output_file(path: Path, suffixes: Collection[str], inputs: Iterable[Path] = ()) -> None:
    """Validate an output path before any slow work starts, and create its directory.

    Args:
        path: The file to be written.
        suffixes: The allowed suffixes, in lower case.
        inputs: Files that `path` must not replace.

    Raises:
        InputError: If the suffix is not allowed, or `path` is a directory, an input or unwritable.
    """
    if path.suffix.lower() not in suffixes:
        message = f"{path}: the file name must end in {' or '.join(suffixes)}."
        raise InputError(message, ErrorCode.INVALID_OUTPUT)
    if path.is_dir():
        raise InputError(f"{path} is a directory; expected a file name.", ErrorCode.INVALID_OUTPUT)
    if path.exists() and any(map(path.samefile, filter(Path.exists, inputs))):
        raise InputError(
            f"{path} is also an input. Write to another file.", ErrorCode.INVALID_OUTPUT
        )
    check_output_directory(path.parent)


def check_output_directory(
    directory: Path, must_be_empty: bool = False, inputs: Iterable[Path] = ()
) -> None:
    """Create an output directory if necessary, and check that it is writable.

    Args:
        directory: The directory to be written to.
        must_be_empty: Reject a directory that contains anything but hidden files.
        inputs: Files that must not be directly in `directory`, and directories that must not be it.

    Raises:
        InputError: If it is not writable, has an input, or is not empty when it must be.
    """
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        message = f"The directory {directory} is not writable: {error.strerror}."
        raise InputError(message, ErrorCode.FILE_ACCESS_FAILED) from None
    for path in filter(Path.exists, inputs):
        if directory.samefile(path if path.is_dir() else path.resolve().parent):
            message = f"Writing to {directory} could replace the input {path}. Use another path."
            raise InputError(message, ErrorCode.INVALID_OUTPUT)
    if must_be_empty and any(directory.glob("[!.]*")):
        raise build_output_exists_error(f"{directory} is not empty.")


def make_directory_private(directory: Path) -> None:
    """Set the mode of `directory` to 0700, so that other users cannot list its file names.

    Raises:
        InputError: If it is shared, as /tmp is, or belongs to another user.
    """
    if not directory.stat().st_mode & stat.S_ISVTX:
        with suppress(PermissionError):
            directory.chmod(0o700)
            return
    message = f"{directory} is shared, so its mode cannot be set to 0700. Use a subdirectory."
    raise InputError(message, ErrorCode.INVALID_OUTPUT)


def check_replaceable(path: Path, is_own_output: Callable[[Path], bool]) -> None:
    """Check that writing `path` would destroy nothing but an earlier output of the same job.

    Args:
        path: The file to be written or removed. It need not exist.
        is_own_output: Called with `path` if it is a regular file that is not empty.

    Raises:
        InputError: If anything else is at `path`.
    """
    if not path.exists(follow_symlinks=False):
        return
    if not path.is_file() or (path.stat().st_size and not is_own_output(path)):
        raise build_output_exists_error(f"{path} exists, and is not an output of the same job.")


def build_output_exists_error(cause: str) -> InputError:
    """Return the error for an output that requires `overwrite`. `cause` is a whole sentence."""
    message = f"{cause} Use another path, or set `overwrite=True` to replace it."
    return InputError(message, ErrorCode.OUTPUT_EXISTS, "overwrite")


@contextmanager
def redirect_on_conflict(path: Path, check: Callable[[], object]) -> Iterator[Path]:
    """Provide the path for a finished result, which must not be lost if `path` is now refused.

    Args:
        path: The requested output.
        check: Raises InputError if `path` must not be replaced.

    Yields:
        `path` if `check` passes, or else an unused path beside it, such as out-3fa9c107.npz.

    Raises:
        InputError: After the block, if `check` failed. The message names the other path.
    """
    try:
        check()
    except InputError as error:
        unused_path = path.with_stem(f"{path.stem}-{secrets.token_hex(4)}")
        yield unused_path
        message = f"{error} The result was written to {unused_path} instead."
        raise InputError(message, error.code, error.parameter) from None
    yield path


def write_bytes_atomically(path: Path, content: bytes, temp_directory: Path | None = None) -> None:
    """Write `content` to `path` by `write_atomically`, which describes `temp_directory`."""
    with write_atomically(path, temp_directory) as temp_path:
        temp_path.write_bytes(content)


@contextmanager
def write_atomically(path: Path, temp_directory: Path | None = None) -> Iterator[Path]:
    """Provide a temporary path that replaces `path`, with mode 0600, if the block succeeds.

    Args:
        path: The file to create or replace.
        temp_directory: A private directory on the same file system. By default one is created.

    Yields:
        The path to write to.
    """
    context = nullcontext(temp_directory) if temp_directory else create_temp_directory(path.parent)
    with context as directory:
        temp_path = directory / path.name
        yield temp_path
        temp_path.chmod(0o600)
        with temp_path.open("r+b") as file:
            os.fsync(file.fileno())  # Otherwise a power failure could leave `path` empty.
        temp_path.replace(path)
