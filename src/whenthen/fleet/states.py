"""Merging the exact search's rules by state, since each unit cuts its states elsewhere."""

import hashlib
from statistics import median_low
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from whenthen.rules import layout
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.durations import Duration
from whenthen.rules.ruleset import RuleSet

HELD_RULES = 1_000_000
"""The units' rules are folded whenever this many have come, which bounds memory."""
SPARE = 4
"""How many times the final list's length is kept of one unit's rules."""


class StateRules(NamedTuple):
    """One unit's rules. A state has the same name, and a rule the same key, in every unit."""

    states: dict[str, Condition]
    frame: pl.DataFrame  # key, span (the lag in seconds or rows), when, then, since, size, merit
    whole: bool


def describe(rules: RuleSet, limit: int) -> StateRules:
    """A unit's rules, ready to merge: the shortest and best, if they are many more than `limit`."""
    names = _state_names(rules)
    frame = rules.frame.select(
        *layout.SIDES,
        "since",
        span=pl.col("lag") * float(rules.step_seconds or 1),
        size=pl.col("when").list.len() + pl.col("then").list.len(),
        merit=pl.col("counts").struct["both"] / pl.col("counts").struct["when"],
    )
    if len(frame) > SPARE * limit:
        frame = frame.sort("size", maintain_order=True).head(SPARE * limit)
    keys = np.zeros(len(frame), dtype=np.uint64)
    for side in layout.SIDES:
        # A sum of 64-bit digests does not depend on the order of a unit's columns.
        digests = np.array([*(_digest(side + name) for name in names), 0], dtype=np.uint64)
        keys += digests[layout.padded(frame[side])].sum(axis=1, dtype=np.uint64)
    states = dict(zip(names, rules.conditions, strict=True))
    return StateRules(states, frame.with_columns(key=pl.Series(keys)), len(frame) == len(rules))


def _state_names(rules: RuleSet) -> list[str]:
    """A range is named by its place among its variable's states, such as the second of three."""
    ranges: dict[Variable, list[Condition]] = {}
    for condition in rules.conditions:
        if condition.is_range:
            ranges.setdefault(condition.variable, []).append(condition)
    return [
        repr((c.column, c.signal, ranges[c.variable].index(c), len(ranges[c.variable])))
        if c.is_range
        else repr(c)
        for c in rules.conditions
    ]


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


class StateMerger:
    """The units' rules so far, folded now and then so that their number stays bounded."""

    def __init__(self, limit: int) -> None:
        self.limit, self.whole = limit, True
        self._states: dict[str, list[Condition]] = {}
        self._frames: list[pl.DataFrame] = []

    def add(self, unit: str, rules: StateRules) -> None:
        """Take in one unit's rules."""
        for name, condition in rules.states.items():
            self._states.setdefault(name, []).append(condition)
        place = {name: at for at, name in enumerate(self._states)}
        moved = layout.renumber(rules.frame, np.array([place[n] for n in rules.states], np.int64))
        self._frames.append(
            moved.with_columns(found_in=pl.lit(1, pl.Int64), frequent=pl.col("since").is_null())
        )
        self.whole &= rules.whole
        if sum(map(len, self._frames[1:])) > HELD_RULES:
            self._frames = [self._folded(self._frames, max(HELD_RULES, SPARE * self.limit))]

    def merged(self, step_seconds: float | None) -> RuleSet:
        """The rules that most units found, with the median of the units' bounds for each state."""
        frame = pl.concat(self._frames, how="vertical_relaxed")
        lags = {
            span: Duration.of_steps(1, span).steps(step_seconds) if step_seconds and span else span
            for span in frame["span"].unique()
        }
        steps = pl.col("span").replace_strict(lags, return_dtype=pl.Float64)
        frame = self._folded([frame.with_columns(steps) if lags else frame], self.limit)
        rules = frame.select(
            *layout.SIDES,
            lag=pl.col("span").cast(pl.Int64),
            since=pl.when(~pl.col("frequent")).then("since"),
            found_in="found_in",
        )
        conditions = [_middle(versions) for versions in self._states.values()]
        return RuleSet(conditions, layout.assemble(**rules.to_dict()), step_seconds)

    def _folded(self, frames: list[pl.DataFrame], most: int) -> pl.DataFrame:
        together = pl.concat(frames, how="vertical_relaxed")
        folded = together.group_by("key", "span", maintain_order=True).agg(
            pl.col("when", "then", "size").first(),
            pl.col("since").min(),
            pl.col("merit").max(),
            pl.col("found_in").sum(),
            pl.col("frequent").any(),
        )
        self.whole &= len(folded) <= most
        if len(folded) > most:
            best = [-pl.col("found_in"), pl.col("size"), -pl.col("merit")]
            folded = folded.sort(best, maintain_order=True).head(most)
        return folded.select(together.columns)


def _middle(versions: list[Condition]) -> Condition:
    ends = {
        end: median_low(getattr(version, end) for version in versions)
        for end in ("ge", "gt", "le", "lt")
        if getattr(versions[0], end) is not None
    }
    return msgspec.structs.replace(versions[0], **ends)
