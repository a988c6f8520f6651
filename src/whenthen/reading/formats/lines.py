"""Bytes in any encoding, cut anywhere, to whole lines of UTF-8."""

import codecs
import io
import re
from itertools import islice

import msgspec
import numpy as np
from numpy.typing import NDArray

from whenthen.errors import WhenThenError

ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp874", "cp932", "cp949", "gb18030", "big5"),
    *(f"cp{number}" for number in range(1250, 1258)),
)
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"
_SURE = 0.025
"""A lone ° or ³ scores less than this. It shows no language, and most such files are Western."""
_QUOTED_LINES = 1000
"""A quote that stays open for more lines than this is a stray one."""


class Lines(msgspec.Struct):
    """Holds a half-written line back until its end arrives.

    `encoding` stays None while the text is ASCII, which all encodings spell alike. A code page
    that would be guessed gives way to `usual`. A `live` stream has a row on every line, and may
    hold noise.

    >>> lines = Lines("cp1252")
    >>> lines.take(b"\\xb0C\\r21").decode(), lines.take(b".5", last=True)
    ('°C\\n', b'21.5')
    """

    encoding: str | None = None
    usual: str | None = None
    live: bool = False
    held: bytes = b""
    undecoded: tuple[bytes, int] | None = None
    begun: bool = False
    after_return: bool = False

    def take(self, content: bytes, *, last: bool = False) -> bytes:
        """The lines that these bytes complete. Each ends in LF or CR LF, but for the very last."""
        if self.encoding is None and not self._is_ascii(self.held + content):
            content, self.held = self.held + content, b""
            cut = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
            ended = not self._is_ascii(content[:cut])
            found = self._guess(content[:cut] if ended else content) if ended or last else None
            if found is None and not last:
                self.held = content[cut:]
                return self._with_line_feeds(content[:cut].decode(_WESTERN, "replace").encode())
            self.encoding = found or _WESTERN
        text = self.held + self._with_line_feeds(self._decoded(content))
        cut = len(text) if last else text.rfind(b"\n") + 1
        if not (last or self.live) and b'"' in text:
            cut = _before_open_quote(text, cut)
        self.held = text[cut:]
        return text[:cut]

    def _is_ascii(self, content: bytes) -> bool:
        # UTF-16 begins with a zero in every other byte; a run of them is a hole in the file.
        return content.isascii() and (self.begun or not 0 < content[:4].count(0) < 4)

    def _guess(self, content: bytes) -> str | None:
        """The encoding. Among live rows a few odd bytes may be noise, and decide nothing."""
        import chardet

        # Pages of digits would drown the few words that tell one code page from another.
        telling = (line for line in io.BytesIO(content) if not line.isascii() or b"\0" in line[:4])
        wide = not self.begun and (b"\0" in content[:4] or not content[:2].isascii())
        possible = (*ENCODINGS, *_WIDE) if wide else ENCODINGS
        lines = list(islice(telling, 200))
        # One spoilt byte makes chardet rule UTF-8 out, so the first line is asked about alone.
        # Telling one code page from another takes many lines.
        for sample in (lines[: 200 if wide else 1], lines):
            guess = chardet.detect(b"".join(sample), include_encodings=possible)
            name = guess["encoding"] if guess["confidence"] > _SURE else None
            if name and (name := codecs.lookup(name).name).startswith("utf"):
                return name
        return self.usual or name or (None if self.live and not wide else _WESTERN)

    def _decoded(self, content: bytes) -> bytes:
        if self.encoding is None:
            return content
        settled = self.begun and self.undecoded == (b"", 0) and self.encoding in ENCODINGS
        if settled and content.isascii():
            return content
        try:
            "".encode(self.encoding)  # Unlike the decoder, this refuses codecs such as zlib.
            decoder = codecs.getincrementaldecoder(self.encoding)("replace")
            if self.undecoded:
                decoder.setstate(self.undecoded)
            text = decoder.decode(content)
        except (UnicodeError, LookupError):
            text = None
        if text is None or not (self.live or _is_mostly_whole(text, begun=self.begun)):
            raise WhenThenError(
                f"It is not {self.encoding} text. Name its encoding, as in --encoding cp1252."
            )
        self.undecoded = decoder.getstate()
        return text.replace("\ufeff", "").encode()

    def _with_line_feeds(self, text: bytes) -> bytes:
        if not text:
            return text
        text = text.removeprefix(b"\n") if self.after_return else text
        self.begun, self.after_return = self.begun or b"\n" in text, text.endswith(b"\r")
        text = text.replace(b"\0", b"") if b"\0" in text else text
        return re.sub(rb"\r\r?\n|\r", b"\n", text) if _has_lone_return(text) else text


def _is_mostly_whole(text: str, *, begun: bool) -> bool:
    """Whether what could not be decoded is a few lines of noise, and not the names."""
    if "\ufffd" not in text:
        return True
    spoilt = ["\ufffd" in line for line in text.split("\n")]
    return (begun or not spoilt[0]) and sum(spoilt) <= 1 + len(spoilt) // 1000


def _codes(text: bytes) -> NDArray[np.uint8]:
    """The bytes as an array, which is searched several times faster."""
    return np.frombuffer(text, np.uint8)


def _has_lone_return(text: bytes) -> bool:
    if b"\r" not in text:
        return False
    returns = np.flatnonzero(_codes(text) == ord("\r"))
    return bool((_codes(text).take(returns + 1, mode="clip") != ord("\n")).any())


def _before_open_quote(text: bytes, cut: int) -> int:
    """The start of the last row, if a quoted cell runs past `cut`; a stray quote moves nothing."""
    start = cut
    for _ in range(_QUOTED_LINES * (np.count_nonzero(_codes(text)[:cut] == ord('"')) % 2)):
        end, start = start, text.rfind(b"\n", 0, max(start - 1, 0)) + 1
        if text.count(b'"', start, end) % 2:
            return start
    return cut
