"""The kernels' tests again, with bounds checked and with the compiler off."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
CHOSEN = [
    "counting/test_kernels.py",
    "miners/alarm/test_kernels.py",
    "miners/test_lagged.py::test_word_edges",
    "miners/test_lagged.py::test_bracketed_cuts_are_those_of_a_full_sort[1-3]",
    "miners/test_lagged.py::test_the_paper_convention_equals_the_twin",
    "miners/test_lagged.py::test_long_tables_equal_the_twin[even]",
    "miners/test_segments.py::test_the_papers_fitness_equals_the_twin",
]


@pytest.mark.parametrize("mode", ["NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT"])
def test_kernels_pass_in_another_mode(mode):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *CHOSEN],
        cwd=TESTS,
        env=os.environ | {mode: "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]
