"""Charts of rules, as Altair objects, and `save` to write one as PNG, SVG or PDF.

A chart of one rule takes a `Rule`, a rule's text, or a set, of which it draws the first rule.
`data` and the options are those of `whenthen.explain`.

>>> from whenthen import datasets
>>> chart = series("wind < 3 => humidity >= 85 after 30min", datasets.greenhouse(300).data)
>>> chart.title.text
'When wind is below 3, then 30min later humidity is at least 85.'
"""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from whenthen.counting.recount import Recount
from whenthen.errors import WhenThenError
from whenthen.judge.explain import explain
from whenthen.options.papers import ExplainOptions
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.show import facts, tables, words
from whenthen.show.drawing import explanation, lags, overviews, style, traces
from whenthen.show.drawing import links as on_map
from whenthen.show.drawing import series as on_series
from whenthen.show.drawing.buckets import Ruler
from whenthen.show.drawing.style import Chart, Rows
from whenthen.show.images import save
from whenthen.table.load import Data
from whenthen.table.prepared import prepared
from whenthen.table.vectors import Vectors
from whenthen.tasks import Runner

__all__ = [
    "criticality",
    "lag",
    "leads",
    "links",
    "profile",
    "save",
    "scatter",
    "series",
    "stability",
    "timeline",
]
UNCOUNTED = "No rule is known to have held. To count rules on data, use whenthen.check."


def criticality(rule: Rules, data: Data = None, **options: Any) -> Chart:
    """Each condition's score as a stacked bar of its terms. An explained rule needs no data.

    >>> from whenthen import datasets
    >>> criticality("light <= 7 => temp <= 28.4", datasets.aloe_segment()).title.text
    'Criticality of each condition'
    """
    found = _explained(rule, data, options)
    chart = explanation.criticality(explanation.criticality_rows(found[0], found.settings))
    return _titled(chart, "Criticality of each condition", str(found[0]))


def stability(rule: Rules, data: Data = None, **options: Any) -> Chart:
    """The three windows, with support, confidence and quality in each."""
    one = _explained(rule, data, options)[0]
    chart = explanation.stability(explanation.stability_rows(one), facts.is_timed(one))
    return _titled(chart, tables.steadiness(one), str(one))


def profile(rule: Rules, data: Data = None, **options: Any) -> Chart:
    """Confidence, base rate and support over the log, which show when a rule began or faded."""
    one = _explained(rule, data, options)[0]
    chart = explanation.profile(explanation.profile_rows(one), facts.is_timed(one))
    return _titled(chart, "The rule over time", str(one))


def lag(rule: Rules, data: Data, **options: Any) -> Chart:
    """Confidence at each lag from 0 to twice the rule's. A peak marks a real delay."""
    recount = _recount(rule, data, options)
    chart = lags.lag(lags.lag_rows(recount)[0], recount.axis.step_seconds)
    return _titled(chart, "Confidence against the lag", str(recount.rules[0]))


def series(rule: Rules, data: Data, *, close_up: bool = True, **options: Any) -> Chart:
    """The rule on its own series, with ranges as bands and lanes for where it held and missed.

    It opens on a stretch around the middle firing, or with `close_up=False` on the whole log.
    Drag in the strip below to move or resize that. Long series are thinned, keeping every peak.
    """
    recount = _recount(rule, data, options)
    trace, ruler = traces.Trace(recount, 0, Vectors(recount.table)), Ruler.of(recount.axis)
    one, span = trace.rule, ruler.span(*trace.close_up()) if close_up else ruler.span()
    panels, outcomes = traces.chart_rows(trace, ruler)
    # Charts that are set side by side must not share a zoom.
    name = f"zoom_{zlib.crc32(f'{one} {span}'.encode())}"
    parts = [(row["kind"], [row]) for row in panels]
    chart = on_series.series(parts, outcomes, outcomes, ruler, span, name)
    return _titled(chart, words.sentence(one), words.capital(words.scope(one, recount.axis)))


def scatter(rules: Rules) -> Chart:
    """Support against confidence, coloured by lift, for the first 2,000 rules."""
    rows = overviews.scatter_rows(_first(rules))
    return _overview(overviews.scatter, rows, "Support against confidence", UNCOUNTED)


def leads(rules: Rules) -> Chart:
    """Which column leads which: the delay and lift of the best rule for each pair."""
    rows = overviews.lead_rows(_first(rules))
    return _overview(overviews.leads, rows, "Which column leads which", UNCOUNTED)


def links(rules: Rules) -> Chart:
    """A map of the columns, with an arrow and a delay for each direct link that `mine` found."""
    chart, title = on_map.links(RuleSet.of(rules)), "Direct links"
    if chart is None:
        return _titled(style.blank(), title, "No rule is a confirmed direct link.")
    return _titled(chart, title)


def timeline(rules: Rules, data: Data = None, **options: Any) -> Chart:
    """When the first 20 period and recent rules hold. With data, the axis spans the whole log."""
    listed, axis = _first(rules), None
    if data is not None:
        axis = prepared(rules, data, ExplainOptions.build(options))[1].axis
    rows = overviews.span_rows(listed, axis)
    draw = partial(overviews.timeline, timed=any(map(facts.is_timed, listed)))
    return _overview(draw, rows, "When rules hold", "No rule has a period or is recent.")


def _titled(chart: Chart, title: str, subtitle: str = "") -> Chart:
    return style.finished(chart.properties(title=style.title(title, subtitle, offset=10)))


def _overview(draw: Callable[[Rows], Chart], rows: Rows, title: str, why_empty: str) -> Chart:
    return _titled(draw(rows), title) if rows else _titled(style.blank(), title, why_empty)


def _first(rules: Rules) -> list[Rule]:
    return list(gather(rules)[: overviews.POINTS])


def _one(rule: Rules) -> RuleSet | list[Rule]:
    first = gather(rule)[:1]
    if not len(first):
        raise WhenThenError("There is no rule to draw. Give at least one.")
    return first


def _recount(rule: Rules, data: Data, options: dict[str, Any]) -> Recount:
    return Recount(*prepared(_one(rule), data, ExplainOptions.build(options)), Runner())


def _explained(rule: Rules, data: Data, options: dict[str, Any]) -> RuleSet:
    first = _one(rule)
    if data is not None:
        chosen = ExplainOptions.build(options)
        return explain(*prepared(first, data, chosen), chosen, Runner())
    if options or not facts.is_explained(first[0]):
        raise WhenThenError(
            "This chart needs the data too, or a rule from whenthen.explain and no options."
        )
    return RuleSet.of(first)
