"""The command line as separate processes: killed halfway, or as several ranks on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

COMMAND = [sys.executable, "-m", "bench"]


def kill_when(ready, arguments, how=signal.SIGKILL):
    """Start the command, signal it as soon as `ready()`, and return its status and error text."""
    # A shell's background jobs, and so their children, ignore Ctrl-C.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible) as process:
        deadline = time.monotonic() + 300
        while not ready() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.005)
        process.send_signal(how)
        error = process.communicate()[1]
    return process.returncode, error


def torchrun(arguments, ranks=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", f"--master-port={port}"]
    command = [sys.executable, *launcher, "--master-addr=127.0.0.1", "-m", "bench", *map(str, arguments)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout
