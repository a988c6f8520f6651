"""One rule on trial: its test on rows that no search saw, its gain, and why it may have failed."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Floats, Integers, Singles
from whenthen.counting.rows import outcomes, when_rows
from whenthen.judge import chance
from whenthen.judge.baseline import Baselines, Regression
from whenthen.judge.constants import LEAST_EPISODES, LEAST_ROWS
from whenthen.judge.cycles import CALENDAR, DAILY, OWN_CYCLE, Cycle
from whenthen.judge.timeline import throughout
from whenthen.rules.rule import Counts, Rule
from whenthen.tasks import stop_if_cancelled

CONFIRMED = "beats chance on rows kept from the search"
NEW = "beats chance on this data"
CHANCE, FEW = "no better than chance", "too few episodes"
ALL_SEEN = "the search saw all these rows"
DETAILS = {
    "verdict": pl.String(),
    "reason": pl.String(),
    "p_value": pl.Float64(),
    "expected": pl.Float64(),
    "interval": pl.List(pl.Float64),
    "holdout": pl.Struct(dict.fromkeys(Counts._fields, pl.Int64)),
}


class Finding(NamedTuple):
    """What a trial showed. `p_value` is None if the rule could not be tested."""

    doubt: str  # The likeliest reason, should the rule fail.
    counts: Counts  # Within the rule's period, or since it began.
    holdout: Counts  # The part of those that no search saw.
    p_value: float | None = None
    expected: float | None = None
    explained: float = 0.0  # WHEN's share of the variance that the baseline leaves in THEN.
    worth: float = 1.0  # What a firing is worth as a trial.

    @property
    def by_cycle(self) -> bool:
        """Whether the doubt is that both sides follow one cycle."""
        return self.doubt in (DAILY, CALENDAR, OWN_CYCLE)

    def details(self, confirmed: bool, counts: Counts) -> dict[str, Any]:
        """What a rule carries, given its counts on all the rows that it speaks of."""
        expected, interval = self._figures(counts)
        return {
            "verdict": "confirmed" if confirmed else "unconfirmed",
            "reason": self.doubt
            if not confirmed
            else NEW
            if self.holdout == self.counts
            else CONFIRMED,
            "p_value": self.p_value,
            "expected": expected,
            "interval": interval,
            "holdout": self.holdout._asdict(),
        }

    def _figures(self, counts: Counts) -> tuple[float | None, list[float] | None]:
        """`expected` and `interval`, for counts on all the rows of which these are a sample."""
        here, there, confidence = self.counts.base_rate, counts.base_rate, counts.confidence
        if self.expected is None or confidence is None or not here or there is None:
            return self.expected, None
        interval = chance.confidence_interval(confidence, self.worth * counts.when)
        if here == there or 1 in (here, there):
            return self.expected, interval
        # A sample that was drawn for its rare events has more of them.
        ratio = there / (1 - there) * (1 - here) / here
        return self.expected * ratio / (1 + self.expected * (ratio - 1)), interval


def own_counts(rule: Rule) -> Counts:
    """A counted rule's counts on the rows that it speaks of."""
    assert rule.counts is not None
    return Counts(**rule.recent) if rule.recent else rule.counts


def examine(baselines: Baselines, rule: Rule, unseen: Flags) -> Finding:
    """Try a rule on the pairs whose outcomes lie in the unseen slots."""
    stop_if_cancelled()
    return _Trial(baselines, rule).finding(unseen)


class _Trial:
    """A rule's observed pairs, by the slots where WHEN is read and where THEN is due."""

    def __init__(self, baselines: Baselines, rule: Rule) -> None:
        self.baselines, self.rule, self.timeline = baselines, rule, baselines.timeline
        timeline, vectors = self.timeline, self.timeline.vectors
        outcome = timeline.lay(outcomes(vectors, rule.then, rule.lag, rule.earliest))
        scope = self._scope()
        self.paired = scope & (timeline.axis.partners(rule.lag) >= 0)[timeline.row]
        self.slots = np.flatnonzero(scope & ~np.isnan(outcome))
        self.due = np.minimum(self.slots + rule.lag, len(timeline) - 1)
        self.when = timeline.lay(when_rows(vectors, rule).astype(np.float64)).astype(np.float32)
        self.fires, self.hits = self.when[self.slots] == 1, outcome[self.slots] == 1

    def _scope(self) -> Flags:
        """The slots of the rule's period. One that lies outside the data does not count."""
        rule, timeline = self.rule, self.timeline
        scope, place = timeline.filled, timeline.units[0].axis.positions
        if rule.period:
            start, end = place(rule.period)
            inside = scope & (timeline.position >= start) & (timeline.position <= end)
            scope = inside if inside.any() else scope
        if rule.since is not None:
            inside = scope & (timeline.position >= place([rule.since])[0])
            scope = inside if inside.any() else scope
        if rule.recurring:
            seconds = timeline.axis.cycle_seconds(rule.recurring.every)
            scope = scope & rule.recurring.covers(seconds)[timeline.row]
        return scope

    def _counts(self, among: Flags) -> Counts:
        due = np.minimum(np.flatnonzero(self.paired) + self.rule.lag, len(among) - 1)
        kept = among[self.due]
        fires, hits = self.fires & kept, self.hits & kept
        return Counts(
            *(int(np.count_nonzero(x)) for x in (among[due], kept, fires, hits, fires & hits))
        )

    def finding(self, unseen: Flags) -> Finding:
        rule, fires, hits = self.rule, self.fires, self.hits
        found = Finding(FEW, self._counts(np.ones_like(unseen)), self._counts(unseen))
        if not fires.any():
            return found._replace(doubt="its conditions never held")
        if len(self.slots) < LEAST_ROWS // 2:
            return found
        subjects = self.baselines.subjects(rule.then, rule.lag)
        terms = self.baselines.terms(subjects, self.due, max(1, rule.lag))
        terms = np.vstack([terms, *self._chances(terms)])
        pair = np.array([fires, hits], dtype=np.float32)
        forecast = Regression(terms).fitted(pair)
        when, then = pair - forecast
        inflation = chance.variance_inflation(when, then)
        episodes = np.cumsum(np.diff(self.slots[fires], prepend=self.slots[0]) > inflation)
        by_past = expected = _expected(forecast[1], hits, fires)
        if not rule.lag:  # Such a rule reads one column off another, with no past to go by.
            by_clock = Regression(self.baselines.terms(subjects, self.due, None)).fitted(pair[1:])
            expected = _expected(by_clock[0], hits, fires)
        found = found._replace(
            expected=expected,
            explained=_explained(when, then),
            worth=chance.effective_share(hits[fires].astype(np.float64), episodes),
        )
        if not found.holdout.observed:
            return found._replace(doubt=ALL_SEEN)
        tested = (throughout(unseen, rule.lag) & self.baselines.fresh(subjects))[self.due]
        if (
            len(np.unique(episodes[tested[fires]])) < LEAST_EPISODES
            or tested.sum() < LEAST_ROWS // 2
        ):
            return found
        cycles = self.baselines.cycles(subjects)
        named = [(cycle.name, cycle.decoy(self.when, self.timeline.unit)) for cycle in cycles]
        drifting = [(cycle.name, cycle.drifting_decoy(self.when)) for cycle in cycles[:1]]
        named = [(name, each[self.slots]) for name, each in named + drifting if each is not None]
        p_value = 1.0
        if hits[fires].mean() > expected and (fires & hits & tested).any():
            series = np.array([hits, fires, *(fires - decoy for _, decoy in named)], np.float32)
            p_value = self._test(terms, series, tested, cycles)
        doubt = self._doubt(by_past, when * then, named)
        return found._replace(p_value=p_value, doubt=doubt)

    def _chances(self, terms: Singles) -> list[Singles]:
        """For each bound of THEN on a number, the chance that the forecast ends up beyond it.

        These let a linear fit follow the S-curve of a probability.
        """
        curves, regression = [], Regression(terms)
        for condition in self.rule.then:
            if not (condition.is_range and self.baselines.is_number(condition.variable)):
                continue
            values = self.baselines.values(condition.variable)[self.due]
            if np.isnan(values).all():
                continue
            least, most = np.nanquantile(values[:: 1 + len(values) // 1000], [0.002, 0.998])
            if not least < most:
                continue
            scaled = np.nan_to_num((values.clip(least, most) - least) / (most - least), nan=0.5)
            forecast = regression.fitted(scaled.astype(np.float32)[None])[0]
            error = float(np.abs(scaled - forecast).mean()) + 1e-9
            for bound in filter(np.isfinite, condition.closed_bounds):
                place = float((np.clip(bound, least, most) - least) / (most - least))
                curves.append(np.tanh((forecast - place) / (1.5 * error)))
        return curves

    def _test(self, terms: Singles, series: Singles, tested: Flags, cycles: list[Cycle]) -> float:
        """The p value of THEN against WHEN, and against WHEN less each decoy: the worst of them.

        A rule has to pass them all, so they need not share the risk (Berger 1982).
        """
        rows = np.flatnonzero(tested)
        terms, series = terms.take(rows, axis=1), series.take(rows, axis=1)
        then, *whens = Regression(terms).residuals(series)
        unit, instants = self.timeline.unit[self.slots[rows]], self.timeline.instant[self.due[rows]]
        overlap = self.rule.lag - self.rule.earliest + 1 if self.rule.earliest is not None else 1
        tests = []
        for when in whens:
            alike = (cycle.neighbours(self.due[rows]) for cycle in cycles)
            if len(self.timeline.units) > 1:  # Units that differ throughout are no evidence.
                when -= _means(when, unit)[unit]
            tests.append(chance.z_score(when, then, instants, overlap, alike))
            if tests[-1] <= 0:
                break
        # The fit used up some of the rows' freedom, and so made the residuals too small.
        freedom = max(0.0, 1 - len(terms) / len(rows))
        return chance.p_value(min(tests) * freedom**0.5)

    def _doubt(self, by_past: float, products: Singles, decoys: list[tuple[str, Singles]]) -> str:
        fires, base = self.fires, self.hits.mean()
        gain = self.hits[fires].mean() - base
        if gain > 0 and by_past - base >= gain / 2:
            for name, decoy in decoys:
                if decoy @ (self.hits - base) >= gain * fires.sum() / 2:
                    return name
        if by_past - base >= 0.75 * gain > 0:
            return "its own past predicts it"
        return "faded later" if _faded(products, self.timeline.instant[self.slots]) else CHANCE


def _expected(forecast: Singles, hits: Flags, fires: Flags) -> float:
    """The mean forecast where WHEN holds. A linear fit can leave 0 to 1, so it is cut to that."""
    chances = forecast.clip(0, 1).astype(np.float64)
    return min(1.0, float(chances[fires].mean() * hits.mean() / (chances.mean() or 1)))


def _explained(when: Singles, then: Singles) -> float:
    both = max(0.0, float(when @ then))
    return both**2 / (float(when @ when) * float(then @ then) + 1e-6)


def _means(values: Singles, groups: Integers) -> Floats:
    return np.asarray(np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))


def _faded(products: Singles, instants: Integers) -> bool:
    """Whether a rule stood out in the first half of its time and was gone in the last third."""
    sums = np.bincount((instants - instants.min()) * 30 // (np.ptp(instants) + 1), products, 30)
    early, late = sums[:15], sums[20:]
    return bool(early.mean() > early.std() and late.mean() < early.mean() / 4)
