"""The commands that repeat a run, from the settings that its rules record."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from whenthen.options.kinds import flag
from whenthen.options.papers import ExplainOptions
from whenthen.rules.condition import printable
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts
from whenthen.table.table import Table

MINERS = ("mine", "warn", "lagged", "segments")
SPELLED_OUT = 5  # Up to so many rules written by hand are quoted in a command.


def mined_from(settings: Mapping[str, Any]) -> list[str]:
    """The files that some rules were mined from. An older rule file names them in one text."""
    named = facts.setting(settings, "sources", list[str])
    return named or list(filter(None, [facts.setting(settings, "source", str)]))


def mining(settings: Mapping[str, Any]) -> str | None:
    """The command that mined some rules, quoted for a shell; None if they were written by hand.

    >>> mining({"miner": "mine", "sources": ["a, b.csv"], "options": {"target": ["co2 > 900"]}})
    "whenthen mine 'a, b.csv' --target 'co2 > 900'"
    """
    miner = facts.setting(settings, "miner", str)
    if miner not in MINERS:
        return None
    if settings.get("demo") is True:
        return "whenthen demo"
    return _line(miner, mined_from(settings), facts.setting(settings, "options", dict) or {})


def reporting(rules: RuleSet, sources: Sequence[str], options: ExplainOptions) -> str:
    """The command that reports on given rules. A few written by hand are spelled out."""
    few = 0 < len(rules) <= SPELLED_OUT and rules.miner is None
    given = {"rule": list(map(str, rules))} if few else {"rules": "RULES.json"}
    return _line("report", sources, given | options.changed())


def on_data(
    rules: RuleSet, table: Table | None, sources: Sequence[str], options: ExplainOptions
) -> str:
    """The start of a command that reports on any one rule, with the data prepared as it is here."""
    if table is not None:
        prepared = table.preparation.get("options", {})
        return _line("report", sources, prepared | options.changed())
    saved = facts.setting(rules.settings, "preparation", dict) or {}
    given = (facts.setting(saved, "options", dict) or {}) | options.changed()
    return _line("report", sources, given | {"by": facts.setting(rules.settings, "by", str)})


def _line(command: str, sources: Sequence[str], options: Mapping[str, Any]) -> str:
    return printable(shlex.join(["whenthen", command, *(sources or ["FILE"]), *_flags(options)]))


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    """Keywords as command-line arguments."""
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{key}={text}" for key, text in value.items()]
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                yield from [flag(name)] if each is True else [flag(name), str(each)]
