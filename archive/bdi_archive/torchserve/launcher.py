"""A wrapper for the `torchserve` command.

It makes TorchServe's files private, redacts its errors, and adapts it to the CPUs and GPUs that a
container or a scheduler assigns.
"""

import os
import signal
import sys
from pathlib import Path

from ts import model_server

from bdi_archive.torchserve.environment import PARENT_PID_VARIABLE
from bdi_client.config import KEY_FILE
from bdi_core.processes import watch_parent_process
from bdi_handlers.encoder.threads import count_usable_cores

_JAVA_OVERRIDES_DIRECTORY = Path(__file__).with_name("java_overrides")
_WORKER_PYTHON = Path(__file__).with_name("worker_python.sh")


def main() -> None:
    """Run TorchServe's command line with the arguments in `sys.argv`."""
    os.umask(0o077)
    core_count = count_usable_cores()
    java_options = [
        f'"-Xbootclasspath/a:{_JAVA_OVERRIDES_DIRECTORY}"',
        f"-XX:ActiveProcessorCount={core_count}",
        os.environ.get("JDK_JAVA_OPTIONS", ""),
    ]
    os.environ["JDK_JAVA_OPTIONS"] = " ".join(java_options)
    # The workers inherit this and the limits of `apply_cpu_quota`, whichever handler they run.
    os.environ["PYTHON_CPU_COUNT"] = str(core_count)
    _hide_gpu_ids_from_java()
    if parent_pid := os.environ.get(PARENT_PID_VARIABLE):
        watch_parent_process(int(parent_pid), _kill_server)
    model_server.start()


def _hide_gpu_ids_from_java() -> None:
    """Give the JVM a placeholder CUDA_VISIBLE_DEVICES, and its workers the original value.

    The JVM uses no GPU, but it parses the variable as integers, and exits on a GPU or MIG UUID.
    """
    if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        os.environ["BDI_CUDA_VISIBLE_DEVICES"] = visible_devices
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"  # With an empty value, the JVM would run nvidia-smi.
    os.environ["BDI_PYTHON"] = sys.executable
    sys.executable = str(_WORKER_PYTHON)  # TorchServe has no option for the workers' interpreter.


def _kill_server() -> None:
    Path(KEY_FILE).unlink(missing_ok=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
