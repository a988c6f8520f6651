"""How a stream's rows become one to a time: as the rules record it, or as its first rows show."""

from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError
from whenthen.live.columns import FEW_ROWS
from whenthen.reading.formats.frames import stack
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.table.entities import LongForm
from whenthen.table.layout import Reading, lay_out, settle
from whenthen.table.order import Timed
from whenthen.table.spacing import Mark, Spacing, on_step

SAMPLE_ROWS = 500
"""How many first rows settle a stream's shape: enough for devices to take many turns."""
FEW_BLANKS = 8
"""In fewer rows, blanks may be lost readings, unless the column's name tells of events."""
FEW_EVENTS = 30
"""Fewer events than this have too few gaps to choose a step by."""
EVENT_STEP = "1min"
"""For a log of events that are too few to choose a step: no alert then waits long for its row."""


class Shape(msgspec.Struct):
    """It is judged afresh whenever the `sample` of cells has doubled, until that is enough."""

    sample: pl.DataFrame | None = msgspec.field(default_factory=pl.DataFrame)
    judged: int = 0
    long: LongForm | None = None
    spacing: Spacing = Spacing()
    shares_times: bool = False  # Whether rows of one time fill each other's blanks.

    @property
    def merges(self) -> bool:
        """Whether several rows may make one."""
        spacing = self.spacing
        devices = spacing.rounds or spacing.fillers or self.shares_times
        return bool(self.long or spacing.step or devices)

    @property
    def keys(self) -> list[str]:
        """The columns from which those of the wide table are made, if it is not wide already."""
        if self.long is not None:
            return [self.long.entity, *self.long.values]
        return self.spacing.events.what if self.spacing.events else []

    def learn(
        self, cells: pl.DataFrame, form: TimeForm | None, reading: Reading, *, last: bool
    ) -> None:
        """Take in the cells of more rows, their time's included."""
        if self.sample is None:
            return
        sample = stack([self.sample, cells]) if self.judged else cells
        if _fits(reading, sample):
            self.long, self.spacing = reading.earlier.long, reading.earlier.spacing or Spacing()
            self.sample = None
            return
        self.sample = sample if len(sample) < SAMPLE_ROWS else None
        if len(sample) >= min(2 * self.judged, SAMPLE_ROWS):
            self.judged = len(sample)
            self._judge(sample, form, reading, last=last)
            marks = self._blank(sample, reading) | self.spacing.marks
            if len(sample) < FEW_BLANKS and not (last or self.spacing.events):
                marks = {name: mark for name, mark in marks.items() if mentions(name, EVENT_WORDS)}
            self.spacing = amend(self.spacing, marks=marks)

    def _judge(
        self, sample: pl.DataFrame, form: TimeForm | None, reading: Reading, *, last: bool
    ) -> None:
        options = reading.options
        if form is None:
            untimed = replace(reading, options=replace(options, time="none", resample=None))
            self.spacing = lay_out(sample, untimed).record.spacing or Spacing()
            return
        named = {name for condition in reading.needs for name in condition.columns}
        if options.entity is None and named and named <= {*sample.columns}:
            reading = replace(reading, options=replace(options, entity="none"))
        cells, stamps = sample.drop(form.columns), read_times(sample, form)
        if not cells.width or not stamps.wall.count():
            return
        try:
            timed, self.long, spacing, _ = settle(cells, form, stamps, reading)
        except WhenThenError:
            if last:
                raise
            # The rows may not span a step yet, or hold one that will be skipped.
            spacing = amend(self.spacing, step=options.resample and str(options.resample))
            with suppress(WhenThenError):
                unspaced = replace(reading, options=replace(reading.options, resample=None))
                _, self.long, found, _ = settle(cells, form, stamps, unspaced)
                spacing = amend(spacing, marks=found.marks)
            self.spacing = spacing
            return
        if not (spacing.events or spacing.step) and _mostly_repeats(sample, stamps.wall):
            on_step(timed, self.long, spacing, options.missing)  # It refuses rows that disagree.
        if (events := spacing.events) and events.unit and named.intersection(events.what):
            raise WhenThenError(
                f"The column {events.unit!r} names several units. To follow each apart, give "
                f"--by {events.unit!r}."
            )
        if spacing.events and options.resample is None and not last:
            first = EVENT_STEP if len(sample) < FEW_EVENTS else spacing.step
            spacing = amend(spacing, step=self.spacing.step if self.spacing.events else first)
        self.spacing, self.shares_times = spacing, _shares_times(timed)

    def _blank(self, sample: pl.DataFrame, reading: Reading) -> dict[str, Mark]:
        """The marks that too few rows can show: columns that are blank so far and that the rules
        test for a word or a flag; and events, which must not be held as readings are."""
        marks: dict[str, Mark] = {}
        for condition in () if self.long else reading.needs:
            name, value = condition.column, condition.eq or condition.has
            if name in reading.earlier.forms or name not in sample:
                continue
            if sample[name].count():
                if condition.has and self.spacing.step and mentions(name, EVENT_WORDS):
                    marks[name] = "items"
                continue
            if value == 1:
                marks[name] = "number"
            elif isinstance(value, str) or (condition.ne and mentions(name, EVENT_WORDS)):
                marks[name] = "item"
        return marks


def _fits(reading: Reading, cells: pl.DataFrame) -> bool:
    """Whether the rules record a spacing, and for rows with these columns and these options."""
    earlier, options, names = reading.earlier, reading.options, {*cells.columns}
    if (spacing := earlier.spacing) is None or options.resample != spacing.step:
        return False
    if long := earlier.long:
        return options.entity in (None, long.entity) and {long.entity, *long.values} <= names
    own = spacing.events.what if spacing.events else earlier.forms
    return options.entity in (None, "none") and not names.isdisjoint(own)


def _mostly_repeats(sample: pl.DataFrame, times: pl.Series) -> bool:
    """Whether unlike rows share times as a rule, as several units' do, and not by a stray slip."""
    distinct = times.filter(sample.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    return distinct.count() >= FEW_ROWS and distinct.n_unique() <= 2 / 3 * distinct.count()


def _shares_times(timed: Timed) -> bool:
    later = np.flatnonzero(np.diff(timed.elapsed) == 0) + 1
    return len(later) > 0 and any(
        (cells[later - 1].is_null() & cells[later].is_not_null()).any() for cells in timed.frame
    )
