"""Verdicts on given rules, by the test of the short list, from the rows that no search saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whenthen.arrays import Floats
from whenthen.judge import chance, seen, stretches
from whenthen.judge.baseline import Baselines
from whenthen.judge.constants import MOST_CHECKED
from whenthen.judge.threads import local, one_blas_thread
from whenthen.judge.timeline import Timeline
from whenthen.judge.verdicts import CHANCE, DETAILS, examine, own_counts
from whenthen.rules.details import is_ours
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

UNTESTED = "not tested, as the list is long"


def judged(counted: RuleSet, units: Sequence[Table], runner: Runner) -> RuleSet:
    """Rules that were just counted on these units, each with a verdict of its own.

    Of a long list, only those that the plain counts favour most are tested. All share the risk.
    """
    if not len(counted):
        return counted
    plain = _plain_z(counted.frame)
    chosen = np.sort(np.argsort(-plain, kind="stable")[:MOST_CHECKED])
    rules = list(counted[chosen])
    with one_blas_thread():
        baselines = _baselines(rules, units)
        unseen = seen.unseen(counted.settings, units, baselines.timeline)
        if not seen.is_recorded(counted.settings) and _same_counts(counted):
            unseen[:] = False
        threads = local(runner, len(rules) * len(unseen))
        findings = [
            *threads.map(lambda _, r: examine(baselines, r, unseen), None, rules, "Testing")
        ]
    p_values = np.ones(len(counted))
    p_values[chosen] = [1.0 if found.p_value is None else found.p_value for found in findings]
    passed = chance.passing(p_values)[chosen].tolist()
    details: list[dict[str, Any]] = [
        found.details(confirmed, own_counts(rule)) | ({"holdout": None} if unseen.all() else {})
        for rule, found, confirmed in zip(rules, findings, passed, strict=True)
    ]
    details += [{"verdict": "unconfirmed", "reason": reason} for reason in (CHANCE, UNTESTED)]
    places = len(chosen) + (plain > 0)
    places[chosen] = np.arange(len(chosen))
    columns = pl.DataFrame(details, schema=DETAILS)[places].drop(["holdout"] * int(unseen.all()))
    # A key of the user's own keeps its name.
    free = [c for c in columns if c.name not in counted.frame or is_ours(counted.frame[c.name])]
    notes = counted.notes
    if not unseen.any():
        notes += ("The rules were found on these very rows, so only newer data can confirm them.",)
    elif len(chosen) < len(counted):
        notes += (f"Only the {MOST_CHECKED} rules with the strongest counts were tested.",)
    return replace(counted, frame=counted.frame.with_columns(free), notes=notes)


def _baselines(rules: list[Rule], units: Sequence[Table]) -> Baselines:
    longest = min(max(rule.lag for rule in rules), max(unit.axis.span for unit in units))
    conditions = [*dict.fromkeys(c for rule in rules for c in (*rule.then, *rule.when))]
    reach = max(longest, *(c.look_back(units[0].axis.step_seconds) for c in conditions))
    return Baselines(Timeline.of(stretches.sample(units, reach, conditions), longest))


def _plain_z(frame: pl.DataFrame) -> Floats:
    """Each rule's hits beyond the base rate, in standard errors as if rows were independent."""
    counts = frame["counts"].struct.unnest().cast(pl.Float64)
    rows, when, then, both = (counts[name].to_numpy() for name in Counts._fields[1:])
    variance = when * then * (rows - when) * (rows - then) / np.maximum(rows, 1)
    return np.asarray((both * rows - when * then) / np.sqrt(np.maximum(variance, 1)))


def _same_counts(counted: RuleSet) -> bool:
    """Whether a miner's file, which does not say what it searched, came from this very data."""
    frame = counted.frame
    if counted.miner is None or "earlier" not in frame:
        return False
    same = (
        frame["earlier"].struct[name] == frame["counts"].struct[name] for name in Counts._fields
    )
    return all(each.fill_null(False).all() for each in same)
