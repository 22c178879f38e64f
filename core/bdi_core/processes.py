"""Ending a child process when its parent exits, including by SIGKILL."""

import os
import threading
import time
from collections.abc import Callable

_POLL_INTERVAL_SECONDS = 0.2


def watch_parent_process(parent_pid: int, on_exit: Callable[[], object]) -> None:
    """Start a daemon thread that calls `on_exit` once the parent process has exited.

    Args:
        parent_pid: The parent's process id, as the parent reported it. Reading it in the child
            would miss a parent that exited while the child was starting.
        on_exit: Called in that thread. It is expected to terminate this process.
    """

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_POLL_INTERVAL_SECONDS)
        on_exit()

    threading.Thread(target=poll_parent, daemon=True).start()
