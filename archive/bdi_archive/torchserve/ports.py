"""TCP ports on the loopback interface."""

import socket
from contextlib import suppress

_LOOPBACK_ADDRESS = "127.0.0.1"


def find_free_port(preferred_port: int = 0) -> int:
    """Return `preferred_port` if it is free, and otherwise one that the system assigns."""
    with suppress(OSError, OverflowError):
        return _bind_port(preferred_port)
    return _bind_port(0)


def is_listening(port: int) -> bool:
    """Return True if `port` accepts a connection."""
    with socket.socket() as client_socket:
        return client_socket.connect_ex((_LOOPBACK_ADDRESS, port)) == 0


def _bind_port(port: int) -> int:
    with socket.create_server((_LOOPBACK_ADDRESS, port)) as server_socket:
        return int(server_socket.getsockname()[1])
