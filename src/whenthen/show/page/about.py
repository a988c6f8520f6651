"""The page's words about the run: what was read, its settings, and what the page leaves out."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from whenthen.options.papers import ExplainOptions
from whenthen.reading.raw import Raw
from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts, words
from whenthen.show.drawing import overviews
from whenthen.show.page import command
from whenthen.table import summary
from whenthen.table.load import Data
from whenthen.table.table import Table
from whenthen.wording import quantity

LONGEST, NOTES, SETTINGS = 2_000, 20, 50
"""The most letters in a text, notes, and settings shown: a rule file may hold any number."""
_UNLISTED = ("preparation", "options", "explanation", "demo", "sources", "searched")


def sources(data: Data) -> list[str]:
    """The files or the folder that some data was read from; none for a frame."""
    if isinstance(data, Table | Raw):
        return list(data.sources)
    paths = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(path) for path in paths if isinstance(path, str | os.PathLike)]


def run(
    rules: RuleSet, table: Table | None, files: Sequence[str], options: ExplainOptions
) -> dict[str, Any]:
    """What the page says of the data, and of how the rules were made."""
    source, read = ", ".join(PurePath(file).name for file in files), ""
    if table is not None:
        read = f"Read {summary.headline(table)}."
    elif units := facts.setting(rules.settings, "units", int):
        read = f"Read the logs of {quantity(units, 'unit')}."
    mining, reporting = command.mining(rules.settings), None
    recounted = not mining or rules.has("earlier") or rules.has("criticality")
    if recounted and (table is not None or mining):
        reporting = command.reporting(rules, files, options)
    if rules.settings.get("demo") is True:
        source, read = "demo", f"{read} The data is simulated."
    # With no rules, the miner's notes are the page's answer.
    why_none = () if len(rules) else rules.notes
    notes = [*rules.notes[len(why_none) :], *(() if table is None else table.notes)]
    return {
        "source": _short(source),
        "read": read,
        "why_none": list(map(_short, why_none[:NOTES])),
        "notes": list(map(_short, notes[:NOTES])),
        "mining": mining,
        "reporting": reporting,
        "settings": list(_settings(rules, options)),
    }


def left_out(
    total: int, listed: Sequence[Rule], charted: int, exact: int, table: Table | None
) -> Iterator[str]:
    """A sentence for each limit that the page met."""
    if len(listed) < total:
        yield f"The table lists the first {len(listed):,} of {total:,} rules."
    if table is None and listed:
        yield "These rules span several units. To see one on its series, report on one unit."
    if charted < len(listed):
        yield f"Only the first {charted:,} rules have charts or details."
    if len(listed) > overviews.POINTS:
        yield f"The overviews draw on the first {overviews.POINTS:,} rules."
    if sum(map(overviews.is_spanned, listed)) > overviews.SPANS:
        yield f"The timeline shows the first {overviews.SPANS} period and recent rules."
    if exact < charted:
        yield (
            f"For {quantity(charted - exact, 'rule')} there is no room for every row. Their series "
            "keep every peak, and every row around each listed episode. Figures count all rows."
        )


def _settings(rules: RuleSet, options: ExplainOptions) -> Iterator[tuple[str, str]]:
    """The run's settings as names and texts, less those that only a program reads."""
    settings = {name: value for name, value in rules.settings.items() if name not in _UNLISTED}
    settings |= facts.options(rules)
    settings |= options.changed()
    lags = facts.setting(settings, "lags", tuple[int, int])
    if lags and rules.miner == "mine" and not rules.has("earlier"):
        settings["lags"] = " to ".join(words.delay(lag, rules.step_seconds) for lag in lags)
    for name, value in list(settings.items())[:SETTINGS]:
        if text := _text(value):
            yield _short(name.replace("_", " ")), _short(text)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return words.listed(f"{key}={each}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return words.listed(map(str, value))
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None or value is False else "yes" if value is True else str(value)


def _short(text: str) -> str:
    return printable(text[:LONGEST])
