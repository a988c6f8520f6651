"""What the page's script is given: the rule table, the chart definitions and their rows."""

import base64
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from whenthen.counting.recount import Recount
from whenthen.judge.criticality import WEIGHTS, criticality
from whenthen.judge.stability import profile, stability
from whenthen.options.kinds import weights_from
from whenthen.options.papers import ExplainOptions
from whenthen.rules.condition import printable
from whenthen.rules.rule import Counts, Rule
from whenthen.rules.ruleset import RuleSet
from whenthen.show import facts, tables, words
from whenthen.show.drawing import explanation, lags, overviews, series, style, traces
from whenthen.show.drawing.style import Chart
from whenthen.table.axis import TimeAxis
from whenthen.table.table import Table
from whenthen.tasks import Runner

POINTS = 160_000
"""How many buckets all the series of a page may have together."""
LEAST_BUCKETS = 500
BATCH = 20
UNITS = 200


def packed(value: object) -> str:
    """JSON, compressed, as text that is safe anywhere in a page."""
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 3, mtime=0)).decode()


def entry(rule: Rule, found: RuleSet, axis: TimeAxis | None) -> dict[str, Any]:
    """A rule's row of the table, and the words above its charts."""
    tally = facts.own_counts(rule) or Counts(0, 0, 0, 0, 0)
    confidence, support, lift = tally.confidence, tally.support, tally.lift
    expected = facts.as_mined(rule, "expected", float)
    anyway = tally.base_rate if expected is None else expected
    episodes, earlier = facts.detail(rule.details, "episodes", int), facts.counts(rule, "earlier")
    span = "" if rule.since is None else " over the whole log"
    before = f"When last counted{span} it held {facts.held(earlier)}." if earlier else ""
    when, then = words.sides(rule)
    return {
        "when": when,
        "then": then,
        "text": str(rule),
        "scope": words.scope(rule, axis),
        "columns": [printable(c.column) for c in (*rule.when, *rule.then)],
        "verdict": facts.detail(rule.details, "verdict", str),
        "judged": facts.verdict(rule),
        "evidence": words.listed(
            [facts.evidence(rule), before, *facts.remarks(rule, found.settings)], " "
        ),
        "lag": (rule.lag, words.delay(rule.lag, rule.step_seconds) if rule.lag else "none"),
        "confidence": (confidence, words.percent(confidence)),
        "anyway": (anyway, words.percent(anyway)),
        "lift": (lift, words.decimal(lift, 2)),
        "support": (support, words.percent(support)),
        "episodes": (episodes, words.whole(episodes)),
    }


def overview(rules: Sequence[Rule], axis: TimeAxis | None) -> dict[str, Any]:
    """The rows of each overview."""
    return {
        "scatter": overviews.scatter_rows(rules),
        "leads": overviews.lead_rows(rules),
        "timeline": overviews.span_rows(rules, axis),
    }


def definitions(
    timed: bool, step_seconds: float | None, whole: tuple[float, float] | None
) -> dict[str, Any]:
    """Every chart, drawn on rows that the script will supply."""
    charts: dict[str, Chart] = {
        "criticality": explanation.criticality("rows"),
        "stability": explanation.stability("rows", timed),
        "profile": explanation.profile("rows", timed),
        "lag": lags.lag("rows", step_seconds),
        "scatter": overviews.scatter("rows"),
        "leads": overviews.leads("rows"),
        "timeline": overviews.timeline("rows", timed),
    }
    if whole:
        kinds = [(kind, kind) for kind in (traces.LINE, traces.LANE)]
        charts["series"] = series.series(kinds, "rows", timed, whole, whole, "zoom")
    return {name: style.finished(chart).to_dict(validate=False) for name, chart in charts.items()}


def _explanation(rule: Rule, found: RuleSet) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    if (units := tables.units(rule)).rows:
        note = f"The first {UNITS} of {len(units.rows):,} units." if units.rows[UNITS:] else ""
        parts["units"] = replace(units, title=note, rows=units.rows[:UNITS])
    if facts.is_explained(rule):
        parts |= {
            "criticality": explanation.criticality_rows(rule, found.settings),
            "stability": explanation.stability_rows(rule),
            "profile": explanation.profile_rows(rule),
            "steadiness": f"{tables.steadiness(rule)}.",
            "without": tables.without(rule),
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


def batches(
    rules: RuleSet, table: Table | None, options: ExplainOptions, runner: Runner
) -> Iterator[dict[str, Any]]:
    """The charts' rows for a few rules at a time, with the shared series that are new in each.

    Without a table, only what the rules carry is drawn.
    """
    if table is None or not len(rules):
        for at in range(0, len(rules), BATCH):
            yield {"rules": [_explanation(rule, rules) for rule in rules[at : at + BATCH]]}
        return
    recount = Recount(rules, table, runner)
    rules = _explained(recount, options)
    variables = len({condition.variable for condition in recount.rules.conditions})
    thinned = traces.Traces(recount, min(traces.BUCKETS, max(LEAST_BUCKETS, POINTS // variables)))
    curves, sent = lags.lag_rows(recount), 0
    for at in range(0, len(rules), BATCH):
        chosen = np.arange(at, min(at + BATCH, len(rules)))
        drawn = [
            _explanation(rules[rule], rules) | {"lag": curves[rule], "series": trace}
            for rule, trace in zip(chosen.tolist(), thinned.of(chosen), strict=True)
        ]
        axis = {"edges": thinned.edges.tolist(), "bucket": int(np.diff(thinned.cuts).max())}
        yield {"rules": drawn, "shared": thinned.shared[sent:]} | ({} if at else axis)
        sent = len(thinned.shared)
