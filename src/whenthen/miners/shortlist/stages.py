"""The outcomes on which a draft is scored, and what the baseline expects of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Integers, Singles
from whenthen.judge.baseline import Regression
from whenthen.judge.constants import STRATA
from whenthen.miners.shortlist.kernels import Codes
from whenthen.miners.shortlist.links import Window
from whenthen.miners.shortlist.parts import Part, Scale
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.targets import Target


class Stage:
    """The searched outcomes of one form of THEN, in classes of what the baseline forecasts.

    The baseline looks from `horizon` steps before. At lag 0 there is none: such a rule
    reads one column off another.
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
        self.slots = slots[:: target.stride].copy()
        self._marks: dict[bytes, Marks] = {}  # The latest few.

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
        count = min(STRATA, len(self.slots) // 50 + 1) if self.horizon else 1
        classes = np.zeros(len(self.slots), dtype=np.uint8)
        if count > 1:
            forecast = self._forecast[1]
            ordered = np.sort(forecast[:: 1 + len(forecast) // 2000])
            for edge in ordered[np.arange(1, count) * len(ordered) // count]:
                classes += forecast > edge
        return classes

    def blind(self) -> "Stage":
        """The same outcomes and lags, with no baseline."""
        stage = Stage(self.search, self.target, self.then, 0, None)
        stage.slots, stage.lags = self.slots, self.lags
        return stage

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
            if self.horizon and len(marks):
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
