"""Event logs: a time, what happened, and perhaps to which unit."""

from collections.abc import Collection
from itertools import islice

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.reading import names
from whenthen.reading.cells.values import to_labels
from whenthen.reading.names import EVENT_WORDS, mentions, words_of
from whenthen.reading.times.columns import shape_of
from whenthen.reading.times.gaps import JUDGED, has_step, positive_gaps
from whenthen.rules.durations import DAY, SECOND, format_seconds
from whenthen.table.grid import most_rows
from whenthen.table.marks import is_code, is_text, only_changes
from whenthen.table.order import Timed
from whenthen.table.usable import counts_rows

BARE = "event"
"""The column, and the item, of an event of which only the time is known."""
_MOST_READINGS = 2  # An alarm journal may give the value that tripped, and its limit.
_ALL_IS_WELL = ["ok", "normal", "none", "no", "good", "clear", "-"]
_STEPS = (0.001, 0.01, 0.1, 1, 5, 60, 300, 3600, DAY)  # Each divides the delays that people name.
_CLOSE = 0.2  # All but this share of successive events should lie two steps apart or more,
_ROWS_AN_EVENT, _ROWS_ANYWAY = 300, 20_000  # unless that makes more rows than both of these.


class EventLog(msgspec.Struct, frozen=True, omit_defaults=True):
    """The columns that say `what` happened, and the one that says to which `unit`."""

    what: list[str]
    unit: str | None = None

    def column(self, unit: str, name: str) -> str:
        """What one unit's part of a column is called."""
        return f"{unit} {name}" if words_of(unit) else f"{self.unit} {unit} {name}"


def find_event_log(timed: Timed, compared: Collection[str]) -> EventLog | None:
    """Whether the rows are events: words that come unevenly or several at a time.

    `compared` are the columns that rules read as a state, with `=`.
    """
    frame = timed.frame
    if timed.rises and has_step(timed.elapsed[:JUDGED]):
        return None
    named = [s.name for s in frame if mentions(s.name, EVENT_WORDS) and _says_what(s)]
    if not named and any(mentions(name, names.STATE_WORDS) for name in frame.columns):
        return None
    units = [name for name in frame.columns if names_unit(name) and name not in named]
    others = [cells for cells in frame if cells.count() and cells.name not in (*named, *units)]
    readings = len(list(islice(filter(_measures, others), _MOST_READINGS + 1)))
    if readings > (_MOST_READINGS if named and _varied(frame[named[0]]) else 0):
        return None
    what = named + [cells.name for cells in others if is_text(cells)]
    if not what or (not named and timed.rises and _are_switches(frame[what])):
        return None
    unit = next((name for name in units if 1 < frame[name].n_unique() <= len(frame) / 2), None)
    times = pl.DataFrame({"time": timed.elapsed, "unit": frame[unit] if unit else 0})
    clashes = times.with_columns(what=frame[what].hash_rows()).n_unique() > times.n_unique()
    if not has_step(np.unique(timed.elapsed)):
        happened = named or clashes or (len(frame) > 3 and not {*compared} & {*what})
    elif clashes:  # Unless a second word tells them apart, as in a long table.
        keyed = len(what) > 1 and any(_is_key(frame[name], timed.elapsed) for name in what)
        happened = not readings and (named or not keyed)
    else:  # Where most units report at every step, the rows are samples of their state.
        possible = times["time"].n_unique() * times["unit"].n_unique()
        happened = not readings and 2 * times.n_unique() <= possible
    return EventLog(what, unit) if happened else None


def names_unit(name: str) -> bool:
    """Whether a name is one such as "machine" or "unit id"."""
    words = {word.removesuffix("id") for word in words_of(name)} - {"", "name", "no", "number"}
    return bool(words) and words <= names.OWNER_WORDS


def _says_what(cells: pl.Series) -> bool:
    if 2 * cells.count() <= len(cells):
        return False
    if is_code(cells):  # Unless it is a flag, a tally or the event's own number.
        values = to_labels(cells, ()).unique()
        return "0" not in values and not counts_rows(cells) and len(values) < max(4, len(cells) / 2)
    return is_text(cells)


def _are_switches(words: pl.DataFrame) -> bool:
    """Whether columns hold two words each, as on and off: several such, or one that alternates."""
    if any(cells.n_unique() != 2 or cells.has_nulls() for cells in words):
        return False
    return words.width > 1 or only_changes(words.to_series())


def _varied(cells: pl.Series) -> bool:
    """Whether words name several things that happened, and never that all is well."""
    words = to_labels(cells, ()).drop_nulls().unique().str.to_lowercase()
    return len(words) > 2 and not words.is_in(_ALL_IS_WELL).any()


def _measures(cells: pl.Series) -> bool:
    """Whether a column holds readings, and not words or an event's details."""
    if cells.dtype.is_nested() or cells.dtype == pl.Boolean:
        return True
    number = shape_of(cells) == "number" and not counts_rows(cells)
    return number and not mentions(cells.name, names.DETAIL_WORDS)


def _is_key(cells: pl.Series, elapsed: Integers) -> bool:
    return pl.DataFrame({"key": cells, "time": elapsed}).n_unique() == len(cells)


def event_step(timed: Timed, log: EventLog) -> str:
    """A round step that keeps most of a unit's events apart, and is no finer than the stamps."""
    rows = pl.DataFrame({"time": timed.elapsed, "unit": timed.frame[log.unit] if log.unit else 0})
    units = rows.partition_by("unit")
    gaps = np.concatenate([positive_gaps(own["time"].to_numpy()) for own in units])
    close = float(np.quantile(gaps, _CLOSE, method="lower")) / SECOND if len(gaps) else np.inf
    most = min(
        max(_ROWS_AN_EVENT * len(rows) // len(units), _ROWS_ANYWAY),
        most_rows(len(units) * timed.frame.width) // 4,
    )
    least = (timed.elapsed[-1] - timed.elapsed[0]) / SECOND / most
    apart = [step for step in _STEPS if 2 * step <= close]
    exact = [step for step in _STEPS if not (timed.wall % round(step * SECOND)).any()]
    fitting = [step for step in _STEPS if step >= least] or [DAY * np.ceil(least / DAY)]
    return format_seconds(max(*apart, *exact, fitting[0], 0))
