"""From a path to blocks of UTF-8 lines, so that a large file is never held twice."""

import codecs
import gzip
import io
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from whenthen.errors import WhenThenError
from whenthen.reading import limits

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
    while block := source.read(BLOCK if compressed else _to_line_end(stream)):
        limits.check_bytes(source.tell(), limits.MAX_FILE_BYTES)
        limits.check_expansion(source.tell(), stream.tell())
        yield block


def _to_line_end(stream: BinaryIO) -> int:
    """A block's length that ends a line, so that no later stage need copy it to cut it."""
    start = stream.tell()
    stream.seek(start + BLOCK)
    length = BLOCK + len(stream.readline(BLOCK // 8))
    stream.seek(start)
    return length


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
            if encoding == "utf-8" and block.isascii():
                yield block
            else:
                yield decoder.decode(block).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError):
        raise WhenThenError(
            f"It is not {encoding} text. Name its encoding with --encoding, such as cp1252."
        ) from None


def _encoding_of(block: bytes) -> str:
    # Pages of digits would drown the few words that tell one code page from another.
    lines = islice((line for line in io.BytesIO(block) if not line.isascii()), 200)
    wide = b"\0" in block[:4] or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    sample = block[:4096] if wide else b"".join(lines)
    if not wide and "\ufffd" not in sample.decode(errors="replace"):
        return "utf-8"  # The usual case is spared the detector's loading time.

    import chardet

    guess = chardet.detect(sample, include_encodings=ENCODINGS)
    # A lone ° or ³ is no evidence of a language, and most such files are Western.
    return (guess["confidence"] > 0.025 and guess["encoding"]) or "cp1252"


def whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The blocks, cut at line ends outside quotes. Every line ends in LF or CR LF."""
    pending = b""
    for block in blocks:
        if b"\0" in block:
            block = block.replace(b"\0", b"")
        if b"\r" in block and _has_lone_return(block):
            block = re.sub(rb"\r(?!\n)", b"\n", block)
        block = pending + block
        if len(block) > limits.MAX_LINE_BYTES + 2 * BLOCK:
            raise WhenThenError(
                f"A line is over the limit of {limits.MAX_LINE_BYTES // 2**20} MiB. "
                "Check that it is a table, with a row on each line."
            )
        cut = block.rfind(b"\n") + 1
        if b'"' in block and np.count_nonzero(_codes(block)[:cut] == ord('"')) % 2:
            cut = _before_open_quote(block, cut)
        pending = block[cut:]
        if len(block) < BLOCK // 4:
            pending = block
        elif cut:
            yield block[:cut]
    if pending:
        yield pending


def _codes(block: bytes) -> NDArray[np.uint8]:
    """The bytes as an array, which is searched several times faster."""
    return np.frombuffer(block, np.uint8)


def _has_lone_return(block: bytes) -> bool:
    returns = np.flatnonzero(_codes(block) == ord("\r"))
    return bool((_codes(block).take(returns + 1, mode="clip") != ord("\n")).any())


def _before_open_quote(block: bytes, cut: int) -> int:
    """The start of the last row, if a quoted cell runs past `cut`; a stray quote moves nothing."""
    start = cut
    for _ in range(1000):
        end, start = start, block.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if block.count(b'"', start, end) % 2:
            return start
    return cut
