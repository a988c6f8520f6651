"""A matrix with a row for each day and a column for each slot of it, which is one series."""

import re

import numpy as np
import polars as pl

from whenthen.reading.formats.labels import distinct
from whenthen.reading.names import SUMMARY_WORDS, mentions
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.forms import TimeForm, read_times
from whenthen.reading.times.gaps import share_on_time, usual_gap
from whenthen.reading.times.spellings import is_clock, is_hours
from whenthen.rules.durations import DAY, SECOND
from whenthen.table.event_logs import names_unit

_FEWEST = 4  # Fewer columns named as times, such as 07:00 and 19:00, are readings of their own.
_NUMBERED = re.compile(r"(?i)(h|hr|he|hour|period|slot|interval|)[ _]?([0-9]{1,3})")
_SLOTS_A_DAY = (24, 48, 96, 144, 288)


def as_series(frame: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """The cells with a row for each slot, if they are such a matrix; otherwise as they are.

    A number beside the slots sums up the day, so it would tell each slot of the later ones. It is
    left out if its name says so, or if the slots are named as times and fill the day.
    """
    clocks = _clock_slots(frame.columns)
    starts = clocks or _numbered_slots(frame.columns)
    others = [cells for cells in frame if cells.name not in starts]
    dates = [cells for cells in others if starts and shape_of(cells) == "date"]
    if not dates or dates[0].cast(pl.String).str.extract("([0-9]+:[0-9]+)").n_unique() > 1:
        return frame
    sums = [s.name for s in others if shape_of(s) == "number" and not names_unit(s.name)]
    whole_day = len(clocks) * usual_gap(np.array([*clocks.values()], np.int64)) >= DAY * SECOND
    if not whole_day and not all(mentions(name, SUMMARY_WORDS) for name in sums):
        return frame
    kept = [cells for cells in others if cells.name not in sums]
    slots = [frame[name] for name in starts]
    if len({cells.dtype for cells in slots}) > 1:
        slots = [cells.cast(pl.String) for cells in slots]
    day, slot = np.divmod(np.arange(len(frame) * len(slots)), len(slots))
    *_, time, value = distinct([*(cells.name for cells in kept), "time", "value"])
    notes.append(
        f"Read the {len(slots)} columns of each day as one series, named {value}."
        + (f" Left out {', '.join(sums)}, which are of the whole day." if sums else "")
    )
    return pl.DataFrame(kept)[day].with_columns(
        pl.Series(time, list(starts.values())).cast(pl.Duration("us"))[slot],
        pl.concat(slots)[slot * len(frame) + day].alias(value),
    )


def _clock_slots(names: list[str]) -> dict[str, int]:
    """The time since midnight of each column named as one, if they follow at a step."""
    slots = [name for name in names if is_clock(name) or is_hours(name)]
    if len(slots) < _FEWEST:
        return {}
    wall = read_times(pl.DataFrame({"slot": slots}), TimeForm({"clock": "slot"})).wall
    starts = wall.fill_null(0).to_numpy()
    starts = starts + np.cumsum(np.diff(starts, prepend=0) < 0) * DAY * SECOND
    steady = share_on_time(starts) > 0.9 and usual_gap(starts) * len(slots) <= 25 * 3600 * SECOND
    return dict(zip(slots, starts.tolist(), strict=True)) if steady else {}


def _numbered_slots(names: list[str]) -> dict[str, int]:
    """The same for columns numbered from 0 or 1 through the hours, or shorter slots, of a day."""
    found = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    numbers = [int(match[2]) for match in found]
    if len(found) not in _SLOTS_A_DAY or numbers[0] > 1 or (np.diff(numbers) != 1).any():
        return {}
    return {match[0]: at * DAY * SECOND // len(found) for at, match in enumerate(found)}
