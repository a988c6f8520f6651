"""The command: flags in, one public call, output."""

import gc
import os
import sys

from whenthen.errors import WhenThenError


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
            app(prog_name="whenthen")
        except SystemExit as stop:
            code = stop.code if isinstance(stop.code, int) else 0
        sys.stdout.flush()
    except (WhenThenError, MemoryError) as error:
        note(f"Error: {str(error) or 'out of memory. Use fewer columns or rows.'}")
        code = 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)
