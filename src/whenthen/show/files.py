"""Rules as a file for people: a page, tables in Markdown or LaTeX, or a picture."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from whenthen.options.jobs import CountOptions
from whenthen.options.papers import ExplainOptions
from whenthen.options.reading import ReadOptions
from whenthen.rules import storage
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, summary, tables, text_table
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.table.table import Table
from whenthen.tasks import running

TABLED, EXPLAINED = 1_000, 100  # The most rules, and explanations, in a document.
PREAMBLE = r"% Needs \usepackage{array,booktabs,longtable} and \usepackage[T1]{fontenc}."


def write(
    result: RuleSet, data: Data, path: str | os.PathLike[str], given: Mapping[str, Any]
) -> None:
    """Write a command's result in the form that the path's ending names.

    `data` and the options `given` are what the command was given; tables do not read them.
    """
    ending = Path(path).suffix.lower()
    if ending in (".md", ".tex"):
        with storage.replacing(path) as file:
            file.write(document(result, latex=ending == ".tex").encode(errors="backslashreplace"))
        return
    from whenthen.show import poster
    from whenthen.show.page import about, report

    # Only `explain` has options for an explanation; a miner's --weights mean something else.
    kind = ExplainOptions if result.has("criticality") else CountOptions
    options = ExplainOptions(**vars(chosen(kind, given)))
    table = _table(result[: report.LISTED], data, options)
    with running(options.threads) as runner:
        if ending == ".html":
            report.write(result, table, path, options, runner, sources=about.sources(data))
        else:
            poster.write(result, table, path, options, runner)


def chosen(kind: type[ReadOptions], given: Mapping[str, Any]) -> ReadOptions:
    """Those of a command's options that are of one kind."""
    return kind.build({f.name: given[f.name] for f in fields(kind) if f.name in given})


def document(found: RuleSet, *, latex: bool = False) -> str:
    """The first 1,000 rules as a table, then the first 100 explanations, in Markdown or LaTeX.

    >>> print(document(RuleSet.of("a_b > 1 => c = on")))
    1 rule.
    <BLANKLINE>
    **Rules**
    <BLANKLINE>
    | # | rule |
    | --: | :-- |
    | 0 | a\\_b > 1 => c = on |
    <BLANKLINE>
    """
    said = [summary.headline(found), *alarms.scorecard(found), *found.notes]
    if len(found) > TABLED:
        said.append(f"The first {TABLED:,} are listed.")
    if len(found) > EXPLAINED and found.has("criticality"):
        said.append(f"The first {EXPLAINED} are explained.")
    grids = [tables.rules(found[:TABLED])] if len(found) else []
    grids += tables.trade(found)
    grids += [
        replace(part, title=f"Rule {at}. {part.title}")
        for at, rule in enumerate(found[:EXPLAINED])
        for part in tables.explanation(rule)
    ]
    if latex:
        parts = [f"{PREAMBLE}\n{text_table.latex(' '.join(said))}\n", *(g.latex() for g in grids)]
    else:
        parts = [f"{text_table.markdown(' '.join(said))}\n", *(g.markdown() for g in grids)]
    return "\n".join(parts)


def _table(result: RuleSet, data: Data, reading: ReadOptions) -> Table | None:
    """The data as the rules were counted on it; None for a fleet, which has no one series."""
    return None if result.has("units") else prepared(result, data, reading)[1]
