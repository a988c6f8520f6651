"""Whether one series of yes and no tells of another by more than chance.

Rows near in time are not independent, so no test here counts them as such. Series are in time
order; where rows are left out, the rest close up.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting.jit import kernel

NORMAL_95 = 1.96
STRETCHES, SHIFT_MARGIN, PASSES = 24, 2.0, 2


class Association(NamedTuple):
    """A sum of products in standard errors, and how many rows count as one."""

    z: float
    repeats: float


def association(left: Floats, right: Floats) -> Association:
    """The sum of products of two centred series, against its spread over all circular shifts.

    Shifting keeps each series' own memory and cycles, so what two series share only by both
    being slow, or by having the same period, widens the spread as much as it raises the sum.
    """
    rows, plain = len(left), float(left @ left) * float(right @ right)
    if rows < 4 or plain < 1e-12:
        return Association(0.0, 1.0)
    size = fast_length(rows)
    power = np.abs(np.fft.rfft(np.stack([left, right]), size)) ** 2
    variance = 2 * float(power[0] @ power[1]) / size / rows
    repeats = max(1.0, variance * rows / plain)
    return Association(float(left @ right) / math.sqrt(repeats * plain / rows), repeats)


def residuals(series: Floats, groupings: Sequence[Integers], blocks: Integers) -> Floats:
    """The first two rows of (2 + controls, rows), less all that is no news.

    That is the means of each grouping, a straight line through each run of `blocks`, and the
    controls.
    """
    series, runs = series.copy(), np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
    for _ in range(PASSES if groupings else 1):
        for groups in groupings:
            sizes = np.bincount(groups)
            _centre(series, groups, sizes, np.zeros((len(series), len(sizes))))
        for first, last in pairwise(runs):
            run, slope = series[:, first:last], np.arange(last - first) - (last - first - 1) / 2
            run -= run.mean(axis=1, keepdims=True)
            run -= np.outer(run @ slope / (slope @ slope + 1e-9), slope)
    return np.asarray(series[:2] - fit(series[2:], series[:2]) @ series[2:])


@kernel
def _centre(series: Floats, groups: Integers, sizes: Integers, means: Floats) -> None:
    """Take each group's mean from each of (series, rows). `means` (series, groups) is zeroed."""
    for at in range(len(series)):
        values, mean = series[at], means[at]
        for row in range(len(values)):
            mean[np.uint64(groups[row])] += values[row]
        for group in range(len(mean)):
            mean[group] /= max(sizes[group], 1)
        for row in range(len(values)):
            values[row] -= mean[np.uint64(groups[row])]


def fit(controls: Floats, series: Floats) -> Floats:
    """Least-squares weights of centred controls (controls, rows) for each centred series."""
    gram = controls @ controls.T
    ridge = 1e-7 * np.trace(gram) / max(1, len(gram)) + 1e-12
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), controls @ series.T).T


def p_value(when: Floats, then: Floats, spent: float) -> float:
    """The chance of so strong a link between two unrelated series of residuals.

    `spent` is the share of the rows' freedom that the controls used up. The link must stand out
    among circular shifts, and recur in separate stretches, short and long: a few lucky episodes
    or one shared jump do not pass as many rows. Only coincidences that shifts almost never
    produce count for more than their number.
    """
    shifted, repeats = association(when, then)
    if shifted <= 0 or spent >= 0.75:
        return 1.0
    rows, products = len(when), when * then
    short, long = (np.arange(0, rows, math.ceil(n)) for n in (2 * repeats, rows / STRETCHES))
    sums = (np.add.reduceat(products, starts) for starts in (short, long))
    events = float(products.sum()) ** 2 / max(float(each @ each) for each in sums)
    # Two series that are lively in the same stretches coincide more often than shifts suggest.
    left, right = np.add.reduceat(np.stack([when, then]) ** 2, long, axis=1)
    lively = max(1.0, float(len(long) * (left @ right) / (left.sum() * right.sum())))
    rarity = shifted**2 / (SHIFT_MARGIN * lively * events)
    # The large-deviation rate of that many more hits than misses, both being Poisson counts.
    rare = 2 * events * (math.asinh(rarity) - (math.hypot(1, rarity) - 1) / rarity)
    return 0.5 * math.erfc(math.sqrt(max(min(shifted**2, events), rare) * (1 - spent) / 2))


def passing(p_values: Floats, weights: Floats, risk: float) -> Flags:
    """Which tests pass, with that risk that any passes falsely (Holm's weighted steps)."""
    passed = np.zeros(len(p_values), dtype=bool)
    while not passed.all():
        newly = ~passed & (p_values <= risk * weights / weights[~passed].sum())
        if not newly.any():
            break
        passed |= newly
    return passed


def episode_numbers(rows: Integers, gap: float) -> Integers:
    """For ascending rows, the episode of each: a new one starts after a longer gap."""
    return np.cumsum(np.diff(rows, prepend=rows[:1]) > gap)


def confidence_interval(hits: Floats, episodes: Integers) -> tuple[float, float]:
    """Wilson's 95% interval for the share of hits, with as many trials as the episodes are worth.

    That is the number of rows if hits fall independently, and the number of episodes if each
    hits or misses whole, or if they are too few or too alike to tell.
    """
    share, sizes = float(hits.mean()), np.bincount(episodes)
    trials = len(hits) ** 2 / float(sizes @ sizes)
    errors = np.bincount(episodes, hits - share)
    if trials >= 10 and min(share, 1 - share) * len(hits) >= 10:
        variance = float(errors @ errors) / len(hits) ** 2 * trials / (trials - 1)
        trials = min(len(hits), share * (1 - share) / max(variance, 1e-300))
    pull = NORMAL_95**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, middle - half)), min(1.0, max(share, middle + half))


def fast_length(rows: int) -> int:
    """The least length, of that many rows or more, at which a Fourier transform is quick."""
    return min(odd << max(0, math.ceil(math.log2(rows / odd))) for odd in (1, 3, 5, 9, 15))
