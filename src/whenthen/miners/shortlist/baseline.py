"""What a target's own past and its cycles predict, which a rule has to beat."""

from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel
from whenthen.judge import chance
from whenthen.miners.shortlist.features import MISSING, Codes, Feature
from whenthen.miners.shortlist.grid import Grid
from whenthen.miners.shortlist.kernels import STRATA
from whenthen.rules.condition import Condition

RECENT = 4
AVERAGES = (4, 16, 64, 256)
LINE_HEIGHT, LEAST_CYCLES, PADDING = 25.0, 6, 2
FITTED_SLOTS = 8000


class Target(NamedTuple):
    """What THEN can be about.

    `history` is the column behind a change, an onset or a given condition, slot by slot.
    `also` are further THEN conditions that the feature's one condition was joined with.
    `period` is the length, in steps, of a sharp cycle that is not the day's or the week's.
    """

    feature: Feature
    lags: Integers
    barred: frozenset[tuple[str, str | None]]  # Families that WHEN may not use.
    history: Floats | None = None
    also: tuple[Condition, ...] = ()
    period: float | None = None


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
        if (history := self.target.history) is None:
            return own_past((self.values, RECENT, AVERAGES))
        return own_past((_standard(history), RECENT, AVERAGES), (self.values, 1, (16,)))

    def cycles(self, slots: Integers, each: int) -> list[Integers]:
        """Groupings of all slots by phase, as fine as leaves `each` of these slots to a group."""
        clock = self.grid.clock_groups(slots, each)
        groupings = [] if clock is None else [clock]
        if period := self.target.period:
            phases = max(2, min(round(period), len(slots) // each))
            turns = (np.arange(len(self.codes)) + 0.5) / period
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
        fitted = self.slots[:: 1 + len(self.slots) // FITTED_SLOTS]
        before = [] if lag is None else [self.past, self.profiles]
        terms = [each.take(earlier(fitted, lag or 0), axis=1) for each in before]
        design = np.vstack([self.profiles.take(fitted, axis=1), *terms])
        design -= design.mean(axis=1, keepdims=True)
        weights = chance.fit(design, self.values[fitted][None])[0]
        now, *others = np.split(weights, np.cumsum([len(self.profiles), *map(len, before)]))
        forecast = (now @ self.profiles).take(slots)
        for part, each in zip(others, before, strict=False):
            forecast += (part @ each).take(earlier(slots, lag or 0))
        return np.asarray(forecast)

    def known(self, lag: int, slots: Integers) -> Floats:
        """The own-past terms for outcomes at some slots. At lag 0 the past ends a step earlier."""
        return self.past.take(earlier(slots, lag), axis=1)


def with_period(grid: Grid, target: Target) -> Target:
    """The target with its sharpest cycle, if one stands far above the spectrum around it."""
    values = np.nan_to_num(_normal_scores(target.feature))
    rows, size = len(values), chance.fast_length(PADDING * len(values))
    power = np.abs(np.fft.rfft(values * np.hanning(rows), size)) ** 2
    lowest, width, inner = LEAST_CYCLES * size // rows, 12 * size // rows, power[1:-1]
    peaks = 1 + np.flatnonzero((inner > power[:-2]) & (inner >= power[2:]))
    peaks = peaks[peaks >= lowest]
    weeks = rows / (7 * grid.day) if grid.day else 0
    each = weeks * (1 if weeks >= LEAST_CYCLES else 7)
    for peak in peaks[np.argsort(-power[peaks])[:8]]:
        around = np.median(power[peak - min(peak - 1, width) : peak + width])
        left, top, right = np.log(power[peak - 1 : peak + 2] + 1e-300)
        cycles = (peak + (left - right) / (2 * (left - 2 * top + right))) / size
        calendar = each >= 2 and abs((cycles * rows + each / 2) % each - each / 2) < 0.5
        if power[peak] > LINE_HEIGHT * around and not calendar:
            whole = round(1 / cycles)
            near = abs(cycles - 1 / whole) * rows < 0.1
            return target._replace(period=float(whole if near else 1 / cycles))
    return target


def earlier(slots: Integers, lag: int) -> Integers:
    """The last slots whose target is known when a rule at this lag fires."""
    return np.maximum(slots - max(lag, 1), 0)


def own_past(*series: tuple[Floats, int, tuple[int, ...]]) -> Floats:
    """For each (values, count, spans): so many last values, and averages over those spans."""
    rows = len(series[0][0])
    rates = [np.array([1 / span for span in spans if span * 8 < rows]) for *_, spans in series]
    ends = np.cumsum([count + len(each) for (_, count, _), each in zip(series, rates, strict=True)])
    terms = np.empty((ends[-1], rows))
    for (values, _, _), each, part in zip(series, rates, np.split(terms, ends), strict=False):
        _remember(values, each, part)
    return terms


@kernel
def _remember(values: Floats, rates: Floats, terms: Floats) -> None:
    """Fill `terms` with the values 0, 1, ... rows back, then a moving average for each rate.

    A missing value takes the one before. Before the first, all is 0.
    """
    held, count, last = terms[0], len(terms) - len(rates), 0.0
    for row in range(len(values)):
        last = values[row] if values[row] == values[row] else last
        held[row] = last
    for back in range(1, count):
        for row in range(len(values)):
            terms[back, row] = held[row - back] if row >= back else 0.0
    for at in range(len(rates)):
        average, rate = held[0], rates[at]
        for row in range(len(values)):
            average = (1 - rate) * average + rate * held[row]
            terms[count + at, row] = average


def usual(values: Floats, groups: Integers, slots: Integers) -> Floats:
    """At every slot, the mean over some slots of its group, leaving out the slot's own turn."""
    counted, means = np.zeros(len(values), dtype=bool), np.empty(len(values))
    counted[slots] = True
    _usual(values, groups, counted, values[slots].mean(), np.zeros((groups.max() + 1, 2)), means)
    return means


@kernel
def _usual(
    values: Floats,
    groups: Integers,
    counted: Flags,
    prior: float,
    sums: Floats,
    means: Floats,
) -> None:
    """Fill `means`, with `prior` as one more value in each group. `sums` (groups, 2) is zeroed."""
    for slot in range(len(values)):
        if counted[slot]:
            sums[groups[slot], 0] += values[slot]
            sums[groups[slot], 1] += 1
    first = 0
    while first < len(values):
        group, last = groups[first], first
        total, size = sums[group, 0] + prior, sums[group, 1] + 1
        while last < len(values) and groups[last] == group:
            if counted[last]:
                total, size = total - values[last], size - 1
            last += 1
        for slot in range(first, last):
            means[slot] = total / size
        first = last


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
