"""A draft's searched pairs, with their outcomes and how much each came as a surprise."""

import math
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.miners.shortlist import kernels
from whenthen.miners.shortlist.features import Codes


class Link(NamedTuple):
    """How firing goes with surprise: the sum of products, its variance, and the firing's own."""

    total: float
    variance: float
    own: float

    @property
    def z(self) -> float:
        """The link in standard errors."""
        return self.total / math.sqrt(self.variance + 1e-9)

    @property
    def slope(self) -> float:
        """How much a firing adds."""
        return self.total / max(self.own, 1e-9)

    def above(self, other: "Link") -> float:
        """In standard errors, how much more a firing adds here than there."""
        if min(self.own, other.own) <= 0:
            return 0.0
        variance = self.variance / self.own**2 + other.variance / other.own**2
        return (self.slope - other.slope) / math.sqrt(variance + 1e-12)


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

    def best_run(self, fires: Flags) -> tuple[int, int]:
        """The pairs [first, last) whose firings most outdo the average firing."""
        fired = np.flatnonzero(fires.take(self.reads))
        surprise = self.surprise.take(fired)
        gains = np.append(0, np.cumsum(surprise - surprise.mean()))
        last = int((gains - np.minimum.accumulate(gains)).argmax())
        ends = np.r_[0, fired[1:], len(self.reads)]
        return int(ends[gains[: last + 1].argmin()]), int(ends[last])

    def window(self, first: int, last: int, slots: int) -> tuple[int, int]:
        """The slots around the pairs [first, last), out to the log's ends if they reach those."""
        reads = self.reads
        start = int(reads[first - 1] + reads[first] + 1) // 2 if first else 0
        return start, int(reads[last - 1] + reads[last] + 1) // 2 if last < len(reads) else slots

    @property
    def base(self) -> float:
        """The share of hits."""
        return float(self.totals[1].sum()) / max(1, len(self.reads))
