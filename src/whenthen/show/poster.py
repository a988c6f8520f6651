"""A command's rules as one picture."""

import os
from dataclasses import replace

import altair as alt

from whenthen.judge.explain import explain
from whenthen.options.papers import ExplainOptions
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import charts, facts, summary, words
from whenthen.show.alarms import scorecard
from whenthen.show.drawing import alarms, style
from whenthen.show.drawing.style import Chart
from whenthen.table.table import Table
from whenthen.tasks import Runner

DRAWN = 3  # With more rules, the picture is too tall to read.
WIDTH = 460  # Pixels across each chart, of two side by side.


def write(
    rules: RuleSet,
    table: Table | None,
    path: str | os.PathLike[str],
    options: ExplainOptions,
    runner: Runner,
) -> None:
    """Draw the first three rules, each with its five charts; without a table, the overviews.

    An alarm gets the charts of its scorecard, unless its rules were explained.
    """
    said = ["The data is simulated."] if rules.settings.get("demo") is True else []
    said += rules.notes
    if not rules.has("criticality") and (parts := alarms.charts(rules)):
        picture = _apart(alt.vconcat(*parts.values(), spacing=32))
        said = [*map(words.sentence, rules), *scorecard(rules), *said]
    elif not len(rules):
        picture = style.blank()
    elif table is None:
        picture = _row(charts.scatter(rules), charts.leads(rules))
    else:
        first = explain(rules[:DRAWN], table, options, runner)
        # The table is prepared already, and must not go through the rules' own steps again.
        first = replace(first, settings={"explanation": first.settings.get("explanation")})
        blocks = [_block(rules[at], first[at : at + 1], table) for at in range(len(first))]
        picture = _apart(alt.vconcat(*blocks, spacing=56))
        said += [f"The first {DRAWN} are drawn."] * (len(rules) > DRAWN)
    title = style.title(summary.headline(rules), " ".join(said), fontSize=18, offset=24)
    charts.save(style.finished(picture.properties(title=title), WIDTH).properties(padding=16), path)


def _block(rule: Rule, one: RuleSet, table: Table) -> Chart:
    """A rule in the words of its command, over the charts of `one`, its explanation."""
    scope = f"{words.capital(words.scope(rule, table.axis))}."
    below = words.listed([facts.evidence(rule), facts.verdict(rule), scope], " ")
    left = alt.vconcat(_bare(charts.series(one, table)), _part(charts.lag(one, table)), spacing=24)
    right = alt.vconcat(
        *(_part(draw(one)) for draw in (charts.criticality, charts.stability, charts.profile)),
        spacing=24,
    )
    row = _row(_apart(left), _apart(right))
    return row.properties(title=style.title(words.sentence(rule), below, fontSize=15, offset=16))


def _row(*parts: Chart) -> Chart:
    for part in parts:
        part.config = alt.Undefined
    return _apart(alt.hconcat(*parts, spacing=40))


def _apart(chart: Chart) -> Chart:
    return chart.resolve_scale(color="independent", stroke="independent", xOffset="independent")


def _bare(chart: Chart) -> Chart:
    """A chart without the style and title that only a whole picture has."""
    chart.config = chart.title = alt.Undefined
    return chart


def _part(chart: Chart) -> Chart:
    title = chart.title.text
    return _bare(chart).properties(title=alt.Title(title, frame="group"))
