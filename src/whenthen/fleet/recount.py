"""Rules counted on every unit apart, and then summed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers
from whenthen.counting.recount import OUTSIDE, Recount
from whenthen.errors import WhenThenError
from whenthen.fleet.holds import holds
from whenthen.fleet.units import Fleet, Unit, find_fleet
from whenthen.options.jobs import CheckOptions
from whenthen.rules import layout
from whenthen.rules.durations import format_seconds
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner
from whenthen.wording import quantity

NAMED = 10
_COUNTS, _EPISODES, _RECENT = slice(0, 5), 5, slice(6, 11)


class Tally(NamedTuple):
    """One unit's figures for each rule: counts, episodes and recent counts."""

    figures: NDArray[np.int32]  # (rules, 11)
    outside: Flags  # Whether the rule's period misses this unit.
    misfits: dict[int, str]  # Why each condition that the unit cannot test does not fit.
    step_seconds: float | None
    rows: int  # One row shows no step.


def check(
    given: RuleSet | list[Rule], data: Data, options: CheckOptions, runner: Runner
) -> RuleSet:
    """The same rules in the same order, recounted on each unit."""
    if isinstance(given, RuleSet):
        lasting = [name for name in ("verdict", "reason", "recent") if name in given.frame]
        frame = given.frame.select(*layout.CORE, *lasting, earlier="counts")
        given = replace(given, frame=frame, notes=())
    return recount(given, find_fleet(data, options, runner), options, runner, strict=True)


def recount(
    rules: RuleSet | list[Rule],
    fleet: Fleet,
    options: CheckOptions,
    runner: Runner,
    *,
    strict: bool = False,
) -> RuleSet:
    """The rules with the sum of the units' counts, `holds_in` and `units`.

    If `strict`, a condition that no unit can test is an error.
    """
    shared = rules.compact() if isinstance(rules, RuleSet) else rules
    tallies = dict(fleet.map(_tally, (shared, options), runner, "Counting on each unit"))
    first = next(iter(tallies.values()))
    for at, why in first.misfits.items():
        if strict and all(at in tally.misfits for tally in tallies.values()):
            raise WhenThenError(why)
    steps = [tally.step_seconds for tally in tallies.values() if tally.rows > 1]
    step = fleet_step(steps) or first.step_seconds
    found = RuleSet.of(shared, step_seconds=step).at_step(step)
    notes = [*found.notes, *fleet.notes]
    if len(known := sorted(set(filter(None, steps)))) > 1:
        ends = " to ".join(format_seconds(known[end]) for end in (0, -1))
        notes.append(f"The units' steps range from {ends}. Each is counted on its own step.")
    if lacking := {n: next(iter(t.misfits.values())) for n, t in tallies.items() if t.misfits}:
        name, why = next(iter(lacking.items()))
        notes.append(
            f"Rules that do not fit a unit's columns count nothing there: {_listed(lacking)}. "
            f"In {name}: {why}"
        )
    frame = _summed(found, tallies)
    settings = {**found.settings, "units": len(tallies), "by": fleet.by}
    settings["failed_units"] = dict(fleet.failed)
    notes += _failures(fleet.failed)
    complete = found.complete and not fleet.failed
    return replace(found, frame=frame, settings=settings, complete=complete, notes=tuple(notes))


def fleet_step(steps: Iterable[float | None]) -> float | None:
    """The step in which a fleet's lags are given: the usual one, or one that is clearly finer.

    >>> fleet_step([300, 299.9, 300]), fleet_step([300, 60, 300])
    (300, 60)
    """
    known = sorted(filter(None, steps))
    if not known:
        return None
    return known[0] if known[0] < 0.75 * median_low(known) else median_low(known)


def _tally(job: tuple[RuleSet | list[Rule], CheckOptions], unit: Unit) -> Tally:
    given, options = job
    rules, table = prepared(given, unit.read(options), options)
    misfits = _misfits(rules, table)
    if misfits and len(misfits) == len(rules.conditions):
        raise WhenThenError(next(iter(misfits.values())))
    fitting = np.ones(len(rules), dtype=bool)
    for side in layout.SIDES if misfits else ():
        owners, positions = layout.members(rules.frame[side])
        fitting[owners[np.isin(positions, list(misfits))]] = False
    figures, outside = np.zeros((len(rules), 11), np.int32), np.ones(len(rules), dtype=bool)
    if fitting.any():
        frame = Recount(rules[fitting], table, Runner()).counted().frame
        figures[fitting, _COUNTS] = frame["counts"].struct.unnest().to_numpy()
        figures[fitting, _EPISODES] = frame["episodes"].to_numpy()
        if "recent" in frame:
            figures[fitting, _RECENT] = frame["recent"].struct.unnest().fill_null(0).to_numpy()
        outside[fitting] = frame["note"].is_not_null().to_numpy() if "note" in frame else False
    return Tally(figures, outside, misfits, table.axis.step_seconds, len(table))


def _misfits(rules: RuleSet, table: Table) -> dict[int, str]:
    vectors, misfits = Vectors(table), {}
    for at, condition in enumerate(rules.conditions):
        try:
            vectors.resolve(condition)
        except WhenThenError as error:
            misfits[at] = str(error)
    return misfits


def _summed(rules: RuleSet, tallies: Mapping[str, Tally]) -> pl.DataFrame:
    figures = np.stack([tally.figures for tally in tallies.values()], axis=1).astype(np.int64)
    outside = np.stack([tally.outside for tally in tallies.values()], axis=1)
    everywhere = np.asarray(outside.all(axis=1))
    # A unit that was not running in a rule's period has nothing to say of it.
    figures[outside & ~everywhere[:, None]] = 0
    held, total = (
        holds(figures[..., _COUNTS], figures[..., _EPISODES], rules.settings),
        figures.sum(1),
    )
    columns = {
        "counts": layout.counts_column(total),
        "episodes": pl.Series(total[:, _EPISODES]),
        "holds_in": pl.Series(held.sum(axis=1)),
        "units": _units_column(list(tallies), figures, held),
    }
    frame = rules.frame
    if "recent" in frame or total[:, _RECENT].any():
        columns["recent"] = layout.counts_column(total[:, _RECENT], total[:, _RECENT].any(axis=1))
    if (missed := frame["period"].is_not_null() & pl.Series(everywhere)).any():
        columns["note"] = pl.select(pl.when(missed).then(pl.lit(OUTSIDE))).to_series()
    return frame.with_columns(**columns)


def _units_column(names: list[str], figures: Integers, held: Flags) -> pl.Series:
    cells = pl.DataFrame(
        {
            "unit": pl.Series(names).gather(np.tile(np.arange(len(names)), len(held))),
            "counts": layout.counts_column(figures.reshape(-1, figures.shape[-1])),
            "holds": held.ravel(),
        }
    ).to_struct()
    if not len(held):
        return pl.Series([], dtype=pl.List(cells.dtype))
    return cells.reshape(held.shape).arr.to_list()


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - NAMED:,} more" if len(every) > NAMED else ""
    return ", ".join(every[:NAMED]) + more


def _failures(failed: Mapping[str, str]) -> list[str]:
    if not failed:
        return []
    head = f"Incomplete: {quantity(len(failed), 'unit')} could not be used: {_listed(failed)}."
    return [head, *(f"In {name}: {why}" for name, why in list(failed.items())[:NAMED])]
