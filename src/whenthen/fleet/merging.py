"""A miner of one log on a fleet: mine each unit, merge like rules, and recount them on all."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.fleet import agreement, likeness, states
from whenthen.fleet.recount import fleet_step, recount
from whenthen.fleet.summary import fleet_headline
from whenthen.fleet.units import Fleet, Unit
from whenthen.miners.protocol import Options, PerUnit
from whenthen.rules import measures
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner, tell
from whenthen.wording import quantity, some_of

MAX_CELLS = 1_000_000
"""Rules times units: each is a set of counts in the result."""
CANDIDATES = 10
"""How many merged rules are recounted for each place in a short list."""


class UnitRun(NamedTuple):
    """How one unit's search went. A unit with no `settings` was read but could not be searched."""

    outline: Table
    rows: int
    settings: Mapping[str, Any]
    complete: bool
    notes: tuple[str, ...]


def mine_each(miner: PerUnit[Options], fleet: Fleet, options: Options, runner: Runner) -> RuleSet:
    """The rules that the units give, merged, with their counts on every unit."""
    limit = max(1, MAX_CELLS // len(fleet.units), miner.most or 0)
    limit = limit if miner.listed is None else min(limit, CANDIDATES * miner.listed)
    merger, runs = _gather(miner, fleet, options, limit, runner)
    outlines = [run.outline for run in runs.values()]
    tell(lambda: fleet_headline(outlines, sum(run.rows for run in runs.values())))
    notes = []
    if idle := {name: run.notes[0] for name, run in runs.items() if not run.settings}:
        why = "In {}: {}".format(*next(iter(idle.items())))
        if len(idle) == len(runs):
            raise WhenThenError(f"No unit could be searched. {why}")
        notes.append(f"Counted but not searched: {some_of([*idle])}. {why}")
    merged = merger.merged(
        fleet_step((run.outline.axis.step_seconds, run.rows) for run in runs.values())
    )
    if cut := {name: run for name, run in runs.items() if not run.complete}:
        name, run = next(iter(cut.items()))
        notes.append(
            f"A limit cut the search short in {quantity(len(cut), 'unit')}. "
            f"In {name}: {' '.join(run.notes)}"
        )
    if overflowed := miner.listed is None and not merger.whole:
        notes.append(
            f"Incomplete: only the {limit:,} rules that most units found were recounted. Raise "
            "--max-rules, or narrow the search with --target, --max-when or --max-then."
        )
    if not len(merged):
        name, run = next((name, run) for name, run in runs.items() if run.settings)
        notes.append(f"No unit gave a rule. In {name}: {' '.join(run.notes) or 'none was found.'}")
    settings = _settings([run.settings for run in runs.values() if run.settings])
    settings |= {
        "source": fleet.source,
        "sources": [*fleet.sources],
        "preparation": agreement.common_preparation(outlines),
    }
    merged = replace(merged, settings=settings, complete=not (cut or overflowed), notes=(*notes,))
    return _ranked(recount(merged, fleet, options, runner), miner)


def _gather(
    miner: PerUnit[Options], fleet: Fleet, options: Options, limit: int, runner: Runner
) -> tuple[states.StateMerger | likeness.LikeMerger, dict[str, UnitRun]]:
    """All units' rules, ready to merge, and their runs."""
    kind = states.StateMerger if miner.exhaustive else likeness.LikeMerger
    mergers = {timed: kind(limit) for timed in (True, False)}
    runs = {}
    for unit, (rules, run) in fleet.map(_mine, (miner, options, limit), runner, "Mining each unit"):
        if rules is not None:
            mergers[run.outline.axis.step_seconds is not None].add(unit.name, rules)
        runs[unit.name] = run
    timed = agreement.refuse_odd_clocks(fleet, {name: run.outline for name, run in runs.items()})
    return mergers[timed], {name: run for name, run in runs.items() if name not in fleet.failed}


def _mine(job: tuple[PerUnit[Options], Options, int], unit: Unit) -> tuple[Any, UnitRun]:
    miner, options, limit = job
    table = unit.load(options)
    try:
        found = miner.search(table, options, Runner())
    except WhenThenError as error:  # Its target may never change, and it must still be counted.
        return None, UnitRun(agreement.outline(table), len(table), {}, True, (str(error),))
    run = UnitRun(agreement.outline(table), len(table), found.settings, found.complete, found.notes)
    if miner.exhaustive:
        return states.describe(found, limit), run
    return likeness.describe(found, table, limit), run


def _settings(every: list[Mapping[str, Any]]) -> dict[str, Any]:
    """The units' records of the run, widened to suit them all."""
    settings = {name: value for own in reversed(every) for name, value in own.items()}
    settings["mined"] = list(dict.fromkeys(name for own in every for name in own["mined"]))
    settings["searched"] = [record for own in every for record in own["searched"]]
    for name in sorted({"min_support", "min_udp"} & settings.keys()):
        settings[name] = min(own[name] for own in every if name in own)
    return settings


def _ranked(rules: RuleSet, miner: PerUnit[Options]) -> RuleSet:
    """The rules that hold in most units first, and no more than were asked for."""
    frame, notes = rules.frame, rules.notes
    if miner.exhaustive:
        counts = (measures.column("confidence"), pl.col("counts").struct["both"])
        frame = frame.filter(pl.col("holds_in") > 0)
        frame = frame.sort("holds_in", *counts, descending=True, maintain_order=True)
        if 2 * (lost := len(rules) - len(frame)) > len(rules):
            notes += (
                f"Left out {quantity(lost, 'rule')} that held in no unit once the units shared one "
                "set of bounds. If their levels differ, mine a --signal such as "
                "'* change over 1h'.",
            )
    else:
        frame = frame.sort("holds_in", "found_in", descending=True, maintain_order=True)
        frame = frame.head(miner.listed or len(frame))
    if miner.most is None or len(frame) <= miner.most:
        return replace(rules, frame=frame, notes=notes)
    kept = f"the best {miner.most:,} of the fleet's {len(frame):,} rules"
    notes += (f"Incomplete: --max-rules kept {kept}.",)
    return replace(rules, frame=frame.head(miner.most), complete=False, notes=notes)
