"""Size limits for input files. Each is well above real use."""

from bdi_core.errors import ErrorCode, InputError
from bdi_core.limits import NESTING

_MIB = 2**20

MAX_LINE_CHARACTERS = 16 * _MIB  # Also applies to a cell, which may span lines.
MAX_DOCUMENT_CHARACTERS = 256 * _MIB  # Applies to a file that is parsed in one piece.
MAX_JSON_DEPTH = NESTING.maximum  # Requests and files use the same parser.
MAX_SHEET_ROWS = 2**20  # Excel's own limit.

# Posts compress about 3 to 20 times. Deflate (gzip, zip and xlsx) cannot exceed 1,032.
MAX_DEFLATE_RATIO = 200
MAX_ZSTD_RATIO = 1000
RATIO_EXEMPT_BYTES = 16 * _MIB  # Output up to this size is harmless at any ratio.

# Above this, `PostStore` spills posts to a temporary file.
MAX_BUFFERED_CHARACTERS = 32 * _MIB


def build_limit_error(location: object, maximum: int, unit: str, remedy: str) -> InputError:
    """Return the error for input at `location` that exceeds `maximum` `unit`, with a `remedy`."""
    message = f"{location}: over the limit of {maximum:,} {unit}. {remedy}"
    return InputError(message, ErrorCode.LIMIT_EXCEEDED)


def build_long_line_error(source: object, line: int) -> InputError:
    """Return the error for a line or cell, at `line` of `source`, that is too long."""
    remedy = "Write one line per post, and check for an unclosed quote."
    unit = "characters in a line or cell"
    return build_limit_error(f"{source}, line {line}", MAX_LINE_CHARACTERS, unit, remedy)


def build_doctype_error(location: object) -> InputError:
    """Return the error for an XML declaration at `location` that could define entities."""
    message = f"{location}: DOCTYPE and ENTITY declarations are not allowed."
    return InputError(message, ErrorCode.UNSAFE_INPUT)


def check_compression_ratio(
    location: object,
    compressed_size: int,
    decompressed_size: int,
    max_ratio: int,
    exempt_size: int = RATIO_EXEMPT_BYTES,
) -> None:
    """Reject a decompression bomb.

    Args:
        location: The file, as the error message names it.
        compressed_size: The bytes consumed so far.
        decompressed_size: The bytes produced so far.
        max_ratio: The largest accepted ratio of the two.
        exempt_size: The decompressed size up to which any ratio is accepted.

    Raises:
        InputError: If the ratio is exceeded.
    """
    if decompressed_size > max(exempt_size, compressed_size * max_ratio):
        remedy = "If you trust the file, decompress it or save it as CSV."
        raise build_limit_error(location, max_ratio, "times the compressed size", remedy)
