"""Reading a file's bytes, whether it is plain, compressed or a zip member."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bdi_core.errors import ErrorCode, InputError
from bdi_data import limits

BLOCK_BYTES = 2**20

_COMPRESSION_BY_SUFFIX = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_COMPRESSION_BY_MAGIC = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f": "zstd"}
_FORMAT_SUFFIX = re.compile(r"\.(?:[a-z]{2,4}|parquet)")  # Not the .comments in a dump's name.
_ZSTD_WINDOW_BITS = 31  # Reddit dumps are compressed with a 2 GiB window.
_HEAD_BYTES = 2**16
_ZIP_ENCRYPTED_FLAG = 0x1
_CORRUPTION_ERRORS = (
    *(OSError, EOFError, ValueError, NotImplementedError),
    *(zlib.error, zstd.ZstdError, BadZipFile),
)


@dataclass(frozen=True)
class InputFile:
    """A file on disk or in a zip, which may be compressed.

    Attributes:
        path: Its path. For a zip member, the zip's path followed by the member's.
        member: The open zip and its entry, for a zip member.
    """

    path: Path
    member: tuple[ZipFile, ZipInfo] | None = None

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def compression(self) -> str | None:
        """The compression format that the file name indicates."""
        return _COMPRESSION_BY_SUFFIX.get(self.path.suffix.lower())

    @cached_property
    def decompressed_path(self) -> Path:
        """The path without its compression suffix."""
        return self.path.with_suffix("") if self.compression else self.path

    @cached_property
    def suffix(self) -> str:
        """The suffix of the content's format: .csv for posts.csv.gz."""
        suffix = self.decompressed_path.suffix.lower()
        # Dumps have names such as RC_2020-01.zst, or RC_2020-01 after decompression.
        if self.compression:
            return suffix if _FORMAT_SUFFIX.fullmatch(suffix) else ".jsonl"
        return ".jsonl" if not suffix and self.head.startswith(b'{"') else suffix

    @cached_property
    def head(self) -> bytes:
        """The first decompressed bytes, for format detection."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    @property
    def compressed_size(self) -> int:
        """The stored size in bytes."""
        return self.member[1].compress_size if self.member else self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a sequential stream of the decompressed bytes.

        Raises:
            InputError: If the file is unreadable. The stream raises it for corruption or a limit.
        """
        with self._open_raw() as raw:
            with _translate_corruption_errors(self):
                magic = raw.read(3)
                raw.seek(0)
            reader = _DecompressingReader(
                self, raw, _COMPRESSION_BY_MAGIC.get(magic, self.compression)
            )
            with io.BufferedReader(reader, _HEAD_BYTES) as stream:
                yield stream

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Yield a seekable stream of the decompressed bytes, as zip, xlsx and Parquet require.

        Raises:
            InputError: If the file is unreadable, corrupt or too large to decompress in memory.
        """
        if self.member or self.compression:
            max_size = limits.MAX_DOCUMENT_CHARACTERS
            with self.open() as stream:
                content = stream.read(max_size + 1)
            if len(content) > max_size:
                raise limits.build_limit_error(self, max_size, "bytes", "Decompress the file.")
            yield io.BytesIO(content)
        else:
            with self._open_raw() as file:
                yield file

    def _open_raw(self) -> IO[bytes]:
        if not self.member:
            try:
                return self.path.open("rb")
            except OSError as error:
                raise build_access_error(error) from None
        archive, entry = self.member
        with _translate_corruption_errors(self):
            return archive.open(entry)


@contextmanager
def open_zip(source: InputFile) -> Iterator[ZipFile]:
    """Yield `source` as a zip archive whose members are safe to decompress.

    Raises:
        InputError: If it is corrupt, encrypted or over the compression ratio limit.
    """
    with source.open_seekable() as file:
        with _translate_corruption_errors(source):
            archive = ZipFile(file)
        with archive:
            # zipfile never returns more than the size that a member declares.
            total_size = sum(entry.file_size for entry in archive.infolist())
            limits.check_compression_ratio(
                source, source.compressed_size, total_size, limits.MAX_DEFLATE_RATIO
            )
            for entry in archive.infolist():
                _check_zip_method(source, entry)
            yield archive


def build_access_error(error: OSError) -> InputError:
    """Return the InputError for `error`, which was raised on opening a file or directory."""
    is_missing = isinstance(error, FileNotFoundError)
    code = ErrorCode.FILE_NOT_FOUND if is_missing else ErrorCode.FILE_ACCESS_FAILED
    return InputError(f"{error.filename}: {error.strerror}.", code)


def build_corruption_error(source: InputFile) -> InputError:
    """Return the error for a `source` whose bytes are not valid in its format."""
    message = f"{source} is truncated or corrupt, or does not match its suffix. Copy it again."
    return InputError(message, ErrorCode.CORRUPT_FILE)


def _check_zip_method(source: InputFile, entry: ZipInfo) -> None:
    # zipfile decompresses the other methods with no bound on memory.
    is_supported = entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
    if entry.flag_bits & _ZIP_ENCRYPTED_FLAG or not is_supported:
        message = f"{source} is encrypted or uses an unsupported compression method. Extract it."
        raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)


@contextmanager
def _translate_corruption_errors(source: InputFile) -> Iterator[None]:
    try:
        yield
    except _CORRUPTION_ERRORS:
        raise build_corruption_error(source) from None


class _DecompressingReader(io.RawIOBase):
    """A raw stream that enforces the compression ratio limit while it is read."""

    def __init__(self, source: InputFile, raw: IO[bytes], compression: str | None) -> None:
        self._source, self._raw = source, raw
        self._stream: Any = raw
        self._max_ratio = self._decompressed_size = 0
        if compression == "gzip":
            self._stream = gzip.GzipFile(fileobj=raw, mode="rb")
            self._max_ratio = limits.MAX_DEFLATE_RATIO
        elif compression == "zstd":
            window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS}
            self._stream = zstd.ZstdFile(raw, options=window)
            self._max_ratio = limits.MAX_ZSTD_RATIO

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _translate_corruption_errors(self._source):
            byte_count: int = self._stream.readinto(memoryview(buffer)[:BLOCK_BYTES])
        self._decompressed_size += byte_count
        if self._max_ratio:
            compressed_size, exempt_size = self._raw.tell(), limits.RATIO_EXEMPT_BYTES
            if self._source.member:  # Otherwise every member of a zip could expand a second time.
                compressed_size, exempt_size = self._source.compressed_size, 0
            limits.check_compression_ratio(
                self._source, compressed_size, self._decompressed_size, self._max_ratio, exempt_size
            )
        return byte_count

    def close(self) -> None:
        self._stream.close()
        super().close()
