"""Timings: when a test has to hold, if not just at the row itself. Each looks only backward.

They work on truth vectors: 1 where the test holds, 0 where it fails, NaN where that is unknown.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from whenthen.arrays import Floats
from whenthen.rules.chains import Grammar, Node, Past
from whenthen.rules.durations import Duration

ONE_STEP = Duration(Fraction(1), in_steps=True)


@dataclass(frozen=True)
class Timing(Node):
    """A truth vector worked out from a test's, or from another timing's."""

    def truth(self, holds: Floats, past: Past) -> Floats:
        """The whole chain, on the truth of the plain test."""
        return self.apply(
            self.of.truth(holds, past) if isinstance(self.of, Timing) else holds, past
        )

    def apply(self, holds: Floats, past: Past) -> Floats:
        """This node alone."""
        raise NotImplementedError


@dataclass(frozen=True)
class For(Timing):
    """It holds on every row of the window, and the window has no gap."""

    span: Duration
    phrase = "for {span}"

    def apply(self, holds: Floats, past: Past) -> Floats:
        failed = past.any_within(holds == 0, self.span) & ~np.isnan(holds)
        seen = past.unbroken(self.span) & ~past.any_within(np.isnan(holds), self.span)
        return np.where(failed, 0.0, np.where(seen, 1.0, np.nan))


@dataclass(frozen=True)
class WithinLast(Timing):
    """It holds on some row of the window."""

    span: Duration
    phrase = "within the last {span}"

    def apply(self, holds: Floats, past: Past) -> Floats:
        return np.where(past.any_within(holds == 1, self.span), 1.0, holds)


@dataclass(frozen=True)
class AsOf(Timing):
    """It holds at the row that is the partner that far back."""

    span: Duration
    phrase = "as of {span} ago"

    def apply(self, holds: Floats, past: Past) -> Floats:
        return past.earlier(holds, self.span)


@dataclass(frozen=True)
class Starts(Timing):
    """It holds here, and was seen not to hold a step before."""

    phrase = "starts"

    def apply(self, holds: Floats, past: Past) -> Floats:
        return np.where(holds == 1, 1 - past.earlier(holds, ONE_STEP), holds)

    def _reach(self, step_seconds: float | None) -> int:
        return 1


@dataclass(frozen=True)
class StartsWithin(Timing):
    """It has held on some row since `span` ago. Unknown unless it was then seen not to hold."""

    span: Duration
    phrase = "starts within {span}"

    def apply(self, holds: Floats, past: Past) -> Floats:
        so_far = np.cumsum(holds == 1, dtype=np.float64)
        began = so_far > past.earlier(so_far, self.span)
        seen = (past.earlier(holds, self.span) == 0) & (began | ~np.isnan(holds))
        return np.where(seen, began, np.nan)


GRAMMAR = Grammar[Timing]([For, WithinLast, AsOf, StartsWithin, Starts])
