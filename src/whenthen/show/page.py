"""The report: one page that works offline and can be mailed."""

import os
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files

import jinja2

from whenthen.counting.recount import Recount
from whenthen.options.papers import ExplainOptions
from whenthen.rules import storage
from whenthen.rules.ruleset import RuleSet
from whenthen.show import about, bundle, facts, payload
from whenthen.show.drawing import style
from whenthen.table.table import Table
from whenthen.tasks import Runner

LISTED, CHARTED, LEADING = 10_000, 400, 5
LEAST_CHARTED, CHARTED_ROWS = 40, 40_000_000
"""On a long log fewer rules get charts, as the work grows with rules times rows."""
TABLE_BYTES, DATA_BYTES = 2_400_000, 3_600_000
"""With the chart libraries' 0.9 MB, these keep a page under 5 MB."""


def write(
    rules: RuleSet,
    table: Table,
    path: str | os.PathLike[str],
    options: ExplainOptions,
    runner: Runner,
) -> None:
    """Write the report of any rules, recounted and explained on a table."""
    listed = _recounted(rules[:LISTED], table, runner) if len(rules) else rules
    render(listed, table, path, options, runner, total=len(rules))


def _recounted(rules: RuleSet, table: Table, runner: Runner) -> RuleSet:
    """The rules on this table. Where that changes their counts, the earlier ones stay beside."""
    counted = Recount(rules, table, runner).counted()
    before = rules.frame["counts"]
    if not before.count() or counted.frame["counts"].equals(before):
        return counted
    frame = counted.frame.drop("holds_in", "units", strict=False).with_columns(earlier=before)
    return replace(counted, frame=frame)


def render(
    rules: RuleSet,
    table: Table | None,
    path: str | os.PathLike[str],
    options: ExplainOptions,
    runner: Runner,
    *,
    total: int = 0,
) -> None:
    """Write the report of rules that are counted already, perhaps the first of a larger `total`.

    With no table, as for a fleet, the page has nothing that needs a series.
    """
    total = total or len(rules)
    listed = list(rules[:LISTED])
    axis = None if table is None else table.axis
    entries = [payload.entry(rule, rules, axis) for rule in listed]
    whole = None if axis is None else style.extent(axis)
    timed = any(map(facts.is_timed, listed)) if axis is None else axis.wall is not None
    charts = payload.definitions(timed, rules.step_seconds, whole) if listed else {}
    while True:
        glance = payload.overview(listed[: len(entries)], axis)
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
    judged = any(entry["verdict"] for entry in entries)
    confirmed = sum(map(facts.is_confirmed, listed[: len(entries)]))
    content = about.run(rules, table, options) | {
        "headline": facts.headline(rules, total),
        "recounted": judged and facts.is_recounted(listed[0]),
        "leading": [(at, entries[at]) for at in order[: min(confirmed or 3, LEADING)]],
        "judged": judged,
        "further": max(0, confirmed - LEADING),
        "expected": any(facts.as_mined(rule, "expected", float) for rule in listed[:CHARTED]),
        "episodes": "episodes" in rules.frame,
        "listed": len(entries),
        "total": total,
        "left_out": list(about.left_out(total, listed[: len(entries)], charted, bucket, table)),
        "blocks": blocks,
    }
    text = _template().render(
        **content,
        facts=facts,
        version=version("whenthen"),
        vega=bundle.script() if listed else "",
    )
    with storage.replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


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
