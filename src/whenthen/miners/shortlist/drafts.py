"""A rule while it is being shaped, the rows that score it, and the tuning of its bounds."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Integers, Singles
from whenthen.judge import chance
from whenthen.judge.baseline import Regression
from whenthen.judge.constants import COMMONEST, STRATA
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.kernels import Codes
from whenthen.miners.shortlist.links import Window
from whenthen.miners.shortlist.scales import Part, Scale
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.targets import Target

_JUMPS = np.array([0, -1, 1, -2, 2, -5, 5, -12, 12])


class Stage:
    """The searched outcomes of one form of THEN, in classes of what the baseline forecasts.

    The baseline looks from `horizon` steps before. A level at lag 0 is `plain`: it is there to be
    read off another column, so nothing is held against it.
    """

    def __init__(
        self, search: Search, target: Target, then: Scale, horizon: int, window: Window | None
    ) -> None:
        self.search, self.target, self.then = search, target, then
        self.horizon, self.window = horizon, window
        self.lags = target.lags[target.lags >= max(1, then.steps)] if horizon else target.lags[:1]
        slots = np.flatnonzero(search.usable(target, max(1, horizon)) & (then.codes > 0))
        if window:
            instants = search.timeline.instant[slots - horizon]
            slots = slots[(instants >= window[0]) & (instants < window[1])]
        self.slots = slots
        self._marks: dict[bytes, Marks] = {}  # The latest few.
        self.plain = not horizon and then.kind == "level"

    @cached_property
    def _baseline(self) -> Regression:
        baselines, subjects = self.search.baselines, self.target.subjects
        return Regression(baselines.terms(subjects, self.slots, max(1, self.horizon)))

    @cached_property
    def _forecast(self) -> tuple[Singles, Singles]:
        codes = self.then.codes[self.slots].astype(np.float32)
        return codes, self._baseline.fitted(codes[None])[0]

    @property
    def foreseen(self) -> float:
        """The share of THEN's variance that the baseline explains."""
        codes, forecast = self._forecast
        return float(forecast.var() / (codes.var() or 1)) if len(codes) else 0.0

    @cached_property
    def classes(self) -> Codes:
        """Each outcome's class. There are fewer classes for few rows."""
        count = min(STRATA, len(self.slots) // 50 + 1) if not self.plain else 1
        classes = np.zeros(len(self.slots), dtype=np.uint8)
        if count > 1:
            forecast = self._forecast[1]
            ordered = np.sort(forecast[:: 1 + len(forecast) // 2000])
            for edge in ordered[np.arange(1, count) * len(ordered) // count]:
                classes += forecast > edge
        return classes

    def holds(self, parts: Sequence[Part]) -> Flags:
        """For each outcome, whether all these conditions held at their lags before it."""
        held = np.ones(len(self.slots), dtype=bool)
        for part in parts:
            codes = part.scale.codes.take(self.slots - part.lag, mode="clip")
            held &= (codes > part.low) & (codes <= part.high)
        return held

    def chances(self, marks: Flags) -> Singles:
        """For each outcome, the share of marks in its class."""
        return self.marked(marks).chances

    def marked(self, marks: Flags) -> "Marks":
        """Some of the outcomes marked, and what was to be expected of that."""
        key = marks.tobytes()
        if key not in self._marks:
            cells = 2 * self.classes + marks
            totals = np.bincount(cells, minlength=2 * STRATA)
            shares = totals[1::2] / np.maximum(totals[::2] + totals[1::2], 1)
            chances = shares.astype(np.float32).take(self.classes)
            residuals = marks - chances
            if not self.plain and len(marks):
                residuals -= self._baseline.fitted(residuals[None])[0]
            self._marks = {
                key: Marks(cells, totals, chances, residuals),
                **dict([*self._marks.items()][:3]),
            }
        return self._marks[key]


class Marks(NamedTuple):
    """Each outcome's cell (see `kernels.best_range`), the cells' sizes, and the mark's forecast."""

    cells: Codes
    totals: Integers
    chances: Singles
    residuals: Singles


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
    def gain(self) -> float:
        """Its confidence less the expected."""
        fires, hits = self.stage.holds(self.when), self.stage.holds([self.then])
        return max(0.0, float(self.stage.marked(hits).residuals @ fires) / max(1, int(fires.sum())))

    @property
    def worth(self) -> float:
        """Its score, less for what is hard to read and for outcomes that overlap."""
        worth = self.score / max(1, self.then.scale.steps) ** 0.5
        if self.sharp and self.score:
            worth *= self.gain
        for part in (*self.when, self.then):
            worth *= part.plainness
        return float(worth)

    def inflation(self) -> float:
        """How many neighbouring rows count as one in its score."""
        sides = (self.stage.holds(parts) for parts in (self.when, [self.then]))
        return chance.variance_inflation(*(self.stage.marked(side).residuals for side in sides))

    def flipped(self) -> "Draft | None":
        """The same finding about the other side of WHEN and of THEN, if that can be said."""
        when, then = self.when[0].opposite, self.then.opposite
        single = len(self.when) == 1
        return self._replace(when=(when,), then=then) if when and then and single else None

    def without(self, place: int) -> "Opening":
        """The draft with one of its conditions, or a further one, still to be chosen."""
        return Opening(self, place)

    def with_best_then(self) -> "Draft":
        """The draft with THEN's bounds tuned to WHEN."""
        stage, scale = self.stage, self.then.scale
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
        scale.appeal,
        scale.still,
        scale.bands,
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
