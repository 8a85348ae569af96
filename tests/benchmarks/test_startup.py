import subprocess
import sys

import pytest

IMPORT_TORCH = ["-c", "import torch"]


@pytest.mark.parametrize("contender", ["sisr-bench", "import torch"])
@pytest.mark.parametrize("command", ["--help", "list"])
def test_startup(contest, command, contender):
    arguments = ["-m", "bench", command] if contender == "sisr-bench" else IMPORT_TORCH
    contest(f"sisr {command}", contender, lambda: subprocess.check_output([sys.executable, *arguments]))
