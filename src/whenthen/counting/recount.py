"""Given rules, counted on a table with the miners' own index."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.counting.bits import Pairing, word_count
from whenthen.counting.index import RangeIndex, RuleBatch
from whenthen.counting.ranges import EPISODES, OBSERVED, PAIRS, SCOPE, THEN, THENS, WHEN, WHENS
from whenthen.counting.rows import outcomes
from whenthen.rules import layout, measures
from whenthen.rules.details import OUTSIDE, is_ours
from whenthen.rules.rule import Recurring, parse_moment
from whenthen.rules.ruleset import RuleSet
from whenthen.rules.text import parse_recurring
from whenthen.table.axis import TimeAxis
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

MOST_NOTES = 3
TASK_WORDS = 1_000_000  # About a millisecond of counting, well above the cost of a task.


class Slots(NamedTuple):
    """Rules as arrays: each slot's position among the conditions, its side, and the lag.

    A negative lag counts THEN at the row itself, for the rows that have a partner that far on.
    """

    positions: Integers  # (rules, slots), -1 where unused
    sides: Integers
    lag: Integers  # (rules,)

    def take(self, rules: Integers) -> "Slots":
        """Some of the rules."""
        return Slots(*(array[rules] for array in self))


class Recount:
    """A rule set laid against a table. The last slot of each rule is its recurring period.

    `stated` has each rule's own conditions. `slots` are what is counted: the same, but that the
    THEN of a range of delays is one vector of its outcomes.
    """

    def __init__(self, rules: RuleSet, table: Table, runner: Runner) -> None:
        self.rules = rules = rules.compact().at_step(
            table.axis.step_seconds, trading=table.axis.kind == "trading"
        )
        self.table, self.axis, self.runner = table, table.axis, Runner(runner.workers)
        vectors = Vectors(table)
        tests = [vectors.resolve(condition) for condition in rules.conditions]
        self.notes = tuple(filter(None, map(vectors.misspelling, rules.conditions)))[:MOST_NOTES]
        scopes, cycles = {}, {}
        self.recurring: dict[int, Recurring] = {}  # By the position of its test.
        for text in rules.frame["recurring"].drop_nulls().unique().sort():
            every, start, end = self.recurring[len(tests)] = parse_recurring(text)
            if every not in cycles:
                cycles[every] = len(vectors.vectors)
                vectors.vectors.append(self.axis.cycle_seconds(every))
            scopes[text] = len(tests)
            tests.append((cycles[every], start, end))
        recurring = rules.frame["recurring"].replace_strict(
            scopes, default=-1, return_dtype=pl.Int64
        )
        parts = [
            *(layout.padded(rules.frame[s]) for s in layout.SIDES),
            recurring.fill_null(-1).to_numpy()[:, None],
        ]
        sides = [(part >= 0) * side for part, side in zip(parts, (WHEN, THEN, SCOPE), strict=True)]
        self.stated = Slots(np.hstack(parts), np.hstack(sides), rules.frame["lag"].to_numpy())
        self.slots = self._with_outcomes(vectors, tests)
        self.tests = np.array([*tests, (0, 0, 0)], dtype=np.float64)
        indexed = vectors.vectors or [np.zeros(len(table))]
        self.index = RangeIndex(indexed, self.runner, self._batch(self.slots).common_cuts())
        self._pairings: dict[int, Pairing] = {}

    def _with_outcomes(self, vectors: Vectors, tests: list[tuple[int, float, float]]) -> Slots:
        """The slots to count. Each distinct range of delays adds a vector and a test."""
        earliest = layout.earliest(self.rules.frame)
        ranged = np.flatnonzero(earliest >= 0)
        if not len(ranged):
            return self.stated
        positions, sides, lag = (array.copy() for array in self.stated)
        made: dict[tuple[tuple[int, ...], int, int], int] = {}
        for at in ranged.tolist():
            first, *others = own = np.flatnonzero(sides[at] == THEN)
            key = then, *delays = tuple(positions[at, own]), int(lag[at]), int(earliest[at])
            if key not in made:
                made[key] = len(tests)
                conditions = [self.rules.conditions[position] for position in then]
                vectors.vectors.append(outcomes(vectors, conditions, *delays))
                tests.append((len(vectors.vectors) - 1, 1, 1))
            positions[at, first], sides[at, others], lag[at] = made[key], 0, -lag[at]
        return Slots(positions, sides, lag)

    @cached_property
    def periods(self) -> tuple[Integers, Flags]:
        """Each period's ends on the axis's timeline, and which rules have one within the data."""
        period, timeline = self.rules.frame["period"], self.axis.timeline
        ends = np.stack([_positions(self.axis, period.list.get(end)) for end in (0, 1)], axis=1)
        inside = (ends[:, 1] >= timeline[0]) & (ends[:, 0] <= timeline[-1])
        return ends, inside & period.is_not_null().to_numpy()

    @cached_property
    def windows(self) -> Integers:
        """The rows [first, last) in which each rule is counted."""
        ends, inside = self.periods
        rows = np.stack(self.axis.rows_between(ends[:, 0], ends[:, 1]), axis=1)
        return np.where(inside[:, None], rows, [0, len(self.axis)])

    @cached_property
    def since(self) -> Integers:
        """The row from which each rule is recent; -1 if it is not, or the data ends before."""
        since = self.rules.frame["since"]
        rows = np.searchsorted(self.axis.timeline, _positions(self.axis, since))
        return np.where(since.is_not_null().to_numpy() & (rows < len(self.axis)), rows, -1)

    def pairing(self, lag: int) -> Pairing:
        """The pairing at a lag. Only the latest few are kept."""
        pairing = self._pairings.get(lag) or Pairing.of(self.axis, abs(lag))
        if lag < 0:
            pairing = pairing._replace(partners=pairing.rows)
        if len(self._pairings) < 128:
            self._pairings[lag] = pairing
        return pairing

    def _batch(self, slots: Slots) -> RuleBatch:
        vectors, lows, highs = (part[slots.positions] for part in self.tests.T)
        return RuleBatch(vectors.astype(np.int64), lows, highs, slots.sides)

    def tally(self, slots: Slots, windows: Integers, *, episodes: bool = False) -> Integers:
        """The counts of each rule in each window of (rules, windows, 2)."""
        counts = np.zeros((*windows.shape[:2], 5 + episodes), dtype=np.int64)
        order = np.argsort(slots.lag, kind="stable")
        size = max(16, TASK_WORDS // (word_count(len(self.axis)) + 50))
        groups = np.split(order, np.flatnonzero(np.diff(slots.lag[order])) + 1)
        tasks = [group[at : at + size] for group in groups for at in range(0, len(group), size)]

        def count(_: None, chosen: Integers) -> None:
            batch = self._batch(slots.take(chosen))
            pairing = self.pairing(int(slots.lag[chosen[0]]))
            counts[chosen] = self.index.tally(pairing, batch, windows[chosen], episodes=episodes)

        runner = self.runner.only_if(len(order) > size // 2)
        list(runner.map(count, None, tasks, "Counting rules"))
        return counts

    def counted(self) -> RuleSet:
        """The rules with this table's counts and episodes, by the convention that they record."""
        whole = len(self.axis)
        recent = np.stack([self.since.clip(0), np.where(self.since >= 0, whole, 0)], axis=1)
        windows = np.stack([self.windows, recent][: 1 + (self.since >= 0).any()], axis=1)
        found = self.tally(self.slots, windows, episodes=True)
        counts = found[:, 0]
        if measures.counts_all_rows(self.rules.settings):
            counts[:, OBSERVED], counts[:, WHENS], counts[:, THENS] = self._over_all_rows()
        columns = {
            "counts": layout.counts_column(counts),
            "episodes": pl.Series(
                np.where(self.since >= 0, found[:, -1, EPISODES], counts[:, EPISODES])
            ),
        }
        if "recent" in self.rules.frame or (self.since >= 0).any():
            columns["recent"] = layout.counts_column(found[:, -1], self.since >= 0)
        outside = self.rules.frame["period"].is_not_null() & pl.Series(~self.periods[1])
        frame, notes = self.rules.frame.with_columns(**columns), self.rules.notes + self.notes
        if "note" in frame and is_ours(frame["note"]):
            frame = frame.drop("note")
        if outside.any():
            if "note" not in frame:  # A note of the user's own stays.
                frame = frame.with_columns(note=pl.when(outside).then(pl.lit(OUTSIDE)))
            notes += (
                f"Rules whose period lies outside this data ({outside.sum():,}) "
                "are counted over all of it.",
            )
        return replace(self.rules, frame=frame, notes=notes)

    def _over_all_rows(self) -> tuple[Integers, Integers, Integers]:
        """Observed, when and then as the TSARM-UDP paper counts them: on every row."""
        positions, sides, lag = self.slots

        def without(side: int) -> Integers:
            alone = Slots(positions, np.where(sides == side, 0, sides), 0 * lag)
            return self.tally(alone, self.windows[:, None])[:, 0]

        when, then = without(THEN), without(WHEN)
        return when[:, PAIRS], when[:, WHENS], then[:, THENS]


def _positions(axis: TimeAxis, moments: pl.Series) -> Integers:
    """A column of moments on the axis's timeline; 0 where there is none."""
    positions, given = np.zeros(len(moments), dtype=np.int64), moments.drop_nulls().to_list()
    distinct = list(dict.fromkeys(given))
    known = dict(zip(distinct, axis.positions(list(map(parse_moment, distinct))), strict=True))
    positions[moments.is_not_null().to_numpy()] = [known[moment] for moment in given]
    return positions
