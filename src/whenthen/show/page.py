"""The report: one page that works offline and can be mailed."""

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2

from whenthen.data import summary
from whenthen.data.table import Table
from whenthen.judge.recount import Recount
from whenthen.options import ExplainOptions
from whenthen.rules import storage
from whenthen.rules.condition import printable
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import bundle, command, facts, payload, words
from whenthen.show.drawing import overviews, style
from whenthen.tasks import Runner

LISTED, CHARTED, LEADING = 10_000, 400, 5
LEAST_CHARTED, CHARTED_ROWS = 40, 40_000_000
"""On a long log fewer rules get charts, as the work grows with rules times rows."""
TABLE_BYTES, DATA_BYTES = 1_800_000, 3_600_000
"""With the chart libraries' 0.9 MB, these keep a page under 5 MB."""
LONGEST = 2_000
STALE = ("expected", "interval", "p_value", "holdout", "warning", "holds_in", "units")
RECOUNTED = (
    "The figures are counted on this data, which is not what the rules were found on. "
    "Verdicts are those of that earlier run."
)


def write(
    rules: RuleSet,
    table: Table,
    path: str | os.PathLike[str],
    options: ExplainOptions,
    runner: Runner,
) -> None:
    """Write the report of any rules, recounted and explained on a table."""
    listed = rules[:LISTED]
    if len(listed):
        listed = _recounted(listed, table, runner)
    render(listed, table, path, options, runner, among=rules)


def _recounted(rules: RuleSet, table: Table, runner: Runner) -> RuleSet:
    """The rules on this table. What was judged on other data goes, but for the verdict."""
    counted = Recount(rules, table, runner).counted()
    before = rules.frame["counts"]
    if counted.frame["counts"].equals(before) and counted.step_seconds == rules.step_seconds:
        return counted
    frame = counted.frame.drop(STALE, strict=False).with_columns(earlier=before)
    judged = "verdict" in frame and frame["verdict"].count() > 0
    return replace(counted, frame=frame, notes=counted.notes + (RECOUNTED,) * judged)


def render(
    rules: RuleSet,
    table: Table | None,
    path: str | os.PathLike[str],
    options: ExplainOptions | None,
    runner: Runner,
    *,
    among: RuleSet | None = None,
) -> None:
    """Write the report of rules that are counted already, the first of those `among` a larger set.

    With no `options`, they keep the explanation that they have. With no table, as for a fleet, the
    page has nothing that needs a series.
    """
    among = rules if among is None else among
    listed = list(rules[:LISTED])
    entries = [payload.entry(rule, rules) for rule in listed]
    whole = None
    if table is not None:
        whole = style.place(table.axis.moment(0)), style.place(table.axis.moment(-1))
    timed = any(map(facts.is_timed, listed)) if table is None else table.axis.wall is not None
    charts = payload.definitions(timed, rules.step_seconds, whole) if listed else {}
    while True:
        glance = payload.overview(listed[: len(entries)], whole)
        blocks = [payload.packed({"rules": entries, "charts": charts, "overview": glance})]
        if len(blocks[0]) <= TABLE_BYTES:
            break
        entries = entries[: int(0.9 * len(entries) * TABLE_BYTES / len(blocks[0]))]

    most = CHARTED if table is None else max(LEAST_CHARTED, CHARTED_ROWS // len(table))
    charted, bucket = 0, 1
    for batch in payload.batches(rules[: min(most, CHARTED, len(entries))], table, options, runner):
        block = payload.packed(batch)
        if sum(map(len, blocks)) + len(block) > DATA_BYTES:
            break
        blocks.append(block)
        charted, bucket = charted + len(batch["rules"]), batch.get("bucket", bucket)

    order = sorted(range(len(entries)), key=lambda at: not facts.is_confirmed(listed[at]))
    confirmed = sum(map(facts.is_confirmed, listed[: len(entries)]))
    notes = [*rules.notes, *(table.notes if table is not None else ())]
    source = facts.detail(rules.settings, "source", str) if table is None else table.source
    content = {
        "headline": facts.headline(among),
        "source": printable(source or ""),
        "read": None if table is None else summary.headline(table),
        "units": facts.detail(rules.settings, "units", int),
        "why_none": [] if listed else list(map(printable, rules.notes[:LEADING])),
        "notes": [printable(note)[:LONGEST] for note in notes[: 4 * LEADING]],
        "recounted": RECOUNTED if RECOUNTED in notes else None,
        "leading": [(at, entries[at]) for at in order[: min(confirmed or 3, LEADING)]],
        "judged": any(entry["verdict"] for entry in entries),
        "listed": len(entries),
        "left_out": list(_left_out(len(among), listed[: len(entries)], charted, bucket, table)),
        "command": command.mining(rules.settings),
        "settings": list(_settings(rules, options)),
        "blocks": blocks,
    }
    text = _template().render(
        **content,
        caution=facts.CAUTION,
        version=version("whenthen"),
        vega=bundle.script() if listed else "",
    )
    with storage.replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _left_out(
    total: int, listed: list[Rule], charted: int, bucket: int, table: Table | None
) -> Iterator[str]:
    if len(listed) < total:
        yield f"The table lists the first {len(listed):,} of {total:,} rules."
    if table is None and listed:
        yield "These rules span several units, so none is drawn on a series. For that, report on one unit."
    elif charted < len(listed):
        yield f"The first {charted:,} rules have charts. For any other, give its text to whenthen report --rule."
    if len(listed) > overviews.POINTS:
        yield f"The overviews draw on the first {overviews.POINTS:,} rules."
    if sum(map(overviews.is_spanned, listed)) > overviews.SPANS:
        yield f"The timeline shows the first {overviews.SPANS} rules that have a period or are recent."
    if bucket > 1:
        yield f"Series are drawn from the least and greatest value in every {bucket:,} rows, so no peak is lost. Every figure counts all rows."


def _settings(rules: RuleSet, options: ExplainOptions | None) -> Iterator[tuple[str, str]]:
    """The run's settings as names and texts, less those that only a program reads."""
    settings: dict[str, Any] = {
        name: value
        for name, value in rules.settings.items()
        if name not in ("preparation", "options", "explanation")
    }
    settings |= facts.detail(rules.settings, "options", dict[str, Any]) or {}
    settings |= options.changed() if options else {}
    for name, value in list(settings.items())[:50]:
        if isinstance(value, dict):
            value = [f"{key}={each}" for key, each in value.items()]
        if value is not None and value is not False:
            text = words.listed(map(str, value)) if isinstance(value, list) else str(value)
            yield printable(name.replace("_", " ")), printable(text[:LONGEST])


def _template() -> jinja2.Template:
    folder = files("whenthen.show") / "assets"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html")
