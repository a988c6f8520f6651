"""The rows of the log that a page carries for each charted rule.

A rule gets every row while there is room. After that it gets buckets of rows, but still every row
around each listed episode. Each column of numbers is one block, which exact rules share.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from whenthen.arrays import Floats, Integers
from whenthen.counting.recount import Recount
from whenthen.rules.condition import Condition, Variable, printable
from whenthen.rules.durations import DAY, SECOND
from whenthen.show.drawing.buckets import THOUSAND, Buckets, Ruler
from whenthen.show.drawing.episodes import Episodes
from whenthen.show.drawing.traces import LANE, Trace
from whenthen.show.page import packing
from whenthen.table.table import kind_of
from whenthen.table.vectors import Vectors

EXACT_ROWS = 2_000_000
"""A browser takes seconds to unpack more."""
VALUE_BYTES = 3
"""The least that a distinct value takes; it spares packing a column that cannot fit."""
MOST_EPISODES, LATER_EPISODES, THINNED_EPISODES = 5_000, 50, 24
"""How many are listed for each rule of a short list, for a later rule, and for a thinned one."""
LEAST_BUCKETS, SHARED_BUCKETS = 1_000, 10_000
"""Thinned rules share the buckets, but each has at least one for each pixel."""
ASSURED, THINNED_BYTES = 10, 200_000
"""Room is kept for a short list's rules, at about the most that a thinned one takes."""
RULE_BYTES = 100_000
"""The most that a rule's own block takes, with all the episodes that it may list."""
Record = dict[str, Any]


class Sheet:
    """Columns with a value for each of some buckets, each packed once."""

    def __init__(self, name: str, buckets: Buckets) -> None:
        self.name, self.buckets = name, buckets
        self.is_exact = bool(buckets.sizes.max() == 1)
        self.names: dict[Hashable, str] = {}
        self.fresh: dict[str, str] = {}

    def column(self, key: Hashable, make: Callable[[], Floats | Integers]) -> Record:
        """How the script is told of a column. A key of None is never shared."""
        key = len(self.names) if key is None else key
        if key not in self.names:
            self.names[key] = name = f"{self.name}-{len(self.names)}"
            self.fresh[name] = packing.column(make())
        return {"column": self.names[key]}

    def own(self, values: Floats | Integers) -> Record:
        """The same for a column of one rule's."""
        return self.column(None, lambda: values)

    def take(self) -> dict[str, str]:
        """The blocks made since the last call."""
        fresh, self.fresh = self.fresh, {}
        return fresh


class Readings:
    """The series of a page's rules. `thinned` are the rules that did not get every row."""

    def __init__(self, recount: Recount) -> None:
        self.recount, self.axis, self.vectors = recount, recount.axis, Vectors(recount.table)
        self.ruler = Ruler.of(self.axis)
        self.thinned: list[int] = []
        self._whole: set[Variable] = set()

    @cached_property
    def _exact(self) -> Sheet:
        return Sheet("all", Buckets.of(self.axis, self.ruler, 1, np.ones(len(self.axis), bool)))

    def of(self, at: int, room: int) -> tuple[Record, dict[str, str]]:
        """What the script needs to draw a rule, and its new blocks, given the bytes left."""
        trace, rules = Trace(self.recount, at, self.vectors), len(self.recount.rules)
        room -= THINNED_BYTES * max(0, min(rules, ASSURED) - at - 1)
        lacking = {*_variables(trace.rule.when + trace.rule.then)} - self._whole
        # Once a rule has not fitted, no more columns are packed on the chance that they might.
        hopeful = not (lacking and self.thinned) and len(self.axis) <= EXACT_ROWS
        if hopeful and VALUE_BYTES * sum(map(self._distinct, lacking)) <= room:
            listed = trace.episodes.sample(MOST_EPISODES if at < ASSURED else LATER_EPISODES)
            known = dict(self._exact.names)
            record, blocks = _Record(trace, self._exact, self.ruler).of(listed), self._exact.take()
            if sum(map(len, blocks.values())) + RULE_BYTES <= room:
                self._whole |= lacking
                return record, blocks
            self._exact.names = known
        self.thinned.append(at)
        listed, exact = trace.episodes.sample(THINNED_EPISODES), np.zeros(len(self.axis), bool)
        for first, end in (trace.close_up(), *zip(*listed.close_ups(len(exact)), strict=True)):
            exact[first:end] = True
        most = max(LEAST_BUCKETS, SHARED_BUCKETS // rules)
        sheet = Sheet(str(at), Buckets.of(self.axis, self.ruler, most, exact))
        return _Record(trace, sheet, self.ruler).of(listed), sheet.take()

    def _distinct(self, variable: Variable) -> int:
        series = self.vectors.series(variable)
        return cast(int, series.approx_n_unique()) if kind_of(series) == "number" else 0


def _variables(conditions: tuple[Condition, ...]) -> list[Variable]:
    """What some conditions read: the file's own columns, and any signal derived from them."""
    read = (each for c in conditions for each in (*map(Variable, c.columns), c.variable))
    return list(dict.fromkeys(read))


class _Record:
    """One rule on a sheet, in the form that `assets/series.js` reads."""

    def __init__(self, trace: Trace, sheet: Sheet, ruler: Ruler) -> None:
        self.trace, self.sheet, self.ruler, self.buckets = trace, sheet, ruler, sheet.buckets
        self.first_rows = self.buckets.cuts[:-1]

    def of(self, listed: Episodes) -> Record:
        trace, sheet, rule = self.trace, self.sheet, self.trace.rule
        panels = [
            panel.look
            | self._range(
                panel.condition if panel.look["kind"] == LANE else panel.condition.variable,
                partial(trace.values, panel),
                panel.shifted,
            )
            for panel in trace.panels()
        ]
        *_, held, missed = outcomes = [
            look | {"high": sheet.own(self.buckets.count(marked))}
            for look, marked in trace.outcomes()
        ]
        first, end = listed.close_ups(len(trace.axis))
        places = {"start": listed.start, "focus": listed.focus, "first": first, "last": end - 1}
        episodes = {name: self.buckets.holding(rows) for name, rows in places.items()}
        episodes |= {"rows": listed.rows, "held": listed.held, "missed": listed.missed}
        return {
            "cuts": sheet.column("cuts", lambda: self.buckets.cuts),
            "edges": sheet.column("edges", lambda: self.buckets.edges),
            "step": self.ruler.step / THOUSAND,
            "span": self.ruler.span(*trace.close_up()),
            "due": (rule.earliest or int(rule.warns), rule.lag) if trace.is_ranged else None,
            "panels": panels,
            "outcomes": outcomes,
            "held": held["high"],
            "missed": missed["high"],
            "unknown": sheet.own(self.buckets.count(trace.fired & ~trace.held & ~trace.missed)),
            "idle": "WHEN does not hold" + ", or is outside its hours" * bool(rule.recurring),
            "times": self._times(False),
            "outcome_times": self._times(True),
            "when": self._readings(rule.when, False),
            "then": self._readings(rule.then, True),
            "episodes": {name: values.tolist() for name, values in episodes.items()}
            | {"total": len(trace.episodes.start)},
        }

    def _via(self) -> Record:
        """On an exact sheet, the bucket of each bucket's outcome, by which the script shifts."""
        rule, buckets = self.trace.rule, self.buckets
        key = "via", rule.lag, (rule.earliest, rule.then) if self.trace.is_ranged else None

        def outcome_buckets() -> Integers:
            found = buckets.holding(self.trace.outcome_rows[self.first_rows])
            return np.where(buckets.sizes > 0, found, -1)

        return {"via": self.sheet.column(key, outcome_buckets)}

    def _range(self, key: Hashable, values: Callable[[], Floats], shifted: bool) -> Record:
        """Each bucket's least and greatest value, at its own rows or at their outcomes'."""
        if self.sheet.is_exact:
            column = self.sheet.column(key, lambda: self.buckets.extremes(values())[0])
            return dict.fromkeys(("low", "high"), column | self._via() if shifted else column)
        low, high = self.buckets.extremes(self.trace.at_outcome(values()) if shifted else values())
        return {
            "low": self.sheet.column((key, shifted, "low"), lambda: low),
            "high": self.sheet.column((key, shifted, "high"), lambda: high),
        }

    def _readings(self, conditions: tuple[Condition, ...], shifted: bool) -> list[Record]:
        """What the cursor reads out: each value, and whether a test holds that none shows."""
        vectors, found = self.trace.vectors, []
        kinds = {each: kind_of(vectors.series(each)) for each in _variables(conditions)}
        for variable in (each for each, kind in kinds.items() if kind != "items"):
            values = vectors.vectors[vectors.place(variable)]
            labels = vectors.labels(variable) if kinds[variable] == "category" else None
            name = str(variable) if variable.signal else printable(variable.column)
            look: Record = {"name": name, "labels": labels and [*map(printable, labels)]}
            look |= {"derived": variable.signal is not None}
            found.append(look | self._range(variable, values.copy, shifted))
        for test in conditions:
            timed = test.timing and not (shifted and self.trace.rule.warns)
            if timed or kinds[test.variable] == "items":
                holds = self._range(test, partial(vectors.holds, test), shifted)
                found.append({"name": str(test), "labels": ["no", "yes"]} | holds)
        return found

    def _times(self, shifted: bool) -> Record:
        """The clock, its offset or the row number, at each bucket's first row or its outcome's."""
        axis = self.trace.axis
        parts = {"wall": axis.wall, "offset": axis.offsets}
        parts = {"row": axis.ticks + 1} if axis.wall is None else parts
        found: Record = {"dates": axis.wall is not None and not (axis.wall % (DAY * SECOND)).any()}
        for name, values in parts.items():
            if values is None:
                continue
            if shifted and not self.sheet.is_exact:
                rows = self.trace.outcome_rows[self.first_rows]
                known = (rows >= 0) & (self.buckets.sizes == 1)
                found[name] = self.sheet.own(np.where(known, values[rows], np.nan))
            else:
                column = self.sheet.column(name, values[self.first_rows].copy)
                found[name] = column | self._via() if shifted else column
        return found
