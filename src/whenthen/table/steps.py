"""The preparation of a typed table: computed columns, range, exclusions, outliers and signals."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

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
from whenthen.table.usable import CONSTANT, EMPTY, why_unusable
from whenthen.table.vectors import Vectors
from whenthen.wording import quantity

Fences = Mapping[str, tuple[float, float]]


def prepare(
    table: Table, options: ReadOptions, saved: Fences | None, inherited: Collection[str]
) -> tuple[Table, Fences]:
    """The prepared table, and its fences: those `saved`, or else fitted here.

    `inherited` names the options that came with rules, not from the user. They are repeated as
    far as the data allows.
    """
    notes = list(table.notes)
    table = with_computed(table, options)
    kept = _in_range(table.axis, options, inherited, notes)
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
    ignored = _ignored(table, options, inherited, notes)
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


def _in_range(
    axis: TimeAxis, options: ReadOptions, inherited: Collection[str], notes: list[str]
) -> Flags | None:
    if options.start is None and options.end is None:
        return None
    try:
        kept = between_start_and_end(axis, options)
        if not kept.any():
            raise WhenThenError(
                f"No rows lie between --start and --end: the data runs from {axis.moment(0)} "
                f"to {axis.moment(-1)}."
            )
    except WhenThenError:
        if "start" not in inherited and "end" not in inherited:
            raise
        notes.append("The data lies outside the rules' time range, so all of it is used.")
        return None
    if not kept.all():
        notes.append(f"Left out {quantity(int((~kept).sum()), 'row')} outside the time range.")
    return kept


def between_start_and_end(axis: TimeAxis, options: ReadOptions) -> Flags:
    """The rows that --start and --end let through."""
    kept = np.ones(len(axis), np.bool_)
    if options.start is not None:
        kept &= axis.timeline >= axis.positions([parse_moment(str(options.start))])[0]
    if options.end is not None:
        kept &= axis.timeline <= axis.positions([_last_moment(str(options.end))])[0]
    return kept


def _last_moment(text: str) -> Moment:
    """An end given as a date takes in all of that day."""
    moment = parse_moment(text)
    if isinstance(moment, datetime) and len(text) <= len("2024-01-31"):
        return moment + timedelta(days=1, microseconds=-1)
    return moment


def _ignored(
    table: Table, options: ReadOptions, inherited: Collection[str], notes: list[str]
) -> dict[str, str]:
    names = table.frame.columns
    chosen = resolve_names(options.columns, names, strict="columns" not in inherited)
    dropped = resolve_names(options.drop, names, strict="drop" not in inherited)
    targets = getattr(options, "target", ())
    ignored = {n: why for n, why in table.ignored.items() if n not in chosen}
    found: dict[str, list[str]] = {}
    for series in table.frame:
        name = series.name
        asked = name in chosen or name in targets
        if name in dropped:
            ignored[name] = "dropped"
        elif chosen and not asked and name not in _formulas(options):
            ignored[name] = "not chosen"
        elif name not in ignored:
            why = why_unusable(series)
            if why and (not asked or why in (EMPTY, CONSTANT)):
                ignored[name] = why
                found.setdefault(why, []).append(name)
    for why, left in found.items():
        more = f" and {len(left) - 8} more" if len(left) > 8 else ""
        notes.append(f"Left out as {why}: {', '.join(left[:8])}{more}.")
    return ignored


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
