"""The search for rules whose "or" scores best: a beam for each new rule, then local improvement.

The score is van Rijsbergen's F measure of the rows on against the rows due, less a toll for each
condition. Its `beta` is how many times as much recall matters as precision. Each rule is scored
together with the others, so it is picked for what it adds to them.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel
from whenthen.miners.alarm.sample import MISSING, Coded, Codes, Sample
from whenthen.miners.alarm.templates import HOUR
from whenthen.tasks import stop_if_cancelled

BEAM, ROUNDS = 3, 3  # The drafts kept at each length, and the most changes made to one at a go.
# What a condition must add to the score. It is divided by the root of the number of events, as
# what luck can add shrinks so.
FAVOURED_TOLL, TOLL = 0.025, 0.05
FEW = 25  # With fewer events, one condition can fit several by accident, so tolls rise faster.
UPPER_SIDE, EITHER_SIDE, BAND = range(3)  # The ranges of its codes that a feature may take.


class Term(NamedTuple):
    """A feature's codes from `low` up to but not including `high`."""

    feature: int
    low: int
    high: int


Draft = tuple[Term, ...]
Drafts = tuple[Draft, ...]


class AlarmSearch:
    """Alarms of some features, for an `aim` that says how far each sampled row counts as due."""

    def __init__(
        self,
        sample: Sample,
        features: Sequence[Coded],
        aim: Floats | Flags,
        rules: int,
        terms: int,
    ) -> None:
        self.features, self.most_rules, self.most_terms = features, rules, terms
        tolls = [FAVOURED_TOLL if feature.template.favoured else TOLL for feature in features]
        self.tolls = np.array(tolls) / math.sqrt(sample.events) * max(1, FEW / sample.events)
        self.tallies = np.stack([sample.weights * aim, sample.weights])
        self.due = float(self.tallies[0].sum())
        self.codes = np.column_stack([feature.codes for feature in features])
        self.forms = np.array([(len(f.cuts) + 1, _form(f)) for f in features])
        self._holding: dict[Term, Flags] = {}

    def best(self, beta: float = 1, start: Drafts = ()) -> Drafts:
        """The best alarm found. To `start` from that of a nearby `beta` saves time."""
        drafts = self._improved(start, beta)
        while len(drafts) < self.most_rules:
            longer = self._improved((*drafts, self._new_rule(drafts, beta)), beta)
            if drafts and self.score(longer, beta) <= self.score(drafts, beta):
                break
            drafts, settled = longer, len(longer) <= len(drafts)
            if settled:
                break
        return drafts

    def score(self, drafts: Drafts, beta: float) -> float:
        """The F measure, on a scale of even luck, less the tolls."""
        hits, on = self._tally(self._on(drafts))
        measure = (1 + beta**2) * hits / (on + beta**2 * self.due)
        tolls = sum(self.tolls[term.feature] for draft in drafts for term in draft)
        return float(_steadied(measure) - tolls * _strictness(beta))

    def scan(self, others: Drafts, draft: Draft, beta: float) -> Floats:
        """For each feature, the best F to be had by adding it to a draft, with `low` and `high`."""
        stop_if_cancelled()
        covered = self._on(others)
        hits, on = self._tally(covered)
        rows = np.flatnonzero(self._on((draft,)) & ~covered)
        found = np.empty((len(self.features), 3))
        sums = np.zeros((len(self.features), MISSING + 1, 2))
        _histograms(self.codes, rows, self.tallies, sums)
        _best_ranges(sums, self.forms, hits, on + beta**2 * self.due, found)
        found[:, 0] *= 1 + beta**2
        return found

    def _new_rule(self, others: Drafts, beta: float) -> Draft:
        """Of the beam's best at each length, the one that is best once improved."""
        beam: list[Draft] = [()]
        leaders = []
        for _ in range(self.most_terms):
            longer = (new for old in beam for new in self._longer(others, old, beta, BEAM))
            beam = self._ranked(others, longer, beta)[:BEAM]
            leaders.append(self._improved_rule(others, beam[0], beta))
        return self._ranked(others, leaders, beta)[0]

    def _improved(self, drafts: Drafts, beta: float) -> Drafts:
        """Each rule refitted in turn to the others, or dropped if they do as well without it."""
        for _ in drafts:
            others = drafts[1:]
            drafts = (*others, self._improved_rule(others, drafts[0], beta))
            if others and self.score(others, beta) >= self.score(drafts, beta):
                drafts = others
        return drafts

    def _improved_rule(self, others: Drafts, draft: Draft, beta: float) -> Draft:
        """Exchange, drop or add one condition at a time, while that helps."""
        for _ in range(ROUNDS):
            shorter = [draft[:at] + draft[at + 1 :] for at in range(len(draft))]
            stems = shorter + [draft] * (len(draft) < self.most_terms)
            longer = [new for stem in stems for new in self._longer(others, stem, beta, 1)]
            best = self._ranked(others, [draft, *filter(None, shorter), *longer], beta)[0]
            if best == draft:
                break
            draft = best
        return draft

    def _longer(self, others: Drafts, draft: Draft, beta: float, count: int) -> Iterator[Draft]:
        """The best ways to add a condition, each on another column, so that the beam is varied."""
        found, columns = self.scan(others, draft, beta), set()
        scores = _steadied(found[:, 0]) - self.tolls * _strictness(beta)
        for at in np.argsort(-scores, kind="stable").tolist():
            if (column := self.features[at].template.condition.column) not in columns:
                columns.add(column)
                yield _joined(draft, Term(at, int(found[at, 1]), int(found[at, 2])))
            if len(columns) == count:
                return

    def _ranked(self, others: Drafts, drafts: Iterable[Draft], beta: float) -> list[Draft]:
        return sorted(dict.fromkeys(drafts), key=lambda d: -self.score((*others, d), beta))

    def _tally(self, rows: Flags) -> tuple[float, float]:
        """How far some rows are due, and how many they stand for."""
        hits, on = np.einsum("ij,j->i", self.tallies, rows.astype(np.float64)).tolist()
        return hits, on

    def _on(self, drafts: Drafts) -> Flags:
        nowhere = np.zeros(len(self.codes), dtype=bool)
        rules = (reduce(np.logical_and, map(self._holds, draft), ~nowhere) for draft in drafts)
        return reduce(np.logical_or, rules, nowhere)

    def _holds(self, term: Term) -> Flags:
        if term not in self._holding:
            codes = self.features[term.feature].codes
            self._holding[term] = (codes >= term.low) & (codes < term.high)
        return self._holding[term]


def _joined(draft: Draft, new: Term) -> Draft:
    """A draft with a further term, less any that the term makes idle."""
    implied = (
        t for t in draft if t.feature == new.feature and t.low <= new.low < new.high <= t.high
    )
    return tuple(sorted({*draft} - {*implied} | {new}))


def _steadied(measure: Floats | float) -> Floats:
    """A share on the arcsine scale, where luck moves it as far at 0.9 as at 0.5."""
    return np.asarray(np.arcsin(np.sqrt(np.clip(measure, 0, 1))))


def _strictness(beta: float) -> float:
    """A factor on the tolls: a strict alarm rests on fewer of the events, so luck adds more."""
    return 1 / math.sqrt(min(1, beta))


def _form(feature: Coded) -> int:
    condition, opposite, _ = feature.template
    if condition == HOUR:
        return BAND
    return EITHER_SIDE if condition.is_range or opposite else UPPER_SIDE


@kernel
def _histograms(codes: Codes, rows: Integers, tallies: Floats, sums: Floats) -> None:
    """Add some rows' `tallies` (2, rows) to `sums` (features, 64, 2), by their `codes`."""
    for row in rows:
        hits, weight, own = tallies[0, row], tallies[1, row], codes[row]
        for feature in range(len(own)):
            sums[feature, own[feature], 0] += hits
            sums[feature, own[feature], 1] += weight


@kernel
def _best_ranges(sums: Floats, forms: Integers, hits: float, weight: float, found: Floats) -> None:
    """For each feature, the range of codes that, added to `hits` and `weight`, has the best ratio.

    A row of `forms` is the number of codes and the ranges allowed. One of `found` gets the ratio,
    `low` and `high`. The range of all codes says nothing, and is never chosen.
    """
    for feature in range(len(sums)):
        levels, form = forms[feature, 0], forms[feature, 1]
        best, best_low, best_high = -1.0, 0, 0
        for high in range(levels, 0 if form == BAND else levels - 1, -1):
            more_hits, more_weight = hits, weight
            for low in range(high - 1, 0, -1):
                more_hits += sums[feature, low, 0]
                more_weight += sums[feature, low, 1]
                if more_hits / more_weight > best:
                    best, best_low, best_high = more_hits / more_weight, low, high
        more_hits, more_weight = hits, weight
        for high in range(1, 1 if form == UPPER_SIDE else levels):
            more_hits += sums[feature, high - 1, 0]
            more_weight += sums[feature, high - 1, 1]
            if more_hits / more_weight > best:
                best, best_low, best_high = more_hits / more_weight, 0, high
        found[feature, 0], found[feature, 1], found[feature, 2] = best, best_low, best_high
