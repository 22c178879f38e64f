"""File checksums and fingerprints."""

import hashlib
from pathlib import Path

# By absolute path: the file's inode, size and timestamps when it was last hashed, and its checksum.
_known_checksums: dict[Path, tuple[tuple[int, ...], str]] = {}


def compute_checksums(path: Path, *, trust_metadata: bool = False) -> dict[str, str]:
    """Compute the SHA-256 of a file, or of every file under a directory.

    Args:
        path: The file or directory.
        trust_metadata: Reuse a checksum that this process already computed, if the file's inode,
            size and timestamps are unchanged. Do not set this for an integrity check.

    Returns:
        Hexadecimal checksums, by POSIX path relative to `path`.

    Raises:
        FileNotFoundError: If `path` does not exist.
    """
    files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    return {
        file.relative_to(path).as_posix(): _hash_file(file.absolute(), trust_metadata)
        for file in files
    }


def compute_fingerprint(*values: object) -> str:
    """Return a 16-digit hexadecimal hash of `values`, whose `repr` must be deterministic."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def _hash_file(path: Path, trust_metadata: bool) -> str:
    status = path.stat()
    metadata = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    known_metadata, checksum = _known_checksums.get(path, ((), ""))
    if not trust_metadata or metadata != known_metadata:
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        _known_checksums[path] = metadata, checksum
    return checksum
