"""The commands that repeat a run, from the settings that its rules record."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from whenthen.options.kinds import flag
from whenthen.options.papers import ExplainOptions
from whenthen.rules.condition import printable
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts

MINERS = ("mine", "lagged", "segments")
SPELLED_OUT = 5


def mining(settings: Mapping[str, Any]) -> str | None:
    """The command that mined some rules, quoted for a shell; None if they were written by hand.

    >>> mining({"miner": "mine", "source": "my log.csv", "options": {"target": ["co2 > 900"]}})
    "whenthen mine 'my log.csv' --target 'co2 > 900'"
    """
    miner = facts.detail(settings, "miner", str)
    if miner not in MINERS:
        return None
    if settings.get("demo") is True:
        return "whenthen demo"
    options = facts.detail(settings, "options", dict[str, Any]) or {}
    arguments = [*_files(facts.detail(settings, "source", str)), *_flags(options)]
    return printable(shlex.join(["whenthen", miner, *arguments]))


def reporting(rules: RuleSet, source: str | None, options: ExplainOptions) -> str:
    """The command that reports on given rules. A few written by hand are spelled out."""
    few = 0 < len(rules) <= SPELLED_OUT and "miner" not in rules.settings
    given = {"rule": list(map(str, rules))} if few else {"rules": "RULES.json"}
    arguments = [*_files(source), *_flags(given | options.changed())]
    return printable(shlex.join(["whenthen", "report", *arguments]))


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    """Keywords as command-line arguments."""
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{key}={text}" for key, text in value.items()]
        for each in value if isinstance(value, list) else [value]:
            if each is not None and each is not False:
                yield from [flag(name)] if each is True else [flag(name), str(each)]


def _files(source: str | None) -> list[str]:
    """The files of a source, which joins several with commas."""
    if source is None:
        return ["FILE"]
    parts = source.split(", ")
    return parts if all(Path(part).suffix for part in parts) else [source]
