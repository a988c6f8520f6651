"""An alarm's charts: the trade, each event with the alarm before it, and the signals' run-up."""

import altair as alt

from whenthen.miners.alarm.card import HORIZONS, Before, Card, Course, card_of
from whenthen.rules.durations import DAY, Duration
from whenthen.rules.ruleset import RuleSet
from whenthen.show import alarms, words
from whenthen.show.drawing import style
from whenthen.show.drawing.style import Chart

LANE, PANEL = 13, 70  # The height in pixels of an event's lane, and of a signal's panel.
UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}


class _Countdown:
    """An axis of time before an event, with the span in which a warning is wanted."""

    def __init__(self, found: RuleSet) -> None:
        rule, step = found[0], found.step_seconds
        steps = HORIZONS * rule.lag
        fitting = (name for name, seconds in UNITS.items() if (step or 0) * steps >= 3 * seconds)
        self.unit = next(fitting, "rows")
        self.size = step / UNITS[self.unit] if step and self.unit in UNITS else 1
        self.steps, self.wanted = steps, (rule.lag + 0.5, (rule.earliest or 1) - 0.5)
        self.words = " to ".join(
            str(Duration.of_steps(end, step)) for end in (rule.lag, rule.earliest or 1)
        )

    def x(self, field: str, *, titled: bool = True) -> alt.X:
        scale = alt.Scale(domain=[0, (self.steps + 0.5) * self.size], reverse=True, nice=False)
        title = f"{self.unit} before the event" if titled else None
        return alt.X(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(tickCount=8, grid=False))

    def shade(self, *, titled: bool = True) -> Chart:
        first, last = (end * self.size for end in self.wanted)
        band = style.base([{"first": first, "last": last}]).mark_rect(color=style.PALE, aria=False)
        return band.encode(x=self.x("first", titled=titled), x2="last:Q")


def charts(found: RuleSet) -> dict[str, Chart]:
    """Those of "trade", "events" and "run_up" that the scorecard has something for."""
    card, drawn = card_of(found.scorecard), {}
    if alarms.named(card):
        drawn["trade"] = _trade(card)
    if len(found) and (events := card.get("before")):
        drawn["events"] = _events(events, _Countdown(found), found.step_seconds)
    if len(found) and (courses := card.get("run_up")):
        drawn["run_up"] = _run_up(courses, _Countdown(found))
    return drawn


def _trade(card: Card) -> Chart:
    """Time on is the cost drawn, since false alarms fall again as an alarm nears always on."""
    choices = alarms.named(card)
    rates, period = alarms.false_rates([figures for _, figures in choices])
    rows = [
        {
            "alarm": name,
            "on": figures.get("time_on"),
            "caught": figures["caught"] / (figures["events"] or 1),
            "chance": (figures.get("by_chance") or 0) / (figures["events"] or 1),
            "cost": f"{rate} false {period}",
            "kind": name if name not in ("stricter", "looser") else "stricter or looser",
            "plain": name in alarms.PLAIN_NAMES.values(),
        }
        for (name, figures), rate in zip(choices, rates, strict=True)
    ]
    palette = {"this one": style.BLUE, "stricter or looser": style.SKY, "by chance": style.GREY}
    palette |= {str(row["kind"]): style.ORANGE for row in rows if row["plain"]}
    shares = alt.Axis(format="~%", tickCount=5)
    # The room on the right is for the last point's label.
    most = max(figures.get("time_on") or 0 for _, figures in choices)
    scale = alt.Scale(type="sqrt", domain=[0, min(1, 1.5 * most) or 1])
    x = alt.X("on:Q", title="time on", axis=shares, scale=scale)
    y = alt.Y("caught:Q", title="events caught", axis=shares, scale=alt.Scale(domain=[0, 1]))
    points = style.base(rows).encode(x=x, y=y)
    ours = points.transform_filter("!datum.plain")
    chance = ours.transform_calculate(kind="'by chance'").mark_line(strokeDash=[4, 3])
    colour = style.colours("kind", palette)
    named = points.transform_filter("datum.alarm == 'this one' || datum.plain")
    return alt.layer(
        chance.encode(y="chance:Q", color=colour),
        ours.mark_line(color=style.SKY),
        points.mark_circle(size=110, opacity=1).encode(
            color=colour, tooltip=style.tips("alarm", "cost")
        ),
        named.mark_text(align="left", dx=8, dy=9, fontSize=11).encode(text="cost:N"),
    ).properties(height=220, title=style.title("To catch more, an alarm is on for longer"))


def _events(events: list[Before], clock: _Countdown, step_seconds: float | None) -> Chart:
    lanes, runs = [], []
    for event in events:
        name = style.label(words.listed([event.get("unit"), words.moment(event["time"])]))
        lead = event["lead_steps"]
        lane = {"event": name, "outcome": "missed" if lead is None else "caught", "at": 0}
        lanes.append(lane | {"lead": words.delay(lead, step_seconds) if lead else "none"})
        runs += [
            {"event": name, "first": (first + 0.5) * clock.size, "last": (last - 0.5) * clock.size}
            | {"outcome": "alarm on"}
            for first, last in event["on"]
        ]
    order = alt.Scale(domain=[lane["event"] for lane in lanes])
    y = alt.Y("event:N", title=None, scale=order, axis=alt.Axis(labelFontSize=10))
    palette = {"alarm on": style.SKY, "caught": style.BLUE, "missed": style.VERMILION}
    colour = style.colours("outcome", palette)
    bars = style.base(runs).mark_bar(height=LANE - 5).encode(x=clock.x("first"), x2="last:Q")
    marks = style.base(lanes).mark_circle(size=60, opacity=1).encode(x=clock.x("at"))
    below = f"An event is caught if the alarm is on in the shaded span, {clock.words} before it."
    return alt.layer(
        clock.shade(),
        bars.encode(y=y, color=colour),
        marks.encode(y=y, color=colour, tooltip=style.tips("event", "outcome", "lead")),
    ).properties(
        height=LANE * len(lanes),
        title=style.title("The alarm before each of the latest events", below),
    )


def _run_up(courses: list[Course], clock: _Countdown) -> Chart:
    panels = [_course(course, clock, titled=course is courses[-1]) for course in courses]
    below = (
        "The line is the mean over all events, and the band their middle half. "
        "The grey line is the usual mean, and an orange one is a bound of the event or a rule."
    )
    return alt.vconcat(*panels, spacing=12, title=style.title("The run-up to an event", below))


def _course(course: Course, clock: _Countdown, *, titled: bool) -> Chart:
    is_state = not course["low"]
    ends = [course["mean"]] * 2 if is_state else [course["low"], course["high"]]
    rows = [
        {"before": steps * clock.size, "mean": mean, "low": low, "high": high}
        for steps, mean, low, high in zip(
            course["steps_before"], course["mean"], *ends, strict=False
        )
    ]
    axis = alt.Axis(
        tickCount=3, grid=False, minExtent=40, format="~%" if is_state else alt.Undefined
    )

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=None, axis=axis, scale=alt.Scale(zero=is_state))

    levels = [{"level": bound, "colour": style.ORANGE} for bound in course["bounds"]]
    levels.append({"level": course["usual"], "colour": style.MUTED})
    lines = style.base(levels).mark_rule(strokeDash=[4, 3], aria=False)
    curve = style.base(rows).encode(x=clock.x("before", titled=titled))
    return alt.layer(
        clock.shade(titled=titled),
        curve.mark_area(color=style.SKY, opacity=0.3).encode(y=y("low"), y2="high:Q"),
        lines.encode(y=y("level"), color=alt.Color("colour:N", scale=None)),
        curve.mark_line(color=style.BLUE).encode(y=y("mean")),
    ).properties(height=PANEL, title=style.title(course["signal"], fontSize=11, offset=2))
