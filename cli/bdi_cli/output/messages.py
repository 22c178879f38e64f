"""Rendering library messages for the command line."""

import re
from collections.abc import Collection

_PARAMETER = re.compile(r"`([a-z][a-z_]*)(?:=([^`]+))?`")


def render_flags(message: str, flags: Collection[str]) -> str:
    """Replace the parameter names in a library message with command-line flags.

    Args:
        message: Text that names parameters as `date_order` or `device=cpu`, in backticks.
        flags: The flags that exist. Other names are left unchanged.

    Returns:
        The message with --date-order or --device cpu in their place.
    """

    def render_flag(match: re.Match[str]) -> str:
        flag = f"--{match[1].replace('_', '-')}"
        if flag not in flags:
            return match[0]
        return flag if match[2] in (None, "True") else f"{flag} {match[2]}"

    return _PARAMETER.sub(render_flag, message)
