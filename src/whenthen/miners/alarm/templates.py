"""What an alarm's conditions may read: each column now, over a few spans, and some time ago."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from whenthen.arrays import Floats
from whenthen.judge.events import Events
from whenthen.miners.alarm.clues import Clues
from whenthen.miners.alarm.goal import Goal
from whenthen.rules.chains import Figure
from whenthen.rules.condition import CLOCK_COLUMN, Condition, Variable
from whenthen.rules.durations import DAY, Duration
from whenthen.rules.signals import Change, DayOfWeek, HourOfDay, Minus, MinusMedian, Signal, Window
from whenthen.rules.timings import AsOf, For, Timing, WithinLast
from whenthen.table import bins
from whenthen.table.spans import round_spans
from whenthen.table.table import Table, few_values, kind_of
from whenthen.table.vectors import Vectors

SPAN_RATIO = 4  # Windows are a quarter of the horizon, the horizon, and four times it.
FARTHEST = 16  # Times the horizon, the longest span or delay that a clue may add.
LEAST_CYCLES = 3  # Days or weeks, before the clock can be told from a single occasion.
MANY_WEEKS = 8  # To single out one day of the week takes more weeks than to leave one out.
# Of a column's commonest states or items, those that come most before the events are searched.
COMMONEST, MOST_STATES, LEAST_SEEN = 500, 24, 3
RARE = 0.1  # A state that holds less of the time is an occasion, and not a mode of working.
HOUR = Condition(CLOCK_COLUMN, signal=HourOfDay())


class Template(NamedTuple):
    """A condition whose bounds are yet to be chosen; or a whole one, perhaps with its opposite.

    The event's own column and the hour are `favoured`. They are few, and their link to the event
    outlasts a change of season or settings, which another column's often does not.
    """

    condition: Condition
    opposite: Condition | None = None
    favoured: bool = False

    def values(self, vectors: Vectors) -> Floats:
        """The numbers to bound, or 1 where it holds and 0 where it fails; NaN where unknown."""
        table, signal, timing = vectors.table, self.condition.signal, self.condition.timing
        if isinstance(signal, Window) and signal.of is None:
            # The signal would go on to round the last digits, at a cost that no cut repays.
            cells = table.frame[self.condition.column].to_numpy()
            with np.errstate(all="ignore"):
                figures = table.past.window(cells, signal.figure, signal.span)
            values = np.where(np.isfinite(figures), figures, np.nan)
        elif self.condition.is_range:
            values = table.series(self.condition.variable).to_numpy()
        else:
            values = vectors.holds(self.condition.untimed)
        return values if timing is None else timing.truth(values, table.past)


class Catalogue:
    """The templates that suit a goal, given the training rows and their events."""

    def __init__(self, table: Table, events: Events, goal: Goal) -> None:
        self.table, self.events, self.goal = table, events, goal
        near, far, _ = goal.horizon
        step = table.axis.step_seconds
        self.day = round(DAY / step) if step and table.axis.kind == "clock" else 0
        # A window has no value until it is half full, so a long one would blind a short unit.
        typical = int(np.median([rows.stop - rows.start for rows in events.unit_rows]))
        ladder = round_spans(table.axis)
        self.longest = max(2, far, min(ladder, key=lambda steps: abs(steps - typical / 2)))
        self.brief, self.long = max(2, far // SPAN_RATIO), min(SPAN_RATIO * far, self.longest)
        self.spans = sorted({self.brief, max(2, far), max(2, self.long)})
        self.width = far - near + 1  # A window this long holds a blip for just the rows due.
        farthest = min(FARTHEST * far, self.longest)
        self.clues = Clues(events, farthest)
        self.other_spans = [steps for steps in ladder if 1 < steps <= farthest]

    @cached_property
    def columns(self) -> list[str]:
        """Those to read. One that only marks the events is left out, as a feed may lack it."""
        table, own = self.table, self.goal.condition.column
        if self.goal.listed:
            return [
                name for name in table.columns if name not in table.preparation["listed"]["columns"]
            ]
        others = [name for name in table.columns if name != own]
        return others if others and self._is_mark(table.frame[own]) else table.columns

    def of_column(self, name: str) -> list[Template]:
        """All that are derived from one column."""
        is_own = name == self.goal.condition.column
        return [template._replace(favoured=is_own) for template in self._derived(name)]

    def others(self) -> list[Template]:
        """The event's own signal and those asked for, telling differences, and the clock."""
        own = self.goal.condition
        asked = [variable for variable in self.table.signals if not variable.is_clock]
        if own.signal and own.is_range and own.column in self.columns:
            changes = (Change(self._span(steps), of=own.signal) for steps in self.spans)
            asked += [own.variable, *(Variable(own.column, change) for change in changes)]
        numbers = [Condition(v.column, signal=v.signal) for v in asked]
        measured = pl.DataFrame([self.table.frame[n] for n in self.columns if self._is_measured(n)])
        numbers += [Condition(a, signal=Minus(b)) for a, b in self.clues.pairs(measured)]
        return [Template(c, favoured=c.column == own.column) for c in numbers] + self.clock()

    def clock(self) -> list[Template]:
        """The hour of day and the days of the week, in a log that is long enough to show them."""
        days = len(self.table) / self.day if self.day else 0
        found = [Template(HOUR, favoured=True)] * (self.day > 1 and days >= LEAST_CYCLES)
        if days >= 7 * LEAST_CYCLES:
            weekday = Variable(CLOCK_COLUMN, DayOfWeek())
            states = bins.value_states(weekday, self.table.series(weekday), LEAST_SEEN) or []
            pairs = [(replace(day, eq=None, ne=day.eq), day) for day in states]
            found += [
                Template(other, day if days >= 7 * MANY_WEEKS else None) for other, day in pairs
            ]
        return found

    def _is_mark(self, cells: pl.Series) -> bool:
        """Whether the event's column says only that the event is on, and seldom that."""
        is_basket = kind_of(cells) == "items"
        values = (cells.explode() if is_basket else cells).drop_nulls().n_unique()
        return values <= (1 if is_basket else 2) and bool(self.events.open.mean() > 1 - RARE)

    def _is_measured(self, name: str) -> bool:
        """Whether a column holds numbers that are more than a switch."""
        cells = self.table.frame[name]
        return kind_of(cells) == "number" and ((few := few_values(cells)) is None or len(few) > 2)

    def _derived(self, name: str) -> list[Template]:
        cells, variable = self.table.frame[name], Variable(name)
        if self._is_measured(name):
            return [Template(condition) for condition in self._of_number(name)]
        states = bins.value_states(variable, cells, LEAST_SEEN, COMMONEST) or []
        if len(states) > MOST_STATES:
            states.sort(key=lambda state: -self.clues.excess(Vectors(self.table).holds(state)))
            del states[MOST_STATES:]
        if len(states) == 2 and kind_of(cells) != "items" and cells.drop_nulls().n_unique() == 2:
            opposites: list[Condition | None] = [*reversed(states)]
        else:
            opposites = [None if s.has else replace(s, eq=None, ne=s.eq) for s in states]
        found = [c for pair in zip(states, opposites, strict=True) for c in self._of_state(*pair)]
        is_switch = kind_of(cells) == "number" and len(states) == 2
        if is_switch and RARE <= (cells == cells.max()).sum() / len(cells) <= 1 - RARE:
            shares = (Window("mean", self._span(steps)) for steps in self.spans)
            found += [Template(Condition(name, signal=share)) for share in shares]
        return found

    def _of_number(self, name: str) -> Iterator[Condition]:
        far, span = self.goal.horizon.far, self._span
        usual = span(max(self.long, self.day if self.day <= self.longest else 0, 3))
        signals: list[Signal | None] = [None, Change(span(1)), MinusMedian(usual)]
        signals.append(MinusMedian(usual, of=Window("mean", span(self.brief))))
        for steps in self.spans:
            signals += [Window("mean", span(steps)), Window("spread", span(steps))]
            signals.append(Change(span(steps)))
        for steps in {max(2, far), max(2, self.long)}:
            signals += [Window("least", span(steps)), Window("greatest", span(steps))]
        values = self.table.frame[name].to_numpy()
        of_mean, of_spread = self.clues.spans(values, self.spans, self.other_spans)
        if of_mean:
            figures: list[Figure] = ["mean", "least" if of_mean > 0 else "greatest"]
            signals += [Window(figure, span(abs(of_mean))) for figure in figures]
        if of_spread:
            signals.append(Window("spread", span(abs(of_spread))))
        yield from (Condition(name, signal=signal) for signal in signals)
        for cycle in self._cycles(name):
            # What the column was at this time a cycle ago, and did over the horizon that followed.
            then = AsOf(span(cycle - far))
            yield Condition(name, timing=AsOf(span(cycle)))
            yield Condition(name, timing=then)
            yield Condition(name, signal=Change(span(far)), timing=then)
        if peak := self.clues.peak(values):
            steps, delay = self._window_on(abs(peak))
            for figure in ("mean", "greatest" if peak > 0 else "least"):
                window = Window(figure, span(steps)) if steps > 1 else None
                yield Condition(name, signal=window, timing=AsOf(span(delay)) if delay else None)

    def _of_state(self, state: Condition, opposite: Condition | None) -> Iterator[Template]:
        """That a state held at no time in a window is that its opposite held throughout."""
        yield Template(state, opposite)
        windows = [(steps, 0) for steps in self.spans]
        windows += map(self._window_on, self._cycles(state.column))
        if (peak := self.clues.peak(Vectors(self.table).holds(state))) > 0:
            windows.append(self._window_on(peak))
        for steps, delay in windows:
            some, every = (self._timing(kind, steps, delay) for kind in (WithinLast, For))
            yield Template(
                replace(state, timing=some), opposite and replace(opposite, timing=every)
            )

    def _cycles(self, name: str) -> list[int]:
        """For the event's own column, the steps in a day and in a week, if the log has several."""
        cycles = (self.day, 7 * self.day) if name == self.goal.condition.column else ()
        most = min(self.longest, len(self.table) // LEAST_CYCLES)
        return [cycle for cycle in cycles if self.goal.horizon.far < cycle <= most]

    def _window_on(self, peak: int) -> tuple[int, int]:
        """The span and delay that keep in view, from the rows due, what comes at this peak."""
        near, far, _ = self.goal.horizon
        return (self.width, peak - far) if peak > far else (max(1, peak - near + 1), 0)

    def _timing(self, kind: type[WithinLast | For], steps: int, delay: int) -> Timing | None:
        window = kind(self._span(steps)) if steps > 1 else None
        return AsOf(self._span(delay), of=window) if delay else window

    def _span(self, steps: int) -> Duration:
        return Duration.of_steps(steps, self.table.axis.step_seconds)
