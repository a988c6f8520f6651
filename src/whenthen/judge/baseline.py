"""What a target's own past and its cycles predict, which a rule has to beat."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers, Singles
from whenthen.judge import cycles, freshness
from whenthen.judge.averages import by_phase, moving, standardised
from whenthen.judge.constants import AVERAGES, CYCLES_AVERAGED, LAST_CHANGES, RIDGE, STRATA
from whenthen.judge.cycles import Cycle
from whenthen.judge.timeline import Timeline
from whenthen.rules.condition import Condition, Variable
from whenthen.table.table import few_values, kind_of

Subject = Variable | Condition
"""A series of numbers, or of yes and no."""


class History(NamedTuple):
    """What is known of one series, slot by slot."""

    past: Singles  # (terms, slots), each from that slot and earlier ones.
    cycles: list[Cycle]
    usual: list[Singles]  # For each cycle, the series at this phase of the earlier ones.
    waves: list[Singles]  # Those of its own cycle.
    fresh: Flags


class Baselines:
    """The terms of a linear forecast, for any series of a timeline."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.calendar = cycles.calendar(timeline)
        self.history = lru_cache(max(4, 2_000_000 // len(timeline)))(self._history)

    def values(self, subject: Subject) -> Floats:
        """A series slot by slot, NaN where it is missing."""
        vectors = self.timeline.vectors
        if isinstance(subject, Condition):
            return self.timeline.lay(vectors.holds(subject))
        return self.timeline.lay(vectors.series(subject).to_numpy())

    def is_number(self, variable: Variable) -> bool:
        """Whether a variable is a quantity, and not a few states."""
        series = self.timeline.vectors.series(variable)
        return kind_of(series) == "number" and few_values(series) is None

    def subjects(self, then: Sequence[Condition], lag: int) -> list[Subject]:
        """The series whose past is THEN's own."""
        found: list[Subject] = []
        for condition in then:
            variable = condition.variable
            whole = condition.signal is not None and not variable.is_clock
            if whole:
                found += map(Variable, variable.columns)
            if not whole or condition.look_back(self.timeline.axis.step_seconds) > lag:
                found.append(variable if self.is_number(variable) else condition.untimed)
        return [*dict.fromkeys(found)]

    def fresh(self, subjects: Sequence[Subject]) -> Flags:
        """The slots where some of these series have a new reading."""
        return np.asarray(np.any([self.history(each).fresh for each in subjects], axis=0))

    def cycles(self, subjects: Sequence[Subject]) -> list[Cycle]:
        """The calendar's cycles, and the first series' own."""
        return self.history(subjects[0]).cycles

    def terms(self, subjects: Sequence[Subject], due: Integers, horizon: int | None) -> Singles:
        """(terms, outcomes): what is known, `horizon` steps before, of the slots that are due.

        Without a horizon, that is their cycles alone.
        """
        known = (due - (horizon or 0)).clip(0)
        parts = [(self._clock, due)]
        for history in map(self.history, subjects):
            parts += [(waves, due) for waves in history.waves]
            for cycle, usual in zip(history.cycles, history.usual, strict=True):
                if cycle.steps >= (horizon or 0):
                    parts += [(usual, due), (usual, known)] if horizon else [(usual, due)]
            parts += [(history.past, known)] if horizon else []
        ends = np.cumsum([len(rows) for rows, _ in parts])
        terms = np.empty((ends[-1], len(due)), dtype=np.float32)
        for (rows, slots), end in zip(parts, ends, strict=True):
            rows.take(slots, axis=1, out=terms[end - len(rows) : end], mode="clip")
        return terms

    @cached_property
    def _clock(self) -> Singles:
        """A constant, a trend, and the waves of the shortest calendar cycle."""
        instant = self.timeline.instant
        line = np.array([np.ones(len(instant)), instant / (instant.max() + 1) - 0.5], np.float32)
        return np.vstack([line, *(cycle.waves() for cycle in self.calendar[:1])])

    @cached_property
    def _frozen(self) -> Flags:
        return freshness.frozen(self.timeline)

    def _history(self, subject: Subject) -> History:
        unit, raw = self.timeline.unit, self.values(subject)
        values, states = standardised(raw, unit), self._states(subject)
        fresh = ~(freshness.stale(raw if states is None else states) | self._frozen)
        change = np.diff(values, prepend=values[0])
        past = [values, *(delayed(change, back) for back in range(LAST_CHANGES))]
        past += [*(values - moving(values, unit, AVERAGES))]
        past += [*moving(np.abs(change), unit, (1, AVERAGES[1]))]
        if isinstance(subject, Variable):
            past += bends(values)
        elif states is not None:  # Which state a column is in tells which comes next.
            codes, sizes = np.unique(states[~np.isnan(states)], return_counts=True)
            past += [states == code for code in codes[np.argsort(-sizes, kind="stable")[1:STRATA]]]
        past += [] if fresh.all() else [fresh.astype(np.float32)]
        own = cycles.sharpest(values, self.calendar)
        readings = np.where(np.isnan(raw), np.float32(np.nan), values)
        usual = [
            np.nan_to_num(by_phase(readings, unit, cycle.phase, CYCLES_AVERAGED))[None]
            for cycle in self.calendar + own
        ]
        waves = [cycle.waves() for cycle in own]
        return History(np.array(past, np.float32), self.calendar + own, usual, waves, fresh)

    def _states(self, subject: Subject) -> Floats | None:
        """For a value of a column, the codes of all that column's values."""
        if isinstance(subject, Variable):
            return None
        vectors = self.timeline.vectors
        if kind_of(vectors.series(subject.variable)) == "items":
            return None
        return self.timeline.lay(vectors.vectors[vectors.place(subject.variable)])


def bends(values: Singles) -> list[Singles]:
    """With standardised values themselves, these span the linear splines with three knots."""
    return [np.abs(values), np.maximum(values, 1), np.minimum(values, -1)]


def delayed(values: Singles, steps: int) -> Singles:
    """A series as it was some steps before; 0 at first."""
    return np.append(np.zeros(steps, values.dtype), values)[: len(values)] if steps else values


class Regression:
    """Least squares on some (terms, rows)."""

    def __init__(self, terms: Singles) -> None:
        self.terms = terms
        self._inverse = solve((terms @ terms.T).astype(np.float64), np.eye(len(terms)))

    def fitted(self, series: Singles) -> Singles:
        """The fit of each of (series, rows)."""
        return np.asarray((series @ self.terms.T @ self._inverse).astype(np.float32) @ self.terms)

    def residuals(self, series: Singles) -> Singles:
        """Each of (series, rows) less its fit."""
        return series - self.fitted(series)


def solve(gram: Floats, moments: Floats) -> Floats:
    """The normal equations, with a ridge for terms that repeat one another."""
    return np.asarray(np.linalg.solve(gram + np.diag(RIDGE * gram.diagonal() + 1e-12), moments))
