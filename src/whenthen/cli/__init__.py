"""The command: flags in, one public call, output."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from whenthen.errors import WhenThenError

GRACE_SECONDS = 0.8
INTERRUPTED = 130


@contextmanager
def _prompt_to_stop() -> Iterator[None]:
    """After Ctrl-C, allow a moment for tidying up, then leave: a compiler cannot be stopped."""
    deadline = threading.Timer(GRACE_SECONDS, os._exit, [INTERRUPTED])

    def interrupt(*_: object) -> None:
        if deadline.ident is None:
            deadline.start()
        raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        deadline.cancel()
        if before is signal.default_int_handler:
            signal.signal(signal.SIGINT, before)


def main() -> None:
    """Run the command. Bad input ends in one message and exit code 2."""
    # Importing Numba makes many lasting objects; sweeping them again and again is wasted time.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from whenthen.cli.commands import app
    from whenthen.cli.streams import note

    code = 0
    try:
        try:
            with _prompt_to_stop():
                app(prog_name="whenthen")
        except SystemExit as stop:
            code = stop.code if isinstance(stop.code, int) else 0
        sys.stdout.flush()
    except (WhenThenError, MemoryError) as error:
        note(f"Error: {str(error) or 'out of memory. Use fewer columns or rows.'}")
        code = 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:  # Such as a full disk under standard output.
        note(f"Error: {error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 2
    except KeyboardInterrupt:
        code = INTERRUPTED
    gc.freeze()
    sys.exit(code)
