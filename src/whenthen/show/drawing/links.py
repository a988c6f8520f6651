"""A map of the columns: an arrow for each direct link, and one box for those that move together."""

import textwrap
from collections.abc import Hashable
from typing import Any

import altair as alt

from whenthen.rules.ruleset import RuleSet
from whenthen.show import summary, words
from whenthen.show.drawing import layers, style
from whenthen.show.drawing.style import Chart, Rows

ARROWS, NAMED = 40, 3
"""More arrows than this cannot be followed by eye; a box names this many columns of a group."""
BOX, GAP, LINE, LANE, LETTERS = 150, 170, 15, 26, 21
"""In pixels: a box's width, the room between boxes, a line of text, an arrow's own lane."""
Node = tuple[str, ...]


def arrows(found: RuleSet) -> dict[tuple[Node, Node], dict[str, Any]]:
    """For each two columns, items or groups, the first confirmed rule with a direct link."""
    group = {column: tuple(members) for members in found.groups or () for column in members}
    linked: dict[tuple[Node, Node], dict[str, Any]] = {}
    for at, rule in enumerate(found):
        if rule.link != "direct" or rule.verdict != "confirmed":
            continue
        targets = [group.get(name, (name,)) for name in summary.subjects(rule.then)]
        for condition in rule.when:
            for source in (group.get(name, (name,)) for name in summary.subjects([condition])):
                for target in (t for t in targets if t != source and len(linked) < ARROWS):
                    row = {"rule": at, "says": style.label(f"#{at}: {words.sentence(rule)}")}
                    linked.setdefault(
                        (source, target), row | {"delay": words.lead(rule, condition)}
                    )
    return linked


def links(found: RuleSet) -> Chart | None:
    """The map, at its own size; None if no rule is a direct link."""
    linked = arrows(found)
    if not linked:
        return None
    lines = {node: _lines(node) for pair in linked for node in pair}
    heights: dict[Hashable, float] = {n: LINE * len(text) + LANE for n, text in lines.items()}
    nodes, paths = layers.lay_out(heights, list(linked), LANE)
    boxes = [
        {"x": _x(stop.layer), "y": stop.y, "half": (heights[node] - LANE / 2) / 2}
        | {"name": "\n".join(lines[node]), "lines": len(lines[node])}
        | {"columns": style.label(", ".join(node)), "fill": style.PALE if node[1:] else "white"}
        for node in lines
        for stop in [nodes[node]]
    ]
    points, labels, heads = [], [], []
    for at, (row, path) in enumerate(zip(linked.values(), paths, strict=True)):
        way = 1 if path[-1].layer > path[0].layer else -1
        course = _course(path, way)
        points += [row | {"arrow": at, "x": x, "y": y} for x, y in course]
        labels.append(row | {"x": _x(path[1].layer), "y": path[1].y})
        heads.append(row | {"x": course[-1][0], "y": course[-1][1], "angle": 90 * way})
    return _drawn(boxes, points, labels, heads).properties(
        width=max(_x(stop.layer) for stop in nodes.values()) + BOX / 2,
        height=max(stop.y + LANE / 2 for path in paths for stop in path),
    )


def _lines(node: Node) -> list[str]:
    broken = (textwrap.wrap(style.label(name), LETTERS, max_lines=3) for name in node[:NAMED])
    more = [f"and {len(node) - NAMED:,} more"] * (len(node) > NAMED)
    return [line for lines in broken for line in lines] + more


def _x(layer: int) -> float:
    return BOX / 2 + layer * (BOX + GAP) / 2


def _course(path: list[layers.Stop], way: int) -> list[tuple[float, float]]:
    """The points of an arrow. It runs level as it leaves, passes and meets a box."""
    course = []
    if way < 0:  # One that points back keeps below those that share its two boxes.
        path = [s._replace(y=s.y + LINE / 2) if s in (path[0], path[-1]) else s for s in path]
    for stop in path:
        reaches = [-24, 24] if stop.layer % 2 else [-BOX / 2 - 12, -BOX / 2, BOX / 2, BOX / 2 + 12]
        course += [(_x(stop.layer) + way * reach, stop.y) for reach in reaches]
    # The last few pixels are the head's.
    return [*course[2:-3], (course[-3][0] - 5 * way, path[-1].y)]


def _drawn(boxes: Rows, points: Rows, labels: Rows, heads: Rows) -> Chart:
    place = {"x": alt.X("x:Q", scale=None), "y": alt.Y("y:Q", scale=None)}
    rule = {"tooltip": alt.Tooltip("says:N", title="rule"), **place}
    frames = (
        style.base(boxes)
        .transform_calculate(
            left=f"datum.x - {BOX / 2}",
            right=f"datum.x + {BOX / 2}",
            top="datum.y - datum.half",
            bottom="datum.y + datum.half",
        )
        .mark_rect(stroke=style.GREY, cornerRadius=6)
        .encode(
            x=alt.X("left:Q", scale=None),
            x2="right:Q",
            y=alt.Y("top:Q", scale=None),
            y2="bottom:Q",
            fill=alt.Fill("fill:N", scale=None),
            tooltip="columns:N",
        )
    )
    rise = alt.ExprRef(expr=f"(1 - datum.lines) * {LINE / 2}")
    names = style.base(boxes).mark_text(lineBreak="\n", lineHeight=LINE, dy=rise, limit=BOX - 8)
    shafts = style.base(points).encode(detail="arrow:N", **rule)
    delays = style.base(labels).encode(text="delay:N", **rule)
    look = {"fontSize": 12, "fontWeight": "bold", "cursor": "pointer"}
    return alt.layer(
        shafts.mark_line(color=style.BLUE, strokeWidth=1.75, interpolate="monotone"),
        # A line this thin is hard to hit, so an unseen wide one takes the click.
        shafts.mark_line(opacity=0, strokeWidth=14, interpolate="monotone", cursor="pointer"),
        style.base(heads)
        .mark_point(shape="triangle", filled=True, opacity=1, color=style.BLUE, size=130)
        .encode(angle=alt.Angle("angle:Q", scale=None), **rule),
        delays.mark_text(stroke="white", strokeWidth=7, strokeJoin="round", aria=False, **look),
        delays.mark_text(color=style.BLUE, **look),
        frames,
        names.encode(text="name:N", tooltip="columns:N", **place),
    )
