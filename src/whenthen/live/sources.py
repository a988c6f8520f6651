"""Bytes as they arrive, from a pipe or from a file that grows and is rotated."""

import os
import queue
import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from whenthen.errors import WhenThenError

T = TypeVar("T")

BLOCK = 4 * 2**20
"""Bytes in a batch: enough to dwarf a batch's fixed cost, with memory still flat."""
FLEET_BLOCK = 16 * BLOCK
"""Each unit costs some milliseconds a batch, so a fleet catches up in fewer and larger ones."""
PIECE = 2**16
"""Bytes read from a pipe at once, which is a pipe's usual capacity."""
POLL_SECONDS = 0.05
"""The pause between looks at an idle file, and so the most that it adds to an alert."""
LULL_SECONDS = 0.005
"""A writer that pauses this long has finished its burst, and the batch is closed."""
GATHER_SECONDS = 0.1
"""How long a batch is gathered from a writer that never pauses."""
MARK = 256
"""Enough bytes to hold a row's time, so that no other file has the same at the same place."""
KEEPS_OPEN = os.name != "nt"
"""An open file can be read on wherever it is moved, but on Windows it could not be renamed."""


class Block(NamedTuple):
    """Some bytes, or none while the source is idle.

    `last` says that the stream ends with them, and `rotated` that their file does and another
    follows. `old` ones were in a followed file before the watch began.
    """

    content: bytes = b""
    last: bool = False
    rotated: bool = False
    old: bool = False


def gathered(arrivals: "queue.Queue[T]", most: int) -> list[T]:
    """What has arrived by the time the writer pauses, or after a moment if it does not."""
    found: list[T] = []
    deadline = time.monotonic() + GATHER_SECONDS
    with suppress(queue.Empty):
        while len(found) < most and (time.monotonic() < deadline or not arrivals.empty()):
            found.append(arrivals.get(timeout=LULL_SECONDS if found else GATHER_SECONDS))
    return found


def piped(pipe: int | Path, size: int = BLOCK) -> Iterator[Block]:
    """The bytes of a pipe, up to `size` at a time, until it is closed."""
    pieces: queue.Queue[bytes | OSError] = queue.Queue(size // PIECE)
    threading.Thread(target=_pump, args=(pipe, pieces), daemon=True).start()
    last = False
    while not last:
        content = []
        for piece in gathered(pieces, size // PIECE):
            if isinstance(piece, OSError):
                raise WhenThenError(f"Cannot read the stream: {piece.strerror}.")
            content.append(piece)
            last = not piece
        yield Block(b"".join(content), last)


def _pump(pipe: int | Path, pieces: "queue.Queue[bytes | OSError]") -> None:
    try:
        # Opening a named pipe waits for its writer, so it is done on this thread.
        descriptor = os.open(pipe, os.O_RDONLY) if isinstance(pipe, Path) else pipe
        while piece := os.read(descriptor, PIECE):
            pieces.put(piece)
        pieces.put(b"")
    except OSError as error:
        pieces.put(error)


class FilePlace(msgspec.Struct, frozen=True):
    """How far a file has been read. Its inode and its last bytes know it under any name.

    The file's first `old` bytes were there before the watch first began.
    """

    inode: int = 0
    offset: int = 0
    mark: bytes = b""
    old: int = 0


class GrowingFile:
    """A log from its start, or from a `place`. If it is rotated, the old file is finished first."""

    def __init__(self, path: Path, place: FilePlace | None, *, follow: bool) -> None:
        self._path, self._follow = path, follow
        found = path.stat()
        self.place = place or FilePlace(found.st_ino, old=found.st_size if follow else 0)
        self._file: BinaryIO | None = None

    def blocks(self, size: int = BLOCK) -> Generator[Block, None, None]:
        """The bytes, with `place` just past each block when it is given."""
        try:
            while not (block := self._read(size)).last:
                idle = block == Block()
                if idle and not KEEPS_OPEN:
                    self._close()
                yield block
                if idle:
                    time.sleep(POLL_SECONDS)
            yield block
        finally:
            self._close()

    def _read(self, size: int) -> Block:
        if self._file is None or not self._seek(self._file):
            self._close()
            self._file = next(filter(None, map(self._opened, self._candidates())), None)
        successor = self._successor()  # Asked first, so that the old file's last bytes are seen.
        place = self.place
        backlog = max(0, place.old - place.offset)
        if self._file and (content := self._file.read(min(backlog, size) or size)):
            inode, mark = os.fstat(self._file.fileno()).st_ino, place.mark + content[-MARK:]
            self.place = FilePlace(inode, place.offset + len(content), mark[-MARK:], place.old)
            return Block(content, old=backlog > 0)
        if successor is None:
            return Block(last=not self._follow)
        self._close()
        if self.place.offset and (rewritten := self._opened(successor)):
            self._file = rewritten  # Some loggers write the whole file anew for each row.
            return self._read(size)
        self.place = FilePlace(_stat(successor).st_ino)
        return Block(rotated=True)

    def _seek(self, file: BinaryIO) -> bool:
        """Go to the place. A file that was cut and refilled may be no shorter, but it differs."""
        file.seek(self.place.offset - len(self.place.mark))
        return file.read(len(self.place.mark)) == self.place.mark

    def _opened(self, path: Path) -> BinaryIO | None:
        """A file at the place, if it is there and holds what was read."""
        with suppress(FileNotFoundError, PermissionError):
            file = path.open("rb", buffering=0)
            if self._seek(file):
                return file
            file.close()
        return None

    def _candidates(self) -> Iterator[Path]:
        """Where the file may be now: under its name or another, or copied before it was cut."""
        if _stat(self._path).st_ino == self.place.inode:
            yield self._path
        beside = self._beside()
        yield from (path for path, found in beside.items() if found.st_ino == self.place.inode)
        yield self._path
        yield from (path for path in beside if path.name.startswith(self._path.stem))

    def _successor(self) -> Path | None:
        """The file that was written next, if any. Until it has bytes, the old one may grow."""
        named = _stat(self._path)
        if self._file is None:
            return self._path if named.st_size and os.access(self._path, os.R_OK) else None
        own = os.fstat(self._file.fileno())
        if not named.st_size or os.path.samestat(named, own):
            return None
        # A watch that was down may have missed rotations: log.csv.2 is followed by log.csv.1.
        beside, stem = self._beside(), self._path.stem
        series = {_series(path, stem) for path in beside if os.path.samestat(beside[path], own)}
        later = [
            path
            for path, found in beside.items()
            if _series(path, stem) in series and found.st_mtime_ns > own.st_mtime_ns
        ]
        return min(later, key=lambda path: beside[path].st_mtime_ns, default=self._path)

    def _beside(self) -> dict[Path, os.stat_result]:
        with suppress(OSError):
            return {path: _stat(path) for path in self._path.parent.iterdir() if path.is_file()}
        return {}

    def _close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = None


def _stat(path: Path) -> os.stat_result:
    """A file's status; all zeros while it is between two names."""
    try:
        return path.stat()
    except OSError:
        return os.stat_result((0,) * 10)


def _series(path: Path, stem: str) -> tuple[str, ...]:
    """What one log's rotated names share. Only digits outside its own `stem` may differ, for
    pump2.csv.1 does not follow pump1.csv.2."""
    before, own, after = path.name.partition(stem)
    return re.sub(r"\d+", "0", before), own, re.sub(r"\d+", "0", after)
