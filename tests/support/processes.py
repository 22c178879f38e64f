"""Inspecting processes."""

import signal
from contextlib import suppress

import psutil

LOOPBACK_ADDRESSES = {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def list_descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def reset_sigint():
    """Use as `preexec_fn`: a background test run ignores SIGINT, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
