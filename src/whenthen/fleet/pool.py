"""All units' tables at once, on one step and one set of columns, within a bound on memory."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import median_low
from typing import NamedTuple

import polars as pl

from whenthen.fleet import agreement, stretches
from whenthen.fleet.units import Fleet, Unit
from whenthen.options.jobs import CheckOptions
from whenthen.rules.condition import Condition
from whenthen.rules.durations import format_seconds
from whenthen.rules.layout import blank
from whenthen.table.axis import TimeAxis
from whenthen.table.table import Table
from whenthen.tasks import Runner
from whenthen.wording import quantity, some_of

POOL_CELLS = 20_000_000
"""Rows times columns: 160 MB of numbers, and more rows than a test of any useful rule needs."""
SAME_STEP = 0.05
"""Steps that differ by less than this share are one step, on clocks that jitter."""
COARSEST = 12
"""A unit that logs this many times more slowly than the rest would be pooled as mostly repeats."""


class Pool(NamedTuple):
    """The pooled `tables`, and the `fleet` to recount on, which keeps those it has room for.

    `outlines` and `rows` describe every unit that could be read, pooled or not.
    """

    tables: list[Table]
    fleet: Fleet
    outlines: list[Table]
    rows: int
    whole: bool
    notes: tuple[str, ...]


class _Reading(NamedTuple):
    """How to read each unit, and how many cells of one may be kept before all sizes are known."""

    options: CheckOptions
    needs: Collection[Condition]
    sought: Collection[Condition]
    room: int


class _Survey(NamedTuple):
    """A unit's `table` if there was room for it, and otherwise its `marks`."""

    outline: Table
    rows: int
    constants: dict[str, object]
    table: Table | None
    marks: pl.DataFrame | None

    def using(self, traits: Collection[str]) -> "_Survey":
        """The survey, with those of the unit's constant columns no longer left out."""
        used = self.constants.keys() & traits
        ignored = {name: why for name, why in self.outline.ignored.items() if name not in used}
        return self._replace(outline=replace(self.outline, ignored=ignored))


def pool(
    fleet: Fleet,
    options: CheckOptions,
    runner: Runner,
    needs: Collection[Condition] = (),
    sought: Collection[Condition] = (),
) -> Pool:
    """Read a fleet for a pooled test. `needs` will be counted; `sought` are the last to be cut."""
    reading = _Reading(options, needs, sought, POOL_CELLS // len(fleet.units))
    fleet, surveys = _surveyed(fleet, reading, runner)
    traits = agreement.traits([survey.constants for survey in surveys.values()])
    surveys = {name: survey.using(traits) for name, survey in surveys.items()}
    model = _model(fleet, list(surveys.values()))
    outlines, rows = [s.outline for s in surveys.values()], sum(s.rows for s in surveys.values())
    fit, groups = _on_one_step(fleet, surveys, model.axis, reading, runner)
    chosen = _chosen(fit, POOL_CELLS // model.frame.width, sought)
    kept = {name: table for name in chosen if (table := fit[name].table) is not None}
    tables = {name: stretches.cut(table, chosen[name]) for name, table in kept.items()}
    for how, units in groups:
        rest = [unit for unit in units if unit.name in chosen and unit.name not in kept]
        tables |= {u.name: t for u, t in fleet.map(_fetch, (how, chosen), runner, "Pooling", rest)}
    pooled = [_aligned(tables[name], model) for name in surveys if name in tables]

    whole = all(len(chosen.get(n, ())) == stretches.count(s.rows) for n, s in fit.items())
    notes = []
    if not whole:
        notes.append(
            f"Incomplete: to bound memory, {sum(map(len, pooled)):,} of the fleet's {rows:,} rows "
            f"were pooled, from {quantity(len(pooled), 'unit')}, stretches with rare values first. "
            "The counts cover every row."
        )
    if apart := [name for name, s in surveys.items() if name not in fit and s.rows > 1]:
        notes.append(
            f"Counted but not pooled, as their steps are so unlike the rest: {some_of(apart)}."
        )
    return Pool(pooled, fleet, outlines, rows, whole, tuple(notes))


def _surveyed(fleet: Fleet, reading: _Reading, runner: Runner) -> tuple[Fleet, dict[str, _Survey]]:
    """Every unit read by one record: by its own cells, and again if the others overrule it."""
    surveys = {u.name: s for u, s in fleet.map(_survey, reading, runner, "Reading units")}
    common = agreement.common_preparation([survey.outline for survey in surveys.values()])
    fleet = fleet.read_like(common)
    odd = {name for name, s in surveys.items() if not agreement.is_read_like(s.outline, common)}
    again = [unit for unit in fleet.units if unit.name in odd]
    surveys |= {u.name: s for u, s in fleet.map(_survey, reading, runner, "Reading units", again)}
    agreement.refuse_odd_clocks(fleet, {name: s.outline for name, s in surveys.items()})
    surveys = {name: survey for name, survey in surveys.items() if name not in fleet.failed}
    units = [replace(u, table=surveys[u.name].table) for u in fleet.units if u.name in surveys]
    return replace(fleet, units=units), surveys


def _on_one_step(
    fleet: Fleet, surveys: dict[str, _Survey], usual: TimeAxis, reading: _Reading, runner: Runner
) -> tuple[dict[str, _Survey], list[tuple[_Reading, list[Unit]]]]:
    """The surveys of the units that can be on the usual step, and the readings that put them so."""
    axes = {name: s.outline.axis for name, s in surveys.items() if s.rows > 1}
    fit = {name: surveys[name] for name in axes if _is_like(axes[name], usual)} or dict(surveys)
    groups = [(reading, [unit for unit in fleet.units if unit.name in fit])]
    near = {name for name in axes if name not in fit and _can_follow(axes[name], usual)}
    if others := [replace(unit, table=None) for unit in fleet.units if unit.name in near]:
        step = format_seconds(usual.step_seconds or 1)
        resampling = reading._replace(options=replace(reading.options, resample=step))
        fit |= {u.name: s for u, s in fleet.map(_survey, resampling, runner, "Resampling", others)}
        groups.append((resampling, others))
    return fit, groups


def _survey(reading: _Reading, unit: Unit) -> _Survey:
    table = unit.load(reading.options, reading.needs)
    known = agreement.outline(table), len(table), agreement.constants(table)
    if len(table) * table.frame.width <= reading.room:
        return _Survey(*known, table, None)
    return _Survey(*known, None, stretches.marks(table, reading.sought))


def _model(fleet: Fleet, surveys: Sequence[_Survey]) -> Table:
    """The outline of a table with the usual axis, and every unit's columns in their usual types."""
    outlines = [survey.outline for survey in surveys]
    stepped = [survey.outline for survey in surveys if survey.rows > 1] or outlines
    kind = Counter(table.axis.kind for table in stepped).most_common(1)[0][0]
    step = median_low(table.axis.step for table in stepped if table.axis.kind == kind)
    usual = next(t for t in stepped if (t.axis.kind, t.axis.step) == (kind, step))
    types = Counter(item for table in outlines for item in table.frame.schema.items())
    commonest = {name: dtype for (name, dtype), _ in reversed(types.most_common())}
    return replace(
        usual,
        frame=pl.DataFrame(schema={name: commonest[name] for name, _ in types}),
        ignored=agreement.common_ignored(outlines),
        signals=tuple(dict.fromkeys(signal for table in outlines for signal in table.signals)),
        preparation=agreement.common_preparation(outlines),
        source=fleet.source,
        sources=fleet.sources,
    )


def _can_follow(axis: TimeAxis, usual: TimeAxis) -> bool:
    return axis.kind == usual.kind == "clock" and axis.step <= COARSEST * usual.step


def _is_like(axis: TimeAxis, usual: TimeAxis) -> bool:
    return axis.kind == usual.kind and abs(axis.step - usual.step) <= SAME_STEP * usual.step


def _chosen(
    surveys: dict[str, _Survey], most_rows: int, sought: Collection[Condition]
) -> Mapping[str, Sequence[int]]:
    """Each unit's stretches that are pooled."""
    lengths = {name: survey.rows for name, survey in surveys.items()}
    if sum(lengths.values()) <= most_rows:
        return {name: range(stretches.count(rows)) for name, rows in lengths.items()}
    marked = {name: s.marks for name, s in surveys.items() if s.marks is not None}
    marked |= {
        n: stretches.marks(s.table, sought) for n, s in surveys.items() if s.table is not None
    }
    return stretches.choose(marked, lengths, most_rows)


def _fetch(job: tuple[_Reading, Mapping[str, Sequence[int]]], unit: Unit) -> Table:
    reading, chosen = job
    return stretches.cut(unit.load(reading.options, reading.needs), chosen[unit.name])


def _aligned(table: Table, model: Table) -> Table:
    """A unit with the model's columns and step. A column that it lacks is missing throughout."""
    frame, own = table.frame, table.frame.schema
    if own != model.frame.schema:
        frame = pl.DataFrame(
            frame[name] if own.get(name) == dtype else blank(dtype, len(table)).alias(name)
            for name, dtype in model.frame.schema.items()
        )
    return replace(
        table,
        frame=frame,
        axis=replace(table.axis, step=model.axis.step),
        ignored=model.ignored,
        signals=model.signals,
        preparation=model.preparation,
        source=model.source,
        sources=model.sources,
        origins=None,
    )
