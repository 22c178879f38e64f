"""The messages between a job and its Ray driver.

The job sends a command with its options. The driver then sends results, warnings (as strings) and
requests for batches, and ends with `Message.DONE` or a `BDIError`.
"""

from enum import Enum, auto

LOCAL_ADDRESS = "local"
END_OF_BATCHES = b""


class Message(Enum):
    """A control message."""

    PROBE = auto()  # Job to driver: score an empty history.
    PREDICT = auto()  # Job to driver: score batches until END_OF_BATCHES.
    NEXT_BATCH = auto()  # Driver to job: send a pickled batch, or END_OF_BATCHES.
    DONE = auto()  # Driver to job: the command has completed.
