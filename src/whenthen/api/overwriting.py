"""Keeping output from replacing input."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from whenthen.errors import WhenThenError


def guard(path: str | os.PathLike[str], *inputs: object) -> None:
    """Refuse to write a file that is read as input, under whatever name or link.

    An input is a path, a folder, "-" for standard input, or a list of those. Others are no files.
    """
    try:
        written = Path(path).expanduser().stat()
    except (OSError, RuntimeError):
        return
    if any(os.path.samestat(written, found) for found in _identities(inputs)):
        raise WhenThenError(f"{path} is the data itself. Give the output another name.")


def _identities(source: object) -> Iterator[os.stat_result]:
    if isinstance(source, list | tuple):
        for each in source:
            yield from _identities(each)
    elif isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError, RuntimeError):  # The reader will say what is wrong.
            if source == "-":
                yield from [os.fstat(sys.stdin.fileno())] if sys.stdin else []
            elif (path := Path(source).expanduser()).is_dir():
                from whenthen.fleet.folders import logs_in

                yield from _identities(logs_in(path))
            else:
                yield path.stat()
