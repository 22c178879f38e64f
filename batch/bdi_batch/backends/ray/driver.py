"""The subprocess that joins or starts a Ray cluster, and runs the commands of a `RayBackend`."""

import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

import ray

from bdi_batch.backends.ray.dispatch import Dispatcher
from bdi_batch.backends.ray.protocol import END_OF_BATCHES, LOCAL_ADDRESS, Message
from bdi_core.errors import BDIError, ErrorCode
from bdi_core.processes import watch_parent_process
from bdi_handlers.encoder.threads import count_usable_cores


def main() -> None:
    """Run until killed. `sys.argv` holds the connection's file descriptor and the job's PID."""
    descriptor, parent_pid = map(int, sys.argv[1:])
    watch_parent_process(parent_pid, lambda: os.killpg(os.getpid(), signal.SIGKILL))
    connection = Connection(descriptor)
    try:
        _run_commands(connection)
    except BDIError as error:
        connection.send(error)
    except Exception as error:  # Its message might quote a batch.
        connection.send(
            BDIError(
                f"Ray failed with {type(error).__name__}. Check that every node is running, has "
                "free memory and disk space, and has bdi-estimator[ray] installed.",
                ErrorCode.WORKER_FAILED,
            )
        )
    finally:
        # Exiting would stop the parent watcher, which must kill the whole process group.
        threading.Event().wait()


def _run_commands(connection: Connection) -> None:
    def request_batch() -> bytes:
        connection.send(Message.NEXT_BATCH)
        return connection.recv_bytes()

    address, archive, precision, device = connection.recv()
    _initialize_ray(address)
    dispatcher = Dispatcher(archive, precision, device, log=connection.send)
    while True:
        command, options = connection.recv()
        if command is Message.PROBE:
            connection.send(dispatcher.probe(options))
        else:
            for outcome in dispatcher.predict_batches(iter(request_batch, END_OF_BATCHES), options):
                connection.send(outcome)
        connection.send(Message.DONE)


def _initialize_ray(address: str) -> None:
    local_options = {"include_dashboard": False, "num_cpus": count_usable_cores()}
    try:
        ray.init(address, log_to_driver=False, **local_options if address == LOCAL_ADDRESS else {})
    except Exception as error:  # Ray raises many types, and has received no post yet.
        message = f"Ray failed to start with `ray={address}`: {error}"
        raise BDIError(message, ErrorCode.WORKER_FAILED, "ray") from None


if __name__ == "__main__":
    main()
