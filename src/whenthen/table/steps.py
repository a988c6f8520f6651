"""The preparation of a typed table: computed columns, range, exclusions, outliers and signals."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from whenthen.arrays import Flags
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.rules.condition import Variable, printable
from whenthen.rules.rule import Moment, parse_moment
from whenthen.table.axis import TimeAxis
from whenthen.table.expressions import compute, conditions_in, resolve_names, signals_in
from whenthen.table.extremes import fit_fences, within
from whenthen.table.table import Table, few_values
from whenthen.table.usable import CONSTANT, EMPTY, NEAR_EMPTY, why_unusable
from whenthen.table.vectors import Vectors
from whenthen.wording import quantity, some_of

DROPPED, NOT_CHOSEN = "dropped", "not chosen"
Fences = Mapping[str, tuple[float, float]]
_BARE_DATE = re.compile(r"([12][0-9]{3})(?:-?([0-9]{2})(?:-?([0-9]{2})((?:[0-9]{2}){1,3})?)?)?")


def prepare(
    table: Table,
    options: ReadOptions,
    saved: Fences | None,
    inherited: Collection[str],
    events: Collection[str] = (),
) -> tuple[Table, Fences]:
    """The prepared table, and its fences: those `saved`, or else fitted here.

    `inherited` names the options that came with rules, not from the user. They are repeated as
    far as the data allows. `events` are columns that are mined however few events they hold.
    """
    notes = list(table.notes)
    table = with_computed(table, options)
    kept = _in_range(table.axis, options, notes)
    if options.exclude:
        out = excluded(table, options)
        notes.append(f"Excluded {quantity(int(out.sum()), 'row')}.")
        kept = ~out if kept is None else kept & ~out
        if not kept.any():
            raise WhenThenError("--exclude leaves no rows. Loosen its condition.")
    if kept is not None and not kept.all():
        table = table.take(kept)
    fences: Fences = {}
    if options.outliers:
        fences = saved if saved is not None else _fit(table.frame, options)
        before = table.frame
        table = with_fences(table, options, fences)
        blanked = sum(before[n].count() - table.frame[n].count() for n in fences if n in before)
        notes.append(f"{quantity(blanked, 'outlier')} beyond the box-plot fences read as missing.")
    ignored = _ignored(table, options, inherited, events)
    table = replace(table, ignored=ignored, notes=tuple(dict.fromkeys(map(printable, notes))))
    if options.signal:
        table = replace(table, signals=_signals(table, options, lenient="signal" in inherited))
    return table, fences


def with_computed(table: Table, options: ReadOptions) -> Table:
    """The table with its computed columns. Each may read those before it."""
    frame = table.frame
    for name, sql in _formulas(options).items():
        frame = frame.with_columns(compute(frame, name, sql))
    return table if frame is table.frame else replace(table, frame=frame)


def excluded(table: Table, options: ReadOptions) -> Flags:
    """The rows where any exclusion holds. It sees outliers, for a shutdown is full of them."""
    vectors = Vectors(table)
    out = np.zeros(len(table), np.bool_)
    for text in options.exclude:
        conditions = conditions_in(text, table.frame.columns)
        out |= np.logical_and.reduce([vectors.holds(condition) == 1 for condition in conditions])
    return out


def with_fences(table: Table, options: ReadOptions, fences: Fences) -> Table:
    """The table without its outliers, and with its computed columns worked out afresh."""
    columns = [
        within(series, fences[series.name])
        if series.name in fences and series.dtype == pl.Float64
        else series
        for series in table.frame
    ]
    return with_computed(replace(table, frame=pl.DataFrame(columns)), options)


def _formulas(options: ReadOptions) -> Mapping[str, str]:
    return options.compute if isinstance(options.compute, Mapping) else {}


def _fit(frame: pl.DataFrame, options: ReadOptions) -> Fences:
    measured = (s for s in frame if s.dtype == pl.Float64 and s.name not in _formulas(options))
    return {series.name: fences for series in measured if (fences := fit_fences(series))}


def _in_range(axis: TimeAxis, options: ReadOptions, notes: list[str]) -> Flags | None:
    if options.start is None and options.end is None:
        return None
    kept = between_start_and_end(axis, options)
    if not kept.any():
        raise WhenThenError(
            f"No rows lie between --start and --end: the data runs from {axis.moment(0)} "
            f"to {axis.moment(-1)}."
        )
    if not kept.all():
        notes.append(f"Left out {quantity(int((~kept).sum()), 'row')} outside the time range.")
    return kept


def between_start_and_end(axis: TimeAxis, options: ReadOptions) -> Flags:
    """The rows that --start and --end let through."""
    kept = np.ones(len(axis), np.bool_)
    if options.start is not None:
        kept &= axis.timeline >= axis.positions(_extent(str(options.start), axis))[0]
    if options.end is not None:
        kept &= axis.timeline <= axis.positions(_extent(str(options.end), axis))[1]
    return kept


def _extent(text: str, axis: TimeAxis) -> tuple[Moment, Moment]:
    """The first and last moment that a bound names: a year, a month or a day is the whole of it.

    Digits alone are a date where the data has times, and a row number where it has none.
    """
    date = axis.wall is not None and _BARE_DATE.fullmatch(text.strip())
    if not date:
        return parse_moment(text), parse_moment(text)
    year, month, day, clock = date.groups()
    first = parse_moment(f"{year}-{month or '01'}-{day or '01'}T{clock or '00'}")
    if clock:
        return first, first
    following = np.datetime64(str(first)).astype("M8[D]" if day else "M8[M]" if month else "M8[Y]")
    return first, (following + 1 - np.timedelta64(1, "us")).item()


def _ignored(
    table: Table, options: ReadOptions, inherited: Collection[str], events: Collection[str]
) -> dict[str, str]:
    names = table.frame.columns
    chosen = resolve_names(options.columns, names, strict="columns" not in inherited)
    dropped = resolve_names(options.drop, names, strict="drop" not in inherited)
    ignored = {n: why for n, why in table.ignored.items() if n not in chosen}
    for series in table.frame:
        name = series.name
        asked = name in chosen or name in options.subjects
        if name in dropped:
            ignored[name] = DROPPED
        elif chosen and not asked and name not in _formulas(options):
            ignored[name] = NOT_CHOSEN
        elif name not in ignored:
            why = why_unusable(series)
            asked |= why == NEAR_EMPTY and name in events
            if why and (not asked or why in (EMPTY, CONSTANT)):
                ignored[name] = why
    return ignored


def left_out_notes(ignored: Mapping[str, str]) -> list[str]:
    """A note for each reason for which columns are not mined, but for the user's own choice."""
    found: dict[str, list[str]] = {}
    for name, why in ignored.items():
        if why not in (DROPPED, NOT_CHOSEN):
            found.setdefault(why, []).append(name)
    return [f"Left out as {why}: {some_of(left)}." for why, left in found.items()]


def _signals(table: Table, options: ReadOptions, *, lenient: bool) -> tuple[Variable, ...]:
    frame = table.frame
    numeric = [
        name
        for name in table.columns
        if frame[name].dtype == pl.Float64 and few_values(frame[name]) is None
    ]
    named = [v for text in options.signal for v in signals_in(text, frame.columns, numeric)]
    first_row = table.take(np.arange(1))
    signals = []
    for variable in dict.fromkeys(named):
        try:
            first_row.series(variable)
        except WhenThenError:
            if not lenient:
                raise
        else:
            signals.append(variable)
    return tuple(signals)
