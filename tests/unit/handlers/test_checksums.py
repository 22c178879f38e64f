import hashlib

import pytest

from bdi_handlers.checksums import compute_checksums


@pytest.mark.parametrize("trust_metadata", [False, True])
def test_modified_file_is_rehashed(tmp_path, trust_metadata):
    for content in (b"original", b"modified content"):
        (tmp_path / "file").write_bytes(content)
        expected = {"file": hashlib.sha256(content).hexdigest()}
        assert compute_checksums(tmp_path, trust_metadata=trust_metadata) == expected


def test_missing_path_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        compute_checksums(tmp_path / "missing")
