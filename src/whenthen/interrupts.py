"""Leaving Ctrl-C as the host program set it."""

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SIGACTION_BYTES = 512  # More than `struct sigaction` takes on any system.


@contextmanager
def sigint_kept() -> Iterator[None]:
    """Put back the process's action on SIGINT, if Polars is first imported within.

    That import installs a handler with SA_RESTART, after which Ctrl-C no longer ends a wait for
    input or for a thread. Python's `signal` can neither read such flags nor work off the main
    thread, so this asks the C library.
    """
    if "polars" in sys.modules or sys.platform == "win32":
        yield
        return
    sigaction, action = ctypes.CDLL(None).sigaction, ctypes.create_string_buffer(SIGACTION_BYTES)
    sigaction(signal.SIGINT, None, action)
    try:
        yield
    finally:
        sigaction(signal.SIGINT, action, None)
