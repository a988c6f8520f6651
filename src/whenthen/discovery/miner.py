"""The short list: screen, grow, test on held-out rows, and keep the distinct few."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, TypeVar

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from whenthen.counting.jit import Integers
from whenthen.data.matching import Vectors
from whenthen.data.table import Table
from whenthen.discovery import listing, screen, shortlist, targets
from whenthen.discovery.copies import near_copies
from whenthen.discovery.features import Feature, derived, features_of
from whenthen.discovery.grid import Grid
from whenthen.discovery.grow import grow
from whenthen.discovery.space import Draft, Space
from whenthen.discovery.verdicts import Finding, judge
from whenthen.judge.chance import passing
from whenthen.options import MineOptions
from whenthen.rules.condition import HOUR, Variable, quote
from whenthen.rules.measures import threshold
from whenthen.rules.ruleset import RuleSet
from whenthen.search import run
from whenthen.tasks import Runner

Result = TypeVar("Result")
LEAST_ROWS = 40
MOST_TESTED = 30
SAMPLE_ROWS, SAMPLE_BLOCKS = (20_000, 200_000), 40
SCREEN_BUDGET = 80_000_000  # Rows x columns x target columns.
CONFIRMED = "beats chance on rows kept from the search"


def mine(table: Table, options: MineOptions, runner: Runner, risk: float = 0.05) -> RuleSet:
    """The short list, with that risk that any of its rules is confirmed falsely."""
    columns, conditions = wanted = targets.wanted(table, options)
    lags = targets.lags(table.axis, options)
    settings = run.settings("mine", table, options) | {"risk": risk, "lags": lags[[0, -1]].tolist()}
    empty = replace(RuleSet.of([]), step_seconds=table.axis.step_seconds, settings=settings)
    if len(table) < LEAST_ROWS:
        return replace(
            empty, notes=(f"Telling a rule from chance takes {LEAST_ROWS} rows or more.",)
        )
    affordable = SCREEN_BUDGET // max(1, len(table.columns) * (len(columns) + len(conditions)))
    sample, rows = table.sample(
        max(int(np.clip(affordable, *SAMPLE_ROWS)), 4 * SAMPLE_BLOCKS * int(lags[-1])),
        SAMPLE_BLOCKS,
    )
    notes = []
    if len(sample) < len(table):
        notes.append(
            f"Searched and tested on {len(sample):,} rows in {SAMPLE_BLOCKS} even blocks; counted on all."
        )
    # One thread a task keeps sums in one order, so results do not depend on the thread count.
    with threadpool_limits(1):
        vectors = Vectors(sample)
        space = _space(vectors, options, wanted, lags, 2 * affordable >= len(sample), runner, notes)
        if space is None:
            note = "A rule needs two columns that vary and are not copies; there is no such pair."
            return replace(empty, notes=(*notes, note))
        seeds = runner.map(screen.screen, space, range(len(space.targets)), "Screening targets")
        drafts = _by_target(
            grow, space, screen.strongest([*chain(*seeds)]), runner, "Growing rules"
        )
        drafts = sorted(set(drafts), key=lambda draft: (-draft.strength, draft))
        repeats = shortlist.repeats(space, drafts)
        tested = [d for d, repeat in zip(drafts, repeats, strict=True) if not repeat]
        tested = tested[: max(MOST_TESTED, min(2 * options.max_rules, 200))]
        findings = _by_target(judge, space, tested, runner, "Testing rules")
    if not findings:
        return replace(empty, notes=(*notes, _why_none(options)))
    findings.sort(key=lambda finding: (-finding.draft.strength, finding.draft))
    untested = [
        (draft, shortlist.REPEAT if repeat else shortlist.WEAK)
        for draft, repeat in zip(drafts, repeats, strict=True)
        if draft not in tested
    ]
    entries = _entries(space, findings, untested, risk, options.max_rules)
    why = Counter(entry["hidden"] for _, entry in entries if entry["hidden"])
    if why and not options.all:
        reasons = ", ".join(f"{count} ({reason})" for reason, count in why.items())
        notes.append(f"Hidden: {reasons}. --all lists them.")
        entries = [(draft, entry) for draft, entry in entries if not entry["hidden"]]
    found = listing.counted(
        [listing.rule_of(space, draft, sample.axis) for draft, _ in entries],
        vectors if sample is table else Vectors(table),
        _held_out(space.grid, rows),
        runner,
    )
    details = pl.DataFrame([entry for _, entry in entries], schema=_DETAILS)
    frame = found.frame.hstack(details if options.all else details.drop("hidden"))
    frame = frame.filter(_meets(frame, options))
    notes += [] if len(frame) else [_why_none(options)]
    return replace(found, frame=frame, settings=settings, notes=tuple(notes)).compact()


_DETAILS = pl.Schema(
    {
        "verdict": pl.String(),
        "reason": pl.String(),
        "p_value": pl.Float64(),
        "expected": pl.Float64(),
        "interval": pl.List(pl.Float64),
        "hidden": pl.String(),
    }
)


def _space(
    vectors: Vectors,
    options: MineOptions,
    wanted: targets.Wanted,
    lags: Integers,
    signals: bool,
    runner: Runner,
    notes: list[str],
) -> Space | None:
    table, (columns, conditions) = vectors.table, wanted
    ahead = targets.horizon(table.axis, options, lags)
    grid = Grid.of(table.axis, max(int(lags[-1]), ahead), options.seed)

    def coded(variables: list[Variable]) -> list[Feature]:
        each = Runner(runner.workers).map(
            lambda _, v: features_of(Vectors(table), v, grid), None, variables
        )
        return [*chain(*each)]

    features = coded(table.variables)
    named = {c.column for group in conditions for c in group} | (
        columns if options.target else set()
    )
    copies = near_copies(features, named)
    if copies:
        pairs = ", ".join(
            f"{quote(copy)} (of {quote(original)})" for copy, original in copies.items()
        )
        notes.append(f"Near-copies, left out: {pairs}.")
    features = [f for f in features if f.variable.column not in copies.keys() - named]
    if signals:
        kept = [name for name in table.columns if name not in copies.keys() - named]
        features += coded([v for v in derived(vectors, kept) if v not in table.signals])
    else:
        notes.append(
            "With this many columns, only levels are searched. Give --target to add changes."
        )
    chosen = targets.of_features(features, columns, copies, vectors, grid, lags)
    for group in conditions:
        chosen += targets.of_conditions(group, copies, vectors, grid, lags, ahead)
    if not any(
        f.family not in t.barred and f.variable.signal != HOUR for t in chosen for f in features
    ):
        return None
    return Space.of(grid, features, chosen, options)


def _by_target(
    job: Callable[[Space, list[Draft]], list[Result]],
    space: Space,
    drafts: list[Draft],
    runner: Runner,
    label: str,
) -> list[Result]:
    """Run a job on small groups of one target's drafts, which share its baseline."""
    groups = [
        [*group]
        for _, group in groupby(sorted(drafts, key=lambda d: (d.target, d.lag)), lambda d: d.target)
    ]
    size = max(4, len(drafts) // 8)
    tasks = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
    return [*chain(*runner.map(job, space, tasks, label))]


def _entries(
    space: Space, findings: list[Finding], untested: list[tuple[Draft, str]], risk: float, room: int
) -> list[tuple[Draft, dict[str, Any]]]:
    """Each draft with its details: the listed ones first, and the confirmed first among those."""
    # The search's own ranking says where the risk is best spent.
    weights = 1 / np.arange(1, len(findings) + 1)
    confirmed = passing(np.array([f.p_value for f in findings]), weights, risk).tolist()
    columns = [space.targets[f.draft.target].feature.variable.column for f in findings]
    entries = [
        (
            finding.draft,
            {
                "verdict": "confirmed" if passed else "unconfirmed",
                "reason": CONFIRMED if passed else finding.doubt,
                "p_value": finding.p_value,
                "expected": finding.expected,
                "interval": list(finding.interval),
                "hidden": hidden,
            },
        )
        for finding, passed, hidden in zip(
            findings, confirmed, shortlist.hidden(columns, confirmed, room), strict=True
        )
    ]
    entries.sort(
        key=lambda entry: (entry[1]["hidden"] is not None, entry[1]["verdict"] != "confirmed")
    )
    return entries + [
        (draft, {"verdict": "unconfirmed", "reason": "not tested", "hidden": why})
        for draft, why in untested
    ]


def _held_out(grid: Grid, rows: Integers) -> Integers:
    """The runs (n, 2) of the whole table's rows whose outcomes the search did not see."""
    seen = np.zeros(rows[-1] + 3, dtype=bool)
    blocks = grid.block[
        np.searchsorted(np.maximum.accumulate(grid.row), np.arange(len(rows))).clip(
            0, len(grid) - 1
        )
    ]
    seen[[0, -1]], seen[1 + rows[blocks % 2 == 0]] = True, True
    return np.flatnonzero(np.diff(seen)).reshape(-1, 2)


def _meets(frame: pl.DataFrame, options: MineOptions) -> pl.Expr:
    """Whether the thresholds, met on the searched rows, are met on all the rule's rows."""
    counts = pl.coalesce("recent", "counts") if "recent" in frame else pl.col("counts")
    tests = []
    for share, total in [(options.min_support, "pairs"), (options.min_confidence, "when")]:
        top, bottom = threshold(share, 2**31).as_integer_ratio()
        tests.append(counts.struct["both"] * bottom >= counts.struct[total] * top)
    return pl.all_horizontal(tests)


def _why_none(options: MineOptions) -> str:
    if options.min_support or options.min_confidence:
        return (
            f"No rule reached --min-support {options.min_support:g} and --min-confidence "
            f"{options.min_confidence:g}. Leave them out to see the best candidates."
        )
    return "No condition made any target likelier than its own past and cycles predict."
