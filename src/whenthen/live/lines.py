"""Bytes to whole lines of UTF-8."""

import codecs
import re
from collections.abc import Callable

from whenthen.errors import WhenThenError
from whenthen.reading import limits
from whenthen.reading.formats.streams import as_utf8


class Lines:
    """Keeps a half-written line back until its end arrives."""

    def __init__(self, encoding: str | None, report: Callable[[str], None]) -> None:
        self._encoding, self._report = encoding, report
        self._decoder: codecs.IncrementalDecoder | None = None
        self._opening: bytes | None = b""
        self._pending, self._overlong = b"", False
        if encoding is not None:
            list(as_utf8(iter([b""]), encoding, []))  # It refuses a name that is no encoding.

    def take(self, content: bytes, *, last: bool = False) -> bytes:
        """The lines that these bytes complete, each ending in a line feed."""
        if self._opening is not None:
            content = self._opening = self._opening + content
            if len(content) < 2 and not last:
                return b""
            wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            if encoding := self._encoding or ("utf-16" if wide else None):
                self._decoder = codecs.getincrementaldecoder(encoding)("replace")
            self._opening = None
        if self._decoder is not None:
            content = self._decoder.decode(content, last).encode()
        if b"\r" in content:
            content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self._overlong:
            _, ended, content = content.partition(b"\n")
            self._overlong = not ended
        content = self._pending + content.replace(b"\0", b"")
        content += b"\n" * (last and not content.endswith(b"\n") and bool(content))
        cut = content.rfind(b"\n") + 1
        self._pending = content[cut:]
        if len(self._pending) > limits.MAX_LINE_BYTES:
            self._report(f"a line of over {limits.MAX_LINE_BYTES // 2**20} MiB")
            self._pending, self._overlong = b"", True
        return _valid(content[:cut]).removeprefix(codecs.BOM_UTF8)


def _valid(lines: bytes) -> bytes:
    """The lines in UTF-8. One in another encoding, or of noise, leaves the others as they are."""
    try:
        lines.decode()
    except UnicodeError:
        return re.sub(rb"(?m)^.*[\x80-\xff].*", lambda line: _recoded(line[0]), lines)
    return lines


def _recoded(line: bytes) -> bytes:
    try:
        return line.decode().encode()
    except UnicodeError:
        try:
            return b"".join(as_utf8(iter([line]), None, []))
        except WhenThenError:
            return line.decode(errors="replace").encode()
