"""The short list: find links, grow rules, test them on held-out rows, and keep the best few."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby

import numpy as np
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.judge import chance, seen, stretches
from whenthen.judge.baseline import Baselines
from whenthen.judge.constants import EACH, LEAST_ROWS, RISK
from whenthen.judge.threads import local, one_blas_thread
from whenthen.judge.timeline import Timeline
from whenthen.judge.verdicts import Finding, examine
from whenthen.miners import run
from whenthen.miners.shortlist import candidates, links, listing, results, targets
from whenthen.miners.shortlist.candidates import Candidate
from whenthen.miners.shortlist.listing import Entry
from whenthen.miners.shortlist.search import Search
from whenthen.miners.shortlist.sources import Sources
from whenthen.options.mine import MineOptions
from whenthen.rules.condition import Condition
from whenthen.rules.durations import format_seconds
from whenthen.rules.ruleset import RuleSet
from whenthen.rules.text import parse_conditions
from whenthen.table.table import Table
from whenthen.tasks import Runner, tell
from whenthen.wording import some_of


def mine(units: Sequence[Table], options: MineOptions, runner: Runner) -> RuleSet:
    """The short list of one log, or of a fleet's logs pooled."""
    table, notes = units[0], list[str]()
    settings = run.settings("mine", table, options) | {"risk": RISK}
    found = replace(RuleSet.of([]), step_seconds=table.axis.step_seconds)
    with one_blas_thread():
        search = _laid_out(units, options, settings, notes, runner)
        if search:
            entries = _entries(search, local(runner, search.viewed.size))
            found = results.ruleset(search, entries, units, runner)
            settings["searched"] = seen.record(units, search.timeline, search.searched)
    return replace(found, settings={**settings, **found.settings}, notes=(*notes, *found.notes))


def sought(options: MineOptions) -> list[Condition]:
    """The target conditions, whose rows a sample of the log must keep."""
    found: list[Condition] = []
    for text in filter(targets.is_condition, options.target):
        with suppress(WhenThenError):  # It may yet prove to be a column's name.
            found += parse_conditions(text)
    return found


def _laid_out(
    units: Sequence[Table],
    options: MineOptions,
    settings: dict[str, object],
    notes: list[str],
    runner: Runner,
) -> Search | None:
    """The search; or None, with a note, if there is nothing to search."""
    table, axes = units[0], [unit.axis for unit in units]
    lags, wanted = targets.lags(axes, options), targets.wanted(table, options)
    if not options.target:  # What never changes within a unit, such as its model, follows nothing.
        fixed = {n for n in table.columns if not any(_varies(unit.frame[n]) for unit in units)}
        wanted = wanted._replace(variables={v for v in wanted.variables if v.column not in fixed})
    levers = {variable.column for name in options.when for variable in run.named(table, name)}
    ahead = targets.ahead(max(axes, key=len), options, lags)
    settings["lags"] = lags[[0, -1]].tolist()

    def nothing(why: str) -> Search | None:
        if options.target:
            raise WhenThenError(f"The target {some_of(options.target)} cannot be tested. {why}")
        notes.append(why)
        return None

    if (rows := sum(map(len, units))) < LEAST_ROWS:
        return nothing(f"Telling a rule from chance takes {LEAST_ROWS} rows or more.")
    longest = max(int(lags[-1]), ahead[1] if wanted.conditions else 0)
    sample = stretches.sample(units, longest, [*chain(*wanted.conditions)])
    if sample is not units:
        notes.append(
            f"Searched and tested on {sum(map(len, sample)):,} of {rows:,} rows: stretches from "
            "all over the log, and around its rare values."
        )
    baselines = Baselines(Timeline.of(sample, longest))
    sources = Sources.of(baselines)
    chosen = targets.of_sources(
        baselines, sources, wanted.variables, lags, named=bool(options.target)
    )
    if options.target:
        targets.require_tested(baselines, sources, wanted.variables, chosen)
    for conditions in wanted.conditions:
        chosen += targets.of_conditions(baselines, sources, conditions, lags, ahead)
    free = [not levers or bool(levers & {*s.variable.columns}) for s in sources.each]
    kin = {sources.kin(s.families) for s, kept in zip(sources.each, free, strict=True) if kept}
    if not any(not each & target.kin for target in chosen for each in kin):
        if levers:
            raise WhenThenError("--when names only the target itself, or columns that never vary.")
        return nothing("A rule needs two columns that vary and are not copies. There are none.")
    if (seconds := links.seconds(len(chosen), len(sources.each), len(baselines.timeline))) > 10:
        about = format_seconds(float(f"{seconds / runner.workers:.1g}"))
        tell(lambda: f"This search takes roughly {about}. --target makes it quicker.")
    search = Search.of(baselines, sources, chosen, options, np.array(free))
    if not links.screens_parts(search):
        notes.append("With so many columns, a faint rule of only one period may be missed.")
    return search


def _varies(cells: pl.Series) -> bool:
    present = cells.drop_nulls()
    return present.head(100).n_unique() > 1 or present.n_unique() > 1


def _entries(search: Search, runner: Runner) -> list[Entry]:
    numbers = range(len(search.targets))
    size = int(np.clip(len(numbers) // 4, 2, 32))
    batches = [numbers[at : at + size] for at in numbers[::size]]
    seeds = [*chain(*runner.map(links.seeds, search, batches, "Screening targets"))]
    own = {number: [*same] for number, same in groupby(seeds, lambda seed: seed.target)}
    tasks = [
        (seed, frozenset(s.link.source for s in own.get(seed.target, []) if s.role == "indirect"))
        for seed in candidates.worth_growing(search, seeds + links.lookalikes(search))
    ]
    grown = filter(None, runner.map(candidates.grow, search, tasks, "Growing rules"))
    entries = _queued(search, [*grown])
    tested = [entry for entry in entries if not entry.hidden]
    findings = [*runner.map(_examine, search, tested, "Testing rules")]
    # Once the better wording has passed, the safer one has no more use for its share of the risk.
    p_values = np.minimum.accumulate(
        [[_p_value(f) for f in pair] for pair in findings] or np.ones((0, 2)), axis=1
    )
    passed = chance.passing(p_values.ravel(), 2).reshape(-1, 2).tolist()
    for entry, pair, (first, second) in zip(tested, findings, passed, strict=True):
        entry.confirmed, entry.finding = second, pair[second and not first]
        if second and not first and entry.fallback:
            entry.candidate = entry.fallback
    leading: dict[int, list[Entry]] = {}
    for entry in (entry for entry in tested if entry.confirmed and entry.candidate.rule.lag):
        leading.setdefault(entry.candidate.seed.target, []).append(entry)
    list(runner.map(listing.trace, search, [(each, own[at]) for at, each in leading.items()]))
    return listing.arranged(search, entries)


def _examine(search: Search, entry: Entry) -> tuple[Finding, Finding]:
    """The findings on an entry's two wordings. The first stands for both if it is sure to pass."""
    first = examine(search.baselines, entry.candidate.rule, ~search.searched)
    if entry.fallback is None or _p_value(first) < RISK / 200:
        return first, first
    return first, examine(search.baselines, entry.fallback.rule, ~search.searched)


def _p_value(finding: Finding) -> float:
    return 1.0 if finding.p_value is None else finding.p_value


def _queued(search: Search, grown: list[list[Candidate]]) -> list[Entry]:
    """The strongest first. Repeats are not tested, nor more than a few that luck would give."""
    entries: list[Entry] = []
    weak = 0
    order = {"hunch": 1, "lookalike": 2}

    def rank(candidate: Candidate) -> tuple[int, float]:
        plain = candidate.seed.role == "hunch" and candidate.z**2 >= EACH * search.luck
        return 0 if plain else order.get(candidate.seed.role, 0), -candidate.z

    for candidate, *safer in sorted(grown, key=lambda wordings: rank(wordings[0])):
        entry = Entry(candidate, safer[0] if safer else None)
        if any(candidate.rule == better.candidate.rule for better in entries):
            continue
        if any(candidates.repeats(search, candidate, e.candidate) for e in entries if not e.hidden):
            entry.hidden = listing.REPEAT
        elif rank(candidate)[0] == order["hunch"]:
            weak += 1
            entry.hidden = listing.WEAK if weak > EACH else None
        entries.append(entry)
    return entries
