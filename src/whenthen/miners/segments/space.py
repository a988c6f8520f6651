"""The candidates of a segment search, and how they are counted."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.bits import Pairing
from whenthen.counting.index import RangeIndex, RuleBatch, cuts_of
from whenthen.counting.ranges import SCOPE
from whenthen.errors import unknown
from whenthen.miners import run
from whenthen.options.papers import SegmentOptions
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.durations import DAY
from whenthen.rules.rule import Recurring
from whenthen.table import bins
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

MAX_VALUES = 64  # A category offers its commonest values; rarer ones could back no rule.
SHARES = np.arange(1, 100) / 100  # Bounds are sought near the percentiles.


class Candidates(NamedTuple):
    """Rules as arrays. Slots hold WHEN conditions, then THEN conditions; a side of 0 is unused.

    A range is low <= value <= high. Where periods recur, `period` holds seconds into the cycle
    (both included); otherwise it holds rows [first, last).
    """

    features: Integers  # (rules, slots)
    lows: Floats
    highs: Floats
    sides: Integers
    period: Integers  # (rules, 2)

    def take(self, rules: Integers) -> "Candidates":
        """Some of the rules."""
        return Candidates._make([array.take(rules, axis=0) for array in self])

    @classmethod
    def join(cls, parts: Sequence["Candidates"]) -> "Candidates":
        """All the rules of several sets."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Testable(NamedTuple):
    """A feature, which a condition can test: a number, a category, or one basket item."""

    variable: Variable
    vector: int
    values: dict[float, Condition]  # By their code. Empty for a number.
    is_target: bool


class SegmentSpace:
    """A table's features and periods, indexed for counting."""

    def __init__(
        self, table: Table, options: SegmentOptions, runner: Runner, *, searched: bool
    ) -> None:
        """Index the table. Unless it is to be `searched` itself, its cuts get no bitsets."""
        self.axis, self.recurring = table.axis, options.recurring
        vectors = Vectors(table)
        self.features = _features(vectors, options)
        self.columns = len({f.variable.column for f in self.features})
        self.vector = np.array([feature.vector for feature in self.features], dtype=np.int64)
        self.numeric = np.array([not feature.values for feature in self.features], dtype=bool)
        self.is_target = np.array([feature.is_target for feature in self.features], dtype=bool)
        names = [feature.variable.column for feature in self.features]
        self.column = np.array([names.index(name) for name in names], dtype=np.int64)
        # A family is a column with its signals, or one basket item.
        self.family = np.array(
            [
                -1 - at if any(c.has is not None for c in feature.values.values()) else column
                for at, (feature, column) in enumerate(zip(self.features, self.column, strict=True))
            ]
        )
        self.clash = self._clashes()
        self.grids = [
            np.array(list(f.values), dtype=np.float64)
            if f.values or options.paper
            else np.r_[-np.inf, bins.readable_cuts(vectors.vectors[f.vector], SHARES), np.inf]
            for f in self.features
        ]
        self.sizes = np.array([len(grid) for grid in self.grids], dtype=np.int64)
        self.padded = np.full((len(self.grids), self.sizes.max(initial=1)), np.inf)
        for row, grid in zip(self.padded, self.grids, strict=True):
            row[: len(grid)] = grid
        self._repeats_an_hour = not np.diff(self.axis.timeline).all()
        self.unlagged = Pairing.of(self.axis, 0)
        self.intervals = _intervals(table, options.interval)
        if self.recurring:
            vectors.vectors.append(self.axis.cycle_seconds(self.recurring))
        self.cycle = DAY * (7 if self.recurring == "week" else 1)
        self._cuts = {
            feature.vector: cuts_of(grid, grid) if feature.values else grid
            for feature, grid in zip(self.features, self.grids, strict=True)
        }
        indexed = vectors.vectors or [np.zeros(1)]
        self.index = RangeIndex(indexed, runner, self._cuts if searched else None)

    def _clashes(self) -> Flags:
        """Which features (features, features) no rule may pair, as one would restate the other.

        Those are of one family, or a difference and anything else that reads its columns.
        """
        family = self.family[:, None]
        clash: Flags = family == family.T
        reads = [set(feature.variable.columns) for feature in self.features]
        for at, own in enumerate(reads):
            if len(own) > 1:
                clash[at] = clash[:, at] = [bool(own & other) for other in reads]
        return clash

    def take(self, rows: Integers, runner: Runner) -> "SegmentSpace":
        """The same features and bounds on some of the rows. It must have no intervals."""
        part = copy.copy(self)
        part.axis = self.axis.take(rows)
        part.unlagged = Pairing.of(part.axis, 0)
        vectors = [values[rows] for values in self.index.values]
        part.index = RangeIndex(vectors, runner, self._cuts)
        return part

    def count(self, rules: Candidates, pairing: Pairing) -> Integers:
        """The five counts of each rule, in its period."""
        batch = RuleBatch(self.vector[rules.features], rules.lows, rules.highs, rules.sides)
        if self.recurring:
            scope = (len(self.index.values) - 1, rules.period[:, 0], rules.period[:, 1], SCOPE)
            batch = RuleBatch._make(map(_appended, batch, scope))
        return self.index.tally(pairing, batch, self.windows(rules.period)[:, None])[:, 0]

    def recurrence(self, period: Integers) -> Recurring:
        """A candidate's period, where periods recur."""
        return Recurring._make([self.recurring, *period.tolist()])

    def windows(self, period: Integers) -> Integers:
        """The rows [first, last) that each period can touch."""
        if self.recurring:
            return np.tile([0, len(self.axis)], (len(period), 1))
        if self._repeats_an_hour:
            times = self.axis.timeline[period - np.array([0, 1])]
            return np.stack(self.axis.rows_between(times[:, 0], times[:, 1]), axis=1)
        return period


def _appended(slots: NDArray[Any], extra: object) -> NDArray[Any]:
    wider = np.empty((len(slots), slots.shape[1] + 1), dtype=slots.dtype)
    wider[:, :-1], wider[:, -1] = slots, extra
    return wider


def _features(vectors: Vectors, options: SegmentOptions) -> list[Testable]:
    targets = run.targets(vectors.table, options.target)
    features = []
    for variable in vectors.table.variables:
        if variable == Variable(options.interval or ""):
            continue
        states = bins.value_states(variable, vectors.series(variable), 1, MAX_VALUES)
        by_vector: dict[int, dict[float, Condition]] = {}
        if states is None:
            by_vector[vectors.place(variable)] = {}
        for state in states or []:
            place, code, _ = vectors.resolve(state)
            by_vector.setdefault(place, {})[code] = state
        features += [Testable(variable, *pair, variable in targets) for pair in by_vector.items()]
    return features


def _intervals(table: Table, column: str | None) -> Integers | None:
    """The rows [first, last) of each run of one value in the interval column."""
    if column is None:
        return None
    if column not in table.frame:
        raise unknown("column", column, table.frame.columns)
    runs = table.frame[column].rle().struct.unnest()
    ends = runs["len"].cum_sum().to_numpy().astype(np.int64)
    named = runs["value"].is_not_null().to_numpy()
    rows = np.stack([ends - runs["len"].to_numpy(), ends], axis=1)
    return rows[named] if named.any() else rows
