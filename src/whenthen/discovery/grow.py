"""The second pass: from a seed to a whole rule, one part at a time, on the searched slots."""

from functools import lru_cache

import numpy as np

from whenthen.counting.jit import Floats, Integers
from whenthen.discovery import kernels
from whenthen.discovery.baseline import STRATA, Baseline, chances, strata
from whenthen.discovery.features import MISSING
from whenthen.discovery.kernels import COARSE
from whenthen.discovery.space import Draft, Space, Test, inside
from whenthen.judge.chance import Flags, association
from whenthen.tasks import stop_if_cancelled

LEAST_HITS, LEAST_SHARE, COMMONEST = 5, 0.002, 0.5
GAIN, WINDOW_GAIN, EARNED = 1.12, 1.2, 4.0
LAG_STRIDES = np.array([0, *(sign * step for step in (1, 2, 3, 5, 8, 13, 21) for sign in (-1, 1))])
WINDOW_PARTS, SHORTEST_WINDOW = 60, 0.1


def grow(space: Space, seeds: list[Draft]) -> list[Draft]:
    """The rules that some seeds of one target grow into."""
    grower = Grower(space, seeds[0].target)
    grown = {draft: None for seed in seeds if (draft := grower.grow(seed)) is not None}
    return list(grown)


class Trial:
    """The searched pairs in a draft's window, with its outcomes and how each surprised."""

    def __init__(
        self, grower: "Grower", lag: int, then: tuple[int, int], window: tuple[int, int]
    ) -> None:
        slots = grower.baseline.slots
        chosen = slice(*np.searchsorted(slots, [window[0] + lag, window[1] + lag]))
        self.slots, self.classes = slots[chosen] - lag, grower.classes(lag)[chosen]
        self.codes = grower.codes[chosen]
        self.hits = inside(self.codes, *then)
        self.surprise = self.hits - chances(self.hits.astype(np.float64), self.classes)
        self.coarse = self.classes // (STRATA // COARSE)
        self.cells = 2 * self.coarse + self.hits
        sizes = np.maximum(np.bincount(self.coarse, minlength=COARSE), 1)
        variance = np.bincount(self.coarse, self.surprise**2, COARSE) / sizes
        self.whole = np.column_stack(
            [np.r_[sizes, max(1, len(self.hits))], np.r_[variance, self.hits.sum()]]
        )

    def evidence(self, fires: Flags, among: Flags | None = None) -> float:
        """In standard errors, how much `fires` adds to the forecast and to firing on `among`."""
        among = np.ones(len(fires), dtype=bool) if among is None else among
        groups = 2 * self.coarse + among
        return association(
            fires - chances(fires.astype(np.float64), groups),
            self.surprise - chances(self.surprise, groups),
        ).z


class Grower:
    """Grows the seeds of one target."""

    def __init__(self, space: Space, target: int) -> None:
        self.space, self.baseline = space, Baseline(space.targets[target], space.grid)
        self.feature, self.whole = space.targets[target].feature, (0, len(space.grid))
        self.codes = self.feature.codes[self.baseline.slots]
        self.appeal, self.table = self.feature.appeal(), np.zeros((MISSING + 2, 2 * COARSE + 1))
        self.classes = lru_cache(64)(
            lambda lag: strata(self.baseline.forecast(lag, self.baseline.slots))
        )
        self._trials = lru_cache(8)(lambda *key: Trial(self, *key))

    def trial(self, draft: Draft) -> Trial:
        """The pairs on which a draft is scored."""
        return self._trials(draft.lag, draft.then, draft.window)

    def grow(self, draft: Draft) -> Draft | None:
        """Add conditions while each earns its place, tuning every part after each."""
        stop_if_cancelled()
        draft = self._tuned(draft)
        while 0 < len(draft.when) < self.space.max_when:
            longer = self._narrowed(
                draft, draft.when, self.space.allowed(draft.target, draft.when), 6
            )
            if longer.strength < GAIN * draft.strength or self._earned(longer, -1) < EARNED - 0.5:
                break
            draft = self._tuned(longer)
        while len(draft.when) > 1:
            earned = [self._earned(draft, at) for at in range(len(draft.when))]
            if min(earned) >= EARNED:
                break
            draft = self._tuned(draft._replace(when=_without(draft.when, int(np.argmin(earned)))))
        if draft.window != self.whole and self._contrast(draft) < EARNED - 0.5:
            draft = self._tuned(draft._replace(window=self.whole), fixed_window=True)
        if draft.strength <= 0:
            return None
        trial = self.trial(draft)
        fires = self.space.fires(draft.when, trial.slots)
        plain = np.corrcoef(fires, trial.hits)[0, 1]
        # Evidence decides; among rules with much of it, the one that says more comes first.
        return draft._replace(
            when=tuple(sorted(draft.when)), strength=trial.evidence(fires) * max(plain, 0) ** 0.5
        )

    def _tuned(self, draft: Draft, *, fixed_window: bool = False) -> Draft:
        for _ in range(3):
            before = draft[:-1]
            draft = self._with_best_lag(draft)
            draft = draft if fixed_window else self._with_best_window(draft)
            draft = self._with_best_then(draft)
            for _ in draft.when:
                family = self.space.features[draft.when[0][0]].family
                kin = [at for at, f in enumerate(self.space.features) if f.family == family]
                draft = self._narrowed(draft, draft.when[1:], np.array(kin), 3)
            if draft[:-1] == before or draft.strength <= 0:
                break
        return draft

    def _narrowed(
        self, draft: Draft, kept: tuple[Test, ...], features: Integers, stride: int
    ) -> Draft:
        """The draft with the best condition on any of the features after the kept ones."""
        space, trial = self.space, self.trial(draft)
        rows = np.flatnonzero(space.fires(kept, trial.slots))
        least = max(LEAST_HITS, max(LEAST_SHARE, space.min_support) * len(trial.slots))
        found = np.zeros((len(features), 3))
        kernels.best_ranges(
            space.codes, features, space.appeal, space.levels, stride,
            trial.slots[rows], trial.cells[rows], trial.surprise[rows], trial.whole,
            np.array([least, space.min_confidence]), self.table, found,
        )  # fmt: skip
        if not len(features) or found[:, 0].max() <= 0:
            return draft._replace(strength=0.0)
        best = int(found[:, 0].argmax())
        score, low, high = found[best].tolist()
        return draft._replace(
            when=(*kept, (int(features[best]), int(low), int(high))), strength=score
        )

    def _earned(self, draft: Draft, condition: int) -> float:
        trial = self.trial(draft)
        others = self.space.fires(_without(draft.when, condition), trial.slots)
        return trial.evidence(self.space.fires(draft.when, trial.slots), others)

    def _contrast(self, draft: Draft) -> float:
        """In standard errors, how much more the rule holds inside its window than outside."""
        trial = self.trial(draft._replace(window=self.whole))
        fires = self.space.fires(draft.when, trial.slots)
        within = (trial.slots >= draft.window[0]) & (trial.slots < draft.window[1])
        if not (fires & ~within).any():
            return 0.0
        centred = fires - chances(fires.astype(np.float64), within.astype(np.int64))
        inner, outer = (float(centred[side] @ centred[side]) + 1e-9 for side in (within, ~within))
        return association(centred * np.where(within, 1 / inner, -1 / outer), trial.surprise).z

    def _with_best_then(self, draft: Draft) -> Draft:
        if self.feature.values:
            return draft
        trial, levels = self.trial(draft), self.feature.levels
        fires = self.space.fires(draft.when, trial.slots)
        cells = trial.classes + STRATA * (1 + trial.codes.astype(np.int64))
        every, fired = (
            np.bincount(some, minlength=STRATA * (levels + 1)).reshape(-1, STRATA).cumsum(axis=0)
            for some in (cells, cells[fires])
        )
        inner, near = np.arange(1, levels), np.arange(-4, 5)
        coarse = np.unique(
            np.r_[inner[::5], draft.then[0] + near, draft.then[1] + near].clip(1, levels - 1)
        )
        first, second = np.triu_indices(len(coarse), 1)
        low = np.r_[0 * inner, inner, coarse[first]]
        high = np.r_[inner, 0 * inner + levels, coarse[second]]
        sizes, when = np.maximum(every[-1], 1), fired[-1]
        then, both = every[high] - every[low], (fired[high] - fired[low]).sum(axis=1)
        likely, rows = then / sizes, max(1, len(fires))
        base = then.sum(axis=1) / rows
        spread = (likely * (1 - likely)) @ (when * (1 - when / sizes))
        score = _score(
            both - likely @ when,
            spread,
            both - base * when.sum(),
            when.sum() * (1 - when.sum() / rows) * base * (1 - base),
        )
        score *= (
            self.appeal[low]
            * self.appeal[high]
            * (base <= COMMONEST)
            * np.where((low > 0) & (high < levels), 0.95, 1)
        )
        score *= (both >= self.space.min_confidence * when.sum()) & (both >= LEAST_HITS)
        best = int(score.argmax())
        return draft._replace(then=(int(low[best]), int(high[best]))) if score[best] > 0 else draft

    def _with_best_lag(self, draft: Draft) -> Draft:
        lags, trial = self.baseline.target.lags, self.trial(draft)
        fires = self.space.fires(draft.when, np.arange(self.whole[1])) if len(lags) > 1 else None
        if fires is None or not len(trial.slots):
            return draft
        outcomes, centred = trial.slots + draft.lag, trial.hits - trial.hits.mean()
        tried = lags[(np.searchsorted(lags, draft.lag) + LAG_STRIDES).clip(0, len(lags) - 1)]
        fired = fires.take(outcomes - tried[:, None], mode="clip")
        excess, plain, when = (
            fired @ np.column_stack([trial.surprise, centred, 0 * centred + 1])
        ).T
        spread = when * (1 - when / len(outcomes))
        return draft._replace(lag=int(tried[_score(excess, spread, plain, spread).argmax()]))

    def _with_best_window(self, draft: Draft) -> Draft:
        trial = self.trial(draft._replace(window=self.whole))
        rows = len(trial.slots)
        if rows < 6 * WINDOW_PARTS:
            return draft._replace(window=self.whole)
        fires, cuts = (
            self.space.fires(draft.when, trial.slots),
            np.arange(WINDOW_PARTS + 1) * rows // WINDOW_PARTS,
        )
        series = [
            fires,
            trial.hits,
            fires & trial.hits,
            trial.surprise,
            trial.surprise * fires,
            trial.surprise**2,
        ]
        sums = np.array(
            [np.append(0, np.add.reduceat(s, cuts[:-1], dtype=np.float64).cumsum()) for s in series]
        )
        first, last = np.triu_indices(WINDOW_PARTS + 1, int(SHORTEST_WINDOW * WINDOW_PARTS))
        (when, then, both, surprise, excess, squares), size = (
            sums[:, last] - sums[:, first],
            cuts[last] - cuts[first],
        )
        spread = when * (1 - when / size)
        score = _score(
            excess - when * surprise / size,
            spread * squares / size,
            both - when * then / size,
            spread * then / size * (1 - then / size),
        )
        # Each end of a window must pay for itself.
        score /= WINDOW_GAIN ** ((first > 0) | (last < WINDOW_PARTS)) * 1.08 ** (
            (first > 0) * 1 + (last < WINDOW_PARTS)
        )
        best = int(score.argmax())
        edges = [
            0,
            *((trial.slots[cuts[1:-1] - 1] + trial.slots[cuts[1:-1]] + 1) // 2).tolist(),
            self.whole[1],
        ]
        return draft._replace(
            window=(edges[first[best]], edges[last[best]]) if score[best] > 0 else self.whole
        )


def _score(excess: Floats, spread: Floats, plain: Floats, plain_spread: Floats) -> Floats:
    """The product of the z values against the forecast and against the base rate, or zero."""
    return np.asarray(
        excess.clip(0) * plain.clip(0) / np.sqrt((spread + 0.5) * (plain_spread + 0.5))
    )


def _without(tests: tuple[Test, ...], at: int) -> tuple[Test, ...]:
    return tuple(test for test in tests if test != tests[at])
