import os
import random
import runpy
from pathlib import Path

import pytest

FAULTS = runpy.run_path(Path(__file__).parents[1] / "benchmarks/faults.py")


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and limits")
@pytest.mark.slow
def test_a_kill_ctrl_c_and_a_full_disk_lose_nothing_and_the_same_command_completes(tmp_path):
    """tests/training has the same three faults for a training run, which is slow to start."""
    # The campaign asserts after each fault.
    FAULTS["campaign"](tmp_path, "simulate --count 4 -o out", 1, random.Random(1))
