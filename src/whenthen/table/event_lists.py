"""A list of events, laid beside a sensor log: each on the first row at or after it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import to_labels
from whenthen.reading.formats.labels import distinct, is_unnamed
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.raw import read_raw
from whenthen.reading.times.forms import TimeForm
from whenthen.table.event_logs import BARE, names_unit
from whenthen.table.event_rows import OUTSIDE, rows_by_count, rows_by_time
from whenthen.table.marks import BASKET, as_baskets, gathered, is_code, is_text, lists_items
from whenthen.table.membership import Membership
from whenthen.table.table import Table
from whenthen.wording import quantity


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


def read_list(events: Any) -> pl.DataFrame:
    """The cells of a list. The log's own options, such as its separator, say nothing of them."""
    return read_raw(events, ReadOptions()).frame


def digest_of(cells: pl.DataFrame) -> str:
    """A short text that differs between lists."""
    return f"{cells.hash_rows().sum():x}"


def with_events(
    table: Table,
    cells: pl.DataFrame,
    form: TimeForm | None,
    counts: Integers | None,
    unit: Membership | None,
) -> tuple[Table, Listed]:
    """The table with the list's columns, and what became of the events.

    `form` is that of the log's time. Where that is a count of steps, `counts` are its values.
    """
    digest, total = digest_of(cells), len(cells)
    key, own = _own_events(cells, table, unit)
    cells = cells.drop(key or [])
    try:
        if form is None or form.format == "steps":
            used, rows = rows_by_count(cells, table, form, counts)
        else:
            used, rows = rows_by_time(cells, table, form)
    except WhenThenError as error:
        raise WhenThenError(f"In --events: {error}") from None
    matched = (own & (rows != OUTSIDE)).fill_null(False)
    what = _what_happened([s for s in cells if s.name not in used], total)
    names = distinct([*table.frame.columns, *(baskets.name for baskets in what)])[-len(what) :]
    columns = [
        gathered(baskets.filter(matched), rows.filter(matched).to_numpy(), len(table)).alias(name)
        for baskets, name in zip(what, names, strict=True)
    ]
    outside = int((own & (rows == OUTSIDE)).sum())
    listed = Listed(names, total, int(matched.sum()), outside, digest)
    return replace(table, frame=table.frame.with_columns(columns)), listed


def _own_events(
    cells: pl.DataFrame, table: Table, unit: Membership | None
) -> tuple[str | None, pl.Series]:
    """The list's column that names units, if any, and which events are this log's."""
    labels = {s.name: to_labels(s, [""]) for s in cells if not s.dtype.is_nested()}
    key, name = None, None
    if unit is not None and cells.width > 1:
        key, name = _unit_column(labels, unit), unit.name
    elif unit is None:  # One unit's log may carry its name in every row.
        plain = [s.name for s in table.frame if s.name in labels and not s.dtype.is_nested()]
        for shared in filter(names_unit, plain):
            if len(values := to_labels(table.frame[shared], [""]).drop_nulls().unique()) == 1:
                key, name = shared, values[0]
    if key is None:
        return None, pl.repeat(True, len(cells), eager=True)
    return key, (_plain(labels[key]) == _plain(pl.Series([name]))[0]).fill_null(False)


def _plain(names: pl.Series) -> pl.Series:
    """Units' names as both files would spell them: a spreadsheet makes 7 of 007."""
    return names.str.replace(r"^0*([0-9]+)(\.0)?$", "${1}")


def _unit_column(labels: Mapping[str, pl.Series], unit: Membership) -> str | None:
    """The column with the name of `--by`, or a name such as "machine", or the units' names."""
    if unit.by and unit.by in labels and not is_unnamed(unit.by):
        return unit.by
    names = _plain(pl.Series(list(unit.names), dtype=pl.String)).implode()
    found = {name: _plain(cells).is_in(names).sum() / len(cells) for name, cells in labels.items()}
    named = [name for name in labels if names_unit(name) and (found[name] or name.lower() != "id")]
    likely = [name for name in labels if found[name] and not is_code(labels[name])]
    if best := max(named, key=found.__getitem__, default=None):
        return best
    return next((name for name in likely if found[name] > 0.5 or name == unit.by), None)


def _what_happened(cells: list[pl.Series], events: int) -> list[pl.Series]:
    """The list's words and codes as baskets. The first has an item for every event."""
    told = [s for s in cells if s.count() and (is_text(s) or is_code(s) or s.dtype == pl.List)]
    told.sort(key=lambda s: not mentions(s.name, EVENT_WORDS))
    what = [as_baskets(s, (), split=lists_items(s)) for s in told]
    bare = pl.repeat([BARE], events, dtype=BASKET, eager=True).alias(BARE)
    if not what:
        return [bare]
    first = what[0].zip_with(what[0].list.len() > 0, bare)
    return [first.alias(BARE) if is_unnamed(first.name) else first, *what[1:]]
