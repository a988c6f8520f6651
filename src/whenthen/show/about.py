"""The page's words about the run: what was read, its settings, and what the page leaves out."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from whenthen.options.papers import ExplainOptions
from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import command, facts, words
from whenthen.show.drawing import overviews
from whenthen.table import summary
from whenthen.table.table import Table
from whenthen.wording import quantity

LONGEST, NOTES, SETTINGS = 2_000, 20, 50
_UNLISTED = ("preparation", "options", "explanation", "demo")


def run(rules: RuleSet, table: Table | None, options: ExplainOptions) -> dict[str, Any]:
    """What the page says of the data, and of how the rules were made."""
    source = facts.detail(rules.settings, "source", str) if table is None else table.source
    read = ""
    if table is not None:
        read = f"Read {summary.headline(table)}."
    elif units := facts.detail(rules.settings, "units", int):
        read = f"Read the logs of {quantity(units, 'unit')}."
    mining, reporting = command.mining(rules.settings), None
    if table is not None and (
        not mining or "earlier" in rules.frame or "criticality" in rules.frame
    ):
        reporting = command.reporting(rules, source, options)
    if rules.settings.get("demo") is True:
        source, read = "demo", f"{read} The data is simulated."
    # With no rules, the miner's notes are the page's answer.
    why_none = () if len(rules) else rules.notes
    notes = [*rules.notes[len(why_none) :], *(() if table is None else table.notes)]
    return {
        "source": _short(", ".join(PurePath(part).name for part in (source or "").split(", "))),
        "read": read,
        "why_none": list(map(_short, why_none[:NOTES])),
        "notes": list(map(_short, notes[:NOTES])),
        "mining": mining,
        "reporting": reporting,
        "settings": list(_settings(rules, options)),
    }


def left_out(
    total: int, listed: Sequence[Rule], charted: int, bucket: int, table: Table | None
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
    if bucket > 1:
        yield (
            f"Series are drawn from the least and greatest value in every {bucket:,} rows, so no "
            "peak is lost. Every figure counts all rows."
        )


def _settings(rules: RuleSet, options: ExplainOptions) -> Iterator[tuple[str, str]]:
    """The run's settings as names and texts, less those that only a program reads."""
    settings = {name: value for name, value in rules.settings.items() if name not in _UNLISTED}
    settings |= facts.detail(rules.settings, "options", dict[str, Any]) or {}
    settings |= options.changed()
    lags = facts.detail(settings, "lags", tuple[int, int])
    if lags and settings.get("miner") == "mine" and "earlier" not in rules.frame:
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
