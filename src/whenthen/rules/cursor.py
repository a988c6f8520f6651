"""The smallest parts of rule text: names, numbers and durations. Nothing is evaluated as code."""

import json
import re
from functools import lru_cache
from typing import NoReturn

from whenthen.errors import WhenThenError
from whenthen.rules.durations import DURATION, Duration

MAX_LENGTH = 100_000
END = r"(?![\w.])"
NUMBER = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?{END}"
KEYWORDS = frozenset(
    {"when", "then", "and", "in", "has", "after", "during", "since", "every", "true", "false"}
    | {"change", "percent", "minus", "starts"}
)
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`"""
_WORD = r"""(?:(?!->)[^\s"'`=<>!,()\[\]])+"""
_JOINERS = "and|in|has|then|after|during|since|every"


def printable(text: str) -> str:
    """Text with every control character spelled out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() else json.dumps(c)[1:-1].replace("\x7f", r"\u007f") for c in text
    )


@lru_cache(4096)
def quote(name: str) -> str:
    """A name or value as the text form writes it: bare if it is one plain word."""
    plain = re.fullmatch(r"[^\W\d][\w.]*", name) and name.lower() not in KEYWORDS
    return name if plain else printable(json.dumps(name, ensure_ascii=False))


def stop(phrases: str = "") -> str:
    """The pattern of what ends a name without quotes: a joining word, or one of some phrases."""
    return rf"(?:{_JOINERS}{'|' if phrases else ''}{phrases}){END}"


class Cursor:
    """A place in a text, which moves on as parts are read."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise WhenThenError(f"A rule's text may have at most {MAX_LENGTH:,} characters.")
        self.text, self.at = text, 0
        # Bytes that the command line could not decode arrive as lone surrogates.
        if broken := re.search("[\ud800-\udfff]", text):
            self.at = broken.start()
            self.fail("text in UTF-8")

    def take(self, pattern: str) -> re.Match[str] | None:
        """Move past a pattern, if it comes next."""
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        match = re.compile(pattern, re.IGNORECASE | re.ASCII).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def need(self, pattern: str, expected: str) -> re.Match[str]:
        """Move past a pattern that has to come next."""
        return self.take(pattern) or self.fail(expected)

    def fail(self, expected: str) -> NoReturn:
        """Raise an error that points at this place."""
        before = printable(self.text[max(0, self.at - 50) : self.at])
        after = printable(self.text[self.at : self.at + 25])
        raise WhenThenError(
            f"Expected {expected} at character {self.at + 1}:\n"
            f"  {before}{after}\n  {' ' * len(before)}^"
        )

    def name(self, expected: str, until: str = "") -> str:
        """A quoted name, or the words up to the next joining word or phrase of `until`."""
        if not (quoted := self.take(_QUOTED)):
            return self.need(rf"{_WORD}(?: +(?!{stop(until)}){_WORD})*", expected)[0]
        if not quoted[0].startswith('"'):
            return quoted[0][1:-1]
        try:
            return str(json.loads(quoted[0], strict=False).encode().decode())
        except ValueError:
            self.at = quoted.start()
            self.fail("a quoted name with each backslash doubled")

    def number(self) -> float:
        """A decimal number."""
        return float(self.need(NUMBER, "a number")[0])

    def duration(self) -> Duration:
        """Steps or a length of time. Two dots may follow, as in `1h..3h`."""
        pattern = rf"{DURATION}(?:{END}|(?=\.\.))"
        return Duration.parse(self.need(pattern, "steps (6) or a duration (30min)")[0])
