"""The second pass: from a seed to a whole rule, one part at a time, on the searched slots."""

import math
from functools import cache, lru_cache

import numpy as np

from whenthen.arrays import Integers
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.baseline import Baseline, strata
from whenthen.miners.shortlist.features import Codes
from whenthen.miners.shortlist.space import Draft, Space, Test
from whenthen.miners.shortlist.trial import Link, Trial
from whenthen.rules.condition import HOUR
from whenthen.tasks import stop_if_cancelled

LEAST_HITS, LEAST_SHARE = 5, 0.002
GAIN, EARNED, LEEWAY, LUCK = 1.06, 4.0, 0.5, 2.0
LEAP, PLAUSIBLE, FADED = 1.4, 2.25, 0.2
LAG_STRIDES = np.array([0, *(sign * step for step in (1, 2, 3, 5, 8, 13, 21) for sign in (-1, 1))])
LEAST_WINDOWED = 6 * kernels.PARTS
HORIZON_GROWTH, WINDOW_APPEAL, STATE_APPEAL, CHANGE_APPEAL = 1.3, 0.8, 1.5, 0.5
NOWHERE = (-kernels.STRIDE, -kernels.STRIDE)


def grow(space: Space, seeds: list[Draft]) -> list[Draft]:
    """The rules that some seeds of one target grow into."""
    grower = Grower(space, seeds[0].target)
    tuned = dict.fromkeys(grower.tuned(seed) for seed in seeds)
    grown = dict.fromkeys(grower.grown(draft) for draft in tuned if draft.strength > 0)
    ranked = (draft._replace(strength=grower.merit(draft)) for draft in grown if draft.strength > 0)
    return [draft for draft in ranked if draft.strength > 0]


class Grower:
    """Grows the seeds of one target."""

    def __init__(self, space: Space, target: int) -> None:
        self.space, self.baseline = space, Baseline(space.targets[target], space.grid)
        self.feature, self.whole = space.targets[target].feature, (0, len(space.grid))
        self.outcome = self.feature.codes[self.baseline.slots]
        self.appeal, self.table = self.feature.appeal(), np.zeros(kernels.TABLE)
        self.classes, self.rounds = cache(self._classes), cache(self._round)
        self.fires = lru_cache(16)(space.fires)
        self.trials = lru_cache(16)(self._trial)

    def _classes(self, horizon: int | None) -> Codes:
        return strata(self.baseline.forecast(horizon, self.baseline.slots))

    def _trial(self, lag: int, then: tuple[int, int], window: tuple[int, int], past: bool) -> Trial:
        slots = self.baseline.slots
        rows = slice(*slots.searchsorted((window[0] + lag, window[1] + lag)))
        # Nearby lags share a forecast, made from the farthest of them.
        horizon = int(HORIZON_GROWTH ** math.ceil(math.log(max(lag, 1), HORIZON_GROWTH)))
        classes = self.classes(horizon if past else None)
        return Trial.of(slots[rows] - lag, self.outcome[rows], classes[rows], then)

    def trial(self, draft: Draft, *, past: bool = True) -> Trial:
        """The pairs on which a draft is scored. Without the past, only cycles forecast them."""
        return self.trials(draft.lag, draft.then, draft.window, past)

    def grown(self, draft: Draft) -> Draft:
        """Add conditions while each earns its place, tuning every part after each."""
        while len(draft.when) < self.space.max_when and draft.strength > 0:
            longer = self._narrowed(draft, draft.when, self.space.allowed(draft.target, draft.when))
            if longer.strength < GAIN * draft.strength:
                break
            if not _pays(longer, draft, self._earned(longer, -1) + LEEWAY):
                break
            draft = self.tuned(longer)
        while len(draft.when) > 1:
            earned, at = min((self._earned(draft, at), at) for at in range(len(draft.when)))
            shorter = self.tuned(draft._replace(when=_without(draft.when, at)))
            if _pays(draft, shorter, earned):
                break
            draft = shorter
        if draft.window != self.whole:
            lasting = self.tuned(draft._replace(window=self.whole), fixed_window=True)
            inner, outer = self._links(draft)
            draft = draft if _pays(draft, lasting, inner.above(outer) + LEEWAY) else lasting
        if draft.window == self.whole and draft.strength > 0:
            draft = self._confined(draft)
        return draft._replace(when=tuple(sorted(draft.when)), strength=float(draft.strength > 0))

    def merit(self, draft: Draft) -> float:
        """Evidence, times how much the rule says, how much of that is news, and how plain it is."""
        trial, fires = self.trial(draft), self.fires(draft.when)
        (share, confidence, expected), base = trial.rates(fires), trial.base
        features = [self.space.features[test[0]] for test in draft.when]
        if confidence <= max(base, expected) or [f.variable.signal for f in features] == [HOUR]:
            return 0.0
        extent = len(trial.reads) / len(self.outcome)
        says = (confidence - base) * math.sqrt(extent * share / (base * (1 - base)))
        by_cycle = self.trial(draft, past=False).rates(fires)[2]
        news = min(max(3 * (confidence - by_cycle) / (confidence - base), 0.05), 1)
        news *= min(_log_odds(confidence) - _log_odds(expected), 1) ** 0.25
        plain = WINDOW_APPEAL if draft.window != self.whole else 1
        # A level that moves shows in its change too, and again in the rebound.
        plain *= CHANGE_APPEAL if self.feature.variable.signal and not self.feature.values else 1
        # At lag 0 a link reads both ways, and telling a state from readings is the useful one.
        plain *= STATE_APPEAL if draft.lag == 0 and self.feature.values else 1
        for feature, codes in zip(
            [*features, self.feature], [*(t[1:] for t in draft.when), draft.then], strict=True
        ):
            plain *= feature.plainness(*codes)
        # The best of many tries looks better than it is.
        z = trial.link(fires, self.fires(())).z
        return float(max(z - LUCK, z / 4) * says * news * plain)

    def tuned(self, draft: Draft, *, fixed_window: bool = False) -> Draft:
        """The draft with its lag, window, THEN and each condition improved in turn."""
        for _ in range(3):
            before, draft = draft, self.rounds(draft._replace(strength=0.0), fixed_window)
            if draft[:-1] == before[:-1] or draft.strength <= 0:
                break
        return draft

    def _round(self, draft: Draft, fixed_window: bool) -> Draft:
        stop_if_cancelled()
        draft = self._with_best_lag(draft)
        draft = self._with_best_then(draft if fixed_window else self._with_best_window(draft))
        for _ in draft.when:
            feature, low, high = draft.when[0]
            draft = self._narrowed(draft, draft.when[1:], self.space.kin[feature], (low, high))
        return draft

    def _demands(self, trial: Trial) -> tuple[float, float]:
        # A rule must not rest on one brief coincidence, but a rare event has few rows to give.
        share = min(LEAST_SHARE, trial.base / 5) if self.feature.values else LEAST_SHARE
        share = max(share, self.space.min_support)
        return float(max(LEAST_HITS, share * len(trial.reads))), self.space.min_confidence

    def _narrowed(
        self,
        draft: Draft,
        kept: tuple[Test, ...],
        features: Integers,
        near: tuple[int, int] = NOWHERE,
    ) -> Draft:
        """The draft with the best condition on any of the features after the kept ones."""
        space, trial = self.space, self.trial(draft)
        rows = np.flatnonzero(self.fires(kept).take(trial.reads)) if kept else slice(None)
        score, feature, low, high = kernels.best_when(
            space.codes, features, space.levels, space.appeal, near,
            trial.reads[rows], trial.cells[rows], trial.surprise[rows],
            trial.totals, self._demands(trial), self.table,
        )  # fmt: skip
        when = (*kept, (feature, low, high)) if score else draft.when
        return draft._replace(when=when, strength=score)

    def _earned(self, draft: Draft, condition: int) -> float:
        others = self.fires(_without(draft.when, condition))
        return self.trial(draft).link(self.fires(draft.when), others).z

    def _links(self, draft: Draft) -> tuple[Link, Link]:
        """What firing adds inside the draft's window, and outside it."""
        trial, fires = self.trial(draft._replace(window=self.whole)), self.fires(draft.when)
        first, last = trial.reads.searchsorted(draft.window)
        before, inner, after = (
            trial.link(fires, self.fires(()), slice(*rows))
            for rows in [(0, first), (first, last), (last, None)]
        )
        return inner, Link(*np.add(before, after))

    def _confined(self, draft: Draft) -> Draft:
        """The draft in a window, if it plainly fails outside one.

        Where THEN never occurs outside either, the score cannot tell: there is nothing to miss.
        """
        trial = self.trial(draft)
        first, last = trial.best_run(self.fires(draft.when))
        if (last - first) * kernels.PARTS < kernels.LEAST_PARTS * len(trial.reads):
            return draft
        confined = draft._replace(window=trial.window(first, last, self.whole[1]))
        inner, outer = self._links(confined)
        plain = inner.above(outer) >= EARNED + 1 and outer.slope < FADED * inner.slope
        return self.tuned(confined, fixed_window=True) if plain else draft

    def _with_best_then(self, draft: Draft) -> Draft:
        if self.feature.values:
            return draft
        trial = self.trial(draft)
        then = kernels.best_then(
            trial.outcome, trial.classes, self.fires(draft.when), trial.reads,
            self.feature.levels, self.appeal, draft.then, self._demands(trial), self.table,
        )  # fmt: skip
        return draft._replace(then=then)

    def _with_best_lag(self, draft: Draft) -> Draft:
        lags, trial = self.baseline.target.lags, self.trial(draft)
        moves = lags.take(lags.searchsorted(draft.lag) + LAG_STRIDES, mode="clip") - draft.lag
        move = kernels.best_move(
            self.fires(draft.when), trial.reads, moves, trial.cells, trial.surprise
        )
        return draft._replace(lag=draft.lag + move)

    def _with_best_window(self, draft: Draft) -> Draft:
        draft = draft._replace(window=self.whole)
        trial = self.trial(draft)
        if len(trial.reads) < LEAST_WINDOWED:
            return draft
        first, last = kernels.best_window(
            self.fires(draft.when), trial.reads, trial.cells, trial.surprise, self.table
        )
        return draft._replace(window=trial.window(first, last, self.whole[1]))


def _pays(draft: Draft, simpler: Draft, z: float) -> bool:
    """Whether a part earns its place: by its own evidence, or by less if it is half the rule."""
    return z >= EARNED or (z >= PLAUSIBLE and draft.strength >= LEAP * simpler.strength)


def _log_odds(share: float) -> float:
    return math.log((share + 0.01) / (1.01 - share))


def _without(tests: tuple[Test, ...], at: int) -> tuple[Test, ...]:
    return tuple(test for test in tests if test != tests[at])
