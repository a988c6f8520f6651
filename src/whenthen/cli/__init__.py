"""The command: flags in, one public call, output."""

import errno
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
WITHOUT_DATA = {"--help", "--version"}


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
        if hasattr(signal, "siginterrupt") and not WITHOUT_DATA.intersection(sys.argv):
            # Polars' handler ends a long query, but would make a wait resume after Ctrl-C.
            import polars  # noqa: F401

            signal.siginterrupt(signal.SIGINT, True)
        yield
    finally:
        deadline.cancel()
        if before is signal.default_int_handler:
            signal.signal(signal.SIGINT, before)


def _is_closed_pipe(error: OSError) -> bool:
    """Whether the output's reader has gone. Windows says so with EINVAL (bpo-19612)."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or on_windows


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
                # On Windows Typer would expand `*` in any argument, as in --signal '* change'.
                app(prog_name="whenthen", windows_expand_args=False)
        except SystemExit as stop:
            code = stop.code if isinstance(stop.code, int) else 0
        sys.stdout.flush()
    except (WhenThenError, MemoryError) as error:
        note(f"Error: {str(error) or 'out of memory. Use fewer columns or rows.'}")
        code = 2
    except OSError as error:  # Such as a full disk under standard output.
        if not _is_closed_pipe(error):
            note(f"Error: {error}.")
            code = 2
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        code = INTERRUPTED
    gc.freeze()
    sys.exit(code)
