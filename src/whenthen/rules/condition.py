"""One test of one column."""

import json
import math
import sys

import msgspec

from whenthen.errors import WhenThenError
from whenthen.rules import signals, timings
from whenthen.rules.cursor import Cursor, quote
from whenthen.rules.cursor import printable as printable
from whenthen.rules.signals import ClockSignal, Signal
from whenthen.rules.timings import Starts, StartsWithin, Timing

CLOCK_COLUMN = "time"
ANYTHING = "*"  # As an item: any item at all.
Value = str | bool | int | float
_LARGEST = sys.float_info.max


def format_number(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(value) + 0.0).removesuffix(".0")


class Variable(msgspec.Struct, frozen=True):
    """What a condition reads: a column, or a signal derived from it or from the clock."""

    column: str
    signal: Signal | None = None

    @property
    def is_clock(self) -> bool:
        """Whether this reads the rows' times, and no column."""
        return isinstance(self.signal, ClockSignal)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that this reads."""
        return () if self.is_clock else (self.column, *(self.signal.others if self.signal else ()))

    def __str__(self) -> str:
        if self.is_clock:
            return str(self.signal)
        return quote(self.column) + (f" {self.signal}" if self.signal else "")


class Condition(
    msgspec.Struct,
    frozen=True,
    repr_omit_defaults=True,
    gc=False,
):
    """A range of a number, one value (`eq`), any other value (`ne`), or an item (`has`).

    It tests the column, or its `signal`. A `timing` says when the test has to hold, if not just
    at the row itself. Both may be given as their text. A missing cell satisfies no condition.
    `state` is a name for the range, for reading only.

    >>> print(Condition("wind", ge=3400, lt=3500))
    wind in [3400, 3500)
    """

    column: str
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    eq: Value | None = None
    has: str | None = None
    signal: Signal | None = None
    state: str | None = None
    ne: Value | None = None
    timing: Timing | None = None

    def __post_init__(self) -> None:
        if type(self.signal) is str or type(self.timing) is str:  # type: ignore[comparison-overlap]
            cursor = Cursor(f"{self.signal or ''} {self.timing or ''}".strip())
            signal = signals.CLOCKS.read(cursor) or signals.GRAMMAR.read(cursor)
            timing = timings.GRAMMAR.read(cursor)
            cursor.need(r"\Z", "a signal such as 'mean over 1h', or a timing such as 'for 20min',")
            msgspec.structs.force_setattr(self, "signal", signal)
            msgspec.structs.force_setattr(self, "timing", timing)

    @property
    def variable(self) -> Variable:
        """What this reads."""
        return Variable(self.column, self.signal)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that this reads; none for the clock."""
        return self.variable.columns

    @property
    def is_onset(self) -> bool:
        """Whether this asks if the test begins to hold, not if it holds."""
        return isinstance(self.timing, Starts | StartsWithin)

    @property
    def before_onset(self) -> "Condition":
        """For an onset, the condition whose start it is."""
        inner = self.timing.of if self.timing and self.is_onset else self.timing
        return msgspec.structs.replace(self, timing=inner)

    @property
    def untimed(self) -> "Condition":
        """The test at the row itself."""
        return msgspec.structs.replace(self, timing=None)

    @property
    def is_range(self) -> bool:
        """Whether this has bounds."""
        return self.eq is None and self.has is None and self.ne is None

    @property
    def needs_numbers(self) -> bool:
        """Whether its columns have to hold numbers."""
        return not self.variable.is_clock and (self.is_range or self.signal is not None)

    def look_back(self, step_seconds: float | None) -> int:
        """How many steps before a row this may read."""
        return sum(chain.look_back(step_seconds) for chain in (self.signal, self.timing) if chain)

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
        values = [value for value in (self.eq, self.ne, self.has) if value is not None]
        if bool(bounds) + len(values) != 1:
            problem = "needs exactly one test: bounds (ge, gt, le, lt), eq, ne or has"
        elif None not in (self.ge, self.gt) or None not in (self.le, self.lt):
            problem = "has two bounds on one side"
        elif not all(abs(n) <= _LARGEST for n in (*bounds, *values) if isinstance(n, int | float)):
            problem = "has a number that is not finite; leave an open end out"
        elif self.closed_bounds[0] > self.closed_bounds[1]:
            problem = "has an empty range; put the lower bound first"
        if problem:
            raise WhenThenError(f"The condition on {self.column!r} {problem}.")

    def __str__(self) -> str:
        state = "" if self.state is None else f" ({quote(self.state)})"
        timing = "" if self.timing is None else f" {self.timing}"
        return f"{self.variable} {self._test()}{state}{timing}"

    def _test(self) -> str:
        if self.has is not None:
            return f"has {quote(self.has)}"
        for sign, value in (("=", self.eq), ("!=", self.ne)):
            if isinstance(value, bool | int):
                return f"{sign} {json.dumps(value)}"
            if value is not None:
                return f"{sign} {quote(value) if isinstance(value, str) else format_number(value)}"
        low, high = self.gt if self.ge is None else self.ge, self.lt if self.le is None else self.le
        if high is None:
            return f"{'>' if self.ge is None else '>='} {format_number(low or 0)}"
        if low is None:
            return f"{'<' if self.le is None else '<='} {format_number(high)}"
        opening, closing = "(" if self.ge is None else "[", ")" if self.le is None else "]"
        return f"in {opening}{format_number(low)}, {format_number(high)}{closing}"
