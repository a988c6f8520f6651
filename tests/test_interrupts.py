import subprocess
import sys

import pytest

SCRIPT = """
import ctypes, signal

def action():
    found = ctypes.create_string_buffer(512)
    ctypes.CDLL(None).sigaction(signal.SIGINT, None, found)
    return found[:8], found[136:140]  # The handler and the flags.

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.siginterrupt(signal.SIGINT, {interrupts})
before = action()
import whenthen
whenthen.mine_lagged(whenthen.datasets.basket_example())
assert action() == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's struct sigaction")
@pytest.mark.parametrize("interrupts", [True, False])
def test_using_the_package_leaves_sigint_as_it_was(interrupts):
    subprocess.run([sys.executable, "-c", SCRIPT.format(interrupts=interrupts)], check=True)
