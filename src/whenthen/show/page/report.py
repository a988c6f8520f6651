"""The report: one page that works offline and can be mailed."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2

from whenthen.counting.recount import Recount
from whenthen.options.papers import ExplainOptions
from whenthen.rules import storage
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, facts, summary, tables
from whenthen.show.page import about, bundle, command, entries, packing, payload
from whenthen.show.page.entries import Entry
from whenthen.table.table import Table
from whenthen.tasks import Runner

LISTED, CHARTED = 10_000, 400  # The most rules in the table, and the most with charts.
LEADING, GROUPS = 5, 12  # The most rules, and groups of columns, at the top of the page.
LEAST_CHARTED, CHARTED_ROWS = 40, 20_000_000
"""On a long log fewer rules get charts, as the work grows with rules times rows."""
TABLE_BYTES, DATA_BYTES = 2_400_000, 3_900_000
"""With the chart libraries' 0.9 MB, these keep a page under 5 MB."""


def write(
    rules: RuleSet,
    table: Table | None,
    path: str | os.PathLike[str],
    options: ExplainOptions,
    runner: Runner,
    *,
    sources: Sequence[str] = (),
    total: int = 0,
) -> None:
    """Write the report of rules that are counted already, perhaps the first of a larger `total`.

    With no table, as for a fleet, the page has nothing that needs a series. `sources` are the
    files that the rules are counted on.
    """
    total, listed = total or len(rules), list(rules[:LISTED])
    axis = None if table is None else table.axis
    direct = [rule for rule in listed if rule.link == "direct"]
    rows = [entries.entry(rule, rules, axis, direct) for rule in listed]
    drawn: dict[str, Any] = {
        "charts": payload.definitions(listed, rules.step_seconds, axis) if listed else {},
        "command": command.on_data(rules, table, sources, options),
    }
    while True:
        drawn |= {
            "entries": entries.by_key(rows),
            "overview": payload.overview(rules, listed, axis),
        }
        if len(packed := packing.json(drawn)) <= TABLE_BYTES:
            break
        kept = int(0.9 * len(rows) * TABLE_BYTES / len(packed))
        rows, listed = rows[:kept], listed[:kept]
    blocks, most = payload.Blocks(DATA_BYTES - len(packed)), min(CHARTED, len(listed))
    if table is None:
        blocks.add_carried(rules[:most])
    elif most := min(most, max(LEAST_CHARTED, CHARTED_ROWS // len(table))):
        blocks.add_charted(Recount(rules[:most], table, runner), options)
    expected = any(rule.expected is not None for rule in listed)
    text = _template().render(
        **about.run(rules, table, sources, options),
        **_top(rules, listed, rows),
        headline=summary.headline(rules, total),
        columns=entries.columns(rows, expected),
        expected=expected,
        recent=any(rule.since is not None for rule in listed),
        listed=len(listed),
        total=total,
        left_out=list(about.left_out(total, listed, blocks.rules, blocks.exact, table)),
        blocks={"table": packed, **blocks.named},
        facts=facts,
        version=version("whenthen"),
        vega=bundle.script() if listed else "",
    )
    with storage.replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def _top(rules: RuleSet, listed: Sequence[Rule], rows: Sequence[Entry]) -> dict[str, Any]:
    """The rules that lead the page: the confirmed, then any that no longer hold; or the first."""
    under = summary.folded(listed)
    failed = [at for at, rule in enumerate(listed) if facts.standing(rule) == facts.FAILED]
    first = [*[*under][:LEADING], *failed[: LEADING - min(len(under), LEADING - 2)]]
    leading = [
        rows[at]
        | {"at": at, "held": facts.own_counts(listed[at]), "usual": facts.anyway(listed[at])}
        | {"folded": [(n, summary.indirect(listed[n], listed)) for n in under.get(at, ())]}
        for at in first or range(min(3, len(listed)))
    ]
    return {
        "leading": leading,
        "further": max(0, len(under) - LEADING),
        "groups": " ".join(summary.groups(rules, GROUPS)),
        "judged": any(rule.verdict for rule in listed),
        "rechecked": rules.has("earlier"),
        "confirmed": bool(under),
        "alarm": summary.is_alarm(rules),
        "scorecard": alarms.scorecard(rules),
        "trade": [table.html() for table in tables.trade(rules)],
    }


def _template() -> jinja2.Template:
    folder = files("whenthen.show.page") / "assets"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("page.html")
