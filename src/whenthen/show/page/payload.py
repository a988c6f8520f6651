"""What the page's script draws: the chart definitions, and each charted rule's rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from whenthen.counting.recount import Recount
from whenthen.judge.criticality import WEIGHTS, criticality
from whenthen.judge.stability import profile, stability
from whenthen.options.kinds import weights_from
from whenthen.options.papers import ExplainOptions
from whenthen.rules.rule import Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts, tables
from whenthen.show.drawing import alarms, explanation, lags, links, overviews, series, style, traces
from whenthen.show.drawing.buckets import Ruler
from whenthen.show.drawing.style import Chart
from whenthen.show.page import packing
from whenthen.show.page.readings import Readings
from whenthen.table.axis import TimeAxis

TAG_BYTES = 70
"""What the markup around a block takes."""


def _finished(charts: dict[str, Chart]) -> dict[str, Any]:
    return {
        name: style.finished(chart).to_dict(validate=False)
        for name, chart in charts.items()
        if chart is not None
    }


def _is_timed(listed: Sequence[Rule], axis: TimeAxis | None) -> bool:
    return any(map(facts.is_timed, listed)) if axis is None else axis.wall is not None


def overview(found: RuleSet, listed: Sequence[Rule], axis: TimeAxis | None) -> dict[str, Any]:
    """The charts of many rules, each with its rows; none that would be empty."""
    timed = _is_timed(listed, axis)
    scatter, leads = overviews.scatter_rows(listed), overviews.lead_rows(listed)
    spans, linked = overviews.span_rows(listed, axis), links.links(found[: len(listed)])
    charts = {
        "links": linked,
        "scatter": overviews.scatter(scatter) if scatter else None,
        "leads": overviews.leads(leads) if leads else None,
        "timeline": overviews.timeline(spans, timed) if spans else None,
    }
    return _finished(charts | alarms.charts(found))


def definitions(
    listed: Sequence[Rule], step_seconds: float | None, axis: TimeAxis | None
) -> dict[str, Any]:
    """The charts of one rule, drawn on rows that the script will supply."""
    timed = _is_timed(listed, axis)
    charts: dict[str, Chart] = {
        "criticality": explanation.criticality("rows"),
        "stability": explanation.stability("rows", timed),
        "profile": explanation.profile("rows", timed),
        "lag": lags.lag("rows", step_seconds),
    }
    if axis is not None:
        kinds, ruler = [(kind, kind) for kind in (traces.LINE, traces.LANE)], Ruler.of(axis)
        charts["series"] = series.series(kinds, "outcomes", "strip", ruler, ruler.span(), "zoom")
    return _finished(charts)


def _carried(rule: Rule, found: RuleSet) -> dict[str, Any]:
    """What can be shown of a rule without the data."""
    parts: dict[str, Any] = {"units": tables.units(rule)} if rule.units else {}
    if facts.is_explained(rule):
        parts |= {
            "criticality": explanation.criticality_rows(rule, found.settings),
            "stability": explanation.stability_rows(rule),
            "profile": explanation.profile_rows(rule),
            "steadiness": f"{tables.steadiness(rule)}.",
            "without": [tables.without(rule), tables.ranges(rule)],
        }
    return parts


def _explained(recount: Recount, options: ExplainOptions) -> RuleSet:
    """Counted rules with their explanation, on the index that the charts need anyway."""
    weights = weights_from(options.weights, WEIGHTS)
    frame = recount.rules.frame.with_columns(
        criticality(recount, weights),
        stability(recount, options.shift, options.limit),
        profile(recount, options.profile),
    )
    return replace(recount.rules, frame=frame, settings={"explanation": {"weights": weights}})


class Blocks:
    """The blocks of the first rules, as many as fit in `room` bytes."""

    def __init__(self, room: int) -> None:
        self.room, self.rules, self.exact = room, 0, 0
        self.named: dict[str, str] = {}

    def add_carried(self, rules: RuleSet) -> None:
        """Add what the rules of a fleet carry."""
        for rule in rules:
            if not self._add(_carried(rule, rules), {}, exact=True):
                return

    def add_charted(self, recount: Recount, options: ExplainOptions) -> None:
        """Add the charts of rules on one log, and the series that they draw."""
        rules, curves = _explained(recount, options), lags.lag_rows(recount)
        readings = Readings(recount)
        for at, rule in enumerate(rules):
            trace, blocks = readings.of(at, self.room)
            parts = _carried(rule, rules) | {"lag": curves[at], "series": trace}
            if not self._add(parts, blocks, exact=at not in readings.thinned):
                return

    def _add(self, parts: dict[str, Any], blocks: dict[str, str], *, exact: bool) -> bool:
        blocks = {f"rule-{self.rules}": packing.json(parts), **blocks}
        self.room -= sum(len(block) + TAG_BYTES for block in blocks.values())
        if self.room >= 0:
            self.named |= blocks
            self.rules, self.exact = self.rules + 1, self.exact + exact
        return self.room >= 0
