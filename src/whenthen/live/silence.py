"""Whether a feed, a unit of it, or one sensor has fallen silent."""

from collections import deque
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low
from typing import Any

import msgspec

MISSED = 5
"""How many usual waits make a silence: a few lost rows are no news."""
LEAST_SECONDS = 10.0
"""A shorter pause is no silence, however fast the feed: networks stall for some seconds."""
RECENT_WAITS = 9
"""How many of the latest waits show the usual one."""


class Pulse:
    """When something was last heard, by this machine's clock, and how long it usually takes."""

    def __init__(self, now: float) -> None:
        self.heard = now
        self._waits: deque[float] = deque(maxlen=RECENT_WAITS)

    def beat(self, now: float) -> None:
        """Note an arrival. Those within a second are one, as when a logger empties its buffer."""
        if now - self.heard >= 1:
            self._waits.append(now - self.heard)
        self.heard = now

    def overdue(self, now: float, step: float | None) -> bool:
        """Whether the wait is far beyond both the step and the usual wait."""
        usual = max(step or 0, median_low(self._waits or [0]))
        return usual > 0 and now - self.heard > max(MISSED * usual, LEAST_SECONDS)


class Habit(msgspec.Struct):
    """One sensor's latest reports, as Unix times and readings, at least a second apart.

    A sensor that reports by the clock is dead when it stops. One that reports only changes, as a
    switch or a setpoint does, may rightly say nothing for weeks.
    """

    reports: list[tuple[float, Any]] = []

    def note(self, now: float, reading: Any) -> None:
        """Take in a report."""
        if not self.reports or now - self.reports[-1][0] >= 1:
            self.reports = [*self.reports[-RECENT_WAITS:], (now, reading)]

    def is_dead(self, now: float, step: float | None) -> bool:
        """Whether it reported by the clock, and has missed several turns."""
        if len(self.reports) < 3 or now - self.reports[-1][0] <= LEAST_SECONDS:
            return False
        times, readings = zip(*self.reports, strict=True)
        waits = [later - earlier for earlier, later in pairwise(times)]
        usual = median_low(waits)
        steady = sum(usual / 2 <= wait <= 2 * usual for wait in waits) >= 0.75 * len(waits)
        repeats = any(earlier == later for earlier, later in pairwise(readings))
        measures = len(set(map(repr, readings))) > RECENT_WAITS / 2  # More values than a switch.
        return steady and (repeats or measures) and now - times[-1] > MISSED * max(usual, step or 0)


class Silence:
    """The feed as a whole is the unit None. A fleet's unit counts once it has been heard."""

    def __init__(self, limit: float | None, now: float) -> None:
        self._limit = limit
        self._pulses: dict[str | None, Pulse] = {None: Pulse(now)}
        self._silent: set[str | None] = set()

    def hear(self, units: Iterable[str | None], now: float) -> list[str | None]:
        """Note rows from some units. Returns those that had been silent."""
        heard = list(dict.fromkeys([None, *units]))
        if None in self._silent:  # The units' waits begin afresh when the whole feed is back.
            for pulse in (self._pulses[unit] for unit in self._pulses.keys() - heard):
                pulse.heard = now
        for unit in heard:
            self._pulses.setdefault(unit, Pulse(now)).beat(now)
        back = [unit for unit in heard if unit in self._silent]
        self._silent.difference_update(back)
        return back

    def fallen(self, now: float, step: float | None) -> list[str | None]:
        """The units that have just fallen silent. While the whole feed is, that says it all."""
        feed = self._pulses[None]
        fallen = [
            unit
            for unit, pulse in self._pulses.items()
            # A unit is judged as of the feed's latest row, which shows that others still report.
            if unit not in self._silent
            and self._overdue(pulse, now if pulse is feed else feed.heard, step)
        ]
        self._silent.update(fallen)
        return fallen

    def seconds(self, unit: str | None, now: float) -> float:
        """How long ago a unit was heard."""
        return now - self._pulses[unit].heard

    def _overdue(self, pulse: Pulse, now: float, step: float | None) -> bool:
        return pulse.overdue(now, step) if self._limit is None else now - pulse.heard > self._limit
