"""The columns in which a rule set is kept, and ways in and out of them."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers
from whenthen.errors import WhenThenError
from whenthen.rules import measures
from whenthen.rules.condition import Condition
from whenthen.rules.durations import MAX_STEPS, SECOND, Duration
from whenthen.rules.rule import Counts, Moment, Rule, format_moment

SIDES = ("when", "then")
COUNTS = pl.Struct(dict.fromkeys(Counts._fields, pl.Int64))
CORE: dict[str, Any] = {
    "when": pl.List(pl.UInt32),
    "then": pl.List(pl.UInt32),
    "lag": pl.Int64,
    "period": pl.List(pl.String),
    "recurring": pl.String,
    "since": pl.String,
    "counts": COUNTS,
}
"""Every set has these. Moments are ISO text, or Int64 row numbers. Details may follow, and so
may `earliest`, in a set where some rule has a range of delays."""


def earliest(frame: pl.DataFrame) -> Integers:
    """The nearer end of each rule's range of delays; -1 for a rule with one lag."""
    if "earliest" not in frame:
        return np.full(frame.height, -1)
    return frame["earliest"].fill_null(-1).to_numpy()


def blank(dtype: Any, height: int) -> pl.Series:
    """A column of nulls."""
    return _null(dtype).new_from_index(0, height)


@cache
def _null(dtype: Any) -> pl.Series:
    return pl.Series([None], dtype=dtype)


def assemble(**columns: pl.Series) -> pl.DataFrame:
    """A rule frame from some columns; the other core columns are null."""
    height = max(map(len, columns.values()), default=0)
    nulls = {name: blank(dtype, height) for name, dtype in CORE.items() if name not in columns}
    return pl.DataFrame(dict.fromkeys(CORE) | nulls | columns)


def counts_column(counts: NDArray[Any], known: Flags | None = None) -> pl.Series:
    """Structs of counts from an array of shape (rules, 5 or more); null where not `known`."""
    if known is not None and not known.any():
        return blank(COUNTS, len(counts))
    fields = {name: counts[:, at].astype(np.int64) for at, name in enumerate(Counts._fields)}
    column = pl.DataFrame(fields).to_struct("counts")
    return (
        column if known is None else pl.select(pl.when(pl.Series(known)).then(column)).to_series()
    )


def side_column(positions: NDArray[Any]) -> pl.Series:
    """Lists of condition positions from an array of shape (rules, slots), -1 where unused."""
    if not positions.size:
        return pl.Series([[]] * len(positions), dtype=CORE["when"])
    flat = pl.Series(positions.ravel()).cast(pl.UInt32, strict=False)
    lists = flat.reshape(positions.shape).arr.to_list()
    if not flat.null_count():
        return lists
    # A filter is slow to start, and quick on many rules.
    return (
        lists.list.filter(pl.element().is_not_null())
        if len(lists) > 300
        else lists.list.drop_nulls()
    )


def period_column(starts: pl.Series, ends: pl.Series) -> pl.Series:
    """Pairs of moments; null where the start is."""
    both = pl.DataFrame({"start": starts, "end": ends})
    return both.select(period=pl.when(starts.is_not_null()).then(pl.concat_list(pl.all())))[
        "period"
    ]


def members(side: pl.Series) -> tuple[Integers, Integers]:
    """For each condition on a side, rule by rule: its rule and its position in `conditions`."""
    rules = np.repeat(np.arange(len(side)), side.list.len().to_numpy())
    return rules, side.explode().drop_nulls().to_numpy().astype(np.int64)


def padded(side: pl.Series) -> Integers:
    """The inverse of `side_column`."""
    lengths = side.list.len().to_numpy()
    used = np.arange(lengths.max(initial=1)) < lengths[:, None]
    positions = np.full(used.shape, -1)
    positions[used] = members(side)[1]
    return positions


def renumber(frame: pl.DataFrame, position: Integers) -> pl.DataFrame:
    """The frame with each condition moved to a new position."""
    moved = np.append(position, -1)
    return frame.with_columns(side_column(moved[padded(frame[s])]).alias(s) for s in SIDES)


def joined(texts: pl.Series, side: pl.Series, separator: str) -> pl.Series:
    """For each rule, the texts of one side's conditions, joined."""
    lookup = pl.concat([texts.cast(pl.String), pl.Series([None], dtype=pl.String)])
    slots = pl.DataFrame({str(at): lookup.gather(slot) for at, slot in enumerate(padded(side).T)})
    together = pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)
    return slots.select(together.alias(side.name)).to_series()


def with_measures(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with the measures after the counts."""
    derived = [measures.column(name) for name in measures.FORMULAS]
    if "recent" in frame:
        derived.append(measures.column("confidence", "recent").alias("confidence_since"))
    return frame.select(*CORE, *derived, pl.exclude(*CORE))


def flatten(conditions: Sequence[Condition], frame: pl.DataFrame) -> pl.DataFrame:
    """One plain column for each fact. Details that are lists stay lists."""
    texts = pl.Series(list(map(str, conditions)), dtype=pl.String)
    flat = []
    for column in with_measures(frame):
        name = column.name
        if name in SIDES:
            flat.append(joined(texts, column, " and "))
        elif name == "period":
            flat += [column.list.first().alias("start"), column.list.last().alias("end")]
        elif isinstance(column.dtype, pl.Struct):
            for part in column.struct.unnest():
                label = f"{part.name}_count" if part.name in SIDES else part.name
                flat.append(part.alias(label if name == "counts" else f"{name}_{label}"))
        else:
            flat.append(column)
    named: dict[str, pl.Series] = {}
    for column in flat:
        name = column.name
        while name in named:  # A user's own key may repeat one of ours, which come first.
            name += "_"
        named[name] = column
    return pl.DataFrame(named)


def from_rules(
    rules: Sequence[Rule], step_seconds: float | None, *, trading: bool = False
) -> tuple[list[Condition], pl.DataFrame, float | None]:
    """The conditions, frame and step of some rules, each checked for sense.

    A lag with no step of its own is in `step_seconds`, if that is given.
    """
    own = {rule.step_seconds for rule in rules if rule.step_seconds}
    if step_seconds is None and own:
        if any(rule.lag and rule.step_seconds is None for rule in rules):
            raise WhenThenError("Some lags are steps and some are durations. Use one or the other.")
        step_seconds = common_step(own)
    position: dict[Condition, int] = {}
    columns: dict[str, list[Any]] = {name: [] for name in CORE}
    nearer: list[int | None] = []

    def moved(steps: int, rule: Rule) -> int:
        if rule.step_seconds in (None, step_seconds):
            return steps
        return Duration.of_steps(steps, rule.step_seconds).steps(step_seconds, trading=trading)

    for rule in rules:
        _validate(rule)
        nearer.append(rule.earliest and moved(rule.earliest, rule))
        for side, conditions in zip(SIDES, (rule.when, rule.then), strict=True):
            columns[side].append([position.setdefault(c, len(position)) for c in conditions])
        columns["lag"].append(moved(rule.lag, rule))
        columns["period"].append(rule.period and [_stored(moment) for moment in rule.period])
        columns["recurring"].append(rule.recurring and str(rule.recurring))
        columns["since"].append(None if rule.since is None else _stored(rule.since))
        columns["counts"].append(rule.counts and rule.counts._asdict())
    for condition in position:
        condition.validate()
    moments = [*columns["since"], *(m for period in columns["period"] for m in period or ())]
    schema = moment_schema({type(moment) for moment in moments if moment is not None})
    frame = pl.DataFrame(columns, schema=schema)
    if any(steps is not None for steps in nearer):
        frame = frame.with_columns(earliest=pl.Series(nearer, dtype=pl.Int64))
    if any(rule.details for rule in rules):
        frame = frame.hstack(
            pl.DataFrame([dict(r.details) for r in rules], infer_schema_length=None)
        )
    return list(position), frame, plain_step(step_seconds)


def common_step(steps: Iterable[float | None]) -> float | None:
    """The longest step that all the known ones are whole numbers of; None if none is known."""
    return plain_step(math.gcd(*(round(step * SECOND) for step in steps if step)) / SECOND or None)


def plain_step(seconds: float | None) -> float | None:
    """A step as an integer if it is whole, so that it is always written alike."""
    return int(seconds) if seconds and seconds % 1 == 0 else seconds


def moment_schema(types: set[type]) -> dict[str, Any]:
    """The core columns' types, for moments that are all text or all row numbers."""
    if len(types) > 1:
        raise WhenThenError(
            "Some periods are times and some are row numbers. Use one or the other."
        )
    return CORE | ({"period": pl.List(pl.Int64), "since": pl.Int64} if int in types else {})


def validate_period(start: Moment, end: Moment) -> None:
    """Refuse a period that runs backward or whose ends cannot be compared."""
    try:
        ordered = start <= end  # type: ignore[operator]
    except TypeError:
        ordered = False
    if not ordered:
        raise WhenThenError(
            f"The period {format_moment(start)} to {format_moment(end)} must have its earlier end "
            "first, and both ends written alike."
        )


def _validate(rule: Rule) -> None:
    if not (rule.when and rule.then and 0 <= (rule.earliest or 0) <= rule.lag <= MAX_STEPS):
        raise WhenThenError("A rule needs a condition on each side and a lag of zero or more.")
    if rule.period:
        validate_period(*rule.period)


def _stored(moment: Moment) -> str | int:
    return format_moment(moment) if isinstance(moment, datetime) else moment
