import os
import subprocess
import sys
import threading

from bdi_core.processes import watch_parent_process

PARENT_SCRIPT = """
import os, subprocess, sys
subprocess.run([sys.executable, "-c", sys.argv[1], str(os.getpid())])
"""
CHILD_SCRIPT = """
import sys, threading
from bdi_core.processes import watch_parent_process
parent_exited = threading.Event()
watch_parent_process(int(sys.argv[1]), parent_exited.set)
print(parent_exited.wait(0.3), flush=True)
print(parent_exited.wait(30), flush=True)
"""
EXITING_SCRIPT = """
import os
from bdi_core.processes import watch_parent_process
watch_parent_process(os.getppid(), lambda: os._exit(1))
"""


def test_callback_follows_parent_sigkill():
    command = [sys.executable, "-c", PARENT_SCRIPT, CHILD_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "False\n"
        parent.kill()
        assert parent.stdout.read() == "True\n"


def test_already_exited_parent_is_detected():
    parent_exited = threading.Event()
    # A pid other than the current parent's is what a reparented process observes.
    watch_parent_process(os.getpid(), parent_exited.set)
    assert parent_exited.wait(30)


def test_watcher_does_not_block_exit():
    subprocess.run([sys.executable, "-c", EXITING_SCRIPT], check=True, timeout=30)
