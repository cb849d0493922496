"""Run Orrery in processes of its own, and wait for what they do."""

import socket
import subprocess
import sys
import time

ORRERY = [sys.executable, "-m", "engine.cli"]
PATIENCE_SECONDS = 120  # a bound for a hang, and not a measure of speed


def orrery(*arguments, command=ORRERY, **options):
    return subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options
    )


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
