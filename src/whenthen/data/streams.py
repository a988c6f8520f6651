"""From a path to blocks of UTF-8 lines, so that a large file is never held twice."""

import codecs
import gzip
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

from whenthen.data import limits
from whenthen.errors import WhenThenError

BLOCK = 8 * 2**20
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030"),
)


def open_bytes(path: str) -> BinaryIO:
    """A stream that can seek: the file, or all that a pipe holds. "-" is standard input."""
    if path == "-":
        return _held(sys.stdin.buffer)
    stream = Path(path).expanduser().open("rb")
    if stream.seekable():
        return stream
    with stream:
        return _held(stream)


def _held(stream: BinaryIO) -> BinaryIO:
    held = io.BytesIO()
    while block := stream.read(BLOCK):
        held.write(block)
        limits.check_bytes(held.tell(), limits.MAX_HELD_BYTES)
    return held


def unpacked(stream: BinaryIO) -> Iterator[bytes]:
    """The stream's bytes from its start, through gzip if it is compressed."""
    limits.check_bytes(stream.seek(0, io.SEEK_END), limits.MAX_FILE_BYTES)
    stream.seek(0)
    compressed = stream.read(2) == b"\x1f\x8b"
    stream.seek(0)
    source = cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if compressed else stream
    while block := source.read(BLOCK):
        limits.check_bytes(source.tell(), limits.MAX_FILE_BYTES)
        limits.check_expansion(source.tell(), stream.tell())
        yield block


def as_utf8(blocks: Iterator[bytes], encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    """The blocks in UTF-8. Plain ASCII is that already, and waits for no decision."""
    decoder = None
    try:
        for block in blocks:
            if encoding is None and (not block.isascii() or b"\0" in block[:4]):
                encoding = _encoding_of(block)
                if not encoding.lower().startswith("utf"):
                    notes.append(f"Read as {encoding}. If names look wrong, set --encoding.")
            if encoding is None:
                yield block
                continue
            if decoder is None:
                "".encode(encoding)  # Unlike the decoder, this refuses codecs such as zlib.
                decoder = codecs.getincrementaldecoder(encoding)()
            yield decoder.decode(block).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError):
        raise WhenThenError(
            f"It is not {encoding} text. Name its encoding with --encoding, such as cp1252."
        ) from None


def _encoding_of(block: bytes) -> str:
    import chardet

    # Pages of digits would drown the few words that tell one code page from another.
    lines = [line for line in block.splitlines() if not line.isascii()]
    sample = block[:4096] if b"\0" in block[:4] else b"\n".join(lines[:200])
    return chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The blocks, cut at line ends outside quotes. Every line ends in LF or CR LF."""
    pending = b""
    for block in blocks:
        if b"\0" in block:
            block = block.replace(b"\0", b"")
        if b"\r" in block:
            block = re.sub(rb"\r(?!\n)", b"\n", block)
        block = pending + block
        if len(block) > limits.MAX_LINE_BYTES + BLOCK:
            raise WhenThenError(
                f"A line is over the limit of {limits.MAX_LINE_BYTES // 2**20} MiB. "
                "Check that it is a table, with a row on each line."
            )
        cut = block.rfind(b"\n") + 1
        if b'"' in block and block.count(b'"', 0, cut) % 2:
            cut = _before_open_quote(block, cut)
        pending = block[cut:]
        if len(block) < BLOCK // 4:
            pending = block
        elif cut:
            yield block[:cut]
    if pending:
        yield pending


def _before_open_quote(block: bytes, cut: int) -> int:
    """The start of the last row, if a quoted cell runs past `cut`; a stray quote moves nothing."""
    start = cut
    for _ in range(1000):
        end, start = start, block.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if block.count(b'"', start, end) % 2:
            return start
    return cut
