"""Any miner on a fleet: mine each unit, merge like rules, and recount them on all units."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace as amend

from whenthen.fleet import likeness, states, verdicts
from whenthen.fleet.ranking import list_length, ranked
from whenthen.fleet.recount import fleet_step, recount
from whenthen.fleet.units import Fleet, Unit, find_fleet
from whenthen.miners.shortlist.verdicts import RISK
from whenthen.options.jobs import MinerOptions
from whenthen.options.mine import MineOptions
from whenthen.options.papers import LaggedOptions
from whenthen.rules.ruleset import RuleSet
from whenthen.table.load import Data, load
from whenthen.table.preparation import Preparation
from whenthen.tasks import Runner, tell
from whenthen.wording import quantity

MAX_CELLS = 1_000_000
"""Rules times units: each is a set of counts in the result."""
CANDIDATES = 10
"""How many merged rules are recounted for each place in a short list."""
SHOWN_NOTES = 5


class Job(NamedTuple):
    """What all units' tasks share."""

    miner: Callable[..., RuleSet]
    options: MinerOptions
    limit: int


class Run(NamedTuple):
    """How one unit's search went."""

    step_seconds: float | None
    rows: int
    settings: Mapping[str, Any]
    complete: bool
    notes: tuple[str, ...]
    reading: tuple[str, ...]


def mine(
    miner: Callable[..., RuleSet], data: Data, options: MinerOptions, runner: Runner
) -> RuleSet:
    """The rules of a folder's units, or of those that the column `options.by` names."""
    fleet = find_fleet(data, options, runner)
    if isinstance(options, MineOptions):
        miner = partial(miner, risk=verdicts.unit_risk(len(fleet.units)))
    length = list_length(options)
    limit = max(1, MAX_CELLS // len(fleet.units), getattr(options, "max_rules", None) or 0)
    limit = limit if length is None else min(limit, CANDIDATES * length)
    pool, runs = _gather(fleet, Job(miner, options, limit), runner)
    tell(lambda: _headline(runs))
    merged = pool.merged(fleet_step(run.step_seconds for run in runs.values()))
    notes = []
    if cut := {name: run for name, run in runs.items() if not run.complete}:
        name, run = next(iter(cut.items()))
        notes.append(
            f"A limit cut the search short in {quantity(len(cut), 'unit')}. "
            f"In {name}: {' '.join(run.notes)}"
        )
    if overflowed := length is None and not pool.whole:
        notes.append(
            f"Incomplete: only the {limit:,} rules that most units found were recounted. Raise "
            "--max-rules, or narrow the search with --target, --max-when or --max-then."
        )
    if not len(merged):
        name, run = next(iter(runs.items()))
        notes.append(f"No unit gave a rule. In {name}: {' '.join(run.notes) or 'none was found.'}")
    settings = _settings(fleet, list(runs.values()))
    merged = replace(merged, settings=settings, complete=not (cut or overflowed), notes=(*notes,))
    return ranked(recount(merged, fleet, options, runner), options)


def _gather(fleet: Fleet, job: Job, runner: Runner) -> tuple[Any, dict[str, Run]]:
    """The pool of all units' rules, and their runs."""
    exact = isinstance(job.options, LaggedOptions)
    kind = states.StatePool if exact else partial(likeness.LikePool, units=len(fleet.units))
    # Lags in rows cannot be merged with lags in time, so the fewer of the two kinds give way.
    pools = {timed: kind(job.limit) for timed in (True, False)}
    runs: dict[bool, dict[str, Run]] = {True: {}, False: {}}
    for name, (rules, run) in fleet.map(_mine_unit, job, runner, "Mining each unit"):
        pools[run.step_seconds is not None].add(name, rules)
        runs[run.step_seconds is not None][name] = run
    timed = len(runs[True]) >= len(runs[False])
    for name in runs[not timed]:
        fleet.failed[name] = f"It has {'no' if timed else 'a'} time column, unlike the others."
    fleet.units[:] = [unit for unit in fleet.units if unit.name not in runs[not timed]]
    return pools[timed], runs[timed]


def _mine_unit(job: Job, unit: Unit) -> tuple[Any, Run]:
    table = load(unit.read(job.options), job.options)
    found = job.miner(table, job.options, Runner())
    step = table.axis.step_seconds
    run = Run(step, len(table), found.settings, found.complete, found.notes, table.notes)
    if isinstance(job.options, LaggedOptions):
        return states.describe(found, job.limit), run
    return likeness.describe(found, table, job.limit), run


def _headline(runs: Mapping[str, Run]) -> str:
    rows = sum(run.rows for run in runs.values())
    notes = Counter(note for run in runs.values() for note in run.reading)
    lines = [f"In {quantity(n, 'unit')}: {note}" for note, n in notes.most_common(SHOWN_NOTES)]
    if len(notes) > SHOWN_NOTES:
        lines.append("For the other notes on reading, run `whenthen inspect` on a unit's file.")
    return "\n".join([f"{quantity(len(runs), 'unit')}, {quantity(rows, 'row')}", *lines])


def _settings(fleet: Fleet, runs: list[Run]) -> dict[str, Any]:
    """The first unit's record of the run, widened to suit them all."""
    every = [run.settings for run in runs]
    settings = {**every[0], "source": fleet.source}
    settings["mined"] = list(dict.fromkeys(name for own in every for name in own["mined"]))
    if "risk" in settings:
        settings |= {"risk": RISK, "unit_risk": settings["risk"]}
    for name in {"min_support", "min_udp"} & settings.keys():
        settings[name] = min(own[name] for own in every)
    records = [Preparation.from_json(own["preparation"]) for own in every]
    return settings | {"preparation": _common(records).to_json()}


def _common(records: list[Preparation]) -> Preparation:
    """Each column's usual form, every missing code, and fences that take in every unit's."""
    usual = Counter(item for record in records for item in record.forms.items())
    forms = {name: form for (name, form), _ in reversed(usual.most_common())}
    codes: dict[str, list[float]] = {}
    fences: dict[str, tuple[float, float]] = {}
    for record in records:
        for name, found in record.codes.items():
            codes[name] = sorted({*codes.get(name, ()), *found})
        for name, (low, high) in record.fences.items():
            least, most = fences.get(name, (low, high))
            fences[name] = (min(least, low), max(most, high))
    return amend(records[0], forms={n: forms[n] for n, _ in usual}, codes=codes, fences=fences)
