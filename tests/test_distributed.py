import os
import subprocess
import sys

LEAVE = """
import weakref
import torch
from bench import distributed

start = torch.distributed.init_process_group
torch.distributed.init_process_group = lambda backend, timeout: start(
    "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
)
distributed.join()
group = weakref.ref(torch.distributed.group.WORLD)
import torch.distributed.nn  # As training does, by way of torch's own imports.
torch.distributed.destroy_process_group()
print(group() is None)
"""


def test_leaving_frees_the_group_so_that_no_thread_outlives_python():
    loopback = {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [sys.executable, "-c", LEAVE], capture_output=True, text=True, env=os.environ | loopback
    )
    assert done.stdout == "True\n", done.stderr
