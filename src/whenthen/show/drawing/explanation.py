"""Charts of an explained rule: criticality, stability and profile."""

from collections.abc import Mapping
from typing import Any, cast

import altair as alt

from whenthen.judge.criticality import WEIGHTS, score_parts
from whenthen.rules.rule import Rule
from whenthen.show import facts, tables, words
from whenthen.show.drawing import style
from whenthen.show.drawing.style import Chart, Rows, Source

PARTS = {
    "coverage": style.BLUE,
    "inclusion": style.SKY,
    "rarity": style.PURPLE,
    "tightness": style.ORANGE,
}
CURVES = {"confidence": style.BLUE, "base rate": style.GREY, "support": style.ORANGE}


def criticality_rows(rule: Rule, settings: Mapping[str, Any]) -> Rows:
    """A row for each weighted term of each condition's score."""
    explanation = facts.setting(settings, "explanation", dict[str, Any]) or {}
    weights = WEIGHTS | (facts.setting(explanation, "weights", dict[str, float]) or {})
    rows = []
    for entry in rule.criticality or ():
        named = {"condition": style.label(f"{entry['side'].upper()} {entry['condition']}")}
        named["score"] = words.decimal(entry["score"])
        known = entry["score"] is not None
        terms = (
            score_parts(entry["side"], cast(Mapping[str, float], entry), weights)
            if known
            else {"tightness": 0}
        )
        start = 0.0
        for part, term in terms.items():
            rows.append(named | {"part": part, "start": start, "end": start + term})
            rows[-1] |= {"adds": words.decimal(term), "last": part == "tightness"}
            start += term
    return rows


def criticality(source: Source) -> Chart:
    """Stacked bars, as in the xNiaARMTS paper's Figures 1 to 3."""
    chart = style.base(source).encode(y=style.lanes("condition"))
    score = alt.X("end:Q", title="criticality score", axis=alt.Axis(tickCount=5, grid=False))
    bars = chart.mark_bar(height=14, yOffset=6, stroke="white").encode(
        x=score,
        x2="start:Q",
        color=style.colours("part", PARTS),
        tooltip=style.tips("condition", "part", "adds", "score"),
    )
    ends = chart.transform_filter("datum.last")
    totals = ends.mark_text(align="left", dx=4, dy=6, color=style.MUTED)
    layers = bars, totals.encode(x=score, text="score:N"), style.lane_names(ends, "condition", 3)
    return alt.layer(*layers).properties(height=alt.Step(42))


def stability_rows(rule: Rule) -> Rows:
    """A row for each of the three windows."""
    return [
        {
            "window": name,
            "name": name + " (partly outside the data)" * window["partial"],
            "start": style.place(window["start"]),
            "end": style.place(window["end"]),
            "from": words.moment(window["start"]),
            "to": words.moment(window["end"]),
            **{measure: window[measure] for measure in tables.QUALITIES},
        }
        for name, window in tables.windows(rule)
    ]


def stability(source: Source, timed: bool) -> Chart:
    """The windows in time, and their measures in grouped bars, as in the paper's Figure 4."""
    scale = alt.Scale(range=[style.SKY, style.BLUE, style.ORANGE])
    colour = alt.Color("window:N", scale=scale, sort=None, legend=None)
    lanes = style.base(source).encode(y=style.lanes("name"))
    spans = lanes.mark_bar(height=8, yOffset=6, minBandSize=2).encode(
        x=style.along("start", timed),
        x2=alt.X2(field="end"),
        color=colour,
        tooltip=style.tips("window", "from", "to"),
    )
    groups = (
        style.base(source)
        .transform_fold(list(tables.QUALITIES), ["measure", "value"])
        .transform_calculate(
            height="datum.value || 0",
            text="isValid(datum.value) ? format(datum.value, '.2f') : 'none'",
        )
        .encode(
            x=alt.X("measure:N", sort=None, title=None, axis=alt.Axis(labelAngle=0, ticks=False)),
            xOffset=alt.XOffset("window:N", sort=None, scale=alt.Scale(paddingInner=0.1)),
            y=alt.Y("height:Q", axis=None),
        )
    )
    bars = groups.mark_bar().encode(
        y=alt.Y("height:Q", axis=None, scale=alt.Scale(domain={"unionWith": [0, 0.2]}, nice=False)),
        color=colour,
        tooltip=style.tips("window", "measure", "text"),
    )
    values = groups.mark_text(dy=-7, fontSize=11, color=style.MUTED).encode(text="text:N")
    return alt.vconcat(
        alt.layer(spans, style.lane_names(lanes, "name", 0)).properties(height=alt.Step(28)),
        alt.layer(bars, values).properties(height=120),
        spacing=14,
    )


def profile_rows(rule: Rule) -> Rows:
    """A row for each part of the log, placed at its middle."""
    return [
        {
            "at": (style.place(part["start"]) + style.place(part["end"])) / 2,
            "part": f"from {words.moment(part['start'])}",
            "WHEN rows": words.whole(part["when"]),
            "confidence": rounded(part["confidence"]),
            "base rate": rounded(part["base_rate"]),
            "support": rounded(part["support"]),
        }
        for part in rule.profile or ()
    ]


def rounded(value: float | None) -> float | None:
    """A share to more places than a chart can show, which keeps the page small."""
    return None if value is None else round(value, 4)


def curves(source: Source, x: alt.X, names: list[str], *tips: str) -> Chart:
    """Some of confidence, base rate and support, as lines that break where a value is null.

    The axis ends near the greatest value, or a rule about a rare event would lie flat.
    """
    y = alt.Y("value:Q", title=None, axis=alt.Axis(format="~%", tickCount=5))
    colour = style.colours("measure", {name: CURVES[name] for name in names})
    chart = (
        style.base(source)
        .transform_fold(names[::-1], ["measure", "value"])
        .encode(x=x, y=y, color=colour.legend(title=None, offset=20))
    )
    dashed = alt.when("datum.measure == 'base rate'").then(alt.value([4, 3]))
    lines = chart.mark_line(strokeWidth=1.75, invalid="break-paths-show-domains")
    points = chart.mark_circle(size=22, opacity=1, invalid="break-paths-show-domains").encode(
        y=y.scale(domain={"unionWith": [0, 0.02]}, nice=5),
        tooltip=[*style.tips(*tips), *(alt.Tooltip(f"{n}:Q", format=".1%") for n in names)],
    )
    layers = lines.encode(strokeDash=dashed.otherwise(alt.value([1, 0]))), points
    return alt.layer(*layers).properties(height=190)


def profile(source: Source, timed: bool) -> Chart:
    """Confidence, base rate and support across the whole log."""
    return curves(source, style.along("at", timed), list(CURVES), "part", "WHEN rows")
