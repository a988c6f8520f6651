"""The cycles that columns may share without one telling of the other."""

from typing import NamedTuple

import numpy as np

from whenthen.arrays import Integers, Singles
from whenthen.judge.averages import by_phase
from whenthen.judge.chance import fast_length
from whenthen.judge.constants import CYCLES_AVERAGED, LINE_HEIGHT, SCHEDULED
from whenthen.judge.timeline import Timeline
from whenthen.rules.durations import DAY, WEEK

DAILY, CALENDAR, OWN_CYCLE = "time of day", "the calendar", "a cycle that both follow"


class Cycle(NamedTuple):
    """A cycle's name as a reason, its length in steps, and each slot's phase in it."""

    name: str
    steps: float
    phase: Integers

    def decoy(self, values: Singles, unit: Integers) -> Singles:
        """What a series was at the same phase of the cycles on either side.

        The two sides weigh the same, so that a steady drift cancels.
        """
        before, after = (by_phase(values, unit, self.phase, CYCLES_AVERAGED, s) for s in (1, -1))
        return _midway(before, after, values)

    def drifting_decoy(self, values: Singles) -> Singles | None:
        """The same from the two nearest cycles alone, for a series that switches on a schedule.

        The cycle's length is refitted, as a schedule that follows the sun gains a little each day.
        """
        edges, steps = np.diff(np.nan_to_num(values)), round(self.steps)
        at = np.flatnonzero(edges[: max(0, len(edges) - 2 * steps)])
        lengths = steps + np.arange(-min(steps // 24, 300), min(steps // 24, 300) + 1)
        at = at[:: 1 + len(at) // 1000, None]
        matches = (edges[at] * edges[at + lengths]).sum(axis=0)
        if matches.max() <= SCHEDULED * len(at):
            return None
        length, padded = (
            int(lengths[matches.argmax()]),
            np.pad(values, 2 * steps, constant_values=np.nan),
        )
        before, after = (padded[2 * steps + shift :][: len(values)] for shift in (-length, length))
        return _midway(before, after, values)

    def neighbours(self, slots: Integers) -> Integers:
        """Groups of some slots: those of one phase, a few cycles apart at most."""
        season = slots // round(2 * CYCLES_AVERAGED * self.steps)
        groups = season * (self.phase.max() + 1) + self.phase[slots]
        return np.unique(groups, return_inverse=True)[1]

    def waves(self) -> Singles:
        """(4, slots): the sine and cosine of the phase, and of twice the phase."""
        angles = np.linspace(0, 2 * np.pi, self.phase.max() + 1, endpoint=False)
        waves = [wave(turns * angles) for turns in (1, 2) for wave in (np.sin, np.cos)]
        return np.array(waves, dtype=np.float32).take(self.phase, axis=1)


def _midway(before: Singles, after: Singles, values: Singles) -> Singles:
    """The mean of those that are known; where neither is, that of all the values."""
    both = (np.fmin(before, after) + np.fmax(before, after)) / 2
    return np.where(np.isnan(both), np.nanmean(values), both)


def calendar(timeline: Timeline) -> list[Cycle]:
    """The day, the week or the year, where a unit is long enough to repeat them."""
    axis, step = timeline.axis, timeline.axis.step_seconds
    if axis.wall is None or step is None:
        return []
    if axis.kind == "months":
        months = axis.wall.astype("M8[us]").astype("M8[M]").astype(np.int64)
        return [Cycle(CALENDAR, 12 / axis.step, months[timeline.row] % 12)]
    length = max(unit.axis.span for unit in timeline.units) * step
    if length < 1.5 * DAY or step >= WEEK:
        return []
    width = min(max(step, 1), DAY)
    phases = round(DAY / width)
    seconds = axis.cycle_seconds("week")[timeline.row]
    day, phase = np.divmod(((seconds + width / 2 * (step < DAY)) // (DAY / phases)), phases)
    day, phase = day.astype(np.int64) % 7, phase.astype(np.int64)
    cycles = [Cycle(DAILY, DAY / step, phase)] if phases > 1 else []
    if length >= CYCLES_AVERAGED * WEEK:
        days = 5 if axis.kind == "trading" else 7
        cycles.append(Cycle(CALENDAR, days * DAY / step, day * phases + phase))
    elif length >= WEEK:
        cycles.append(Cycle(CALENDAR, DAY / step, (day >= 5) * phases + phase))
    return cycles


def sharpest(values: Singles, known: list[Cycle]) -> list[Cycle]:
    """A series' own cycle, if a line stands far above its periodogram and is not a known one."""
    rows, size = len(values), fast_length(2 * len(values))
    taper = 1 - np.linspace(-1, 1, rows, dtype=np.float32) ** 2
    power = np.abs(np.fft.rfft(values * taper * taper, size)).astype(np.float64) ** 2 + 1e-30
    turn, inner = size / rows, power[1:-1]  # One more turn within the log is this many bins.
    peaks = 1 + np.flatnonzero((inner > power[:-2]) & (inner >= power[2:]))
    peaks = peaks[peaks >= CYCLES_AVERAGED * turn]
    for cycle in known:
        if (spacing := size / cycle.steps) >= CYCLES_AVERAGED * turn:
            peaks = peaks[np.abs((peaks + spacing / 2) % spacing - spacing / 2) > turn]
    if not len(peaks):
        return []
    peak = peaks[power[peaks].argmax()]
    width = min(peak - 1, int(16 * turn))
    if power[peak] < LINE_HEIGHT * np.median(power[peak - width : peak + width]):
        return []
    left, top, right = np.log(power[peak - 1 : peak + 2])
    steps = size / (peak + (left - right) / (2 * (left - 2 * top + right)))
    phases = round(steps)
    steps = phases if abs(rows / steps - rows / phases) < 0.1 else steps
    phase = ((np.arange(rows) + 0.5) / steps % 1 * phases).astype(np.int64)
    return [Cycle(OWN_CYCLE, steps, phase)]
