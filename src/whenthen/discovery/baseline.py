"""What a target's own past and its cycles predict, which a rule has to beat."""

from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from whenthen.counting.jit import Floats, Integers
from whenthen.discovery.features import MISSING, Codes, Feature
from whenthen.discovery.grid import Grid
from whenthen.discovery.kernels import STRATA
from whenthen.judge import chance
from whenthen.rules.condition import Condition

RECENT = (0, 1, 2, 3)
AVERAGES = (4, 16, 64, 256)
LINE_HEIGHT, LEAST_CYCLES = 25.0, 6


class Target(NamedTuple):
    """What THEN can be about.

    `history` is the column behind a change, an onset or a given condition, slot by slot.
    `also` are further THEN conditions that the feature's one condition was joined with.
    """

    feature: Feature
    lags: Integers
    barred: frozenset[tuple[str, str | None]]  # Families that WHEN may not use.
    history: Floats | None = None
    also: tuple[Condition, ...] = ()


class Baseline:
    """A linear forecast of a target from its last values, its moving averages and its cycles."""

    def __init__(self, target: Target, grid: Grid) -> None:
        self.target, self.grid, self.codes = target, grid, target.feature.codes
        self.seen = self.codes != MISSING
        self.values = _normal_scores(target.feature)
        self.slots = grid.search_slots(self.seen)

    @cached_property
    def past(self) -> Floats:
        """(terms, slots): what is known of the target at each slot."""
        history = self.target.history
        terms = own_past(self.values if history is None else _standard(history), RECENT, AVERAGES)
        return terms if history is None else np.vstack([terms, own_past(self.values, (0,), (16,))])

    @cached_property
    def period(self) -> float | None:
        """The length, in steps, of a sharp cycle in the target that is not the day's or week's."""
        values = np.nan_to_num(self.values)
        size = 1 << (4 * len(values)).bit_length()
        power = np.abs(np.fft.rfft(values * np.hanning(len(values)), size)) ** 2
        lowest, width = LEAST_CYCLES * size // len(values), 12 * size // len(values)
        inner = power[1:-1]
        peaks = 1 + np.flatnonzero((inner > power[:-2]) & (inner >= power[2:]))
        peaks = peaks[peaks >= lowest]
        for peak in peaks[np.argsort(-power[peaks])[:8]]:
            around = np.median(power[peak - min(peak - 1, width) : peak + width])
            left, top, right = np.log(power[peak - 1 : peak + 2] + 1e-300)
            cycles = (peak + (left - right) / (2 * (left - 2 * top + right))) / size
            weeks = len(values) / (7 * self.grid.day) if self.grid.day else 0
            each = weeks * (1 if weeks >= LEAST_CYCLES else 7)
            calendar = each >= 2 and abs((cycles * len(values) + each / 2) % each - each / 2) < 0.5
            if power[peak] > LINE_HEIGHT * around and not calendar:
                whole = round(1 / cycles)
                return float(whole if abs(cycles - 1 / whole) * len(values) < 0.1 else 1 / cycles)
        return None

    def cycles(self, slots: Integers, each: int) -> list[Integers]:
        """Groupings of all slots by phase, as fine as leaves `each` of these slots to a group."""
        clock = self.grid.clock_groups(slots, each)
        groupings = [] if clock is None else [clock]
        if self.period:
            phases = max(2, min(round(self.period), len(slots) // each))
            turns = (np.arange(len(self.codes)) + 0.5) / self.period
            groupings.append((turns % 1 * phases).astype(np.int64))
        return groupings

    @cached_property
    def profiles(self) -> Floats:
        """(cycles, slots): the target's usual value at each slot's phase."""
        searched = np.flatnonzero(self.seen & self.grid.searched)
        rows = [usual(self.values, groups, searched) for groups in self.cycles(searched, 12)]
        return np.array(rows).reshape(len(rows), len(self.codes))

    def forecast(self, lag: int | None, slots: Integers) -> Floats:
        """The target at some slots, as seen `lag` steps before; from its cycles alone if None.

        The weights are fitted on the searched slots.
        """
        terms = self._terms(lag, self.slots)
        middle = terms.mean(axis=1, keepdims=True)
        weights = chance.fit(terms - middle, self.values[self.slots][None])[0]
        return np.asarray(weights @ (terms if slots is self.slots else self._terms(lag, slots)))

    def known(self, lag: int, slots: Integers) -> Floats:
        """The own-past terms for outcomes at some slots. At lag 0 the past ends a step earlier."""
        return self.past.take(earlier(slots, lag), axis=1)

    def _terms(self, lag: int | None, slots: Integers) -> Floats:
        now = self.profiles.take(slots, axis=1)
        if lag is None:
            return now
        return np.vstack(
            [self.known(lag, slots), now, self.profiles.take(earlier(slots, lag), axis=1)]
        )


def earlier(slots: Integers, lag: int) -> Integers:
    """The last slots whose target is known when a rule at this lag fires."""
    return np.maximum(slots - max(lag, 1), 0)


def own_past(values: Floats, recent: tuple[int, ...], averages: tuple[int, ...]) -> Floats:
    """A series' last values and moving averages. A missing value takes the one before."""
    held = pl.Series(values, nan_to_null=True).forward_fill().fill_null(0)
    terms = [held.shift(back, fill_value=0) for back in recent]
    terms += [
        held.ewm_mean(alpha=1 / span, adjust=False) for span in averages if span * 8 < len(held)
    ]
    return np.array([term.to_numpy() for term in terms])


def usual(values: Floats, groups: Integers, slots: Integers) -> Floats:
    """At every slot, the mean over some slots of its group, leaving out the slot's own turn."""
    own, counted = np.zeros(len(values)), np.zeros(len(values))
    own[slots], counted[slots] = values[slots], 1
    turns = np.cumsum(np.diff(groups, prepend=0) != 0)
    totals, sizes = (
        np.bincount(groups, each)[groups] - np.bincount(turns, each)[turns]
        for each in (own, counted)
    )
    return np.asarray((totals + values[slots].mean()) / (sizes + 1))


def strata(forecast: Floats) -> Codes:
    """Equally large classes of the forecast, from low to high; fewer for few rows."""
    count = min(STRATA, max(2, len(forecast) // 25))
    sample = np.sort(forecast[:: 1 + len(forecast) // 4000])
    classes = np.searchsorted(sample[np.arange(1, count) * len(sample) // count], forecast)
    return (classes * STRATA // count).astype(np.uint8)


def chances(hits: Floats, classes: Codes) -> Floats:
    """For each row, the share of hits in its class."""
    return np.asarray((np.bincount(classes, hits) / np.maximum(np.bincount(classes), 1))[classes])


def _normal_scores(feature: Feature) -> Floats:
    """Codes as the normal quantiles of their ranks, which no outlier can dominate."""
    sizes = np.bincount(feature.codes, minlength=MISSING + 1)[:MISSING]
    ranks = ((np.cumsum(sizes) - sizes / 2) / max(1, sizes.sum())).clip(1e-4, 1 - 1e-4)
    return np.array([*map(NormalDist().inv_cdf, ranks), np.nan])[feature.codes]


def _standard(values: Floats) -> Floats:
    low, high = np.nanquantile(values[:: 1 + len(values) // 20_000], [0.001, 0.999])
    return np.asarray((values.clip(low, high) - (low + high) / 2) * 6 / ((high - low) or 1))
