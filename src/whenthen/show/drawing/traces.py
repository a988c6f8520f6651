"""A rule row by row, and the panels that draw it on its log."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whenthen.arrays import Flags, Floats, Integers
from whenthen.counting import rows
from whenthen.counting.recount import Recount
from whenthen.rules.condition import Condition
from whenthen.show import words
from whenthen.show.drawing import style
from whenthen.show.drawing.buckets import THOUSAND, Buckets, Ruler
from whenthen.show.drawing.episodes import Episodes
from whenthen.show.drawing.style import Rows
from whenthen.table.table import few_values, kind_of
from whenthen.table.vectors import Vectors

BUCKETS, CLOSE_UP = 10_000, 400
"""A chart thins a log to about so many points, and opens on so many rows."""
LINE, LANE, SCOPE, HELD, MISSED = "line", "lane", "scope", "held", "missed"


@dataclass(frozen=True)
class Panel:
    """A line of a condition's values, or a lane of where it holds.

    It is `shifted` if each row shows its partner's value, so that an outcome stands under its
    firing. `look` is what the chart needs besides the values.
    """

    condition: Condition
    shifted: bool
    look: dict[str, Any]


class Trace:
    """One rule of a recount, row by row. Outcomes are marked at the row that fired."""

    def __init__(self, recount: Recount, at: int, vectors: Vectors) -> None:
        self.rule = rule = recount.rules[at]
        self.axis, self.vectors, self.is_ranged = recount.axis, vectors, words.is_ranged(rule)
        first, end = recount.windows[at].tolist()
        self.claimed: Flags = np.zeros(len(self.axis), dtype=bool)
        self.claimed[max(first, recount.since[at]) : end] = True
        outcomes = rows.outcomes(vectors, rule.then, rule.lag, rule.earliest)
        self.fired = rows.when_rows(vectors, rule)
        self.held, self.missed = self.fired & (outcomes == 1), self.fired & (outcomes == 0)

    @cached_property
    def outcome_rows(self) -> Integers:
        """Each row's partner, or -1. Over a range of delays, the first row where THEN holds."""
        return rows.deciding_rows(self.vectors, self.rule)

    @cached_property
    def episodes(self) -> Episodes:
        """The episodes in the time that the rule speaks for."""
        marks = (self.fired & (self.outcome_rows >= 0), self.held, self.missed)
        fired, held, missed = (marked & self.claimed for marked in marks)
        return Episodes.of(fired, held, missed, self.axis.follows)

    def close_up(self) -> tuple[int, int]:
        """The rows around the middle firing, chosen blind to whether the rule held there."""
        firings = np.flatnonzero(self.fired & self.claimed)
        middle, length = firings[len(firings) // 2] if len(firings) else 0, len(self.axis)
        first = int(np.clip(middle - CLOSE_UP // 2, 0, max(0, length - CLOSE_UP)))
        return first, min(length, first + CLOSE_UP)

    def outcomes(self) -> list[tuple[dict[str, str], Flags]]:
        """The lanes under the panels, each with the rows that it marks."""
        lanes = [(SCOPE, f"Claimed {words.scope(self.rule)}", self.claimed)]
        lanes = [] if self.claimed.all() else lanes
        lanes += [(HELD, "Held", self.held), (MISSED, "Missed", self.missed)]
        return [({"kind": kind, "name": name}, marked) for kind, name, marked in lanes]

    def panels(self) -> list[Panel]:
        """For each condition, a line if it reads numbers, and a lane if a line cannot show it."""
        rule, panels = self.rule, []
        for side, conditions in (("WHEN", rule.when), ("THEN", rule.then)):
            ahead = side == "THEN" and rule.lag > 0
            shifted = ahead and not self.is_ranged
            drawn = "drawn at the time of WHEN" if shifted else "drawn at its own time"
            aside = f", {words.later(rule)} ({drawn})" if ahead else ""
            for given in conditions:
                condition = given.before_onset if ahead and rule.warns else given
                name = f"{side} {condition}{' starts' * (condition != given)}{aside}"
                band, timed = self._band(condition), condition.timing is not None
                if band is not None:
                    title = style.label(str(condition.untimed) if timed else name)
                    panels.append(Panel(condition, shifted, {"kind": LINE, "name": title} | band))
                if band is None or timed:
                    look = {"kind": LANE, "name": style.label(name)}
                    panels.append(Panel(condition, shifted, look))
        return panels

    def values(self, panel: Panel) -> Floats:
        """What a panel draws, at the rows' own times."""
        if panel.look["kind"] == LANE:
            return self.vectors.holds(panel.condition)
        return self.vectors.vectors[self.vectors.place(panel.condition.variable)]

    def at_outcome(self, values: Floats) -> Floats:
        """Each row's value at its outcome's row."""
        return np.where(self.outcome_rows >= 0, values[self.outcome_rows], np.nan)

    def _band(self, condition: Condition) -> dict[str, Any] | None:
        """Where on its line a test holds, cut to the values. None if it is not drawn as a line."""
        series = self.vectors.series(condition.variable)
        if kind_of(series) != "number" or not series.count() or condition.ne is not None:
            return None
        if not condition.is_range and few_values(series) is not None:
            return None
        _, low, high = self.vectors.resolve(condition.untimed)
        floor, ceiling = np.clip([low, high], series.min(), series.max()).tolist()  # type: ignore[arg-type]
        return {"floor": floor, "ceiling": ceiling, "outside": bool(high < floor or low > ceiling)}


def chart_rows(trace: Trace, ruler: Ruler) -> tuple[Rows, Rows]:
    """A row for each panel and for each lane of outcomes, thinned but for the close-up."""
    exact = np.zeros(len(trace.axis), dtype=bool)
    exact[slice(*trace.close_up())] = True
    buckets = Buckets.of(trace.axis, ruler, BUCKETS, exact)
    panels: Rows = []
    for panel in trace.panels():
        values = trace.at_outcome(trace.values(panel)) if panel.shifted else trace.values(panel)
        if panel.look["kind"] == LANE:
            panels.append(panel.look | buckets.runs(values == 1))
            continue
        low, high = ([None if v != v else v for v in e.tolist()] for e in buckets.extremes(values))
        time = (buckets.edges[:-1] / THOUSAND).tolist()
        panels.append({**panel.look, "time": time, "low": low, "high": high})
    return panels, [look | buckets.runs(marked) for look, marked in trace.outcomes()]
