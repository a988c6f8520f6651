"""Lengths of time as users write them: `6`, `30min`, `1h30min`, `0..3h`."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from whenthen.errors import WhenThenError

SECOND = 1_000_000  # Times are kept in microseconds.
DAY = 86_400
WEEK = 7 * DAY
MONTH = 2_629_746  # The Gregorian calendar's mean.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MAX_LAGS = 10_000
MAX_STEPS = 10**12

_UNITS: dict[str, Fraction] = {
    name: Fraction(seconds)
    for names, seconds in {
        "us": "0.000001",
        "ms": "0.001",
        "s sec secs second seconds": "1",
        "m min mins minute minutes": "60",
        "h hr hrs hour hours": "3600",
        "d day days": str(DAY),
        "w week weeks": str(WEEK),
        "mo month months": str(MONTH),
        "y year years": str(12 * MONTH),
    }.items()
    for name in names.split()
}
_PART = rf"([0-9]{{1,15}}(?:\.[0-9]{{1,9}})?)\s*({'|'.join(_UNITS)})(?![a-z])"
_STEPS = r"([0-9]{1,12})(?:\s*(?:steps?|rows?))?"
DURATION = rf"(?:{_PART}(?:\s*{_PART})*|{_STEPS})"


@dataclass(frozen=True)
class Duration:
    """A number of steps, or of seconds.

    `in_weeks` is whether it was given in weeks or longer units, which take in the weekends that a
    series of trading days skips.
    """

    amount: Fraction
    in_steps: bool
    in_weeks: bool = False

    @classmethod
    def parse(cls, text: object) -> "Duration":
        """Read `6`, `6 steps`, `30min` or `1h 30min`."""
        cleaned = str(text).strip().lower()
        if steps := re.fullmatch(_STEPS, cleaned):
            return cls(Fraction(steps[1]), True)
        if not re.fullmatch(DURATION, cleaned):
            raise WhenThenError(
                f"{text!r} is not a length of time. Give whole steps (6) or a duration "
                "(90s, 30min, 2h, 1d, 1w, 1mo), zero or more."
            )
        parts = [(Fraction(n), _UNITS[unit]) for n, unit in re.findall(_PART, cleaned)]
        seconds = sum((n * unit for n, unit in parts), Fraction())
        return cls(seconds, False, all(unit >= WEEK for _, unit in parts))

    @classmethod
    def of_steps(cls, steps: int, step_seconds: float | None) -> "Duration":
        """A number of steps, as seconds where the step has a length."""
        step = Fraction(str(step_seconds or 1))
        return cls(steps * step, step_seconds is None, step % WEEK == 0 or step % MONTH == 0)

    def exact_steps(self, step_seconds: float | None) -> Fraction:
        """The number of steps, unrounded."""
        if self.in_steps or not self.amount:
            return self.amount
        if step_seconds is None:
            raise WhenThenError(
                f"The data has no time column, so {self} means nothing here. "
                "Give a number of rows instead, or name the time column with --time."
            )
        return self.amount / Fraction(str(step_seconds))

    def steps(self, step_seconds: float | None, *, trading: bool = False) -> int:
        """The nearest whole number of steps; a half rounds up. A `trading` week has five days.

        >>> [Duration.parse(text).steps(DAY, trading=True) for text in ("7d", "1w", "1mo")]
        [7, 5, 22]
        """
        share = Fraction(5, 7) if trading and self.in_weeks else 1
        return min(math.floor(self.exact_steps(step_seconds) * share + Fraction(1, 2)), MAX_STEPS)

    def __str__(self) -> str:
        if self.in_steps:
            return f"{self.amount} step{'' if self.amount == 1 else 's'}"
        if self.in_weeks and self.amount and self.amount % WEEK == 0:
            return f"{self.amount // WEEK}w"
        return format_seconds(float(self.amount))


def format_seconds(seconds: float) -> str:
    """A duration, exact to the microsecond.

    >>> format_seconds(5400), format_seconds(0.25)
    ('1h30min', '0.25s')
    """
    if seconds and seconds % MONTH == 0:
        return f"{int(seconds // MONTH)}mo"
    left, text = round(seconds * 1e6), ""
    for unit in ("d", "h", "min"):
        count, left = divmod(left, int(_UNITS[unit]) * 10**6)
        text += f"{count}{unit}" if count else ""
    if left or not text:
        text += f"{left / 1e6:f}".rstrip("0").rstrip(".") + "s"
    return text


def format_steps(steps: int, step_seconds: float | None) -> str:
    """A number of steps, as a duration where the step has one."""
    return str(Duration.of_steps(steps, step_seconds))


def parse_lags(
    text: object, step_seconds: float | None, longest: int, *, trading: bool = False
) -> list[int]:
    """The lags, in steps, that `6`, `1..10` or `1,30min..1h` name.

    >>> parse_lags("1,25min..30min", 300, longest=99)
    [1, 5, 6]
    """
    lags: set[int] = set()
    for part in str(text).split(","):
        first, dots, last = part.partition("..")
        low, high = (
            Duration.parse(e).steps(step_seconds, trading=trading)
            for e in (first, last if dots else first)
        )
        if low > high:
            raise WhenThenError(f"The lag range {part!r} runs backward. Put the shorter lag first.")
        if high > longest:
            raise WhenThenError(
                f"The lag {(last or first).strip()} is longer than the data, which spans "
                f"{format_steps(longest, step_seconds)}. Give a shorter --lag."
            )
        lags.update(range(low, min(high, low + MAX_LAGS) + 1))
        if len(lags) > MAX_LAGS:
            raise WhenThenError(
                f"--lag names more than {MAX_LAGS:,} lags. Narrow it, or use --resample."
            )
    return sorted(lags)
