"""What signals and timings share: each is a chain of nodes, written from the innermost out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Literal, Protocol, Self, TypeVar

import polars as pl

from whenthen.arrays import Flags, Floats
from whenthen.rules.cursor import END, Cursor, quote
from whenthen.rules.durations import DURATION, Duration

Figure = Literal["mean", "total", "least", "greatest", "spread", "median"]
MAX_NODES = 8  # Far more than anyone can read, and far less than Python's limit on recursion.


class Past(Protocol):
    """What a node may ask of a log. Vectors have one entry a row, and NaN is missing."""

    def column(self, name: str) -> pl.Series:
        """A column's cells."""

    def cycle_seconds(self, cycle: str) -> Floats:
        """Seconds since midnight ("day") or since Monday began ("week")."""

    def whole_steps(self, span: Duration) -> Duration:
        """The span as a number of steps, one or more."""

    def earlier(self, values: Floats, span: Duration) -> Floats:
        """The value at each row's partner that far back."""

    def window(self, values: Floats, figure: Figure, span: Duration) -> Floats:
        """A figure of the values in (t - span, t], where half of its rows have one."""

    def any_within(self, marked: Flags, span: Duration) -> Flags:
        """Whether some row in (t - span, t] is marked."""

    def unbroken(self, span: Duration) -> Flags:
        """Whether (t - span, t] lacks no row."""


@dataclass(frozen=True)
class Node:
    """One link of a chain, which works on the result of `of`.

    `phrase` is how rule text writes it, with `{span}` or `{other}` where those fields stand.
    """

    phrase: ClassVar[str]
    of: "Node | None" = field(default=None, kw_only=True)

    def chain(self) -> Iterator["Node"]:
        """The nodes in the order in which they apply."""
        yield from self.of.chain() if self.of else ()
        yield self

    def look_back(self, step_seconds: float | None) -> int:
        """How many steps before a row the chain may read."""
        return sum(node._reach(step_seconds) for node in self.chain())

    def _reach(self, step_seconds: float | None) -> int:
        span: Duration | None = vars(self).get("span")
        return 0 if span is None else max(1, span.steps(step_seconds))

    def __str__(self) -> str:
        fields = {name: quote(v) if name == "other" else v for name, v in vars(self).items()}
        return f"{self.of or ''} {self.phrase.format(**fields)}".lstrip()

    @classmethod
    def pattern(cls) -> str:
        """What its text begins with: the phrase, up to any column's name."""
        text = re.escape(cls.phrase.removesuffix(" {other}")).replace(r"\ ", r"\s+")
        return text.replace(r"\{span\}", f"(?P<span>{DURATION})").replace(r"\{figure\}", _FIGURE)

    @classmethod
    def read(cls, cursor: Cursor, of: "Node | None", until: str) -> Self | None:
        """The node that stands at the cursor, if it is of this class."""
        start = cursor.at
        if not (match := cursor.take(cls.pattern() + END)):
            return None
        fields: dict[str, object] = {name: text.lower() for name, text in match.groupdict().items()}
        if "span" in fields:
            fields["span"] = span = Duration.parse(fields["span"])
            if not span.amount:
                cursor.at = start
                cursor.fail("a span above zero")
        if "{other}" in cls.phrase:
            fields["other"] = cursor.name("a column's name", until)
        return cls(**fields, of=of)


_FIGURE = "(?P<figure>mean|total|least|greatest|spread)"
Kind = TypeVar("Kind", bound=Node)


class Grammar(Generic[Kind]):
    """Reads chains of some classes of node. Of two whose phrases begin alike, the first wins."""

    def __init__(self, classes: Sequence[type[Kind]]) -> None:
        self._classes = classes
        self.phrases = re.sub(r"\?P<\w+>", "?:", "|".join(each.pattern() for each in classes))

    def read(self, cursor: Cursor, chain: Kind | None = None) -> Kind | None:
        """The chain, with all the nodes that stand at the cursor added to it."""
        for _ in range(MAX_NODES):
            found = (each.read(cursor, chain, self.phrases) for each in self._classes)
            if (node := next(filter(None, found), None)) is None:
                break
            chain = node
        return chain
