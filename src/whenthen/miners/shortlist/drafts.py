"""A rule while it is being shaped, and the tuning of its bounds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Integers
from whenthen.judge import chance
from whenthen.judge.constants import COMMONEST, PLAINER, STRATA
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.parts import CLOCK, Part, Scale
from whenthen.miners.shortlist.stages import Marks, Stage

_JUMPS = np.array([0, -1, 1, -2, 2, -5, 5, -12, 12])


class Draft(NamedTuple):
    """A rule on a stage, with its score in nats. With `earliest`, THEN has a range of delays."""

    stage: Stage
    when: tuple[Part, ...]
    then: Part
    score: float = 0.0
    earliest: int | None = None
    sharp: bool = False  # Whether bounds are tuned for the gain in confidence too.

    @property
    def lag(self) -> int:
        """The shortest of its conditions' lags."""
        return min(part.lag for part in self.when)

    @property
    def sources(self) -> list[int]:
        """The sources of its conditions, without the clock."""
        return [part.scale.source for part in self.when if part.scale.source != CLOCK]

    @property
    def gain(self) -> float:
        """Its confidence less the expected."""
        fires, hits = self.stage.holds(self.when), self.stage.holds([self.then])
        return max(0.0, float(self.stage.marked(hits).residuals @ fires) / max(1, int(fires.sum())))

    @property
    def worth(self) -> float:
        """Its score, less for what is hard to read. If it is sharp, that times its gain squared."""
        plainness = math.prod(part.plainness for part in (*self.when, self.then))
        plainness /= PLAINER ** sum(part.lag != self.lag for part in self.when)
        if not (self.sharp and self.score):
            return self.score * plainness
        # That goes as the gain's fourth power. An onset reads nearly as well as a level.
        if self.then.scale.kind in ("on", "off") and self.then.scale.span == self.lag:
            plainness /= self.then.plainness**0.75
        return self.score * self.gain**2 * self.then.matter * plainness**4

    @property
    def z(self) -> float:
        """What the test would say on the searched outcomes."""
        stage = self.stage
        left, right = (
            stage.marked(stage.holds(parts)).residuals for parts in (self.when, [self.then])
        )
        return chance.z_score(left, right, stage.search.timeline.instant[stage.slots])

    @property
    def strength(self) -> float:
        """Its score, with neighbouring rows that count as one taken as one."""
        return self.score / self.inflation()

    def inflation(self) -> float:
        """How many neighbouring rows count as one in its score."""
        sides = (self.stage.holds(parts) for parts in (self.when, [self.then]))
        return chance.variance_inflation(*(self.stage.marked(side).residuals for side in sides))

    def flipped(self) -> "Draft | None":
        """The same finding about the other side of WHEN and of THEN, if that can be said."""
        when, then = self.when[0].opposite, self.then.opposite
        single = len(self.when) == 1
        return self._replace(when=(when,), then=then) if when and then and single else None

    def rarer(self) -> "Draft":
        """Of the draft and its flipped twin, the one about the rarer outcome."""
        common = self.score and 2 * self.stage.holds([self.then]).sum() > len(self.stage.slots)
        return (common and self.flipped()) or self

    def restaged(self) -> "Draft":
        """The draft against a baseline that looks from about its own lag."""
        stage = self.stage
        if abs(self.lag - stage.horizon) <= stage.horizon / 4:
            return self
        return self._replace(
            stage=Stage(stage.search, stage.target, stage.then, self.lag, stage.window)
        )

    def without(self, place: int) -> "Opening":
        """The draft with one of its conditions, or a further one, still to be chosen."""
        return Opening(self, place)

    def with_best_then(self, scale: Scale | None = None) -> "Draft":
        """The draft with THEN's bounds, on its own scale or a finer one, tuned to WHEN."""
        stage, scale = self.stage, scale or self.then.scale
        marks = stage.marked(stage.holds(self.when))
        # Where there is no other side to take, THEN may be as common as it is.
        most = COMMONEST if scale.appeal[0] else 1 - 1e-9
        score, then = _best(self, scale, stage.slots, marks, _JUMPS[:1], most)
        return self._replace(then=then, score=score) if score else self._replace(score=0.0)

    def tuned(self, *, lags: bool = True) -> "Draft":
        """The draft with each bound, and each lag, tuned in turn."""
        draft = self
        for place, (scale, _, _, lag) in enumerate(self.when):
            opening = draft.without(place)
            draft = opening.climb(scale, lag) if lags else opening.fill(scale, [lag])
        return draft.with_best_then() if draft.score else self._replace(score=0.0)


class Opening:
    """A draft with one place to fill, and the outcomes where its other conditions hold."""

    def __init__(self, draft: Draft, place: int) -> None:
        self.draft, self.place, stage = draft, place, draft.stage
        self.slots, self.marks = stage.slots, stage.marked(stage.holds([draft.then]))
        if others := draft.when[:place] + draft.when[place + 1 :]:
            held, (cells, _, _, residuals) = np.flatnonzero(stage.holds(others)), self.marks
            self.slots = self.slots[held]
            self.marks = self.marks._replace(cells=cells[held], residuals=residuals[held])

    def fill(self, scale: Scale, lags: Sequence[int] | Integers) -> Draft:
        """With the best range of a scale, at the best of some lags or of the nearest allowed."""
        draft, place, allowed = self.draft, self.place, self.draft.stage.lags
        if scale.source == CLOCK:  # The hour is read where the rule fires.
            lags = [min(part.lag for part in draft.when if part.scale.source != CLOCK)]
        nearest = allowed.take(allowed.searchsorted(lags), mode="clip").tolist()
        lags = np.array([*dict.fromkeys(nearest)])
        score, part = _best(draft, scale, self.slots, self.marks, lags, 1.0)
        return draft._replace(
            when=(*draft.when[:place], part, *draft.when[place + 1 :]), score=score
        )

    def climb(self, scale: Scale, lag: int) -> Draft:
        """The same at the best lag that lies uphill from one."""
        for _ in _JUMPS:
            draft = self.fill(scale, lag + _JUMPS)
            if abs(lag - (lag := draft.when[self.place].lag)) <= 1:
                break
        return draft

    def climb_from(self, draft: Draft) -> Draft:
        """The same from another draft's condition in this place."""
        return self.climb(draft.when[self.place].scale, draft.when[self.place].lag)


def _best(
    draft: Draft,
    scale: Scale,
    slots: Integers,
    marks: Marks,
    lags: Integers,
    most: float,
) -> tuple[float, Part]:
    search = draft.stage.search
    limits = np.array([most, search.options.min_confidence, search.options.min_support], np.float64)
    scratch = np.empty((kernels.MOST_CUTS + 2, 2 * STRATA), dtype=np.int64)
    score, lag, low, high = kernels.best_range(
        scale.codes,
        slots,
        marks.cells,
        marks.residuals,
        marks.totals,
        lags,
        scale.appeal * scale.matter if draft.sharp and most < 1 else scale.appeal,
        scale.still,
        scale.bands
        and (
            not draft.sharp
            or any(
                part.is_band and part.scale.source == scale.source
                for part in (*draft.when, draft.then)
            )
        ),
        draft.sharp,
        limits,
        search.entropy,
        scratch,
        np.empty(len(scratch)),
    )
    return score, Part(scale, low, high, lag)


def best(drafts: Sequence[Draft]) -> Draft:
    """The draft of the most worth; the first of equals."""
    return max(drafts, key=lambda draft: draft.worth)
