"""A rule on its own series: a close-up, over a strip of the whole log that moves it."""

from collections.abc import Sequence
from functools import partial

import altair as alt

from whenthen.show.drawing import style
from whenthen.show.drawing.buckets import Ruler
from whenthen.show.drawing.style import Chart, Source
from whenthen.show.drawing.traces import HELD, LANE, LINE, MISSED, SCOPE

KINDS = {LANE: style.GREEN, SCOPE: style.GREY, HELD: style.BLUE, MISSED: style.VERMILION}
STRIP = "The whole log. The framed part is enlarged above."


def series(
    panels: Sequence[tuple[str, Source]],
    outcomes: Source,
    strip: Source,
    ruler: Ruler,
    span: tuple[float, float],
    name: str,
) -> Chart:
    """Lines and lanes for the conditions, the outcomes, and the strip. `name` is the zoom's."""
    first, last = ruler.span()
    # As plain numbers, times would be converted for a bar's start but not for its end.
    ends = alt.ExprRef(expr=str([first, last]))
    along = partial(
        style.along, timed=ruler.clock is not None, clock=ruler.clock or (), domain=ends
    )
    near = partial(
        along,
        drawn=False,
        domainRaw=alt.ExprRef(expr=f"{name}.start"),
        length=f"({name}.start ? abs(span({name}.start)) : {last - first})",
    )
    frame = alt.BrushConfig(fill=style.INK, fillOpacity=0.08, stroke=style.INK, strokeWidth=1.25)
    zoom = alt.selection_interval(name=name, encodings=["x"], value={"x": list(span)}, mark=frame)
    return alt.vconcat(
        *(
            _line(source, near("time"), name) if kind == LINE else _lanes(source, near("start"))
            for kind, source in panels
        ),
        _lanes(outcomes, near("start", drawn=True), ground=f"{name}_ground"),
        _strip(strip, along("start", length=str(last - first))).add_params(zoom),
        spacing=10,
    ).resolve_scale(color="independent", stroke="independent")


def _runs(chart: Chart, x: alt.X, **mark: object) -> Chart:
    """A bar for each run. Its outline keeps one that is thinner than a pixel in sight."""
    colour = style.colours("kind", KINDS).legend(None)
    outline = alt.Stroke("kind:N", scale=colour["scale"], legend=None)
    return (
        chart.transform_flatten(["start", "end"])
        .mark_bar(aria=False, clip=True, strokeWidth=0.2, **mark)
        .encode(x=x, x2=alt.X2(field="end"), color=colour, stroke=outline)
    )


def _lanes(source: Source, x: alt.X, ground: str = "") -> Chart:
    """A lane for each row of the source. The page finds the axis by the name of their `ground`."""
    chart = alt.Chart().encode(y=style.lanes("name"))
    track = chart.mark_bar(height=11, yOffset=7, color=style.PALE, aria=False)
    track = track.encode(x=alt.value(0), x2=alt.value("width"))
    track.name = ground or alt.Undefined
    return alt.layer(
        track,
        _runs(chart, x, height=11, yOffset=7),
        style.lane_names(chart, "name", 0),
        data=style.base(source).data,
    ).properties(height=alt.Step(32))


def _strip(source: Source, x: alt.X) -> Chart:
    chart = style.base(source).transform_filter(f"datum.kind != '{SCOPE}'")
    y = alt.Y("kind:N", title=None, scale=alt.Scale(domain=[HELD, MISSED], padding=0.25))
    title = alt.Title(STRIP, fontSize=11, fontWeight="normal", color=style.MUTED, frame="group")
    return _runs(chart, x).encode(y=y).properties(height=36, title=title)


def _line(source: Source, x: alt.X, zoom: str) -> Chart:
    """A series and its band, scaled to the part in sight, which a far peak would else flatten."""

    def y(field: str) -> alt.Y:
        scale = alt.Scale(zero=False, nice=False, padding=3)
        return alt.Y(
            f"{field}:Q", title=None, scale=scale, axis=alt.Axis(tickCount=4, minExtent=44)
        )

    first, last = (f"{pick}({zoom}.start[0], {zoom}.start[1])" for pick in ("min", "max"))
    chart = (
        alt.Chart()
        .transform_calculate(pad="2 * span(datum.time) / length(datum.time)")
        .transform_flatten(["time", "low", "high"])
        .transform_filter(
            f"!{zoom}.start || inrange(datum.time, [{first} - datum.pad, {last} + datum.pad])"
        )
    )
    seen = alt.ExprRef(expr="datum.outside ? 0 : 1")
    band = (
        chart.transform_aggregate(
            least="min(low)", most="max(high)", groupby=["floor", "ceiling", "outside"]
        )
        .transform_calculate(
            bottom="clamp(datum.least, datum.floor, datum.ceiling)",
            top="clamp(datum.most, datum.floor, datum.ceiling)",
        )
        .mark_rect(
            color=style.GREEN, opacity=seen, fillOpacity=0.16, stroke=style.GREEN, strokeWidth=0.4
        )
        .encode(y=y("bottom"), y2="top:Q")
    )
    # An outlined area from each bucket's least value to its greatest; with one row each, a line.
    line = chart.mark_area(
        fill=style.INK,
        stroke=style.INK,
        strokeWidth=0.9,
        strokeJoin="round",
        strokeCap="round",
        opacity=0.85,
        clip=True,
        aria=False,
        invalid="break-paths-show-domains",
    ).encode(x=x, y=y("low"), y2="high:Q")
    name = style.lane_names(alt.Chart(), "name", 4).encode(y=alt.value(0))
    return alt.layer(band, line, name, data=style.base(source).data).properties(height=88)
