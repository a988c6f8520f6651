"""The list's entries as a rule set, counted exactly on all the data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from whenthen.counting.recount import Recount
from whenthen.judge import scorecard
from whenthen.judge.verdicts import DETAILS, own_counts
from whenthen.miners.shortlist.listing import Entry, coincidence
from whenthen.miners.shortlist.search import Search
from whenthen.options.mine import MineOptions
from whenthen.rules.measures import threshold
from whenthen.rules.rule import Counts
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

_SCHEMA = {**DETAILS, "link": pl.String(), "via": pl.List(pl.String), "hidden": pl.String()}


def ruleset(
    search: Search, entries: list[Entry], units: Sequence[Table], runner: Runner
) -> RuleSet:
    """The entries that are to be shown, with their counts, their details and the list's notes."""
    options, notes = search.options, list[str]()
    if not options.all:
        notes += coincidence(search, entries)
        if why := Counter(entry.hidden for entry in entries if entry.hidden):
            reasons = ", ".join(f"{count} {reason}" for reason, count in why.items())
            notes.append(f"Hidden: {reasons}. --all lists them.")
        entries = [entry for entry in entries if not entry.hidden]
    if any(entry.candidate.against_peers for entry in entries if not entry.hidden):
        notes.append(
            "Many columns share a common part. To cancel it, some rules take a column minus a "
            "similar one; the link is between the first-named columns."
        )
    found = _counted(entries, units, runner)
    counts = [own_counts(rule) for rule in found]
    details = [entry.details(each) for entry, each in zip(entries, counts, strict=True)]
    frame = found.frame.hstack(pl.DataFrame(details, schema=_SCHEMA))
    met = [_meets(each, options) for each in counts]
    frame = frame.filter(pl.Series(met, dtype=pl.Boolean))
    short = sum(entry.confirmed and not kept for entry, kept in zip(entries, met, strict=True))
    if frame.is_empty():
        notes.append(_why_none(options))
    return replace(
        found,
        frame=frame if options.all else frame.drop("hidden"),
        groups=search.sources.groups,
        settings={"below_thresholds": short} if short else {},
        notes=tuple(notes),
    ).compact()


def _counted(entries: list[Entry], units: Sequence[Table], runner: Runner) -> RuleSet:
    """The rules with their counts. A fleet's are those of the trial, until each unit is counted."""
    table, rules = units[0], [entry.candidate.rule for entry in entries]
    step, trading = table.axis.step_seconds, table.axis.kind == "trading"
    if len(units) > 1 or not rules:
        counts = [
            entry.finding.counts if entry.finding else Counts(0, 0, 0, 0, 0) for entry in entries
        ]
        rules = [replace(rule, counts=each) for rule, each in zip(rules, counts, strict=True)]
        return RuleSet.of(rules, step_seconds=step, trading=trading)
    recount = Recount(RuleSet.of(rules, step_seconds=step, trading=trading), table, runner)
    found, vectors = recount.counted(), Vectors(table)
    if not any(rule.warns for rule in rules):
        return found
    scores = [
        scorecard.warning(vectors, rule, max(int(first), int(since)), int(last))
        for rule, (first, last), since in zip(rules, recount.windows, recount.since, strict=True)
    ]
    warnings = pl.Series([score and score._asdict() for score in scores], dtype=scorecard.SCORE)
    return replace(found, frame=found.frame.with_columns(warning=warnings))


def _meets(counts: Counts, options: MineOptions) -> bool:
    support, confidence = (
        threshold(s, 2**31) for s in (options.min_support, options.min_confidence)
    )
    return counts.both >= support * counts.pairs and counts.both >= confidence * counts.when


def _why_none(options: MineOptions) -> str:
    if options.min_support or options.min_confidence:
        return (
            f"No rule reached --min-support {options.min_support:g} and --min-confidence "
            f"{options.min_confidence:g}. Leave them out to see the best candidates."
        )
    return "No condition made any target likelier than its own past and cycles predict."
