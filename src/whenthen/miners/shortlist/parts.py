"""A series as small ordered codes, and a condition as a range of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Floats
from whenthen.judge.constants import EARNS
from whenthen.miners.shortlist.kernels import Codes
from whenthen.rules.condition import Condition, Variable

CLOCK = -1  # In place of a source's number.


class Numbers(NamedTuple):
    """What the codes of a number stand for."""

    variable: Variable
    bounds: list[float]


class Scale(NamedTuple):
    """A series in codes, where 0 is missing. A condition takes the codes above low, up to high."""

    source: int
    kind: str
    span: int
    codes: Codes
    appeal: Floats  # For each bound: less the more digits it has, and 0 if it cannot be said.
    condition: Callable[[int, int], Condition]
    numbers: "Numbers | None" = None
    plain: "Scale | None" = None  # Of "for" and "within the last", the scale without them.
    matter: Floats | float = 1.0  # For each bound of a change: up to 1, by its size.
    still: int = 0  # Of a change, the code of none: a rule speaks of a rise or of a fall.

    @property
    def levels(self) -> int:
        """How many codes there are."""
        return len(self.appeal) - 1

    @property
    def is_number(self) -> bool:
        """Whether its codes are ranges of a number."""
        return self.numbers is not None

    @property
    def steps(self) -> int:
        """How many steps its figure is about."""
        return 0 if self.kind in ("minus", "median") else self.span

    @property
    def bands(self) -> bool:
        """Whether a range may have two bounds."""
        return self.kind == "level" and self.levels > 2


class Part(NamedTuple):
    """One condition of a draft, read `lag` steps before the outcome."""

    scale: Scale
    low: int
    high: int
    lag: int = 0

    @property
    def plainness(self) -> float:
        """How much a reader welcomes it: a signal, a timing or a band less than a plain limit."""
        return EARNS ** -((self.scale.kind != "level") + self.is_band)

    @property
    def is_band(self) -> bool:
        """Whether it has two bounds."""
        return self.low > 0 and self.high < self.scale.levels

    @property
    def matter(self) -> float:
        """Up to 1, less for a change that is small beside its column's spread."""
        matter = self.scale.matter
        return matter if isinstance(matter, float) else float(matter[self.low] * matter[self.high])

    @property
    def opposite(self) -> "Part | None":
        """The other side of a limit, if that can be said."""
        scale, low, high, _ = self
        if not (scale.appeal[0] and scale.appeal[-1]) or self.is_band:
            return None
        return self._replace(low=0 if low else high, high=low or scale.levels)

    @property
    def condition(self) -> Condition:
        """It as a condition, without its delay."""
        return self.scale.condition(self.low, self.high)


def of_truth(
    source: int, kind: str, span: int, truth: Floats, on: Condition, off: Condition | None = None
) -> Scale:
    """The scale of a condition, and of its opposite if that can be said."""
    codes = ((truth == 0) + 2 * (truth == 1)).astype(np.uint8)
    appeal = np.array([float(off is not None), 1, 1])
    return Scale(source, kind, span, codes, appeal, partial(_state, on, off or on))


def _state(on: Condition, off: Condition, low: int, high: int) -> Condition:
    return on if low else off
