"""Each unit's counts for some rules."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenthen.arrays import Flags
from whenthen.counting.ranges import EPISODES
from whenthen.counting.recount import Recount
from whenthen.errors import WhenThenError
from whenthen.fleet.misfits import misfits
from whenthen.fleet.units import Fleet, Unit
from whenthen.options.jobs import CheckOptions
from whenthen.rules import layout
from whenthen.rules.condition import Condition
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.end_to_end import end_to_end
from whenthen.table.table import Table
from whenthen.tasks import Runner

SMALL_ROWS = 5000
"""In a shorter unit, setting up a count costs more than counting."""
BATCH_UNITS = 100
"""How many short units are counted end to end at once: half a million rows at most."""


class UnitTally(NamedTuple):
    """One unit's figures for each rule."""

    counts: NDArray[np.int32]  # (rules, 5)
    recent: NDArray[np.int32]  # (rules, 5)
    episodes: NDArray[np.int32]
    outside: Flags  # Whether the rule's period misses this unit.
    fitting: Flags  # Whether the unit can test all of the rule's conditions.
    misfits: dict[Condition, str]
    step_seconds: float | None
    trading: bool
    rows: int


def tallies_of(
    rules: RuleSet | list[Rule], fleet: Fleet, options: CheckOptions, runner: Runner
) -> dict[str, UnitTally]:
    """The tally of each unit that can be read, in the fleet's order."""
    small = [u.table for u in fleet.units if u.table is not None and len(u.table) <= SMALL_ROWS]
    batches = []
    for _, alike in groupby(small, lambda t: (t.frame.schema, t.axis.kind, t.axis.step)):
        tables = list(alike)
        batches += [tables[at : at + BATCH_UNITS] for at in range(0, len(tables), BATCH_UNITS)]
    found: dict[str, UnitTally] = {}
    for some in Runner(runner.workers).map(_tally_together, rules, batches):
        found |= some
    rest = [unit for unit in fleet.units if unit.name not in found]
    counted = fleet.map(_tally, (rules, options), runner, "Counting on each unit", rest)
    found |= {unit.name: tally for unit, tally in counted}
    return {unit.name: found[unit.name] for unit in fleet.units if unit.name in found}


def _tally_together(given: RuleSet | list[Rule], units: list[Table]) -> dict[str, UnitTally]:
    """Like units counted end to end. It gives nothing where units' own times or misfits matter."""
    step, trading = units[0].axis.step_seconds, units[0].axis.kind == "trading"
    try:
        rules = RuleSet.of(given, step_seconds=step, trading=trading)
        dated = rules.frame["period"].count() or rules.frame["since"].count()
        if dated or rules.settings.get("paper") or not len(rules):
            return {}
        counter = Recount(rules, end_to_end(units), Runner())
    except WhenThenError:
        return {}
    ends = np.cumsum([0, *map(len, units)])
    windows = np.tile(np.column_stack([ends[:-1], ends[1:]]), (len(rules), 1, 1))
    counted = counter.tally(counter.slots, windows, episodes=True).astype(np.int32)
    everyone = np.ones(len(rules), dtype=bool)
    return {
        str(table.unit): UnitTally(
            counts=own[:, :EPISODES],
            recent=np.zeros_like(own[:, :EPISODES]),
            episodes=own[:, EPISODES],
            outside=~everyone,
            fitting=everyone,
            misfits={},
            step_seconds=step,
            trading=trading,
            rows=len(table),
        )
        for table, own in zip(units, counted.swapaxes(0, 1), strict=True)
    }


def _tally(job: tuple[RuleSet | list[Rule], CheckOptions], unit: Unit) -> UnitTally:
    given, options = job
    rules, table = unit.prepared(given, options)
    unfit = misfits(rules, table)
    if unfit and len(unfit) == len(rules.conditions):
        raise WhenThenError(next(iter(unfit.values())))
    places = [at for at, condition in enumerate(rules.conditions) if condition in unfit]
    fitting = np.ones(len(rules), dtype=bool)
    for side in layout.SIDES if unfit else ():
        owners, positions = layout.members(rules.frame[side])
        fitting[owners[np.isin(positions, places)]] = False
    counts, recent = np.zeros((2, len(rules), 5), np.int32)
    episodes, outside = np.zeros(len(rules), np.int32), np.ones(len(rules), dtype=bool)
    if fitting.any():
        counter = Recount(rules[fitting], table, Runner())
        frame = counter.counted().frame
        counts[fitting] = frame["counts"].struct.unnest().to_numpy()
        episodes[fitting] = frame["episodes"].to_numpy()
        if "recent" in frame:
            recent[fitting] = frame["recent"].struct.unnest().fill_null(0).to_numpy()
        outside[fitting] = frame["period"].is_not_null().to_numpy() & ~counter.periods[1]
    step, trading = table.axis.step_seconds, table.axis.kind == "trading"
    return UnitTally(counts, recent, episodes, outside, fitting, unfit, step, trading, len(table))
