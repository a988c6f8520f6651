"""A log cut into buckets of rows for drawing, and where they lie on a chart's axis."""

from dataclasses import dataclass

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.rules.durations import SECOND
from whenthen.show.drawing.style import Clock
from whenthen.table.axis import TimeAxis

THOUSAND = 1000
"""Places are kept as whole thousandths of the axis's unit, a millisecond or a row."""
MOST_SHIFTS = 200
"""Two changes of the clock a year, for a century. Each lengthens the axis's label expression."""


@dataclass(frozen=True)
class Ruler:
    """Where each row lies, and a step's length.

    Rows lie by the time that has passed, so an hour that the clock repeats is drawn twice.
    """

    places: Integers
    step: int
    clock: Clock | None

    @classmethod
    def of(cls, axis: TimeAxis) -> "Ruler":
        """The ruler of a log."""
        if axis.wall is None:
            return cls((axis.ticks + 1) * THOUSAND, THOUSAND, None)
        step = round((axis.step_seconds or 0) * SECOND)
        if axis.kind != "clock":
            return cls(axis.wall, step, ())
        ahead = axis.wall - axis.ticks
        usual = int(np.partition(ahead, len(ahead) // 2)[len(ahead) // 2])
        places = axis.ticks + usual
        changes = np.flatnonzero(np.diff(ahead, prepend=usual))[:MOST_SHIFTS]
        # The axis may begin before the first row, whose clock then holds for it too.
        starts = np.where(changes > 0, places[changes], places[0] - step) / THOUSAND
        shifts = (ahead[changes] - usual) / THOUSAND
        return cls(places, step, tuple(zip(starts.tolist(), shifts.tolist(), strict=True)))

    def span(self, first: int = 0, end: int = 0) -> tuple[float, float]:
        """The rows [first, end) on the axis; by default, all."""
        last = int(self.places[end - 1]) + self.step
        return int(self.places[first]) / THOUSAND, last / THOUSAND


@dataclass(frozen=True)
class Buckets:
    """Bucket i holds the rows [cuts[i], cuts[i + 1]) and begins at the place `edges[i]`.

    A gap longer than a bucket gets an empty one, so that lines break there.
    """

    cuts: Integers
    edges: Integers

    @classmethod
    def of(cls, axis: TimeAxis, ruler: Ruler, most: int, exact: Flags) -> "Buckets":
        """A bucket for each row that is to be `exact`, and about `most` for all the rest."""
        size = -(-len(axis) // most)
        exact = exact | (size == 1)
        gaps = np.diff(axis.ticks, prepend=axis.ticks[0])
        long = np.flatnonzero(gaps > (size + 0.5) * axis.step)
        breaks = exact & (gaps >= 1.5 * axis.step)
        breaks[long[np.argsort(-gaps[long], kind="stable")[: most // 4]]] = True
        starts = exact | np.roll(exact, 1) | breaks
        starts[::size] = True
        cuts = np.append(np.repeat(np.arange(len(axis)), starts.astype(int) + breaks), len(axis))
        ending = np.append(cuts[1:] == cuts[:-1], True)
        places = ruler.places
        edges = np.where(ending, places[cuts - 1] + ruler.step, places.take(cuts, mode="clip"))
        return cls(cuts, edges)

    @property
    def sizes(self) -> Integers:
        """How many rows each bucket holds."""
        return np.diff(self.cuts)

    def holding(self, rows: Integers) -> Integers:
        """The bucket of each row; -1 for -1."""
        return np.searchsorted(self.cuts, rows, side="right") - 1

    def extremes(self, values: Floats) -> tuple[Floats, Floats]:
        """Each bucket's least and greatest value, so that no peak is lost. NaN if it has none."""
        low, high = (
            np.where(self.sizes > 0, pick.reduceat(values, self.cuts[:-1]), np.nan)
            for pick in (np.fmin, np.fmax)
        )
        return low, high

    def count(self, marked: Flags) -> Integers:
        """How many rows of each bucket are marked."""
        return np.add.reduceat(marked, self.cuts[:-1], dtype=np.int64) * (self.sizes > 0)

    def runs(self, marked: Flags) -> dict[str, list[float]]:
        """Where each run of buckets with a marked row starts and ends on the axis."""
        changes = np.flatnonzero(np.diff(self.count(marked) > 0, prepend=False, append=False))
        places = self.edges[changes] / THOUSAND
        return {"start": places[::2].tolist(), "end": places[1::2].tolist()}
