"""Many rules, kept as columns."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.errors import WhenThenError, unknown
from whenthen.rules import details, display, joining, layout, storage
from whenthen.rules.condition import Condition
from whenthen.rules.durations import Duration
from whenthen.rules.rule import Counts, Rule, parse_moment
from whenthen.rules.text import parse_recurring, parse_rule

SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class RuleSet:
    """Rules, best first, with the settings of the run that found them.

    `frame` has a row for each rule; its `when` and `then` list positions in `conditions`. A
    `Rule` object is made only when one is asked for. `complete` is false if a limit cut the
    search short, and `notes` say what a reader should know. `groups` are the columns that move
    together, `scorecard` is an alarm's, and `extra` holds the user's own keys of a rule file.

    >>> rules = RuleSet.of(["a > 1 => b = on after 2", "a > 5 => b = off"])
    >>> print(rules.filter(pl.col("lag") > 0)[0])
    a > 1 => b = on after 2 steps
    """

    conditions: Sequence[Condition]
    frame: pl.DataFrame
    step_seconds: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    complete: bool = True
    notes: tuple[str, ...] = ()
    groups: Sequence[Sequence[str]] | None = None
    scorecard: Mapping[str, Any] | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, rules: "Rules", *, step_seconds: float | None = None, trading: bool = False
    ) -> "RuleSet":
        """A set from a rule file's path, or from rules as objects or text."""
        given = gather(rules)
        if isinstance(given, RuleSet):
            return given
        conditions, frame, step_seconds = layout.from_rules(given, step_seconds, trading=trading)
        return cls(conditions, frame, step_seconds)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "RuleSet":
        """Read a JSON rule file."""
        return cls(**storage.read_json(Path(path).expanduser()))

    @property
    def miner(self) -> str | None:
        """The command that found the rules: mine, warn, lagged or segments; None if by hand."""
        miner = self.settings.get("miner")
        return miner if isinstance(miner, str) else None

    def has(self, detail: str) -> bool:
        """Whether a command has added a detail, such as "verdict", "criticality" or "units"."""
        return detail in self.frame and details.is_ours(self.frame[detail])

    def set_aside(self) -> "RuleSet":
        """The rules ready for other data: counts and verdicts under `earlier`, the stale gone."""
        return replace(self, frame=details.set_aside(self.frame), notes=(), scorecard=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON (which `load` reads back whole), CSV or Parquet, by the path's ending.

        If writing fails, an earlier file of that name stays as it was.
        """
        ending = Path(path).suffix.lower()
        if ending not in storage.ENDINGS:
            raise WhenThenError(f"Cannot save rules as {path}. End it in .json, .csv or .parquet.")
        if ending != ".json":
            storage.save_frame(self.to_frame(), path)
            return
        with storage.replacing(path) as file:
            file.writelines(self.json_parts())

    def json_parts(self) -> Iterator[bytes]:
        """The rule file in pieces, so that a large one is never held whole."""
        head = {
            name: getattr(self, name) for name in ("settings", "step_seconds", "complete", "notes")
        }
        some = {"groups": self.groups, "scorecard": self.scorecard}
        head |= {name: value for name, value in some.items() if value is not None} | {**self.extra}
        return storage.json_parts(head, self.conditions, self.frame)

    def to_frame(self) -> pl.DataFrame:
        """A flat Polars frame: the sides as text, then lag, period, measures and counts."""
        return layout.flatten(self.conditions, self.frame)

    def filter(self, *predicates: pl.Expr, column: str | None = None, **equal: Any) -> "RuleSet":
        """The rules that meet Polars expressions on the columns of `to_frame()`.

        `column` keeps rules that mention it. Other keywords, such as `verdict="confirmed"`,
        test for equality.
        """
        tests = [*predicates, *(pl.col(name) == value for name, value in equal.items())]
        keep = np.ones(len(self), dtype=bool)
        if tests:
            keep &= self._select(pl.all_horizontal(tests).fill_null(False)).to_numpy()
        if column is not None:
            named = [
                at
                for at, condition in enumerate(self.conditions)
                if column in (condition.column, *condition.columns)
            ]
            used = self.frame["when"].list.concat(self.frame["then"])
            keep &= used.list.eval(pl.element().is_in(named)).list.any().to_numpy()
        return self[keep]

    def sort(self, *by: str | pl.Expr, descending: bool = True) -> "RuleSet":
        """The rules ordered by columns of `to_frame()`, greatest first. Ties keep their order."""
        order = pl.arg_sort_by(by, descending=descending, nulls_last=True, maintain_order=True)
        return self[self._select(order).to_numpy()]

    def _select(self, expression: pl.Expr) -> pl.Series:
        flat = self.to_frame()
        for name in set(expression.meta.root_names()) - set(flat.columns):
            raise unknown("rule column", name, flat.columns)
        return flat.select(expression).to_series()

    def at_step(self, step_seconds: float | None, *, trading: bool = False) -> "RuleSet":
        """The same rules for data with another step. Each lag keeps its duration."""
        if step_seconds == self.step_seconds or self.step_seconds is None or not len(self):
            return replace(self, step_seconds=step_seconds)
        delays = pl.col("^(lag|earliest)$")
        lags = {
            lag: Duration.of_steps(lag, self.step_seconds).steps(step_seconds, trading=trading)
            for column in self.frame.select(delays)
            for lag in column.drop_nulls().unique()
        }
        frame = self.frame.with_columns(delays.replace_strict(lags, return_dtype=pl.Int64))
        merged = sum(1 for old, new in lags.items() if old and not new)
        notes = ("Lags shorter than half of this data's step are counted as 0.",) * bool(merged)
        return replace(self, frame=frame, step_seconds=step_seconds, notes=self.notes + notes)

    def compact(self) -> "RuleSet":
        """The same rules, without the conditions that none of them uses."""
        used = np.unique(np.concatenate([layout.members(self.frame[s])[1] for s in layout.SIDES]))
        if len(used) == len(self.conditions):
            return self
        position = np.zeros(len(self.conditions), dtype=np.int64)
        position[used] = np.arange(len(used))
        frame = layout.renumber(self.frame, position)
        return replace(self, conditions=[self.conditions[at] for at in used.tolist()], frame=frame)

    def __add__(self, other: "RuleSet") -> "RuleSet":
        """The rules of both sets, this one's first. Each lag keeps its duration."""
        if not isinstance(other, RuleSet):
            return NotImplemented
        step = layout.common_step([self.step_seconds, other.step_seconds])
        left, right = self.compact().at_step(step), other.compact().at_step(step)
        conditions = list(dict.fromkeys([*left.conditions, *right.conditions]))
        place = {condition: at for at, condition in enumerate(conditions)}
        frames = [
            layout.renumber(part.frame, np.array([place[c] for c in part.conditions], np.int64))
            for part in (left, right)
        ]
        return RuleSet(
            conditions,
            joining.stacked(frames),
            step,
            joining.settings(self.settings, other.settings),
            self.complete and other.complete,
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.groups or other.groups,
            extra={**other.extra, **self.extra},
        )

    def __len__(self) -> int:
        return self.frame.height

    @overload
    def __getitem__(self, key: int) -> Rule: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | NDArray[Any] | pl.Series) -> "RuleSet": ...
    def __getitem__(self, key: Any) -> "Rule | RuleSet":
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"There is no rule {key} among {len(self)}.")
            return self._rule(self.frame.row(int(key), named=True))
        if not isinstance(key, slice):
            key = np.asarray(key)
            key = np.flatnonzero(key) if key.dtype == np.bool_ else key.astype(np.int64)
        frame = self.frame[key, :]
        # A scorecard is of all the rules together.
        scorecard = self.scorecard if frame.height == len(self) else None
        return replace(self, frame=frame, scorecard=scorecard)

    def __iter__(self) -> Iterator[Rule]:
        return map(self._rule, self.frame.iter_rows(named=True))

    def _rule(self, row: dict[str, Any]) -> Rule:
        when, then = (tuple(self.conditions[at] for at in row.pop(side)) for side in layout.SIDES)
        period, recurring, since, counts = map(row.pop, ("period", "recurring", "since", "counts"))
        earliest = row.pop("earliest", None)
        return Rule(
            when,
            then,
            row.pop("lag"),
            period and (parse_moment(period[0]), parse_moment(period[1])),
            recurring and parse_recurring(recurring),
            None if since is None else parse_moment(since),
            self.step_seconds,
            counts and Counts(**counts),
            row,
            earliest,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleSet) and [*self.json_parts()] == [*other.json_parts()]

    @property
    def _title(self) -> str:
        title = f"{len(self):,} rule{'' if len(self) == 1 else 's'}"
        title += "" if self.complete else " (incomplete)"
        return title + (f", the first {SHOWN}" if len(self) > SHOWN else "")

    def __repr__(self) -> str:
        lines = [
            f"{at:>3}  {rule}" + (f"\n     {rule.figures}" if rule.figures else "")
            for at, rule in enumerate(self[:SHOWN])
        ]
        return "\n".join([self._title, *lines, *self.notes])

    def _repr_html_(self) -> str | None:
        return display.html(self)


Rules = RuleSet | Rule | str | os.PathLike[str] | Iterable[Rule | str]
"""What any call takes as rules."""


def gather(rules: Rules) -> RuleSet | list[Rule]:
    """A set or a file as a set; loose rules as a list, since their lags may await a step."""
    if isinstance(rules, RuleSet):
        return rules
    if isinstance(rules, os.PathLike) or (
        isinstance(rules, str)
        and (rules.lower().endswith(".json") or not re.search(r"(?i)[=<>]| then ", rules))
    ):
        return RuleSet.load(rules)
    several = isinstance(rules, Iterable) and not isinstance(rules, str | Mapping)
    given: list[Any] = list(rules) if several else [rules]  # type: ignore[arg-type]
    if not all(isinstance(rule, str | Rule) for rule in given):
        raise WhenThenError("Rules must be a RuleSet, a rule file, or Rule objects or texts.")
    return [parse_rule(rule) if isinstance(rule, str) else rule for rule in given]
