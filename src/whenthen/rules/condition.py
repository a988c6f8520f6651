"""One test of one column."""

import json
import math
import re
import sys
from functools import lru_cache

import msgspec

from whenthen.errors import WhenThenError
from whenthen.rules.durations import DURATION, Duration

CHANGE = "change over"
PERCENT = "percent change over"
MEDIAN = "minus its median over"
ONSET = "starts within"
HOUR = "hour of day"
WEEKDAY = "day of week"
CLOCK_COLUMN = "time"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
SPANNED_SIGNAL = rf"({PERCENT}|{CHANGE}|{MEDIAN}|{ONSET})\s+({DURATION})"
KEYWORDS = frozenset(
    {"when", "then", "and", "in", "has", "after", "during", "since", "every", "true", "false"}
    | {"change", "percent", "minus", "starts"}
)
_LARGEST = sys.float_info.max


def split_signal(signal: str) -> tuple[str, Duration | None]:
    """A signal's kind, and how far back it looks."""
    if signal in (HOUR, WEEKDAY):
        return signal, None
    if (match := re.fullmatch(SPANNED_SIGNAL, signal)) and (
        span := Duration.parse(match[2])
    ).amount:
        return match[1], span
    raise WhenThenError(
        f"{signal!r} is not a signal. Use '{CHANGE} 1h', '{PERCENT} 1d', '{MEDIAN} 1d', "
        f"'{ONSET} 1h', '{HOUR}' or '{WEEKDAY}', with a span above zero."
    )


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


def format_number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


class Variable(msgspec.Struct, frozen=True):
    """What a condition reads: a column, or a signal derived from it."""

    column: str
    signal: str | None = None

    def __str__(self) -> str:
        if self.signal in (HOUR, WEEKDAY):
            return str(self.signal)
        return quote(self.column) + (f" {self.signal}" if self.signal else "")


class Condition(
    msgspec.Struct,
    frozen=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    repr_omit_defaults=True,
    gc=False,
):
    """A range of a number, one value (`eq`), or an item in a basket (`has`).

    A missing cell satisfies no condition. `state` is a name for the range, for reading only.

    >>> print(Condition("wind", ge=3400, lt=3500))
    wind in [3400, 3500)
    """

    column: str
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    eq: str | bool | int | float | None = None
    has: str | None = None
    signal: str | None = None
    state: str | None = None

    @property
    def variable(self) -> Variable:
        """What this reads. An onset is a way of testing a column, not a variable."""
        return Variable(self.column, None if self.is_onset else self.signal)

    @property
    def is_onset(self) -> bool:
        """Whether this asks if the test began to hold lately, not if it holds."""
        return self.signal is not None and self.signal.startswith(ONSET)

    @property
    def is_range(self) -> bool:
        """Whether this has bounds."""
        return self.eq is None and self.has is None

    @property
    def closed_bounds(self) -> tuple[float, float]:
        """The least and greatest float inside the range."""
        low = -math.inf if self.ge is None else self.ge
        high = math.inf if self.le is None else self.le
        return (
            low if self.gt is None else math.nextafter(self.gt, math.inf),
            high if self.lt is None else math.nextafter(self.lt, -math.inf),
        )

    def validate(self) -> None:
        """Refuse a condition that makes no sense. Miners skip this; outside input does not."""
        bounds = [b for b in (self.ge, self.gt, self.le, self.lt) if b is not None]
        problem = None
        if bool(bounds) + (self.eq is not None) + (self.has is not None) != 1:
            problem = "needs exactly one test: bounds (ge, gt, le, lt), eq or has"
        elif None not in (self.ge, self.gt) or None not in (self.le, self.lt):
            problem = "has two bounds on one side"
        elif not all(abs(n) <= _LARGEST for n in (*bounds, self.eq) if isinstance(n, int | float)):
            problem = "has a number that is not finite; leave an open end out"
        elif self.closed_bounds[0] > self.closed_bounds[1]:
            problem = "has an empty range; put the lower bound first"
        if problem:
            raise WhenThenError(f"The condition on {self.column!r} {problem}.")
        if self.signal is not None:
            split_signal(self.signal)

    def __str__(self) -> str:
        state = "" if self.state is None else f" ({quote(self.state)})"
        onset = f" {self.signal}" if self.is_onset else ""
        return f"{self.variable} {self._test()}{state}{onset}"

    def _test(self) -> str:
        if self.has is not None:
            return f"has {quote(self.has)}"
        if isinstance(self.eq, bool | int):
            return f"= {json.dumps(self.eq)}"
        if self.eq is not None:
            return f"= {quote(self.eq) if isinstance(self.eq, str) else format_number(self.eq)}"
        low, high = self.gt if self.ge is None else self.ge, self.lt if self.le is None else self.le
        if high is None:
            return f"{'>' if self.ge is None else '>='} {format_number(low or 0)}"
        if low is None:
            return f"{'<' if self.le is None else '<='} {format_number(high)}"
        opening, closing = "(" if self.ge is None else "[", ")" if self.le is None else "]"
        return f"in {opening}{format_number(low)}, {format_number(high)}{closing}"
