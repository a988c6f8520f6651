"""Rules counted on every unit apart, and then summed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median_low
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers
from whenthen.fleet.holds import holds
from whenthen.fleet.misfits import misfit_notes
from whenthen.fleet.tallies import UnitTally, tallies_of
from whenthen.fleet.units import Fleet
from whenthen.options.jobs import CheckOptions
from whenthen.rules import layout
from whenthen.rules.details import OUTSIDE, is_ours
from whenthen.rules.durations import format_seconds
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.tasks import Runner

SILENCES = (None, "not running in the rule's period", "its columns do not fit the rule")
"""Why a unit counts nothing for a rule."""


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
    tallies = tallies_of(shared, fleet, options, runner)
    unfit = misfit_notes({name: tally.misfits for name, tally in tallies.items()}, strict=strict)
    steps = [(tally.step_seconds, tally.rows) for tally in tallies.values()]
    step, trading = fleet_step(steps), max(tallies.values(), key=lambda tally: tally.rows).trading
    found = RuleSet.of(shared, step_seconds=step, trading=trading).at_step(step, trading=trading)
    notes = [*found.notes, *fleet.notes]
    if len(known := sorted({own for own, rows in steps if own and rows > 1})) > 1:
        ends = " to ".join(format_seconds(known[end]) for end in (0, -1))
        notes.append(f"The units' steps range from {ends}. Each is counted on its own step.")
    frame = _summed(found, tallies)
    settings = {**found.settings, "units": len(tallies), "by": fleet.by}
    settings["failed_units"] = dict(fleet.failed)
    notes += [*unfit, *fleet.failures]
    complete = found.complete and not fleet.failed
    return replace(found, frame=frame, settings=settings, complete=complete, notes=tuple(notes))


def fleet_step(units: Iterable[tuple[float | None, int]]) -> float | None:
    """From each unit's step and rows, the step in which a fleet's lags are given.

    It is the usual one, or one that is clearly finer. A unit of one row shows no step.

    >>> fleet_step([(300, 9), (299.9, 9), (300, 9), (1, 1)]), fleet_step([(300, 9), (60, 9)])
    (300, 60)
    """
    timed = [(step, rows) for step, rows in units if step]
    known = sorted([step for step, rows in timed if rows > 1] or [step for step, _ in timed])
    if not known:
        return None
    return known[0] if known[0] < 0.75 * median_low(known) else median_low(known)


def _summed(rules: RuleSet, tallies: Mapping[str, UnitTally]) -> pl.DataFrame:
    def of_all(name: str) -> NDArray[Any]:
        return np.stack([getattr(tally, name) for tally in tallies.values()], axis=1)

    outside, fitting = of_all("outside"), of_all("fitting")
    everywhere = np.asarray(outside.all(axis=1))
    # A unit that was not running in a rule's period has nothing to say of it.
    running = (~outside | everywhere[:, None]).astype(np.int64)
    counts, episodes = of_all("counts") * running[..., None], of_all("episodes") * running
    recent = (of_all("recent") * running[..., None]).sum(axis=1)
    held = holds(counts, episodes, rules.settings)
    silences = np.where(fitting, 1 - running, 2)
    columns = {
        "counts": layout.counts_column(counts.sum(axis=1)),
        "episodes": pl.Series(episodes.sum(axis=1)),
        "holds_in": pl.Series(held.sum(axis=1)),
        "units": _units_column(list(tallies), counts, held, silences),
    }
    frame = rules.frame
    if "recent" in frame or recent.any():
        columns["recent"] = layout.counts_column(recent, recent.any(axis=1))
    missed = frame["period"].is_not_null() & pl.Series(everywhere)
    if missed.any() and ("note" not in frame or is_ours(frame["note"])):
        columns["note"] = pl.select(pl.when(missed).then(pl.lit(OUTSIDE))).to_series()
    return frame.with_columns(**columns)


def _units_column(names: list[str], counts: Integers, held: Flags, silences: Integers) -> pl.Series:
    """For each rule, a list of the units' figures. `silences` are positions in `SILENCES`."""
    fields = {
        "unit": pl.Series(names).gather(np.tile(np.arange(len(names)), len(held))),
        "counts": layout.counts_column(counts.reshape(-1, counts.shape[-1])),
        "holds": pl.Series(held.ravel()),
    }
    if silences.any():
        fields["note"] = pl.Series(SILENCES).gather(silences.ravel())
    cells = pl.DataFrame(fields).to_struct()
    if not len(held):
        return pl.Series([], dtype=pl.List(cells.dtype))
    return cells.reshape(held.shape).arr.to_list()
