"""Units that share their weather, where another unit at the same time is no new evidence.

What went with the events by accident in one unit then does so in all, and would pass a test on the
others. So some time is kept from the search too, and the verdict rests on other units at that time.
"""

import math

import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.judge.events import Events, reach
from whenthen.rules.durations import SECOND

SEARCHED_SHARE = 0.7  # Of the training units' events.
TOGETHER, CLEAR = 1.5, 4.0  # Times as many coincidences as expected, and standard errors more.
SHARED = (
    "These units may have their events at the same times, which flatters a test on other units. So "
    "the later part of the log was kept from the search too, and the verdict rests on that part."
)


def later_rows(events: Events, tested: Flags) -> Flags | None:
    """If whole units are tested and they share their weather, all units' rows from some time on."""
    wall, training = events.axis.wall, events.take(~tested)
    if wall is None or not tested.any() or np.isin(training.unit, events.unit[tested]).any():
        return None
    times = np.sort(wall[events.happens & ~tested])
    if not ((times >= wall[tested].min()) & (times <= wall[tested].max())).any():
        return None
    # A single training unit cannot show whether units go together, so they are taken to.
    if len(training.unit_rows) > 1 and not _coincide(training, times):
        return None
    return np.asarray(wall > times[math.ceil(SEARCHED_SHARE * len(times)) - 1])


def _coincide(events: Events, times: Integers) -> bool:
    """Whether different units' events come at once far more than a little apart."""
    steps = max(2, events.horizon.far // 4)
    microseconds = round((events.axis.step_seconds or 1) * SECOND)

    def pairs(within: int) -> int:
        """Of events in different units, no more than so many steps apart."""
        own = _pairs(events.axis.ticks[events.rows], reach(within, events.axis.step))
        return _pairs(times, reach(within, microseconds)) - own

    # Units that fail once, at much the same age, bunch up over a long span without sharing a thing.
    nearest = (4 if len(times) < 2 * len(events.unit_rows) else 16) * steps
    each_step = (pairs(2 * nearest) - pairs(nearest)) / nearest
    expected = {within: (within + 0.5) * max(0, each_step) for within in (0, steps)}
    return any(
        pairs(within) > max(TOGETHER * usual, usual + CLEAR * math.sqrt(usual + 1))
        for within, usual in expected.items()
    )


def _pairs(ascending: Integers, gap: int) -> int:
    reached = np.searchsorted(ascending, ascending + gap, "right")
    return int((reached - np.arange(1, len(ascending) + 1)).sum())
