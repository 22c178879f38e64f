"""Running jobs in worker processes that exit with their parent."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing import resource_tracker

from joblib import Parallel, delayed

from bdi_core.processes import watch_parent_process
from bdi_handlers.encoder.session import count_usable_cores

_MAX_PROCESSES = 7


def run_in_processes[T](jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Run jobs in parallel. Their arguments are sent through pipes, and never written to disk.

    Args:
        jobs: Picklable functions.

    Yields:
        Their results, in order.
    """
    resource_tracker.ensure_running()  # Starting it later would unblock SIGINT.
    with Parallel(
        min(count_usable_cores(), len(jobs), _MAX_PROCESSES),
        return_as="generator",
        max_nbytes=None,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
    ) as parallel:
        # Workers inherit the signal mask when they start, and so print no traceback on Ctrl-C.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            results = parallel(delayed(job)() for job in jobs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        yield from results


def _exit_with_parent(parent_pid: int) -> None:
    watch_parent_process(parent_pid, partial(os._exit, 1))
