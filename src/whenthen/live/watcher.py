"""Rules applied to rows as they arrive."""

import gc
import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec
import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.fleet.cells import names_of
from whenthen.live.delivery import Message
from whenthen.live.engine import Ledger
from whenthen.live.events import Event, EventTable
from whenthen.live.intake import Arrival, Intake, Settled
from whenthen.live.notes import Notes
from whenthen.live.notifier import Notifier, moment_of
from whenthen.live.plan import Plan
from whenthen.live.state import Position, StateFile
from whenthen.live.track import Memory, Told, Track
from whenthen.options.watch import WatchOptions
from whenthen.reading.formats.frames import to_cells
from whenthen.reading.formats.records import from_records
from whenthen.rules import layout
from whenthen.rules.ruleset import Rules, RuleSet

PATIENCE_SECONDS = 10
"""At the end of a stream, how long a receiver may take over each message that waits."""
GRACE_SECONDS = 2
"""How long the rest of a time's rows may take to arrive, before its row is made without them."""
MOST_UNITS = 10_000
"""Each unit keeps rows of its own, so a --by column of readings would exhaust memory."""
_SHAPING = ("by", "episodes", "step", "resample", "entity", "exclude", "compute", "timezone")
"""The options under which a state was counted, and without which it would be wrong."""


class State(msgspec.Struct):
    """What `--state` keeps. `waiting` are each receiver's messages; its URL is never kept."""

    settled: Settled = msgspec.field(default_factory=Settled)
    by: str | None = None
    units: list[tuple[str | None, Memory]] = []
    skipped: int = 0
    waiting: list[list[Message]] = []
    position: Position = msgspec.field(default_factory=Position)


class Watcher:
    """Takes rows, and gives an event when a rule fires and another when its outcome is known.

    It takes the options of `whenthen watch` as keywords. An event is a dict with the keys `event`
    ("fired", then "held", "failed" or "unknown"), `rule`, `time`, `due`, `name` and `readings`, and
    with `by`, `unit`. Broken and late rows are counted in `skipped` and described in `notes`, which
    keeps the latest hundred.

    >>> watcher = Watcher("wind < 3 => humidity >= 85 after 5min")
    >>> (event,) = watcher.feed({"time": "2026-04-01 10:00", "wind": 2, "humidity": 70})
    >>> event["event"], event["due"], event["readings"]
    ('fired', '2026-04-01T10:05:00', {'wind': 2.0})
    >>> watcher.feed({"time": "2026-04-01 10:05", "wind": 6, "humidity": 90})[0]["event"]
    'held'
    >>> watcher.record()[0].counts
    Counts(pairs=1, observed=1, when=1, then=1, both=1)
    """

    def __init__(self, rules: Rules, **options: Any) -> None:
        self.options = chosen = WatchOptions.build(options)
        self.plan = plan = Plan(rules, chosen)
        self.rules, self.log = plan.rules, Notes()
        self._file = None if chosen.state is None else StateFile(chosen.state, State, _digest(plan))
        state = (self._file and self._file.load()) or State(by=chosen.by)
        self.notes, self.log.skipped = self.log.latest, state.skipped
        self.by, self.position = state.by, state.position
        self.intake = Intake(plan, state.settled, self.log, self._alert)
        self.notifier = Notifier(plan, self.log.say, state.waiting)
        self._tracks = {unit: self._track(unit, memory) for unit, memory in state.units}
        self._heard: dict[str | None, float] = dict.fromkeys(self._tracks, time.monotonic())
        self._closed, self._sends, self._latest = False, True, 0.0
        self._saved: object = None
        if not len(self.rules):
            self.log.say("There are no rules, so nothing will fire.")

    def feed(self, rows: Any) -> list[Event]:
        """The events that some rows bring: one as a dict, a list of them, or a frame."""
        events = self._dicts(_batch(rows))
        self.save()
        return events

    def close(self, rows: Any = ()) -> list[Event]:
        """End the stream, after any last rows, and wait for the messages that are on their way.

        Outcomes that no row settled are "unknown". With `state` they stay open for the next run.
        """
        if self._closed and not len(rows):
            return []
        events = self._dicts(_batch(rows)._replace(last=True))
        self.stop(PATIENCE_SECONDS)
        return events

    def record(self, unit: object = None) -> RuleSet:
        """The rules with their counts so far, their `earlier` ones, and `holding`.

        With `by` they are those of one `unit`; or else summed, and holding if they do in all.
        """
        if unit is not None and str(unit) not in self._tracks:
            raise unknown("unit", str(unit), self.units)
        tracks = [*self._tracks.values()] if unit is None else [self._tracks[str(unit)]]
        ledgers = [track.memory.ledger for track in tracks]
        rules = tracks[0].paced.as_set if tracks else self.rules
        counts = sum((ledger.counts for ledger in ledgers), Ledger.no_counts(len(rules)))
        holding = [not any(own.health[at].stopped for own in ledgers) for at in range(len(rules))]
        rules = rules.set_aside()
        frame = rules.frame.drop("recent", strict=False).with_columns(
            counts=layout.counts_column(counts),
            episodes=pl.Series(counts[:, -1]),
            holding=pl.Series(holding, dtype=pl.Boolean),
        )
        return replace(rules, frame=frame, notes=())

    @property
    def rows(self) -> int:
        """How many rows have been taken."""
        return sum(track.memory.rows for track in self._tracks.values())

    @property
    def skipped(self) -> int:
        """How many rows have been passed over."""
        return self.log.skipped

    @property
    def units(self) -> list[str]:
        """With `by`, the units that have been seen."""
        return [unit for unit in self._tracks if unit is not None]

    def events(self, batch: Arrival) -> Iterator[EventTable]:
        """The events of a batch, in bulk. An empty one lets time pass."""
        if self._closed:
            raise WhenThenError("This Watcher is closed. Make a new one for more rows.")
        self._closed = batch.last
        batch = batch._replace(last=batch.last and self._file is None)
        now, first = time.monotonic(), next((t.memory for t in self._tracks.values()), None)
        if len(batch.cells):
            self._sends, self._latest = not batch.old, now
            self.intake.check_header(batch, first.shape.keys if first else ())
        batch = batch._replace(cells=self.intake.admitted(batch, self.by or self.plan.mined_by))
        if parts := self._by_unit(batch):
            self._heard |= dict.fromkeys(parts, now)
            self.notifier.hear(() if batch.old else parts)
        for unit in parts if parts and not batch.last else self._tracks:
            own = batch._replace(cells=parts.get(unit, batch.cells[:0]))
            idle = max(0, now - self._heard[unit] - GRACE_SECONDS)
            for told in self._tracks[unit].take(own, idle=idle):
                self._tell(told, self._tracks[unit])
                yield from filter(None, [told.events])
        self.log.end_batch()
        steady = first is None or first.shape.spacing.events is None
        self.notifier.listen(first.step if first else self.plan.given_step, steady=steady)

    def save(self, *, only_changes: bool = False) -> None:
        """Write the state file, if there is one."""
        if self._file is None:
            return
        waiting = self.notifier.waiting()
        progress = (self._latest, self.rows, self.position.place, waiting)
        if not only_changes or progress != self._saved:
            units = [(unit, track.memory) for unit, track in self._tracks.items()]
            settled, self._saved = self.intake.settled, progress
            self._file.save(State(settled, self.by, units, self.skipped, waiting, self.position))

    def stop(self, patience: float) -> None:
        """Give each message that waits so many seconds, and save the state."""
        self.save()
        self.notifier.close(patience)
        self.save()

    def _dicts(self, batch: Arrival) -> list[Event]:
        events: list[Event] = []
        # Python's search for cycles would go through the new dicts again and again, and find none.
        collecting = gc.isenabled()
        gc.disable()
        try:
            for found in self.events(batch):
                events += found.dicts()
        finally:
            if collecting:
                gc.enable()
        return events

    def _by_unit(self, batch: Arrival) -> dict[str | None, pl.DataFrame]:
        """Each unit's cells. A unit that is new gets its track."""
        cells = batch.cells
        if cells.is_empty():
            return {}
        if self.by is None and not self._tracks:
            self.by = self.intake.unit_column(batch)
        parts: dict[str | None, pl.DataFrame] = {None: cells}
        if self.by is not None:
            parts = self._split(cells, self.by, batch)
        for unit in (unit for unit in parts if unit not in self._tracks):
            if len(self._tracks) == MOST_UNITS:
                raise WhenThenError(
                    f"{self.by!r} has over {MOST_UNITS:,} values. Give --by the column that says "
                    "which machine or site a row is from, or share the units among several watches."
                )
            self._tracks[unit] = self._track(unit, Memory.new(self.plan, self.intake))
        return parts

    def _split(
        self, cells: pl.DataFrame, by: str, batch: Arrival
    ) -> dict[str | None, pl.DataFrame]:
        if by not in cells and not self._tracks and (batch.header or batch.last):
            raise unknown("column", by, cells.columns)
        readable = by in cells and not cells[by].dtype.is_nested()
        units = names_of(cells[by]) if readable else pl.lit(None, pl.String).alias(by)
        dated = self.intake.form is not None and by in self.intake.form.columns
        parts = cells.with_columns(units).partition_by(by, as_dict=True, include_key=dated)
        for _ in range(len(parts.pop((None,), ()))):
            self.log.skip(f"a row with no {by}")
        return {unit: part for (unit,), part in parts.items()}

    def _track(self, unit: str | None, memory: Memory) -> Track:
        return Track(unit, memory, self.plan, self.intake, self.log)

    def _tell(self, told: Told, track: Track) -> None:
        if told.alarms and self._sends:
            self.notifier.alarms(told.alarms.dicts())
        elif not self._sends:
            track.memory.ledger.pauses.clear()  # An alarm that is still on has not been told.
        for event in told.turns.dicts() if told.turns else ():
            usual = track.memory.ledger.health[event["rule"]].confidence
            how = "has stopped holding" if event["event"] == "stopped" else "holds again"
            where = "" if track.unit is None else f" in {track.unit}"
            text = (
                f"Rule {event['rule']} {how}{where} as of {moment_of(event['time'])}; its "
                f"confidence was {usual:.0%}: {self.plan.sentences[event['rule']]}"
            )
            self.log.say(text)
            if self._sends:
                self.notifier.turn(event, text)

    def _alert(self, title: str, body: str) -> None:
        self.notifier.announce(title, body, "failure", send=self._sends)


def _batch(rows: Any) -> Arrival:
    """The cells of one row, a list of rows or a frame."""
    if getattr(rows, "ndim", 2) == 1 and hasattr(rows, "to_dict"):  # A row of a pandas frame.
        rows = ({"time": rows.name} if hasattr(rows.name, "year") else {}) | rows.to_dict()
    rows = [rows] if isinstance(rows, Mapping) else rows
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        return Arrival(from_records(rows) if rows else pl.DataFrame())
    if not hasattr(rows, "shape"):
        raise WhenThenError("Give a row as a dict of its cells, a list of those, or a frame.")
    cells = to_cells(rows) if len(rows) else pl.DataFrame()
    return Arrival(cells, cells.columns)


def _digest(plan: Plan) -> str:
    job = [*plan.sentences, *(getattr(plan.options, name) for name in _SHAPING)]
    return hashlib.sha256(msgspec.json.encode(job)).hexdigest()
