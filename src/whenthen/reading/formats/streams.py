"""From a path to blocks of bytes, so that a large file is never held twice."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from whenthen.errors import WhenThenError
from whenthen.reading import limits

BLOCK = 8 * 2**20
COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ": lzma}
COMPRESSED |= {b"BZh%d1AY" % level: bz2 for level in range(1, 10)}


def open_bytes(path: str) -> IO[bytes]:
    """A stream that can seek: the file, or all that a pipe holds. "-" is standard input."""
    if path == "-":
        return held(sys.stdin.buffer)
    stream = Path(path).expanduser().open("rb")
    if stream.seekable():
        return stream
    with stream:
        return held(stream)


def held(stream: IO[bytes]) -> IO[bytes]:
    """All that is left of a stream, in memory."""
    copy = io.BytesIO()
    while block := stream.read(BLOCK):
        copy.write(block)
        limits.check_bytes(copy.tell(), limits.MAX_HELD_BYTES)
    return copy


def magic(stream: IO[bytes]) -> bytes:
    """The first bytes, which tell the format. The stream is left at its start."""
    stream.seek(0)
    start = stream.read(8)
    stream.seek(0)
    return start


def only_log(archive: zipfile.ZipFile) -> IO[bytes]:
    """The one file in a zip archive, beside hidden files and notes for the reader."""
    entries = [
        entry
        for entry in archive.infolist()
        if not entry.is_dir()
        and not any(part.startswith((".", "__")) for part in PurePosixPath(entry.filename).parts)
    ]
    notes = ("readme", "license", "licence")
    logs = [e for e in entries if not PurePosixPath(e.filename).name.lower().startswith(notes)]
    if len(logs) != 1:
        names = ", ".join(entry.filename for entry in logs[:3]) + ", ..." * (len(logs) > 3)
        raise WhenThenError(
            f"It is a zip archive of {len(logs)} files ({names or 'none'}), not of one log. "
            "Unpack it, and name the files or their folder."
        )
    if logs[0].flag_bits & 1:
        raise WhenThenError("It is a zip archive with a password. Unpack it first.")
    limits.check_bytes(logs[0].file_size, limits.MAX_FILE_BYTES)
    limits.check_expansion(logs[0].file_size, logs[0].compress_size)
    return archive.open(logs[0])


def blocks(stream: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """The stream's bytes, unpacked if they are compressed; with each, whether it is the last."""
    start = magic(stream)
    source = next((m.open(stream) for c, m in COMPRESSED.items() if start.startswith(c)), stream)
    block = b""
    # A block that ends a line need not be copied to be cut.
    while ahead := source.read(BLOCK) + source.readline(BLOCK // 8):
        limits.check_bytes(source.tell(), limits.MAX_FILE_BYTES)
        limits.check_expansion(source.tell(), stream.tell())
        if block and len(ahead) < BLOCK // 8:
            ahead = block + ahead  # A footer must come whole, with the last block.
        elif block:
            yield block, False
        block = ahead
    yield block, True
