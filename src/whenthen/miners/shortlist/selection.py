"""Which sources lead a target directly: forward selection, then pruning (Efroymson 1960).

Each source enters through a few terms of a linear model of the target, beside the baseline's.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats, Integers, Singles
from whenthen.judge import chance
from whenthen.judge.averages import standardised
from whenthen.judge.baseline import Regression, bends, solve
from whenthen.judge.constants import CANDIDATES, DIFFERENCE, FAINT, HUBER, SLIVER
from whenthen.miners.shortlist.screen import VIEWS
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.targets import Target
from whenthen.rules.condition import Variable


class Link(NamedTuple):
    """A source that leads a target: at what lag, through what kind of condition, and how much."""

    source: int
    lag: int
    kind: str
    explained: float  # Its share of the variance that the baseline and the earlier links leave.
    z: float


class Residual:
    """What the baseline leaves of a target, on the searched slots or on all."""

    def __init__(self, search: Search, target: Target, *, everywhere: bool = False) -> None:
        self.search, self.target = search, target
        if target.truth is None:
            raw = search.baselines.values(target.subjects[-1])
            values = search.sources.values[target.source]
        else:
            raw, values = target.truth, standardised(target.truth, search.timeline.unit)
        usable = search.usable(target, target.horizon, everywhere=everywhere)
        self.slots = np.flatnonzero(usable & ~np.isnan(raw))
        self.instants = search.timeline.instant[self.slots]
        self.baseline = Regression(
            search.baselines.terms(target.subjects, self.slots, target.horizon)
        )
        self.values = self.baseline.residuals(values[self.slots][None])[0]
        self.unclipped = self.values
        if isinstance(target.subjects[-1], Variable) and target.truth is None and len(self.slots):
            limit = HUBER * self.values.std()
            self.values = self.baseline.residuals(self.values.clip(-limit, limit)[None])[0]
        if self.values @ self.values < 1e-7 * len(self.values):  # Only rounding error is left.
            self.values[:] = 0

    def terms(self, source: int, lag: int) -> Singles:
        """(terms, slots): a source's views and bends, so many steps before."""
        rows = self.search.viewed[source].take(self.slots - lag, axis=1, mode="clip")
        return np.vstack([rows, *bends(rows[0])[1:]])


class Selection:
    """The terms, among those of some sources at some lags, that each add to the others."""

    def __init__(
        self,
        residual: Residual,
        offered: Iterable[tuple[int, int]],
        further: Sequence[tuple[int, int, Floats]] = (),
    ) -> None:
        """Each of the `further` terms comes as its source, its lag and its values slot by slot."""
        self.search, self.instants = residual.search, residual.instants
        self.white = residual.target.horizon == 1
        pairs, kinds = (
            [*dict.fromkeys(offered)],
            [*VIEWS[: self.search.viewed.shape[1]], *["level"] * 2],
        )
        self.source, self.lag = np.array(
            [p for p in pairs for _ in kinds] + [f[:2] for f in further]
        ).T
        self.kind = np.array(kinds * len(pairs) + ["level"] * len(further))
        added = [np.nan_to_num(values[residual.slots - lag]) for _, lag, values in further]
        terms = np.vstack([*(residual.terms(*pair) for pair in pairs), *added], dtype=np.float32)
        # A term of which the baseline and the chosen ones leave only rounding error is spent.
        self.floor = 1e-4 * np.einsum("ij,ij->i", terms, terms).astype(np.float64) + 1e-9
        self.rows = np.vstack([residual.baseline.residuals(terms), residual.values])
        self.gram = (self.rows @ self.rows.T).astype(np.float64)
        self.chosen: list[int] = []
        self.entries: dict[int, tuple[Link, float]] = {}  # With the z squared of a unit of gain.
        self._forward()
        self._prune()

    def _given(self, chosen: list[int]) -> tuple[Floats, Floats, float]:
        """Each row's weights on some terms, each term's gain beside them, and the variance left."""
        moments = self.gram[chosen]
        weights = solve(moments[:, chosen], moments) if chosen else moments
        variances = self.gram.diagonal() - np.einsum("ij,ij->j", weights, moments)
        covariances = self.gram[-1] - weights[:, -1] @ moments
        gains = covariances[:-1] ** 2 / np.maximum(variances[:-1], self.floor)
        return weights, gains * (variances[:-1] > self.floor), max(float(variances[-1]), 1e-12)

    def _left(self, rows: list[int], chosen: list[int], weights: Floats) -> Singles:
        return np.asarray(
            self.rows[rows] - weights[:, rows].T.astype(np.float32) @ self.rows[chosen]
        )

    def _link(self, term: int, chosen: list[int], weights: Floats, explained: float) -> Link:
        left, right = self._left([term, -1], chosen, weights)
        z = chance.promise(left, right, self.instants, white=self.white)
        return Link(int(self.source[term]), int(self.lag[term]), str(self.kind[term]), explained, z)

    def _forward(self) -> None:
        plain = (self.source < self.search.sources.mined) & (self.kind != "minus")
        handicap = np.where(plain, 1, 1 / DIFFERENCE)
        for _ in range(2 * CANDIDATES):
            weights, gains, left = self._given(self.chosen)
            term = int((gains * handicap).argmax())
            if (
                gains[term] * (handicap[term] > 0) / left * len(self.instants)
                < 2 * self.search.luck
            ):
                break
            link = self._link(term, self.chosen, weights, gains[term] / left)
            if link.z**2 < 2 * self.search.luck:
                handicap[(self.source == link.source) & (self.lag == link.lag)] = 0
            else:
                self.chosen.append(term)
                self.entries[term] = link, link.z**2 / link.explained

    def _prune(self) -> None:
        """Drop, weakest first, each source that the others explain."""
        while len(sources := {int(self.source[term]) for term in self.chosen}) > 1:
            left, losses = self._given(self.chosen)[2], {}
            for source in sorted(sources):
                own = [term for term in self.chosen if self.source[term] == source]
                without = self._given([term for term in self.chosen if term not in own])[2]
                losses[source] = (1 - left / without) * max(self.entries[t][1] for t in own)
            weakest = min(losses, key=losses.__getitem__)
            if losses[weakest] >= 2 * self.search.luck:
                break
            self.chosen = [term for term in self.chosen if self.source[term] != weakest]

    @property
    def links(self) -> list[Link]:
        """The chosen terms, in the order in which they came."""
        return [self.entries[term][0] for term in self.chosen]

    @property
    def remainder(self) -> Singles:
        """What the chosen terms leave of the target."""
        return self._left([-1], self.chosen, self._given(self.chosen)[0]).ravel()

    def _best_alone(self, source: int) -> tuple[int, float]:
        gains = self._given([])[1] * (self.source == source)
        return int(gains.argmax()), float(gains.max() / max(self.gram[-1, -1], 1e-12))

    def explained_alone(self, source: int) -> float:
        """The most that one of a source's terms explains beside the baseline only."""
        return self._best_alone(source)[1]

    def alone(self, source: int) -> Link:
        """A source's best term beside the baseline only."""
        term, explained = self._best_alone(source)
        return self._link(term, [], self.gram[[]], explained)

    def via(self, source: int) -> list[int]:
        """The chosen sources through which another tells of the target; none if it is direct.

        Its covariance with the target is split among the paths through each (Wright 1934).
        """
        chosen = [term for term in self.chosen if self.source[term] != source]
        if not chosen:
            return []
        (term, alone), (weights, _, left) = self._best_alone(source), self._given(chosen)
        # No model is exact, so in a long log a sliver of an indirect link always seems its own.
        own = (left - self._given(self.chosen)[2]) / self.gram[-1, -1]
        if own > min(alone / SLIVER, 2 * FAINT):
            return []
        others: Integers = self.source[chosen]
        paths = weights[:, -1] * self.gram[term, chosen]
        noise = left / len(self.instants) * self.gram[term, term]
        if (
            paths.sum() * self.gram[term, -1] < self.gram[term, -1] ** 2 / 2
            or paths.sum() ** 2 <= 4 * noise
        ):
            return []
        shares = {int(each): paths[others == each].sum() / paths.sum() for each in others}
        kept = [each for each in shares if shares[each] >= max(shares.values()) / 3]
        return sorted(kept, key=lambda each: -shares[each])
