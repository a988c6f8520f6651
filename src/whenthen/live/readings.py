"""The readings that make a rule fire."""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.rules.condition import Condition
from whenthen.rules.timings import AsOf, StartsWithin, Timing, WithinLast
from whenthen.table.vectors import Vectors


class Witness(NamedTuple):
    """A condition's variable, at the row where its test was met."""

    condition: Condition

    @property
    def name(self) -> str:
        """The column, any signal, and the timing if it puts that row in the past."""
        condition, timing = self.condition, self.condition.timing
        parts = [*condition.columns[:1], condition.signal, self._is_past and timing]
        return " ".join(str(part) for part in parts if part)

    @property
    def key(self) -> object:
        """What readings with the same values share."""
        return self.condition if self._is_past else self.condition.variable

    @property
    def _is_past(self) -> bool:
        nodes = self.condition.timing.chain() if self.condition.timing else ()
        return any(isinstance(node, AsOf | WithinLast | StartsWithin) for node in nodes)

    def values(self, vectors: Vectors, rows: Integers) -> pl.Series:
        """The readings for some rows at which the condition holds."""
        timing = self.condition.timing
        while timing is not None:
            inner = timing.of if isinstance(timing.of, Timing) else None
            if isinstance(timing, AsOf):
                every = np.arange(len(vectors.table), dtype=np.float64)
                rows = vectors.table.past.earlier(every, timing.span)[rows].astype(np.int64)
            elif isinstance(timing, WithinLast | StartsWithin):
                held = np.flatnonzero(
                    vectors.marks(msgspec.structs.replace(self.condition, timing=inner))
                )
                rows = held[np.searchsorted(held, rows, side="right") - 1]
            timing = inner
        return vectors.series(self.condition.variable).gather(rows)
