"""A draft's searched pairs, with their outcomes and how much each came as a surprise."""

import math
from typing import NamedTuple

import numpy as np

from whenthen.counting.jit import Floats, Integers
from whenthen.discovery import kernels
from whenthen.discovery.features import Codes
from whenthen.judge.chance import Flags


class Link(NamedTuple):
    """How firing goes with surprise: the sum of products, its variance, and the firing's own."""

    total: float
    variance: float
    own: float

    @property
    def z(self) -> float:
        """The link in standard errors."""
        return self.total / math.sqrt(self.variance + 1e-9)

    def above(self, other: "Link") -> float:
        """In standard errors, how much more a firing adds here than there."""
        if min(self.own, other.own) <= 0:
            return 0.0
        variance = self.variance / self.own**2 + other.variance / other.own**2
        return (self.total / self.own - other.total / other.own) / math.sqrt(variance + 1e-12)


class Trial(NamedTuple):
    """The arrays that the kernels describe."""

    reads: Integers
    outcome: Codes
    classes: Codes
    cells: Codes
    surprise: Floats
    totals: Floats

    @classmethod
    def of(cls, reads: Integers, outcome: Codes, classes: Codes, then: tuple[int, int]) -> "Trial":
        """Weigh the outcomes of some pairs against their forecasts."""
        cells, surprise = np.empty_like(outcome), np.empty(len(reads))
        totals = np.zeros((4, kernels.STRATA))
        kernels.weigh(outcome, classes, *then, cells, surprise, totals)
        return cls(reads, outcome, classes, cells, surprise, totals)

    def link(self, fires: Flags, among: Flags, rows: slice = slice(None)) -> Link:
        """What firing adds, on some pairs, to the forecast and to firing on `among`."""
        pairs = self.reads[rows], self.cells[rows], self.surprise[rows]
        return Link(*kernels.covariation(fires, among, *pairs, np.empty((5, kernels.STRATA))))

    def rates(self, fires: Flags) -> tuple[float, float, float]:
        """The share of pairs that fire, their share of hits, and the forecast of that share."""
        fired = np.flatnonzero(fires.take(self.reads))
        count = max(1, len(fired))
        hits = np.count_nonzero(self.cells.take(fired) & 1)
        return (
            count / len(self.reads),
            hits / count,
            (hits - self.surprise.take(fired).sum()) / count,
        )

    @property
    def base(self) -> float:
        """The share of hits."""
        return float(self.totals[1].sum()) / len(self.reads)
