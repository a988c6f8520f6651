"""A rule's confidence at lags around its own."""

import altair as alt
import numpy as np

from whenthen.arrays import Integers
from whenthen.counting.recount import Recount
from whenthen.counting.rows import outcomes, when_rows
from whenthen.rules import layout
from whenthen.rules.rule import Counts, Rule
from whenthen.show import words
from whenthen.show.drawing import explanation, style
from whenthen.show.drawing.style import Chart, Rows, Source
from whenthen.table.vectors import Vectors

LEAST, POINTS = 12, 24  # A curve reaches at least so many steps, in about so many points.


def lags_around(lag: int, longest: int) -> Integers:
    """From 0 to at least twice a lag, with the lag itself.

    The stride is a power of two, so that rules share lags and with them the costly pairings.

    >>> lags_around(3, longest=8).tolist()
    [0, 1, 2, 3, 4, 5, 6, 7, 8]
    """
    last = min(max(2 * lag, LEAST), longest)
    stride = 1 << (max(last - 1, 0) // POINTS).bit_length()
    return np.union1d(np.arange(0, last + 1, stride), [lag])


def _slid(vectors: Vectors, rule: Rule, lags: Integers, window: slice) -> list[Counts]:
    """The counts of a rule with a range of delays, when that range is moved to end at each lag."""
    fired, counts = when_rows(vectors, rule)[window], []
    for lag in lags.tolist():
        earliest = max(0, lag - rule.lag + (rule.earliest or 0))
        found = outcomes(vectors, rule.then, lag, earliest)[window]
        if rule.recurring:
            clock = vectors.table.axis.cycle_seconds(rule.recurring.every)[window]
            found = np.where(rule.recurring.covers(clock), found, np.nan)
        seen, then = ~np.isnan(found), found == 1
        marks = (seen, seen, fired & seen, then, fired & then)
        counts.append(Counts(*(int(marked.sum()) for marked in marks)))
    return counts


def lag_rows(recount: Recount) -> list[Rows]:
    """For each rule, a row for each lag, counted in its period or since its `since`."""
    own, axis = recount.stated.lag.tolist(), recount.axis
    grids = [lags_around(lag, axis.span) for lag in own]
    rule = np.repeat(np.arange(len(own)), list(map(len, grids)))
    lags = np.concatenate(grids)
    windows = recount.windows.copy()
    windows[:, 0] = np.maximum(windows[:, 0], recount.since).clip(max=windows[:, 1])
    counts = recount.tally(recount.stated.take(rule)._replace(lag=lags), windows[rule, None])[:, 0]
    vectors = Vectors(recount.table)
    for at in np.flatnonzero(layout.earliest(recount.rules.frame) >= 0).tolist():
        counts[rule == at] = _slid(vectors, recount.rules[at], grids[at], slice(*windows[at]))
    rows: list[Rows] = [[] for _ in own]
    for at, lag, tally in zip(
        rule.tolist(), lags.tolist(), map(Counts._make, counts.tolist()), strict=True
    ):
        rows[at].append(
            {
                "lag": lag,
                "delay": words.delay(lag, axis.step_seconds),
                "own": lag == own[at],
                "confidence": explanation.rounded(tally.confidence),
                "base rate": explanation.rounded(tally.base_rate),
            }
        )
    return rows


def lag(source: Source, step_seconds: float | None) -> Chart:
    """Confidence and base rate against the lag, with the rule's own lag marked."""
    unit = "rows" if step_seconds is None else f"steps of {words.delay(1, step_seconds)}"
    axis = alt.Axis(format=",d", tickMinStep=1, tickCount=6)
    x = alt.X("lag:Q", title=f"lag, in {unit}", axis=axis, scale=alt.Scale(nice=False))
    own = style.base(source).transform_filter("datum.own").encode(x=x)
    name = own.mark_text(baseline="bottom", dy=-4, fontSize=11, fontWeight="bold")
    return alt.layer(
        own.mark_rule(color=style.INK, strokeWidth=0.75),
        explanation.curves(source, x, ["confidence", "base rate"], "delay"),
        name.encode(y=alt.value(0), text="delay:N"),
    )
