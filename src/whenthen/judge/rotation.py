"""Whether an alarm beats chance, whether it beats another, and how sure its figures are.

Rows are far from independent, so everything here goes by events or by long stretches of the log.
"""

import math
from collections.abc import Hashable, Iterator
from typing import Literal

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.judge.chance import NORMAL_95
from whenthen.judge.events import Events

# Well under the 5% promised: rotation is exact for a steady log, but errs on one that drifts.
LEVEL = 0.01
DRAWS = 3999  # Random shifts. With the real one they make 4,000, of which LEVEL is 40.
MOST_STRETCHES, STRETCH_HORIZONS = 4, 20  # Each is much longer than the alarms that turn in it.
SAME_SPAN = 1 / 8  # Stretches whose ends are this near, for their length, share their time.
GROUPS = 10  # The stretches that the jackknife leaves out in turn.
ONE_SIDED_95 = 1.645
Comparison = Literal["better", "not clearly better", "no better"]


def p_value(events: Events, fires: Flags, able: Flags) -> float:
    """How often the alarm, moved in time, is on as much before the events as it really was.

    This is the circular shift test, which keeps the alarm's runs and the events' clusters as they
    are. A log is cut into a few stretches whose events each turn by their own amount, so that an
    alarm on a daily cycle does not meet them all again every day. Units' stretches of the same
    time turn together, as they may share their weather.

    The events turn once within their stretch, which discounts a slow drift, and once round their
    whole unit, which a short stretch's ends cannot bias. The larger p value stands.

    Only rows at risk take part, and only if the alarm was `able` to fire before them. Otherwise an
    alarm would seem to foresee events by knowing that none can follow another at once, or by
    being silent at the start of a unit's life.
    """
    first, last = events.in_time(np.arange(len(events)))
    on, known = (np.append(0, np.cumsum(rows & events.open)) for rows in (fires, able))
    chances = known[last] - known[first]
    exposure = (on[last] - on[first]) / chances.clip(1)
    usable, random = events.at_risk & (chances > 0), np.random.default_rng(0)
    turns: dict[Hashable, Floats] = {}
    excess = np.zeros((2, DRAWS))
    for time, stretch, unit in _stretches(events, events.happens & usable):
        if time not in turns:
            turns[time] = random.random(DRAWS)
        for total, ring in zip(excess, (stretch, unit), strict=True):
            rows = ring[usable[ring]]
            turned = events.happens[rows] & (rows >= stretch[0]) & (rows <= stretch[-1])
            spectrum = np.fft.rfft(exposure[rows]) * np.fft.rfft(turned).conj()
            by_shift = np.fft.irfft(spectrum, len(rows))
            total += by_shift[(turns[time] * len(rows)).astype(np.int64)] - by_shift[0]
    return (1 + int((excess >= -1e-9).sum(axis=1).max())) / (1 + DRAWS)


def compare(events: Events, ours: Flags, theirs: Flags) -> Comparison:
    """One alarm's F1 against another's.

    The standard error of the difference is a jackknife over long stretches (Künsch, 1989).
    """
    group = np.arange(len(events)) * GROUPS // len(events)

    def measure(fires: Flags) -> Floats:
        """On all the rows, and then without each group."""
        on = fires & events.open
        both, either = (
            np.bincount(group, rows, GROUPS) for rows in (on & events.due, 1.0 * on + events.due)
        )
        both, either = (each.sum() - np.append(0, each) for each in (both, either))
        return np.asarray(2 * both / either.clip(1))

    gain, *left_out = measure(ours) - measure(theirs)
    error = math.sqrt((GROUPS - 1) * np.var(left_out))
    if gain <= 0:
        return "no better"
    return "better" if gain > ONE_SIDED_95 * error else "not clearly better"


def count_interval(count: int) -> tuple[float, float]:
    """Byar's 95% interval for the mean of a Poisson count.

    >>> [round(end, 1) for end in count_interval(10)]
    [4.8, 18.4]
    """

    def end(n: int, side: int) -> float:
        return n and n * (1 - 1 / (9 * n) + side * NORMAL_95 / (3 * math.sqrt(n))) ** 3

    return end(count, -1), end(count + 1, 1)


def _stretches(events: Events, counted: Flags) -> Iterator[tuple[Hashable, Integers, Integers]]:
    """Each stretch that holds a counted row: a name for its time, its rows, and its unit's."""
    found = []
    for unit in events.unit_rows:
        rows = np.arange(unit.start, unit.stop)
        count = np.clip(len(rows) // (STRETCH_HORIZONS * events.horizon.far), 1, MOST_STRETCHES)
        found += [(part, rows) for part in np.array_split(rows, count) if counted[part].any()]
    wall = events.axis.wall
    times: list[Hashable] = [*range(len(found))]
    if wall is not None and found:
        ends = np.array([wall[part[[0, -1]]] for part, _ in found]) - wall.min()
        grain = max(1.0, SAME_SPAN * float(np.median(np.diff(ends))))
        times = [*map(tuple, np.rint(ends / grain).tolist())]
    return ((time, *each) for time, each in zip(times, found, strict=True))
