"""Events as arrays, and as dicts or JSON lines."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whenthen.arrays import Flags, Integers
from whenthen.live import kernels
from whenthen.live.cadence import due
from whenthen.live.plan import Paced, Plan
from whenthen.rules.cursor import printable
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors

Event = dict[str, Any]

NAMES = ("", "fired", "held", "failed", "unknown", "stopped", "resumed")
FIRED, HELD, FAILED, UNKNOWN, STOPPED, RESUMED = range(1, len(NAMES))
CHUNK_BYTES = 2**19
"""How much is written at once: little enough to stay in the processor's cache."""
TIME = 0
"""The number of the field that holds an event's own time."""


class EventGrid(NamedTuple):
    """Events of some rules at some rows. `known` has the row at which each can be told."""

    rules: Integers
    kinds: NDArray[np.int8]  # (rules, rows), and 0 where there is no event.
    rows: Integers
    known: Integers


class Form:
    """What each rule's events hold. Its fields are the time, a due time and its readings.

    Fields are numbered for all rules at once: the time, each lag's due time, and the readings.
    """

    def __init__(self, plan: Plan, paced: Paced, unit: str | None) -> None:
        self.plan, self.paced, self.lags = plan, paced, [group.lag for group in paced.groups]
        self.unit = {} if unit is None else {"unit": unit}
        self.first_reading = 1 + len(self.lags)
        widest = max(map(len, plan.readings_of), default=0)
        self.fields = np.full((len(plan.names), 3 + widest), -1, np.int32)  # Each ends in -1.
        self.fields[:, 0] = TIME
        for at, group in enumerate(paced.groups):
            self.fields[group.members, 1] = 1 + at
        for rule, own in enumerate(plan.readings_of):
            self.fields[rule, 2 : 2 + len(own)] = np.add(own, self.first_reading)
        every = range(self.first_reading + len(plan.readings))
        self.users = [np.flatnonzero((self.fields == field).any(axis=1)) for field in every]
        firsts: dict[tuple[int, ...], int] = {}
        alike = [firsts.setdefault(tuple(own), at) for at, own in enumerate(plan.readings_of)]
        self.first_alike = np.array(alike, np.int64)  # The first rule with the same readings.
        self.keys = [[plan.readings[at].name for at in own] for own in plan.readings_of]

    @cached_property
    def blanks(self) -> NDArray[Any]:
        """An event of each kind and rule, with its fields still to fill in."""
        times = {"time": None, "due": None} | self.unit
        named = [{"rule": at, **times, "name": name} for at, name in enumerate(self.plan.names)]
        return np.array(
            [[{"event": kind, **own, "readings": None} for own in named] for kind in NAMES]
        )

    @cached_property
    def texts(self) -> pl.Series:
        """The kinds' openings, then for each rule the JSON before each field and after the last."""
        texts = [f'{{"event": "{name}", "rule": ' for name in NAMES]
        for rule, (name, keys) in enumerate(zip(self.plan.names, self.keys, strict=True)):
            fixed = _json(self.unit | {"name": name})[1:-1]
            own = [f'{rule}, "time": ', ', "due": ', f', {fixed}, "readings": {{{_json(keys[0])}: ']
            own += [*(f", {_json(key)}: " for key in keys[1:]), "}}\n"]
            texts += own + [""] * (self.fields.shape[1] - len(own))
        return pl.Series(texts)


@dataclass(frozen=True, eq=False)
class EventTable:
    """Events in order. They share few times and readings, each of which is written out once."""

    form: Form
    table: NDArray[np.int32]  # (events, 3): kind, rule and row.
    values: list[pl.Series]
    places: NDArray[np.int32]  # (rows, fields): where each is among the `values`, end to end.

    @classmethod
    def of(
        cls, parts: Sequence[EventGrid], form: Form, vectors: Vectors, *, paced: bool
    ) -> "EventTable | None":
        """The parts' events by the row that made them known, and then in the order given."""
        rows = len(vectors.table)
        told, sizes = np.zeros((len(form.fields), rows), np.bool_), np.zeros(rows + 2, np.int64)
        for part in parts:
            marks = part.kinds != 0
            np.add.at(sizes, part.known, marks.sum(axis=0, dtype=np.int32).astype(np.int64))
            if len(part.rows):
                span = slice(part.rows[0], part.rows[-1] + 1)
                unbroken = span.stop - span.start == len(part.rows)
                told[(part.rules, span) if unbroken else np.ix_(part.rules, part.rows)] |= marks
        if not sizes.any():
            return None
        table, free = np.empty((sizes.sum() + 1, 3), np.int32), np.cumsum(sizes) - sizes
        for part in parts:
            kernels.suited(kernels.deal, part.kinds.size)(*part, free, table)
        used = [np.logical_or.reduce(told[users]) for users in form.users]
        return cls(form, table[:-1], *_values(form, used, vectors, paced=paced))

    def dicts(self) -> list[Event]:
        """An object for each event. Copying a blank one is quicker than building it."""
        kinds, rules, rows = self.table.T
        cells = (series.to_list() for series in self.values)
        values = np.concatenate([np.fromiter(own, object, len(own)) for own in cells])
        times, dues = (
            values[self.places[rows, self.form.fields[rules, at]]].tolist() for at in (0, 1)
        )
        events = list(map(dict.copy, self.form.blanks[kinds, rules].tolist()))
        readings = self._readings(values).tolist()
        for event, time, later, own in zip(events, times, dues, readings, strict=True):
            event["time"], event["due"], event["readings"] = time, later, own
        return events

    def _readings(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each event's readings by name. Events that have the same ones share them."""
        _, rules, rows = self.table.T
        told = np.zeros((len(self.form.fields), len(self.places)), np.bool_)
        rules = self.form.first_alike[rules]
        told[rules, rows] = True
        found = np.empty(told.shape, object)
        for rule in np.flatnonzero(told.any(axis=1)):
            own, keys = np.flatnonzero(told[rule]), self.form.keys[rule]
            named = list(map(dict.copy, repeat(dict.fromkeys(keys), len(own))))
            for key, field in zip(keys, self.form.fields[rule, 2:], strict=False):
                for readings, value in zip(
                    named, values[self.places[own, field]].tolist(), strict=True
                ):
                    readings[key] = value
            found[rule, own] = np.fromiter(named, object, len(own))
        return np.asarray(found[rules, rows])

    def json_lines(self) -> Iterator[memoryview]:
        """A line for each event, some thousands at a time. Each part overwrites the one before."""
        texts, fields = self.form.texts, self.form.fields
        times, *readings = self.values
        pieces = pl.concat([texts, _plain_json(times), *map(_as_json, readings)])
        before = len(NAMES) + np.arange(fields.size, dtype=np.int32).reshape(fields.shape)
        lengths = pieces.str.len_bytes().to_numpy()
        starts, spare = np.append(0, np.cumsum(lengths)).astype(np.uint32), bytes(kernels.STRIDE)
        text = np.frombuffer(pieces.str.join().cast(pl.Binary).item() + spare, np.uint8)
        longest = int(lengths[before].sum(axis=1).max() + lengths[: len(NAMES)].max())
        longest += fields.shape[1] * int(lengths[len(texts) :].max())
        count = min(1 + CHUNK_BYTES // longest, len(self.table))
        lines = np.empty(count * longest + len(spare), np.uint8)
        layout = np.stack([before, fields], axis=2), self.places + len(texts), starts
        views = kernels.windows(text), kernels.windows(lines)
        paste = kernels.suited(kernels.paste, len(self.table) * fields.shape[1])
        for at in range(0, len(self.table), count):
            yield lines.data[: paste(self.table[at : at + count], *layout, *views)]


def _values(
    form: Form, used: list[Flags], vectors: Vectors, *, paced: bool
) -> tuple[list[pl.Series], NDArray[np.int32]]:
    """Each field's values at the rows that use it, and their places. The times come as one."""
    axis, rows = vectors.table.axis, [np.flatnonzero(mask) for mask in used]
    timed = zip(rows, [0, *form.lags], strict=False)
    labels, positions = _labels([due(axis.take(own), lag) for own, lag in timed])
    values, places = [labels], np.zeros((len(axis), len(used)), np.int32)
    for field, lag in enumerate([0, *form.lags]):
        own, positions = np.split(positions, [len(rows[field])])
        places[rows[field], field] = own if paced or not lag else len(labels) - 1
    taken = len(labels)
    for field, reading in enumerate(form.plan.readings, form.first_reading):
        if len(rows[field]):
            values.append(reading.values(vectors, rows[field]))
            places[rows[field], field] = taken + np.arange(len(rows[field]))
            taken += len(rows[field])
    return values, places


def _labels(axes: list[TimeAxis]) -> tuple[pl.Series, Integers]:
    """The times of several axes of one stream, then a null; and where each row's is among them."""
    ticks, wall, offsets = (
        None if getattr(axes[0], name) is None else np.concatenate([getattr(a, name) for a in axes])
        for name in ("ticks", "wall", "offsets")
    )
    assert ticks is not None
    positions = np.arange(len(ticks))
    if wall is not None and (offsets is None or offsets.min() == offsets.max()):
        # Most times come up at several lags, and writing one out is the slow part.
        wall, positions = np.unique(wall, return_inverse=True)
    rows = np.append(np.arange(positions.max() + 1), -1)
    return TimeAxis(axes[0].kind, ticks, 1, None, wall, offsets).labels(rows), positions


def _plain_json(values: pl.Series) -> pl.Series:
    """Numbers, or text that needs no escapes."""
    text = values.cast(pl.String) if values.dtype.is_numeric() else '"' + values + '"'
    return text.fill_null("null")


def _as_json(values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric():
        return _plain_json(values)
    if values.dtype != pl.String:
        return pl.Series(list(map(_json, values.to_list())), dtype=pl.String)
    labels = values.unique()
    return values.replace_strict(labels, pl.Series(list(map(_json, labels)), dtype=pl.String))


def _json(value: Any) -> str:
    """JSON in which no character can steer a terminal."""
    return printable(json.dumps(value, ensure_ascii=False))
