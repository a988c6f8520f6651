"""Moving averages that pass over missing values and start afresh in each unit."""

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Floats, Integers, Singles
from whenthen.counting.jit import kernel
from whenthen.judge.constants import OUTLIER


def standardised(values: Floats, unit: Integers) -> Singles:
    """Values with mean 0 and variance 1, outliers clipped, and each gap filled from before it."""
    missing = np.isnan(values)
    scaled = values[~missing] if missing.any() else values
    if not len(scaled) or (size := np.abs(scaled).max()) == 0:
        return np.zeros(len(values), dtype=np.float32)
    scaled = scaled / size
    # One wild value inflates the deviation that is to find it, so this takes a few passes.
    for _ in range(4):
        scaled -= scaled.mean()
        scaled /= np.sqrt(scaled @ scaled / len(scaled)) or 1
        if max(scaled.max(), -scaled.min()) <= 1.5 * OUTLIER:
            break
        unclipped, scaled = scaled, scaled.clip(-OUTLIER, OUTLIER)
    else:
        scaled = unclipped
    if len(scaled) == len(values):
        return np.asarray(scaled, dtype=np.float32)
    laid = np.full(len(values), np.nan, dtype=np.float32)
    laid[~missing] = scaled
    return moving(laid, unit, (1,)).ravel()


def moving(values: Singles, unit: Integers, spans: tuple[int, ...]) -> Singles:
    """(spans, slots): exponential averages up to and including each slot; 0 before any value."""
    averages = np.empty((len(spans), len(values)), dtype=np.float32)
    _moving(values, unit, 1 / np.array(spans), averages)
    return averages


def by_phase(values: Singles, unit: Integers, phase: Integers, span: int, step: int = 1) -> Singles:
    """The same over earlier slots of each slot's phase, or later ones if `step` is -1.

    It leaves out the slot itself, and is NaN where there is no other.
    """
    averages = np.empty(len(values), dtype=np.float32)
    _by_phase(values, unit, phase, span, step, np.full((phase.max() + 1, 3), -1.0), averages)
    return averages


@kernel
def _moving(values: Singles, unit: Integers, rates: Floats, averages: Singles) -> None:
    for at in range(len(rates)):
        mean, rate, count = 0.0, 1.0, 0
        for slot in range(len(values)):
            if slot and unit[slot] != unit[slot - 1]:
                mean, rate, count = 0.0, 1.0, 0
            if values[slot] == values[slot]:
                mean = (1 - rate) * mean + rate * values[slot]
                if rate > rates[at]:  # Until it has a span of values, it is their plain mean.
                    count += 1
                    rate = max(rates[at], 1 / (count + 1))
            averages[at, slot] = mean


@kernel
def _by_phase(
    values: Singles,
    unit: Integers,
    phase: Integers,
    span: int,
    step: int,
    state: NDArray[np.float64],
    averages: Singles,
) -> None:
    """`state` (phases, 3) holds each phase's unit, count and mean, and comes filled with -1."""
    for turn in range(len(values)):
        slot = turn if step > 0 else len(values) - 1 - turn
        at = phase[slot]
        if state[at, 0] != unit[slot]:
            state[at, 0], state[at, 1], state[at, 2] = unit[slot], 0.0, 0.0
        averages[slot] = state[at, 2] if state[at, 1] else np.nan
        if values[slot] == values[slot]:
            state[at, 1] = min(state[at, 1] + 1, span)
            state[at, 2] += (values[slot] - state[at, 2]) / state[at, 1]
