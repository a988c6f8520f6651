"""A log thinned for drawing, and where on it each rule held and missed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.recount import Recount
from whenthen.rules.condition import Condition
from whenthen.rules.durations import SECOND
from whenthen.rules.rule import Counts, Rule
from whenthen.show import words
from whenthen.show.drawing import style
from whenthen.show.drawing.style import Rows
from whenthen.table.axis import TimeAxis
from whenthen.table.table import few_values, kind_of
from whenthen.table.vectors import Vectors

BUCKETS = 10_000
CLOSE_UP = 400
LINE, LANE, SCOPE, HELD, MISSED = "line", "lane", "scope", "held", "missed"
_WHEN, _BOTH = map(Counts._fields.index, ("when", "both"))


def buckets(axis: TimeAxis, most: int) -> tuple[Integers, Floats]:
    """Cuts that part the rows into about `most` buckets, and where each cut lies on a chart.

    A gap longer than a bucket gets an empty bucket, so that lines break there.
    """
    size = -(-len(axis) // most)
    gaps = np.diff(axis.ticks)
    long = np.flatnonzero(gaps > (size + 0.5) * axis.step)
    long = long[np.argsort(-gaps[long], kind="stable")[: most // 4]] + 1
    starts = np.union1d(np.arange(0, len(axis), size), long)
    cuts = np.sort(np.concatenate([starts, long, [len(axis)]]))
    if axis.wall is None:
        places, step = axis.ticks + 1.0, 1.0
    else:
        places, step = axis.wall / 1000, (axis.step_seconds or 0) * SECOND / 1000
    ending = np.append(cuts[1:] == cuts[:-1], True)
    edges = np.where(ending, places[cuts - 1] + step, places[cuts.clip(max=len(axis) - 1)])
    return cuts, np.maximum.accumulate(edges)


def extremes(values: Floats, cuts: Integers) -> tuple[Floats, Floats]:
    """Each bucket's least and greatest value, so that no peak is lost. NaN if it has none."""
    empty = cuts[1:] == cuts[:-1]
    low, high = (np.where(empty, np.nan, p.reduceat(values, cuts[:-1])) for p in (np.fmin, np.fmax))
    return low, high


def runs(marked: Flags) -> dict[str, list[int]]:
    """The cuts at which each run of marked buckets starts and ends.

    >>> runs(np.array([True, True, False, True]))
    {'start': [0, 3], 'end': [2, 4]}
    """
    changes = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return {"start": changes[::2].tolist(), "end": changes[1::2].tolist()}


@dataclass(frozen=True)
class Trace:
    """One rule on the log. Each part names what it draws by its place in `Traces.shared`."""

    conditions: Rows
    outcomes: Rows
    span: tuple[float, float]


class Traces:
    """The thinned series and runs of some rules. What rules share is kept once."""

    def __init__(self, recount: Recount, most: int = BUCKETS) -> None:
        self.recount, self.vectors = recount, Vectors(recount.table)
        self.cuts, self.edges = buckets(recount.axis, most)
        self.whole = float(self.edges[0]), float(self.edges[-1])
        self.shared: Rows = []
        self._places: dict[object, int] = {}
        self._extents: dict[int, tuple[float, float]] = {}

    def of(self, rules: Integers) -> list[Trace]:
        """The traces of some of the rules."""
        windows = np.stack([self.cuts[:-1], self.cuts[1:]], axis=1)
        counts = self.recount.tally(
            self.recount.slots.take(rules), np.broadcast_to(windows, (len(rules), *windows.shape))
        )
        return [
            self._trace(at, tally[:, _BOTH], tally[:, _WHEN] - tally[:, _BOTH])
            for at, tally in zip(rules.tolist(), counts, strict=True)
        ]

    def rows(self, parts: Rows) -> Rows:
        """Parts with what they share filled in, and cuts as places, as the page does to draw."""
        filled = [part | self.shared[part["shared"]] for part in parts]
        return [
            row | {"time": self.edges[:-1].tolist()}
            if row["kind"] == LINE
            else row | {end: self.edges[row[end]].tolist() for end in ("start", "end")}
            for row in filled
        ]

    def _trace(self, at: int, held: Integers, missed: Integers) -> Trace:
        rule: Rule = self.recount.rules[at]
        conditions, outcomes = [], []
        for side, members in (("WHEN", rule.when), ("THEN", rule.then)):
            later = f", {rule.delay} later" if side == "THEN" and rule.lag else ""
            for condition in members:
                name = style.label(f"{side} {condition}{'' if condition.is_onset else later}")
                drawn = self._line if self._is_line(condition) else self._lane
                conditions.append({"name": name, **drawn(condition)})
        first, last = self.recount.windows[at]
        inside = (self.cuts[1:] > max(first, self.recount.since[at])) & (self.cuts[:-1] < last)
        marks = {SCOPE: inside} if not inside.all() else {}
        names = {SCOPE: f"Claimed {words.scope(rule)}", HELD: "Held", MISSED: "Missed"}
        for kind, marked in (marks | {HELD: held > 0, MISSED: missed > 0}).items():
            outcomes.append({"name": names[kind], "kind": kind, "shared": self._keep(runs(marked))})
        return Trace(conditions, outcomes, self._close_up((held + missed > 0) & inside))

    def _close_up(self, fired: Flags) -> tuple[float, float]:
        """A stretch around the middle firing, chosen blind to whether the rule held there."""
        firings = np.flatnonzero(fired).tolist() or [0]
        length = min(CLOSE_UP, len(fired))
        first = int(np.clip(firings[len(firings) // 2] - length // 2, 0, len(fired) - length))
        return float(self.edges[first]), float(self.edges[first + length])

    def _keep(self, row: dict[str, Any]) -> int:
        self.shared.append(row)
        return len(self.shared) - 1

    def _is_line(self, condition: Condition) -> bool:
        series = self.vectors.series(condition.variable)
        if kind_of(series) != "number" or not series.count() or condition.has is not None:
            return False
        return condition.is_range or few_values(series) is None

    def _lane(self, condition: Condition) -> dict[str, Any]:
        if condition not in self._places:
            somewhere = extremes(self.vectors.holds(condition), self.cuts)[1] == 1
            self._places[condition] = self._keep(runs(somewhere))
        return {"kind": LANE, "shared": self._places[condition]}

    def _line(self, condition: Condition) -> dict[str, Any]:
        """The series' place, and the condition's band, which stops where the values do."""
        if condition.variable not in self._places:
            values = self.vectors.vectors[self.vectors.place(condition.variable)]
            low, high = extremes(values, self.cuts)
            place = self._places[condition.variable] = self._keep(
                {"low": _plain(low), "high": _plain(high)}
            )
            self._extents[place] = float(np.nanmin(low)), float(np.nanmax(high))
        place = self._places[condition.variable]
        bounds = condition.closed_bounds if condition.is_range else self._value(condition)
        floor, ceiling = np.clip(bounds, *self._extents[place]).tolist()
        outside = bounds[1] < floor or bounds[0] > ceiling
        return {
            "kind": LINE,
            "shared": place,
            "floor": floor,
            "ceiling": ceiling,
            "outside": bool(outside),
        }

    def _value(self, condition: Condition) -> tuple[float, float]:
        plain = Condition(condition.column, eq=condition.eq, signal=condition.variable.signal)
        return self.vectors.resolve(plain)[1:]


def _plain(values: Floats) -> list[float | None]:
    """Values to a hundred-thousandth of their spread, with None where they are missing."""
    spread = np.nanmax(values) - np.nanmin(values)
    if 1e-200 < spread < 1e200:
        values = values.round(5 - int(np.floor(np.log10(spread))))
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload,no-any-return]
