"""What all charts share: colours, the time axis, labels and type."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

import altair as alt

from whenthen.rules.condition import printable
from whenthen.rules.rule import Moment, parse_moment
from whenthen.table.axis import EPOCH, TimeAxis

Rows = list[dict[str, Any]]
Source = Rows | str
"""A chart's rows, or the name under which the page will supply them."""
Clock = Sequence[tuple[float, float]]
"""From which places on a time axis the data's own clock runs ahead of it, and by how much."""
Chart = Any
"""Any Altair chart: single, layered or concatenated."""

# From Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, SKY, GREEN, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00"
PURPLE = "#cc79a7"
INK, MUTED, GREY, PALE = "#1d2730", "#55626e", "#98a3ad", "#eef1f4"
LIFT_COLOURS = ("#c9e2f3", "#3d97cf", "#08305c")
WIDTH, TITLE_LETTERS = 640, 100  # A chart's pixels across, and the letters in a title's line.
DAY_MS = 86_400_000


def base(source: Source) -> Chart:
    """A chart of some rows."""
    return alt.Chart({"name": source} if isinstance(source, str) else {"values": source})


def blank() -> Chart:
    """A chart with nothing in it, to carry a title that says why."""
    return base([{}]).mark_text().properties(height=1)


def label(text: str) -> str:
    """The user's text, fit for a chart.

    Altair puts a notebook chart's rows into a script unescaped. An invisible joiner keeps a name
    such as `</script>` from ending it.
    """
    return re.sub("<(?=[/!])", "<\u2060", printable(text))


def place(at: Moment | str) -> float:
    """A moment on a chart's axis: a row number, or milliseconds on the data's own clock."""
    at = parse_moment(at) if isinstance(at, str) else at
    if isinstance(at, int):
        return at
    return (at.replace(tzinfo=None) - EPOCH) / timedelta(milliseconds=1)


def extent(axis: TimeAxis) -> tuple[float, float]:
    """The places of a log's first and last rows."""
    return place(axis.moment(0)), place(axis.moment(-1))


def _tick_label(clock: Clock, length: str) -> str:
    """The expression for a tick: a day at midnight, else a time. The first has the year too.

    On an axis whose `length` is several days, a clock change of an hour is too small to see.
    """
    steps = zip(clock, [0, *(shift for _, shift in clock)], strict=False)
    ahead = "".join(f" + (+datum.value >= {at}) * {shift - was}" for (at, shift), was in steps)
    at = f"(+datum.value{ahead and f' + ({length} < {4 * DAY_MS}) * (0{ahead})'})"
    day, year, date = (f"utcFormat({at}, '{form}')" for form in ("%-d %b", "%Y", "%-d %b %Y"))
    time = f"utcFormat({at}, {at} % 1000 ? '%H:%M:%S.%L' : {at} % 60000 ? '%H:%M:%S' : '%H:%M')"
    new_year = f"utcFormat({at}, '%j') == '001'"
    return (
        f"{at} % {DAY_MS} == 0 ? (datum.index && !({new_year}) ? {day} : [{day}, {year}])"
        f" : datum.index && datum.value % {DAY_MS} ? {time} : [{time}, {date}]"
    )


def along(
    field: str,
    timed: bool,
    *,
    drawn: bool = True,
    clock: Clock = (),
    length: str = "0",
    **scale: Any,
) -> alt.X:
    """The time axis. It is drawn as UTC, so that no reader's zone moves the data's clock."""
    ticks: dict[str, Any] = {"tickCount": alt.ExprRef(expr="max(4, width / 90)")}
    ticks |= dict.fromkeys(["labels", "ticks", "domain"], drawn)
    kind: Literal["temporal", "quantitative"] = "temporal" if timed else "quantitative"
    if timed:
        axis, scale["type"] = alt.Axis(labelExpr=_tick_label(clock, length), **ticks), "utc"
    else:
        whole = "datum.value % 1 ? '' : datum.label"
        axis, scale["zero"] = alt.Axis(format=",d", labelExpr=whole, **ticks), False
    title = "row" if drawn and not timed else None
    return alt.X(
        field=field, type=kind, title=title, axis=axis, scale=alt.Scale(nice=False, **scale)
    )


def colours(field: str, palette: Mapping[str, str]) -> alt.Color:
    """Fixed colours for the values of a field."""
    scale = alt.Scale(domain=list(palette), range=list(palette.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(title=None))


def lanes(field: str) -> alt.Y:
    """A lane for each value, in the rows' order, with room above each bar for its name."""
    return alt.Y(f"{field}:N", axis=None, sort=None, scale=alt.Scale(padding=0))


def lane_names(chart: Chart, field: str, rise: int) -> Chart:
    """Names above their bars, which leaves the whole width to the bars on a narrow screen."""
    limit = alt.ExprRef(expr="width")
    text = chart.mark_text(align="left", baseline="bottom", dy=-rise, limit=limit, aria=False)
    return text.encode(x=alt.value(0), text=f"{field}:N")


def tips(*fields: str) -> Sequence[alt.Tooltip]:
    """Fields that are already text, as a tooltip."""
    return [alt.Tooltip(f"{field}:N") for field in fields]


def title(text: str, below: str = "", **look: Any) -> alt.Title:
    """A title over an optional subtitle, each broken into lines where it is long."""

    def lines(words: str) -> str | list[str]:
        broken = textwrap.wrap(label(words), TITLE_LETTERS) or [""]
        return broken if broken[1:] else broken[0]

    return alt.Title(lines(text), subtitle=lines(below) if below else alt.Undefined, **look)


def finished(chart: Chart, width: int = WIDTH) -> Chart:
    """A whole chart in the house style. Its width is a setting, so that the page can change it."""
    text = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 11}
    text["titleFontWeight"] = "normal"
    return chart.configure(
        font="Helvetica, Arial, Liberation Sans, sans-serif",
        background="white",
        view={"stroke": None, "continuousWidth": width, "discreteWidth": width},
        axis={**text, "gridColor": PALE, "domainColor": GREY, "tickColor": GREY},
        axisX={"labelFlush": True, "labelOverlap": "greedy", "labelSeparation": 6},
        axisY={"domain": False, "ticks": False, "labelPadding": 6},
        legend={**text, "orient": "top", "offset": 8, "symbolSize": 80, "columnPadding": 8},
        title={"anchor": "start", "color": INK, "fontSize": 13, "subtitleColor": MUTED},
        text={"color": INK, "fontSize": 12},
    )
