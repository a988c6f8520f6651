"""What conditions can be made of: every level and derived signal, as small ordered codes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Floats
from whenthen.miners.shortlist.grid import Grid
from whenthen.rules.condition import (
    CLOCK_COLUMN,
    HOUR,
    Condition,
    Variable,
)
from whenthen.rules.durations import DAY, Duration
from whenthen.rules.signals import Change, MinusMedian, PercentChange
from whenthen.table import bins
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors

Codes = NDArray[np.uint8]
MISSING = 127
MOST_VALUES = 48
PERSISTENT, WALKING, STEP_MEMORY = 0.6, 0.97, 0.25
_ROUND_SECONDS = [
    *(n * unit for unit in (1, 60) for n in (1, 2, 5, 10, 15, 30)),
    *(n * 3600 for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 7, 14, 28, 91, 364)),
]


class Feature(NamedTuple):
    """A variable (or one basket item) on the grid.

    A number's code c means bounds[c] <= value < bounds[c + 1]. Otherwise `values[c]` is the
    condition of code c, or None if it has none, and a condition takes one code.
    """

    variable: Variable
    family: tuple[str, str | None]  # A rule uses a family once: a column, or one item of it.
    codes: Codes
    bounds: Floats
    values: tuple[Condition | None, ...]

    @property
    def levels(self) -> int:
        """How many codes there are."""
        return len(self.values) or len(self.bounds) - 1

    @property
    def is_onset(self) -> bool:
        """Whether this is the start of an event, which an early warning foretells."""
        return any(value is not None and value.is_onset for value in self.values)

    def condition(self, low: int, high: int) -> Condition:
        """The condition for the codes from `low` up to but not including `high`."""
        if self.values and (value := self.values[low]) is not None:
            return value
        return bins.between(self.variable, self.bounds[low], self.bounds[high])

    def plainness(self, low: int, high: int) -> float:
        """How much a reader welcomes a condition: a band or a derived signal less than a limit."""
        if self.values:
            return 0.9
        return (
            0.8 * (0.8 if self.variable.signal else 1) * (0.7 if low and high < self.levels else 1)
        )

    def appeal(self) -> Floats:
        """A factor for each bound: 1 if open, a little less the more digits it has."""
        if self.values:
            return np.array([*(value is not None for value in self.values), 1.0])
        digits = [
            len(f"{abs(bound):.11e}".partition("e")[0].strip("0.").replace(".", ""))
            for bound in self.bounds[1:-1]
        ]
        return np.array([1, *(0.985 - 0.004 * count for count in digits), 1])


def features_of(vectors: Vectors, variable: Variable, grid: Grid) -> list[Feature]:
    """One feature for a variable, or one for each common item of a basket."""
    series = vectors.series(variable)
    states = bins.value_states(variable, series, 5, MOST_VALUES)
    if states is None:
        values = vectors.vectors[vectors.place(variable)]
        count = min(max(len(values) // 25, 10), 100)
        shares = np.arange(1, count) / count
        if count == 100:
            shares = np.r_[0.0025, 0.005, shares, 0.995, 0.9975]
        cuts = bins.readable_cuts(values, shares)[: MISSING - 1]
        laid = grid.lay(values)
        codes = np.where(np.isnan(laid), MISSING, np.searchsorted(cuts, laid, side="right"))
        bounds = np.r_[-np.inf, cuts, np.inf]
        return (
            [Feature(variable, (variable.column, None), codes.astype(np.uint8), bounds, ())]
            if len(cuts)
            else []
        )
    if states and states[0].has is not None:
        return [flag_feature(state, grid.lay(vectors.holds(state))) for state in states]
    codes = np.where(
        np.isnan(grid.lay(vectors.vectors[vectors.place(variable)])), MISSING, len(states)
    )
    for code, state in enumerate(states):
        codes[grid.lay(vectors.holds(state)) == 1] = code
    feature = Feature(
        variable, (variable.column, None), codes.astype(np.uint8), np.empty(0), (*states, None)
    )
    return [feature] if states else []


def flag_feature(condition: Condition, holds: Floats) -> Feature:
    """The feature of one condition, from where it holds (1), fails (0) or is unknown (NaN)."""
    codes = np.where(np.isnan(holds), MISSING, holds).astype(np.uint8)
    return Feature(
        condition.variable, (condition.column, condition.has), codes, np.empty(0), (None, condition)
    )


def derived(vectors: Vectors, columns: list[str]) -> list[Variable]:
    """The signals worth trying: of each slow number, its change and its distance from normal."""
    axis, signals = vectors.table.axis, []
    by_period = axis.kind in ("trading", "months")
    brief = round_span(axis, 1 if by_period else 5)
    day = DAY / (axis.step_seconds or 1e-9)
    long = round_span(axis, day if 12 <= day <= len(axis) / 8 else min(len(axis) / 25, 2000))
    for name in columns:
        series = vectors.series(Variable(name))
        if bins.value_states(Variable(name), series, len(series)) is not None:
            continue
        values = vectors.vectors[vectors.place(Variable(name))]
        if (held := memory(values)) > PERSISTENT:
            kind = PercentChange if by_period and np.nanmin(values) > 0 else Change
            # In a series that walks, such as a price, all the news is in the last step.
            walks = held > WALKING and abs(memory(np.diff(values))) < STEP_MEMORY
            spans: list[tuple[type[Change | PercentChange | MinusMedian], int]]
            spans = [(kind, brief), *[(kind, 1)] * (walks and brief > 1)]
            spans += [(MinusMedian, long)] * (long >= 3 * brief)
            signals += [
                Variable(name, k(Duration.of_steps(n, axis.step_seconds))) for k, n in spans
            ]
    if axis.kind == "clock" and 4 <= day <= len(axis) / 4:
        signals.append(Variable(CLOCK_COLUMN, HOUR))
    return signals


def round_span(axis: TimeAxis, steps: float) -> int:
    """About that many steps, as a length that reads well."""
    step = axis.step_seconds
    spans = [n * 10**power for power in range(7) for n in (1, 2, 5)]
    if step is not None and axis.kind == "clock":
        whole = [
            round(s / step)
            for s in _ROUND_SECONDS
            if s >= step and abs(s / step - round(s / step)) < 1e-6
        ]
        spans = [span for span in whole if steps / 2.5 <= span <= steps * 2.5] or spans
    return int(min(spans, key=lambda span: abs(math.log(span / max(steps, 1)))))


def memory(values: Floats) -> float:
    """The correlation of each value with the next."""
    present = values[~np.isnan(values)]
    if len(present) < 3:
        return 0.0
    centred = present / max(np.abs(present).max(), 1e-300)
    centred -= centred.mean()
    return float(centred[1:] @ centred[:-1] / max(centred @ centred, 1e-300))
