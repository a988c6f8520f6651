"""Quick looks at the training rows, for the few delays, spans and pairs worth a search.

Each clue has to be clear, since every further template is a further chance to fit an accident.
"""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from whenthen.arrays import Floats, Integers
from whenthen.judge.events import Events

CLEAR = 4.0  # Standard errors: noise seldom gets that far at any of a few hundred delays.
GAIN = 1.15  # How much more a clue must show than the delays or spans that are tried anyway.
MOST_PAIRS, PAIR_GAIN = 4, 1.3  # Two unrelated columns that tell as much as each other gain 1.41.
DELAYS, ROWS = 512, 2000  # The most delays and rows looked at, so that a look stays quick.


class Clues:
    """Delays up to `longest` steps. `rows` are some that are due and some that are open."""

    def __init__(self, events: Events, longest: int) -> None:
        self.events = events
        self.delays, self.before = events.run_up(_some(events.rows), longest, DELAYS)
        self.rows = _some(np.flatnonzero(events.due)), _some(np.flatnonzero(events.open))

    def excess(self, values: Floats) -> float:
        """How far a column is above its mean on the rows due, summed in standard deviations."""
        return float(_standard(values)[self.events.due].sum())

    def peak(self, values: Floats) -> int:
        """How many steps before the events a column stands out most; negative for a dip.

        This is the peak of the event-triggered average, or 0 if it has no clear one.
        """
        (near, far, _), seen = self.events.horizon, self.before >= 0
        sums = (_standard(values)[self.before] * seen).sum(axis=0)
        errors = sums / np.sqrt(seen.sum(axis=0).clip(1))
        sizes = np.abs(errors) * (self.delays >= near) / np.where(self.delays > far, GAIN, 1)
        at = int(sizes.argmax())
        return int(np.sign(errors[at]) * self.delays[at]) if sizes[at] > CLEAR else 0

    def spans(self, values: Floats, tried: Sequence[int], others: Sequence[int]) -> list[int]:
        """For the mean and the spread, one of the `others` that sets the rows due apart better.

        It is negative if the figure is low there, and 0 if there is none. Gaps are ignored.
        """
        spans, standard = np.array([*tried, *others]), _standard(values)
        totals = [np.append(0, np.cumsum(standard**power)) for power in (1, 2)]

        def figures(rows: Integers) -> Floats:
            first = (rows[:, None] + 1 - spans).clip(0)
            last = rows[:, None] + 1
            mean, square = ((total[last] - total[first]) / (last - first) for total in totals)
            return np.stack([mean, np.sqrt((square - mean**2).clip(0))])

        due, usual = map(figures, self.rows)
        shifts = (due.mean(axis=1) - usual.mean(axis=1)) / usual.std(axis=1).clip(1e-6)
        sizes = np.abs(shifts) * math.sqrt(len(self.events.rows))
        sizes[:, : len(tried)] *= GAIN
        return [
            int(np.sign(shift[at]) * spans[at]) if at >= len(tried) and size[at] > CLEAR else 0
            for shift, size, at in zip(shifts, sizes, sizes.argmax(axis=1), strict=True)
        ]

    def pairs(self, numbers: pl.DataFrame) -> list[tuple[str, str]]:
        """Columns whose difference sets the rows due apart better than either does alone."""
        if numbers.width < 2:
            return []
        due, usual = (numbers[rows].fill_null(strategy="mean").to_numpy() for rows in self.rows)
        with np.errstate(all="ignore"):
            shift = due.mean(axis=0) - usual.mean(axis=0)
            centred = usual - usual.mean(axis=0)
            shared = centred.T @ centred / len(usual)
            own = np.diag(shared)
            alone = np.abs(shift) / np.sqrt(own)
            paired = (shift[:, None] - shift) / np.sqrt(own[:, None] + own - 2 * shared)
        least = np.fmax(PAIR_GAIN * np.fmax.outer(alone, alone), CLEAR / len(self.before) ** 0.5)
        better = np.isfinite(paired) & (paired > least)
        best = np.argwhere(better)[np.argsort(-paired[better], kind="stable")[:MOST_PAIRS]]
        return [(numbers.columns[first], numbers.columns[second]) for first, second in best]


def _some(rows: Integers) -> Integers:
    """Up to ROWS of them. They are drawn, as a fixed stride could fall in step with a cycle."""
    random = np.random.default_rng(0)
    return np.sort(random.choice(rows, ROWS, replace=False)) if len(rows) > ROWS else rows


def _standard(values: Floats) -> Floats:
    """Standard scores, with 0 for a missing value."""
    known = values[~np.isnan(values)]
    with np.errstate(all="ignore"):
        scores = (values - known.mean()) / known.std() if len(known) else values
    return np.where(np.isfinite(scores), scores, 0.0)
