"""The conditions of segment rules, which stay in arrays until one is asked for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from whenthen.arrays import Floats, Integers
from whenthen.miners.segments.space import Testable
from whenthen.rules.condition import Condition
from whenthen.table import bins


@dataclass(frozen=True, eq=False)
class Conditions(Sequence[Condition]):
    """One condition for each slot. Unless `closed`, a range's top is the float below a cut."""

    known: list[Testable]
    closed: bool
    features: Integers
    lows: Floats
    highs: Floats

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            slots = (array[at].tolist() for array in (self.features, self.lows, self.highs))
            return list(map(self._make, *slots))
        return self._make(self.features.item(at), self.lows.item(at), self.highs.item(at))

    def __iter__(self) -> Iterator[Condition]:
        yield from self[:]

    def _make(self, feature: int, low: float, high: float) -> Condition:
        variable, _, values, _ = self.known[feature]
        if values:
            return values[low]
        if self.closed:
            return Condition(variable.column, ge=low, le=high, signal=variable.signal)
        return bins.between(variable, low, math.nextafter(high, math.inf) + 0.0)
