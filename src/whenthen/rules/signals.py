"""Signals: series derived from a column or from the clock. Each looks only backward.

A new signal is one class here, named in `GRAMMAR`. Every command then reads, counts and words it.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.errors import WhenThenError
from whenthen.rules.chains import Figure, Grammar, Node, Past
from whenthen.rules.cursor import printable
from whenthen.rules.digits import difference, percent_of, rounded
from whenthen.rules.durations import DAY, WEEKDAYS, Duration


@dataclass(frozen=True)
class Signal(Node):
    """A number worked out from a column, or from another signal of it.

    `wording` is how a sentence says it, with `{}` for what it is derived from.
    """

    wording: ClassVar[str]

    @property
    def others(self) -> tuple[str, ...]:
        """The further columns that it reads."""
        return tuple(node.other for node in self.chain() if isinstance(node, Minus))

    def series(self, past: Past, column: str) -> pl.Series:
        """Its value at each row; null where the rows that it needs are missing."""
        inner = self.of.series(past, column) if isinstance(self.of, Signal) else past.column(column)
        with np.errstate(all="ignore"):
            values = self.apply(self._numbers(inner), past)
        return pl.Series(column, np.where(np.isfinite(values), values, np.nan), nan_to_null=True)

    def apply(self, values: Floats, past: Past) -> Floats:
        """This node alone, on the values of what it is derived from."""
        raise NotImplementedError

    def words(self, column: str) -> str:
        """It in plain words, such as "the change in wind over 1h"."""
        inner = self.of.words(column) if isinstance(self.of, Signal) else printable(column)
        return printable(self.wording.format(inner, **vars(self)))

    def _numbers(self, cells: pl.Series) -> Floats:
        if cells.dtype != pl.Float64 and cells.count():
            raise WhenThenError(f"'{self}' needs numbers, and {cells.name!r} does not hold them.")
        return cells.to_numpy() if cells.count() else np.full(len(cells), np.nan)


@dataclass(frozen=True)
class Change(Signal):
    """Now, minus the value `span` ago."""

    span: Duration
    phrase, wording = "change over {span}", "the change in {} over {span}"

    def apply(self, values: Floats, past: Past) -> Floats:
        return difference(values, past.earlier(values, self.span))


@dataclass(frozen=True)
class PercentChange(Signal):
    """The change, as a percentage of the earlier value's size."""

    span: Duration
    phrase, wording = "percent change over {span}", "the percent change in {} over {span}"

    def apply(self, values: Floats, past: Past) -> Floats:
        return percent_of(values, past.earlier(values, self.span))


@dataclass(frozen=True)
class MinusMedian(Signal):
    """Now, minus the median of the last whole steps of `span`."""

    span: Duration
    phrase, wording = "minus its median over {span}", "{} minus its median over {span}"

    def apply(self, values: Floats, past: Past) -> Floats:
        return difference(values, past.window(values, "median", past.whole_steps(self.span)))


@dataclass(frozen=True)
class PercentFromMedian(Signal):
    """The distance from the window's median, as a percentage of the median's size."""

    span: Duration
    phrase = "percent from its median over {span}"
    wording = "{}, in percent from its median over {span},"

    def apply(self, values: Floats, past: Past) -> Floats:
        return percent_of(values, past.window(values, "median", self.span))


@dataclass(frozen=True)
class Window(Signal):
    """The mean, total, least, greatest or spread (sample standard deviation) of a window."""

    figure: Figure
    span: Duration
    phrase, wording = "{figure} over {span}", "the {figure} of {} over {span}"

    def apply(self, values: Floats, past: Past) -> Floats:
        figures = past.window(values, self.figure, self.span)
        if self.figure in ("least", "greatest"):
            return figures
        # As with a difference, the error scales with the operands.
        largest = past.window(np.abs(values), "greatest", self.span)
        return rounded(figures, np.fmax(largest, np.abs(figures)))


@dataclass(frozen=True)
class Minus(Signal):
    """The difference from another column."""

    other: str
    phrase, wording = "minus {other}", "{} minus {other}"

    def apply(self, values: Floats, past: Past) -> Floats:
        return difference(values, self._numbers(past.column(self.other)))


@dataclass(frozen=True)
class ClockSignal(Signal):
    """A signal that reads the row's time, and no column."""

    def words(self, column: str) -> str:
        return f"the {self.phrase}"


@dataclass(frozen=True)
class HourOfDay(ClockSignal):
    """0 to 23, on the log's own clock."""

    phrase = "hour of day"

    def series(self, past: Past, column: str) -> pl.Series:
        return pl.Series(self.phrase, past.cycle_seconds("day") // 3600)


@dataclass(frozen=True)
class DayOfWeek(ClockSignal):
    """Monday to Sunday."""

    phrase = "day of week"

    def series(self, past: Past, column: str) -> pl.Series:
        days = (past.cycle_seconds("week") // DAY).astype(np.int64)
        return pl.Series(self.phrase, WEEKDAYS)[days]


GRAMMAR = Grammar[Signal]([Change, PercentChange, PercentFromMedian, Window, MinusMedian, Minus])
CLOCKS = Grammar[Signal]([HourOfDay, DayOfWeek])
