"""Many rules at a glance. A row's `rule` is that rule's place in the set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import altair as alt

from whenthen.rules.condition import Condition
from whenthen.rules.rule import Rule
from whenthen.show import facts, summary, words
from whenthen.show.drawing import style
from whenthen.show.drawing.style import Chart, Rows, Source
from whenthen.table.axis import TimeAxis

POINTS, COLUMNS, SPANS = 2000, 12, 20
"""The most rules in the scatter, columns on a side of the grid, and rules on the timeline."""
LEAST_TOP = 2
"""The lift that the darkest colour stands for, unless some rule has more."""
KINDS = {"in a period": style.BLUE, "since a time": style.ORANGE, "unconfirmed": style.GREY}


def _lift() -> Any:
    """Colour by lift. An unconfirmed rule gets none, as its lift may be luck."""
    scale = alt.Scale(
        domain={"unionWith": [1, LEAST_TOP]},
        range=list(style.LIFT_COLOURS),
        type="log",
        nice=False,
        interpolate="lab",
    )
    legend = alt.Legend(
        gradientLength=130, gradientThickness=8, titleOrient="left", format=".3~r", tickCount=3
    )
    colour = alt.Color("shade:Q", title="lift", scale=scale, legend=legend)
    return alt.when("datum.doubted").then(alt.value("white")).otherwise(colour)


def _named(at: int, rule: Rule) -> dict[str, object]:
    doubted = rule.verdict == "unconfirmed"
    return {"rule": at, "says": style.label(f"#{at}: {rule}"), "doubted": doubted}


def _shaded(rows: Rows) -> Rows:
    """Rows with their place on the colour scale, and whether text on them must be light."""
    shades = [1 if row["doubted"] else max(1, row["lift"]) for row in rows]
    dark = max([LEAST_TOP, *shades]) ** 0.6
    return [row | {"shade": s, "dark": s > dark} for row, s in zip(rows, shades, strict=True)]


def scatter_rows(rules: Sequence[Rule]) -> Rows:
    """A point for each rule that ever held. The best come last, to be drawn on top."""
    rows = [
        _named(at, rule)
        | {n: round(getattr(tally, n), 6) for n in ("support", "confidence", "lift")}
        for at, rule in enumerate(rules[:POINTS])
        if (tally := facts.own_counts(rule)) and tally.lift and tally.support
    ]
    return _shaded(rows[::-1])


def scatter(source: Source) -> Chart:
    """Support against confidence, coloured by lift."""
    size = alt.ExprRef(expr="width < 400 ? 45 : 70")
    axis = alt.Axis(format="~%", tickCount=5)
    return (
        style.base(source)
        .mark_circle(size=size, opacity=0.9, stroke=style.MUTED, strokeWidth=0.5)
        .encode(
            x=alt.X("support:Q", axis=axis),
            y=alt.Y("confidence:Q", axis=axis, scale=alt.Scale(zero=False, domainMax=1, nice=5)),
            color=_lift(),
            tooltip=[
                alt.Tooltip("says:N", title="rule"),
                *(alt.Tooltip(f"{name}:Q", format=".1%") for name in ("support", "confidence")),
                alt.Tooltip("lift:Q", format=".2f"),
            ],
        )
        .properties(height=260)
    )


def _subject(condition: Condition) -> str:
    """Its item or first column; or the name that stands for the clock."""
    return next(iter(summary.subjects([condition])), condition.column)


def lead_rows(rules: Sequence[Rule]) -> Rows:
    """For each pair of the most used columns or items, the best rule from one to the other."""
    best: dict[tuple[str, str], tuple[int, float]] = {}
    uses: Counter[tuple[str, int]] = Counter()
    for at, rule in enumerate(rules[:POINTS]):
        if lift := (tally := facts.own_counts(rule)) and tally.lift:
            for pair in product(map(_subject, rule.when), map(_subject, rule.then)):
                best.setdefault(pair, (at, lift))
                uses.update(zip(pair, (0, 1), strict=True))
    ranked = [key for key, _ in uses.most_common()]
    kept = [[name for name, side in ranked if side == wanted][:COLUMNS] for wanted in (0, 1)]
    rows = [
        _named(at, rules[at])
        | {"WHEN": style.label(when), "THEN": style.label(then), "lift": round(lift, 3)}
        | {"delay": words.delay(rules[at].lag, rules[at].step_seconds).split()[0]}
        for (when, then), (at, lift) in best.items()
        if when in kept[0] and then in kept[1]
    ]
    return _shaded(rows)


def leads(source: Source) -> Chart:
    """Which column leads which, with the delay in each cell."""
    limit = alt.ExprRef(expr="clamp(width / 3, 80, 140)")
    apart = alt.Scale(paddingInner=0.08)
    across = alt.Axis(
        labelAngle=-35, labelLimit=limit, labelOverlap=False, ticks=False, domain=False
    )
    chart = style.base(source).encode(
        x=alt.X("THEN:N", title="follows (THEN)", axis=across, scale=apart),
        y=alt.Y("WHEN:N", title="precedes (WHEN)", axis=alt.Axis(labelLimit=limit), scale=apart),
        tooltip=[alt.Tooltip("says:N", title="best rule"), alt.Tooltip("lift:Q", format=".2f")],
    )
    ink = alt.ExprRef(expr="datum.dark ? 'white' : 'black'")
    delays = chart.mark_text(color=ink, fontSize=11, limit=alt.ExprRef(expr="bandwidth('x')"))
    return alt.layer(
        chart.mark_rect(stroke=style.GREY, strokeWidth=0.5, cornerRadius=3).encode(color=_lift()),
        delays.encode(text="delay:N"),
    ).properties(height=alt.Step(28))


def span_rows(rules: Sequence[Rule], axis: TimeAxis | None) -> Rows:
    """The first rules that have a period or are recent, each against the whole log's span."""
    chosen = [(at, rule) for at, rule in enumerate(rules) if is_spanned(rule)][:SPANS]
    moments = [
        [style.place(moment) for moment in (*(rule.period or ()), rule.since) if moment is not None]
        for _, rule in chosen
    ]
    known = [place for places in moments for place in places] or [0]
    first, last = (min(known), max(known)) if axis is None else style.extent(axis)
    return [
        _named(at, replace(rule, period=None, since=None))
        | {
            "holds": words.scope(rule, axis),
            "kind": _kind(rule),
            "colour": KINDS[_kind(rule)],
            "start": places[0] if rule.since is None else places[-1],
            "end": places[1] if rule.period else max(last, places[0]),
            "first": first,
            "last": last,
        }
        for (at, rule), places in zip(chosen, moments, strict=True)
    ]


def _kind(rule: Rule) -> str:
    if rule.verdict == "unconfirmed":
        return "unconfirmed"
    return "in a period" if rule.period else "since a time"


def is_spanned(rule: Rule) -> bool:
    """Whether a rule belongs on the timeline."""
    return bool(rule.period) or rule.since is not None


def timeline(source: Source, timed: bool) -> Chart:
    """When the rules with a period, and the recent ones, hold."""
    chart = style.base(source).encode(y=style.lanes("says"))
    # Colours come with the rows, so that the legend names only the kinds that are drawn.
    scale = alt.Scale(range={"field": "colour"})
    colour = alt.Color("kind:N", scale=scale, sort=None, legend=alt.Legend(title=None))
    ground = chart.mark_bar(height=9, yOffset=7, color=style.PALE, aria=False)
    bars = chart.mark_bar(height=9, yOffset=7, minBandSize=2).encode(
        x=style.along("start", timed),
        x2=alt.X2(field="end"),
        color=colour,
        tooltip=[alt.Tooltip("says:N", title="rule"), *style.tips("holds")],
    )
    return alt.layer(
        ground.encode(x=style.along("first", timed), x2=alt.X2(field="last")),
        bars,
        style.lane_names(chart, "says", 0),
    ).properties(height=alt.Step(32))
