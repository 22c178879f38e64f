"""The paths and format version of bdi.mar. The base install can import this module."""

from bdi_core.errors import ErrorCode, InputError

FORMAT_VERSION = 3

BUNDLE_DIRECTORY = "bundle"
ENCODER_DIRECTORY = "encoder"
SENTENCE_ENCODER_DIRECTORY = "sentence_encoder"
CARD_FILE = "card.md"
MANIFEST_FILE = "manifest.json"


def check_format_version(version: int) -> None:
    """Raise InputError if the archive format `version` is newer than this release supports."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"The model is in format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade bdi-estimator.",
            ErrorCode.UNSUPPORTED_MODEL,
        )
