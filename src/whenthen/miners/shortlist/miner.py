"""The short list: screen, grow, test on held-out rows, and keep the distinct few."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, groupby
from typing import TypeVar

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from whenthen.judge.chance import passing
from whenthen.miners import run
from whenthen.miners.shortlist import listing, screen, shortlist, targets
from whenthen.miners.shortlist.grow import grow
from whenthen.miners.shortlist.space import Draft, Space
from whenthen.miners.shortlist.survey import survey
from whenthen.miners.shortlist.verdicts import FEWEST_TESTS, MOST_TESTS, RISK, judge
from whenthen.options.mine import MineOptions
from whenthen.rules.measures import threshold
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

Result = TypeVar("Result")
THREADED_CELLS = 120_000


def mine(table: Table, options: MineOptions, runner: Runner, risk: float = RISK) -> RuleSet:
    """The short list, with that risk that any of its rules is confirmed falsely."""
    lags = targets.lags(table.axis, options)
    settings = run.settings("mine", table, options) | {"risk": risk, "lags": lags[[0, -1]].tolist()}
    # One thread a task keeps sums in one order, so results do not depend on the thread count.
    with threadpool_limits(1):
        space, _, _, notes = laid_out = survey(table, options, lags, runner)
        entries = _search(space, options, runner, risk) if space else []
    if not options.all:
        if why := Counter(entry.hidden for entry in entries if entry.hidden):
            reasons = ", ".join(f"{count} {reason}" for reason, count in why.items())
            notes.append(f"Hidden: {reasons}. --all lists them.")
        entries = [entry for entry in entries if not entry.hidden]
    found = replace(RuleSet.of([]), step_seconds=table.axis.step_seconds)
    if space and entries:
        found = listing.counted(entries, space, laid_out, table, runner)
        frame = found.frame.filter(_meets(found.frame, options))
        found = replace(found, frame=frame if options.all else frame.drop("hidden")).compact()
    if space and not len(found):
        notes.append(_why_none(options))
    return replace(found, settings=settings, notes=tuple(notes))


def _search(
    space: Space, options: MineOptions, runner: Runner, risk: float
) -> list[shortlist.Entry]:
    runner = runner.only_if(space.codes.size >= THREADED_CELLS)
    seeds = runner.map(screen.screen, space, range(len(space.targets)), "Screening targets")
    drafts = _by_target(grow, space, screen.strongest([*chain(*seeds)]), runner, "Growing rules")
    queue, repeats = shortlist.queue(space, drafts)
    tested = queue[: int(np.clip(3 * options.max_rules, FEWEST_TESTS, MOST_TESTS))]
    findings = _by_target(judge, space, tested, runner, "Testing rules")
    findings.sort(key=lambda finding: tested.index(finding.draft))
    # The search's own ranking says where the risk is best spent.
    weights = 1 / np.arange(1, len(findings) + 1)
    confirmed = passing(np.array([finding.p_value for finding in findings]), weights, risk)
    return [
        *shortlist.entries(space, findings, confirmed.tolist(), options.max_rules),
        *(shortlist.Entry(draft, shortlist.WEAK) for draft in queue[len(tested) :]),
        *(shortlist.Entry(draft, shortlist.REPEAT) for draft in repeats),
    ]


def _by_target(
    job: Callable[[Space, list[Draft]], list[Result]],
    space: Space,
    drafts: list[Draft],
    runner: Runner,
    label: str,
) -> list[Result]:
    """Run a job on small groups of one target's drafts, which share its baseline."""
    ordered = sorted(drafts, key=lambda draft: (draft.target, draft.lag))
    groups = [[*group] for _, group in groupby(ordered, lambda draft: draft.target)]
    size = max(4, len(drafts) // 8)
    tasks = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
    return [*chain(*runner.map(job, space, tasks, label))]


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
