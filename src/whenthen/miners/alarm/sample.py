"""The training rows that a search sees, and each template on them as a small ordered code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel
from whenthen.counting.words import last_not_above
from whenthen.judge.events import Events
from whenthen.miners.alarm.templates import HOUR, Template
from whenthen.table.bins import roundest
from whenthen.table.levels import Levels
from whenthen.table.vectors import Vectors

Codes = NDArray[np.uint8]
MISSING = 63  # The code of an unknown value; all others are less.
# Neighbouring rows say much the same, so more than these add time and little else.
MOST_DUE, MOST_OTHERS = 3000, 7000
CUT_ROWS = 1000  # Of the rows due and of the others alike, those from which cuts are placed.
DUST = 2e-6  # As a share of a signal's range, a difference that no sensor could tell.


class Coded(NamedTuple):
    """A template on the sample. Code c means cuts[c - 1] <= value < cuts[c].

    The cuts of a number are quantiles of `levels`; a state or the hour has none of those.
    """

    template: Template
    codes: Codes
    cuts: Floats
    levels: Levels | None = None

    def bound(self, first: int, last: int) -> float:
        """The roundest number that serves for any of the cuts below the codes `first` to `last`."""
        if self.levels is None:
            return float(self.cuts[(first + last) // 2 - 1])
        low, high = np.searchsorted(self.levels.ordered, self.cuts[[first - 1, last - 1]]).tolist()
        leeway = len(self.levels) // MISSING // 2  # Half way to the next cut.
        below = self.levels.at(max(0, low - 1 - leeway))
        above = self.levels.at(min(len(self.levels) - 1, high + leeway))
        return roundest(below.high, above.low if below.high < above.low else above.high)


@dataclass(frozen=True, eq=False)
class Sample:
    """Open rows, with whether each is `due`, and the `weights` that undo their thinning."""

    rows: Integers
    due: Flags
    weights: Floats
    events: int

    @classmethod
    def of(cls, events: Events, random: np.random.Generator) -> "Sample":
        """The rows due, and those known not to be, each thinned if they are many."""
        weights = np.zeros(len(events))
        for kind, most in ((events.due, MOST_DUE), (events.calm, MOST_OTHERS)):
            rows = np.flatnonzero(kind)
            # One row from each of equal stretches: a fixed stride could fall in step with a cycle.
            edges = np.linspace(0, len(rows), min(most, len(rows)) + 1).astype(np.int64)
            weights[rows[random.integers(edges[:-1], edges[1:])]] = np.diff(edges)
        rows = np.flatnonzero(weights)
        return cls(rows, events.due[rows], weights[rows], len(events.rows))

    def features(self, templates: Sequence[Template], vectors: Vectors) -> list[Coded]:
        """The templates that vary on these rows."""
        # Half of the cuts go to the rows due, however few, since that is where bounds belong.
        kinds = np.flatnonzero(self.due), np.flatnonzero(~self.due)
        even = np.concatenate([rows[np.arange(CUT_ROWS) * len(rows) // CUT_ROWS] for rows in kinds])
        found = []
        for template in dict.fromkeys(templates):
            values, levels = template.values(vectors)[self.rows], None
            if template.condition == HOUR:
                cuts = np.arange(1.0, 24)
            elif template.condition.is_range:
                cuts = _cuts(levels := Levels(values[even]))
            else:
                cuts = np.ones(1)
            codes = np.empty(len(values), dtype=np.uint8)
            _encode(values, cuts, codes)
            if np.count_nonzero(np.bincount(codes)[:MISSING]) > 1:
                found.append(Coded(template, codes, cuts, levels))
        return found


def _cuts(levels: Levels) -> Floats:
    """Cuts of equal frequency. A value that takes up several gets one on either side."""
    ordered = levels.ordered
    if not len(ordered):
        return ordered
    values = ordered[np.arange(MISSING) * len(ordered) // MISSING]
    ends = ordered[[len(ordered) // CUT_ROWS, -1 - len(ordered) // CUT_ROWS]]  # Bar a wild value.
    dust = DUST * ends[1] - DUST * ends[0]
    firsts = np.searchsorted(ordered, values - dust)
    repeats = np.diff(firsts, prepend=-1) == 0
    places = np.unique(np.where(repeats, np.searchsorted(ordered, values + dust, "right"), firsts))
    return ordered.take(places[(places > 0) & (places < len(ordered))])


@kernel
def _encode(values: Floats, cuts: Floats, codes: Codes) -> None:
    """For each value, how many of some ascending cuts it reaches; MISSING for NaN."""
    for row in range(len(values)):
        if np.isnan(values[row]) or not len(cuts):
            codes[row] = MISSING
        else:
            codes[row] = last_not_above(cuts, values[row]) + (values[row] >= cuts[0])
