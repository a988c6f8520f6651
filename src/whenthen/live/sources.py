"""Bytes as they arrive, from a pipe or a growing file."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from whenthen.errors import WhenThenError

BLOCK = 4 * 2**20
PIECE = 2**16
POLL_SECONDS = 0.05
LULL_SECONDS = 0.005
GATHER_SECONDS = 0.1
MARK = 256


class Block(NamedTuple):
    """Some bytes. `last` says that the stream ends with them, and `fresh` that they begin anew."""

    content: bytes
    last: bool = False
    fresh: bool = False


def piped(descriptor: int, abandoned: Callable[[], bool]) -> Iterator[Block]:
    """Whatever has arrived, as soon as the writer pauses or a block is full."""
    pieces: queue.Queue[bytes | OSError] = queue.Queue(BLOCK // PIECE)
    threading.Thread(target=_pump, args=(descriptor, pieces), daemon=True).start()
    while not abandoned():
        gathered, deadline = bytearray(), time.monotonic() + GATHER_SECONDS
        while len(gathered) < BLOCK and (time.monotonic() < deadline or not pieces.empty()):
            try:
                piece = pieces.get(timeout=LULL_SECONDS if gathered else GATHER_SECONDS)
            except queue.Empty:
                break
            if isinstance(piece, OSError):
                raise WhenThenError(f"Cannot read the stream: {piece.strerror}.")
            if not piece:
                yield Block(bytes(gathered), last=True)
                return
            gathered += piece
        if gathered:
            yield Block(bytes(gathered))


def _pump(descriptor: int, pieces: "queue.Queue[bytes | OSError]") -> None:
    try:
        while piece := os.read(descriptor, PIECE):
            pieces.put(piece)
        pieces.put(b"")
    except OSError as error:
        pieces.put(error)


def followed(path: Path, abandoned: Callable[[], bool]) -> Iterator[Block]:
    """A file from its start, and then all that is added. It may be cut short or replaced."""
    fresh = False
    while not abandoned():
        try:
            file = path.open("rb", buffering=0)
        except FileNotFoundError:
            time.sleep(POLL_SECONDS)  # It is between two names.
            continue
        with file:
            for content in _grown(file, path, abandoned):
                yield Block(content, fresh=fresh)
                fresh = False
        fresh = True


def _grown(file: BinaryIO, path: Path, abandoned: Callable[[], bool]) -> Iterator[bytes]:
    """The file's bytes, until it is no longer the file that was being read."""
    mark = b""
    while not abandoned():
        replaced = _replaced(file, path)
        # A file that is cut and refilled between two looks may be no shorter, but it differs.
        file.seek(-len(mark), os.SEEK_CUR)
        if file.read(len(mark)) != mark:
            return
        if content := file.read(BLOCK):
            mark = (mark + content[-MARK:])[-MARK:]
            yield content
        elif replaced:
            return
        else:
            time.sleep(POLL_SECONDS)


def _replaced(file: BinaryIO, path: Path) -> bool:
    """Whether another file has the name and is being written. Till then, the old one may grow."""
    try:
        named = path.stat()
    except OSError:
        return False
    return named.st_size > 0 and not os.path.samestat(named, os.fstat(file.fileno()))
