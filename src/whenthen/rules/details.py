"""What commands add to a rule, each with its type, and what a recount makes stale.

A record is a typed dictionary, the same in Python as in the rule file. Any key that is not named
here is the user's own, and lasts.
"""

from collections.abc import Mapping
from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar

import msgspec
import polars as pl

T = TypeVar("T")
Verdict = Literal["confirmed", "unconfirmed"]
Link = Literal["direct", "indirect", "together"]
OUTSIDE = "Its period lies outside this data, so it is counted over all of the data."


class CountRecord(TypedDict):
    """The five counts."""

    pairs: int
    observed: int
    when: int
    then: int
    both: int


class Earlier(TypedDict, total=False):
    """What a rule had before `check` counted and judged it afresh."""

    pairs: int | None
    observed: int | None
    when: int | None
    then: int | None
    both: int | None
    verdict: Verdict | None
    reason: str | None
    expected: float | None
    recent: CountRecord | None


class Without(TypedDict):
    """How a rule does with one condition dropped."""

    confidence: float | None
    when: int
    both: int


class Criticality(TypedDict):
    """How much one condition matters, by the xNiaARMTS paper's equations 7 to 14."""

    side: Literal["when", "then"]
    rank: int
    column: str
    condition: str
    least: NotRequired[float | None]
    greatest: NotRequired[float | None]
    coverage: float | None
    inclusion: float | None
    amplitude: float | None
    inverse_frequency: float | None
    tightness: float | None
    score: float | None
    without: Without | None


class Stretch(TypedDict):
    """A rule's figures from one time or row to another."""

    start: str | int
    end: str | int
    support: float | None
    confidence: float | None
    base_rate: float | None
    when: int
    both: int


class StabilityWindow(Stretch):
    """One of stability's three windows. It is `partial` if the data covers only some of it."""

    quality: float | None
    partial: bool


class Stability(TypedDict):
    """How far a rule's quality moves when its window does. Lower is steadier."""

    score: float | None
    stable: bool | None
    reason: str | None
    windows: list[StabilityWindow]


class UnitFigures(TypedDict):
    """How a rule fared in one unit of a fleet."""

    unit: str
    counts: CountRecord
    holds: bool
    note: NotRequired[str | None]


class WarningFigures(TypedDict):
    """How an early warning fared. Rule files of version 1 may have only the first four."""

    events: int
    caught: int
    alarms: int
    false_alarms: int
    rows: NotRequired[int]
    by_chance: NotRequired[float | None]
    false_per_week: NotRequired[float | None]
    time_on: NotRequired[float | None]
    median_lead_seconds: NotRequired[float | None]
    median_lead_steps: NotRequired[float | None]
    precision: NotRequired[float | None]
    recall: NotRequired[float | None]
    f1: NotRequired[float | None]


class Detail(Generic[T]):
    """An attribute that reads the detail of its name: None if the rule has none of that type.

    A detail that is `lasting` tells of the rule or its search, and so outlives a recount.
    """

    def __init__(self, *, lasting: bool = False) -> None:
        self.lasting = lasting

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, rule: "Detailed", owner: type) -> T | None:
        value: T | None = rule.details.get(self.name)
        return value if value is not None and self.fits(value) else None

    def fits(self, value: object) -> bool:
        """Whether a value has this type. A user's own key of the same name need not."""
        try:
            msgspec.convert(value, vars(self)["__orig_class__"].__args__[0])
        except msgspec.ValidationError:
            return False
        return True


class Detailed:
    """The details as attributes."""

    details: Mapping[str, Any]

    name = Detail[str](lasting=True)
    verdict = Detail[Verdict]()
    reason = Detail[str]()
    p_value = Detail[float]()
    expected = Detail[float]()
    interval = Detail[list[float]]()
    holdout = Detail[CountRecord]()
    hidden = Detail[str]()
    warning = Detail[WarningFigures]()
    link = Detail[Link](lasting=True)
    via = Detail[list[str]](lasting=True)
    fitness = Detail[float]()
    episodes = Detail[int]()
    recent = Detail[CountRecord]()
    note = Detail[str]()
    earlier = Detail[Earlier]()
    criticality = Detail[list[Criticality]]()
    stability = Detail[Stability]()
    profile = Detail[list[Stretch]]()
    found_in = Detail[int]()
    source_unit = Detail[str]()
    holds_in = Detail[int]()
    units = Detail[list[UnitFigures]]()
    holding = Detail[bool]()


DETAILS: dict[str, Detail[Any]] = {n: d for n, d in vars(Detailed).items() if isinstance(d, Detail)}
_REMEMBERED = ("verdict", "reason", "expected", "recent")


def is_ours(column: pl.Series) -> bool:
    """Whether a column of a rule frame holds a command's detail, and not a key of the user's."""
    if column.name not in DETAILS:
        return False
    if column.name == "note" and column.dtype == pl.String:
        return column.eq(OUTSIDE).all()
    return all(map(DETAILS[column.name].fits, column.drop_nulls().head(1).to_list()))


def set_aside(frame: pl.DataFrame) -> pl.DataFrame:
    """A rule frame ready for other data: its counts and verdict under `earlier`, the stale gone.

    `recent` stays, as a recount replaces it.
    """
    stale = [c.name for c in frame if is_ours(c) and not DETAILS[c.name].lasting]
    remembered = [name for name in _REMEMBERED if name in stale]
    known = pl.any_horizontal(pl.col("counts", *remembered).is_not_null())
    earlier = pl.when(known).then(pl.struct(pl.col("counts").struct.unnest(), *remembered))
    return frame.with_columns(earlier=earlier).drop({*stale} - {"recent", "earlier"})
