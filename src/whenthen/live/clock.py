"""Arriving rows' true times, read as a file's are: by looking at the rows before them too."""

from collections.abc import Callable

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.live.shape import Shape
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.reading.times.stamps import Stamps
from whenthen.reading.times.zones import HOUR, exists
from whenthen.rules.durations import SECOND
from whenthen.table.order import Timed, true_times

CONTEXT = 2 * HOUR
"""How far back stamps are kept: over both passes of the hour that summer time's end repeats."""
CONTEXT_ROWS = 10_000
"""The most stamps that are kept: two hours of a row a second fit."""


class Clock(msgspec.Struct):
    """`stamps` are the latest times as they were written, and `wall` and `elapsed` what the last
    one meant. `offset` is its zone's, if the stream writes one."""

    stamps: Integers | None = None
    wall: int = 0
    elapsed: int = 0
    offset: int | None = None

    def read(
        self,
        cells: pl.DataFrame,
        form: TimeForm,
        zone: str | None,
        skip: Callable[[str], None],
        shape: Shape,
    ) -> Timed | None:
        """The rows that have a time, in the order given, without the time's own columns."""
        found = read_times(cells, form)
        known = found.wall.is_not_null()
        if zone is not None and found.offsets is None and form.is_local:
            known &= pl.Series(exists(found.wall.fill_null(0).to_numpy(), zone))
        for row in () if known.all() else cells.filter(~known)[form.columns].iter_rows():
            shown = " ".join(str(cell) for cell in row if cell is not None)
            skip(f"a row whose time, {shown[:60]!r}, cannot be read")
        if not known.any():
            return None
        frame = cells.drop(form.columns)
        stamps, offsets = found.wall, self._offsets(found)
        if not known.all():
            frame, stamps = frame.filter(known), stamps.filter(known)
            offsets = None if offsets is None else offsets.filter(known)
        if offsets is not None and "date" in form.parts:
            return true_times(frame, form, Stamps(stamps, offsets), zone)
        wall, east, elapsed = self._after_others(stamps.to_numpy(), form, zone, shape)
        return Timed(frame, wall, east, elapsed)

    def _offsets(self, found: Stamps) -> pl.Series | None:
        """The first rows settle whether times have a zone. A later row with none has the last."""
        if self.offset is None and (found.offsets is None or self.stamps is not None):
            return None
        given = (
            pl.repeat(None, len(found.wall), eager=True) if found.offsets is None else found.offsets
        )
        offsets = given.cast(pl.Int64).fill_null(strategy="forward").fill_null(self.offset or 0)
        self.offset = offsets[-1]
        return offsets

    def _after_others(
        self, stamps: Integers, form: TimeForm, zone: str | None, shape: Shape
    ) -> tuple[Integers, Integers | None, Integers]:
        """Local times, offsets and true times of stamps that may pass midnight or summer's end."""
        earlier = 0 if self.stamps is None else len(self.stamps)
        every = stamps if self.stamps is None else np.append(self.stamps, stamps)
        places: Integers | slice = slice(earlier, None)
        if shape.merges:  # Rows that share a time must not look like a second pass.
            distinct = np.append(True, np.diff(every) != 0)
            every, places = every[distinct], np.cumsum(distinct)[earlier:] - 1
            earlier = int(distinct[:earlier].sum())
        steady = shape.spacing.events is None
        timed = true_times(pl.DataFrame(), form, Stamps(pl.Series(every)), zone, steady=steady)
        wall, elapsed = timed.wall, timed.elapsed
        if earlier and timed.offsets is None:  # Days and hours that were added before stay added.
            wall = wall + (self.wall - wall[earlier - 1])
            elapsed = elapsed + (self.elapsed - elapsed[earlier - 1])
        recent = np.abs(elapsed[-CONTEXT_ROWS:] - elapsed[-1]) <= CONTEXT
        self.stamps = every[-CONTEXT_ROWS:][recent]
        self.wall, self.elapsed = int(wall[-1]), int(elapsed[-1])
        wall, elapsed = wall[places], elapsed[places]
        return wall, None if timed.offsets is None else (wall - elapsed) // SECOND, elapsed
