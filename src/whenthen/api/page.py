"""The call that writes the page."""

import os
from dataclasses import fields
from typing import Any

from whenthen.api.judging import check
from whenthen.api.overwriting import guard
from whenthen.api.reading import together
from whenthen.api.signatures import taking
from whenthen.fleet.guard import unit_column
from whenthen.fleet.units import is_folder
from whenthen.options.jobs import CheckOptions
from whenthen.options.report import ReportOptions
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data
from whenthen.table.table import Table
from whenthen.tasks import Runner, quietly, running


@taking(ReportOptions)
def report(rules: Rules, data: Data, path: str | os.PathLike[str], **options: Any) -> None:
    """Write one self-contained page on which the rules can be explored offline.

    On the data that the rules were last counted on, they keep their verdicts. On any other, they
    are judged afresh, as by `check`.
    """
    from whenthen.show.page import about
    from whenthen.show.page import report as page

    chosen, given, sources = ReportOptions.build(options), gather(rules), about.sources(data)
    guard(path, data, chosen.events)
    total, given = len(given), given[: page.LISTED]
    data, by = (data, chosen.by) if chosen.by else unit_column(given, data, chosen)
    with running(chosen.threads) as runner:
        if by or is_folder(data):
            checking = {field.name: getattr(chosen, field.name) for field in fields(CheckOptions)}
            table, counted = None, check(given, data, **checking | {"by": by})
            if isinstance(given, RuleSet) and given.has("units") and _agree(given, counted):
                counted = given
        else:
            given, table = together(given, data, chosen)
            counted = _on_table(given, table, chosen, runner)
        page.write(counted, table, path, chosen, runner, sources=sources, total=total)


def _agree(given: RuleSet, counted: RuleSet) -> bool:
    return given.frame["counts"].equals(counted.frame["counts"])


def _on_table(rules: RuleSet, table: Table, options: ReportOptions, runner: Runner) -> RuleSet:
    from whenthen.counting.recount import Recount

    if not len(rules):
        return rules
    counted = Recount(rules, table, runner).counted()
    # What an older `check` saved has new counts beside the verdict of the search.
    if _agree(rules, counted) and (rules.has("p_value") or not rules.has("earlier")):
        return counted
    with quietly():  # How the data was read has been told.
        return check(rules, table, threads=options.threads)
