"""A list of events, laid beside a sensor log: each on the first row at or after it."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar, TypeVarTuple, cast

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import to_labels
from whenthen.reading.formats.labels import distinct, is_unnamed
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.raw import read_raw
from whenthen.reading.times.forms import TimeForm
from whenthen.table.entities import rows_of
from whenthen.table.event_logs import BARE, names_unit
from whenthen.table.event_rows import OUTSIDE, counts_in, rows_by_count, rows_by_time, times_in
from whenthen.table.marks import BASKET, as_baskets, gathered, is_code, is_text, lists_items
from whenthen.table.membership import Membership
from whenthen.table.table import Table
from whenthen.wording import quantity

Found = TypeVar("Found")
Given = TypeVarTuple("Given")


class Listed(msgspec.Struct, frozen=True):
    """The basket `columns` that a list became; the first is filled wherever an event is.

    Of its `total` events, `matched` were laid on this log and `outside` fell before or after it.
    The rest are other units', or have no readable time. `digest` tells one list from another.
    """

    columns: list[str]
    total: int
    matched: int
    outside: int
    digest: str


def events_column(table: Table) -> str | None:
    """The basket column that `--events` became, if it was given."""
    listed = table.preparation.get("listed")
    return str(listed["columns"][0]) if listed else None


def events_note(preparations: Iterable[Mapping[str, Any]]) -> str | None:
    """How many events were matched, from the `preparation` of one log or of all a fleet's units."""
    lists = [msgspec.convert(p["listed"], Listed) for p in preparations if "listed" in p]
    if not lists:
        return None
    matched, outside = sum(one.matched for one in lists), sum(one.outside for one in lists)
    others = lists[0].total - matched - outside
    return (
        f"Matched {quantity(matched, 'event')} to rows, in {', '.join(lists[0].columns)}; "
        f"{outside:,} fell outside the log."
        + (f" {others:,} more name no unit here, or no readable time." if others > 0 else "")
    )


class EventList:
    """A list's cells, and what is worked out from them once for all the units of a fleet."""

    def __init__(self, cells: pl.DataFrame) -> None:
        self.cells, self.columns = cells, cells.columns
        self.digest = f"{cells.hash_rows().sum():x}"
        self._found: dict[Hashable, Any] = {}

    def once(self, work: Callable[[pl.DataFrame, *Given], Found], *given: *Given) -> Found:
        """What `work` makes of the cells and the other arguments."""
        if (work, given) not in self._found:
            self._found[work, given] = work(self.cells, *given)
        return cast(Found, self._found[work, given])


def read_list(events: Any) -> EventList:
    """A list from a path or a frame. The log's options, such as its separator, are not for it."""
    if isinstance(events, EventList):
        return events
    return EventList(read_raw(events, ReadOptions()).frame)


def with_events(
    table: Table,
    events: EventList,
    form: TimeForm | None,
    counts: Integers | None,
    unit: Membership | None,
) -> tuple[Table, Listed]:
    """The table with the list's columns, and what became of the events.

    `form` is that of the log's time. Where that is a count of steps, `counts` are its values.
    """
    key, own = _own_events(events, table, unit)
    try:
        if form is None or form.format == "steps":
            used, rows = rows_by_count(events.once(counts_in, key), own, table, form, counts)
        else:
            used, rows = rows_by_time(events.once(times_in, key, form.format), own, table)
    except WhenThenError as error:
        raise WhenThenError(f"In --events: {error}") from None
    matched = rows >= 0
    what = events.once(_what_happened, (key, *used))
    names = distinct([*table.frame.columns, *(baskets.name for baskets in what)])[-len(what) :]
    columns = [
        gathered(baskets[own[matched]], rows[matched], len(table)).alias(name)
        for baskets, name in zip(what, names, strict=True)
    ]
    outside = int((rows == OUTSIDE).sum())
    listed = Listed(names, len(events.cells), int(matched.sum()), outside, events.digest)
    return replace(table, frame=table.frame.hstack(columns)), listed


def _own_events(
    events: EventList, table: Table, unit: Membership | None
) -> tuple[str | None, Integers]:
    """The list's column that names units, if any, and which events are this log's."""
    key, name = None, None
    if unit is not None:
        key, name = events.once(_unit_column, unit.by, unit.names), unit.name
    else:  # One unit's log may carry its name in every row.
        for shared in (n for n in events.columns if n in table.frame and names_unit(n)):
            both = table.frame[shared], events.cells[shared]
            if not any(s.dtype.is_nested() for s in both) and both[0].n_unique() == 1:
                key, name = shared, to_labels(both[0].head(1), [""]).item()
    if key is None or name is None:
        return None, np.arange(len(events.cells))
    return key, events.once(_by_unit, key).get(_plain(name), np.empty(0, np.int64))


def _by_unit(cells: pl.DataFrame, key: str) -> dict[str, Integers]:
    return rows_of(_unit_names(cells[key]))


def _unit_names(cells: pl.Series) -> pl.Series:
    labels = to_labels(cells, [""])
    return labels.replace({name: _plain(name) for name in labels.drop_nulls().unique()})


def _plain(name: str) -> str:
    """A unit's name as both files would spell it: a spreadsheet makes 7 of 007."""
    return re.sub(r"^0*([0-9]+)(\.0)?$", r"\1", name)


def _unit_column(cells: pl.DataFrame, by: str | None, units: frozenset[str]) -> str | None:
    """The column with the name of `--by`, or a name such as "machine", or the `units`' names."""
    labels = {s.name: _unit_names(s) for s in cells if cells.width > 1 and not s.dtype.is_nested()}
    if by and by in labels and not is_unnamed(by):
        return by
    names = list(map(_plain, units))
    found = {name: values.is_in(names).sum() / len(values) for name, values in labels.items()}
    named = [name for name in labels if names_unit(name) and (found[name] or name.lower() != "id")]
    likely = [name for name in labels if found[name] and not is_code(labels[name])]
    if best := max(named, key=found.__getitem__, default=None):
        return best
    return next((name for name in likely if found[name] > 0.5 or name == by), None)


def _what_happened(cells: pl.DataFrame, used: tuple[str | None, ...]) -> list[pl.Series]:
    """The list's words and codes as baskets. The first has an item for every event."""
    rest = [s for s in cells if s.name not in used and s.count()]
    told = [s for s in rest if is_text(s) or is_code(s) or s.dtype == pl.List]
    told.sort(key=lambda s: not mentions(s.name, EVENT_WORDS))
    what = [as_baskets(s, (), split=lists_items(s)) for s in told]
    bare = pl.repeat([BARE], len(cells), dtype=BASKET, eager=True).alias(BARE)
    if not what:
        return [bare]
    first = what[0].zip_with(what[0].list.len() > 0, bare)
    return [first.alias(BARE) if is_unnamed(first.name) else first, *what[1:]]
