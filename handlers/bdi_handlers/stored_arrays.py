"""Storing fitted parameters as named arrays, so that a bundle needs no pickle."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from bdi_handlers.migration import migrate_keys


@dataclass(frozen=True)
class StoredArrays:
    """The base class of dataclasses whose fields are the arrays of an .npz file.

    The field names are the stored keys, so renaming one needs an entry in `migration`.

    Attributes:
        FILE: The name of the .npz file in the bundle.
    """

    FILE: ClassVar[str]

    @classmethod
    def load(cls, bundle: Path) -> Self:
        """Return the instance stored in the `bundle` directory, in any supported format."""
        with np.load(bundle / cls.FILE) as arrays:
            return cls(**migrate_keys(dict(arrays), cls.FILE))

    def save(self, bundle: Path) -> None:
        """Write the arrays to `FILE` in the `bundle` directory."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez_compressed(bundle / self.FILE, **arrays)
