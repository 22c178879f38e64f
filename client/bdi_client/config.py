"""Resolving the server's URL, API key and TLS settings."""

import ipaddress
import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bdi_core.errors import AuthenticationError, ErrorCode, InputError

DEFAULT_PORT = 8080
KEY_FILE = "key_file.json"


def build_loopback_url(port: int) -> str:
    """Return the URL of a server that listens on `port` of the loopback interface."""
    return f"http://127.0.0.1:{port}"


class ClientConfig:
    """The connection settings. `BDIClient` documents the arguments and their defaults.

    Attributes:
        url: The server's URL, with no trailing slash.
        is_local: Whether the host is a loopback address.
        ca_file: A certificate to trust, or None for the default authorities.

    Raises:
        InputError: If `url` is invalid or insecure, or `ca_file` does not exist.
    """

    def __init__(
        self,
        url: str | None,
        api_key: str | None,
        key_file: str | Path | None,
        allow_http: bool = False,
        ca_file: str | Path | None = None,
    ) -> None:
        url = url or os.environ.get("BDI_URL") or build_loopback_url(DEFAULT_PORT)
        self.url = url.rstrip("/")
        self.is_local = _is_loopback(_parse_host(self.url))
        allow_http = allow_http or os.environ.get("BDI_ALLOW_HTTP") == "1"
        if urlsplit(self.url).scheme == "http" and not (self.is_local or allow_http):
            raise InputError(
                f"{self.url} is a remote host, and plain HTTP would send posts unencrypted. "
                "Use https://, or on a trusted network set BDI_ALLOW_HTTP=1.",
                ErrorCode.INSECURE_CONNECTION,
                "allow_http",
            )
        self.ca_file = ca_file or os.environ.get("BDI_CA_FILE")
        if self.ca_file and not Path(self.ca_file).is_file():
            raise InputError(
                f"The certificate {self.ca_file} (`ca_file` or BDI_CA_FILE) is not a file.",
                ErrorCode.FILE_NOT_FOUND,
                "ca_file",
            )
        self._api_key = api_key or (None if key_file else os.environ.get("BDI_API_KEY"))
        self._key_file = Path(key_file or os.environ.get("BDI_KEY_FILE") or KEY_FILE).absolute()

    def read_api_key(self) -> str | None:
        """Return the API key, or None if there is none that may be sent to this host.

        The key file is read on every call, since the server generates new keys at each start.
        """
        if self._api_key:
            return self._api_key.strip()
        if not self.is_local:
            return None
        try:
            return str(json.loads(self._key_file.read_bytes())["inference"]["key"])
        except OSError, ValueError, KeyError, TypeError:
            return None

    def build_authentication_error(self) -> AuthenticationError:
        """Return the error for a rejected request, which names the source of the key."""
        parameter = "api_key" if self._api_key or not self.is_local else "key_file"
        if self._api_key:
            cause = "rejected the API key (keys change at each start)"
        elif not self.is_local:
            cause = "requires an API key, and a key file is used only for a loopback address"
        elif self.read_api_key():
            cause = f"rejected the API key in {self._key_file}, which is from another start"
        else:
            cause = f"requires an API key, and none could be read from {self._key_file}"
        return AuthenticationError(
            f"The server at {self.url} {cause}. It writes {KEY_FILE} in its working directory: "
            "set BDI_KEY_FILE to that file, or BDI_API_KEY to the inference key in it.",
            ErrorCode.AUTHENTICATION_FAILED,
            parameter,
        )


def _parse_host(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    raise InputError(
        f"{url} (`url` or BDI_URL) is not a valid server URL. "
        f"Expected one like {build_loopback_url(DEFAULT_PORT)}.",
        ErrorCode.INVALID_OPTION,
        "url",
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
