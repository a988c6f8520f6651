"""A broker's messages to rows: each is a row in JSON, or a reading on its sensor's own topic."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from whenthen.errors import WhenThenError
from whenthen.live.silence import Habit, Pulse
from whenthen.reading.names import names_time
from whenthen.reading.times.spellings import is_date

Row = dict[str, Any]

ARRIVAL = "arrival time"
"""The time column of rows that tell no time themselves."""
ROUND_SECONDS = 1.0
"""How long the other sensors are waited for, once one has reported."""
LEEWAY = 0.25
"""The share of a step by which a round of readings may come early or late, and still be its row."""


class Board(msgspec.Struct):
    """One unit's latest readings. Its times are Unix times of arrival."""

    values: Row = {}
    habits: dict[str, Habit] = {}
    own_time: Row = {}  # The cells in which the latest readings told their time, if they did.
    fresh: set[str] = set()  # The sensors that have reported since the last row.
    begun: float = 0.0  # When the first of those did.
    due: float | None = None  # When the next row is, while rows are made on a step.


@dataclass
class Topics:
    """Readings are held, and make a row each `step` seconds, or else whenever sensors report.

    A dead sensor's reading is missing.
    `wanted` are the columns that the rules read, `times` those that may hold the time, and `entity`
    is a long table's key. Rows that tell no time are stamped on arrival, if `stamps`.
    """

    pattern: str
    wanted: Collection[str]
    times: Collection[str]
    entity: str | None
    by: str | None
    step: float | None
    stamps: bool
    skip: Callable[[str], None]
    boards: dict[str, Board]

    def __post_init__(self) -> None:
        self._rows: list[Row] = []
        self._homes: dict[str, str] = {}  # Each sensor's topic.
        self._pulses: dict[str, Pulse] = {}
        levels = self.pattern.split("/")
        self._wild = next((at for at, level in enumerate(levels) if level in ("+", "#")), None)

    def take(self, topic: str, payload: bytes, now: float, *, retained: bool) -> None:
        """Take in a message. A retained one is from before: it sets readings, and makes no row."""
        try:
            content = _decoded(payload)
        except (ValueError, RecursionError):
            self.skip(f"the message {payload[:80]!r} on {topic!r}, which is not JSON or a reading")
            return
        several = isinstance(content, list) and all(isinstance(row, dict) for row in content)
        for part in content if several else [content]:
            self._take(topic, part if isinstance(part, dict) else {"value": part}, now, retained)

    def rows(self, now: float) -> list[Row]:
        """The rows that are complete by now."""
        for unit, board in self.boards.items():
            self._lapse(unit, board, now)
            if board.due is None:
                ripe = bool(board.fresh) and now - board.begun >= ROUND_SECONDS
            else:
                ripe = now >= board.due + LEEWAY * (self.step or 0)
            if ripe:
                self._make_row(unit, board)
        rows, self._rows = self._rows, []
        return rows

    def _take(self, topic: str, row: Row, now: float, retained: bool) -> None:
        own_time = {key: cell for key, cell in row.items() if self._tells_time(key, cell)}
        readings = {key: cell for key, cell in row.items() if key not in own_time}
        levels = topic.split("/")
        long = self.entity in row
        if alone := "value" in row and not long and not any(name in row for name in self.wanted):
            sensor = self._sensor(levels, row)
            readings = {sensor: row["value"]}
            if f"/{topic}".endswith(f"/{sensor}"):
                levels = levels[: -1 - sensor.count("/")]
        unit = ""
        if self.by is not None:
            named = row.get(self.by)
            unit = "/".join(levels[self._wild :] or levels) if named is None else str(named)
        for name in () if long or self.by else readings.keys() & self.wanted:
            if (other := self._homes.setdefault(name, topic)) != topic:
                raise WhenThenError(
                    f"{name!r} comes on both {other!r} and {topic!r}. To follow each as a unit, "
                    "give --by unit; or narrow the topic."
                )
        if alone or not (self._wild is None or self._complete(readings) or long):
            self._post(unit, readings, own_time, now, retained)
        elif not retained:
            self._rows.append(self._row(unit, readings, own_time, now))

    def _post(self, unit: str, readings: Row, own_time: Row, now: float, retained: bool) -> None:
        board = self.boards.setdefault(unit, Board())
        if retained:
            board.values |= readings
            return
        self._lapse(unit, board, now)
        self._pulses.setdefault(unit, Pulse(now)).beat(now)
        repeated = not own_time and board.due is None and board.fresh & readings.keys()
        if board.fresh and (own_time != board.own_time or repeated):
            self._make_row(unit, board)
        board.begun = board.begun if board.fresh else now
        board.values, board.own_time = board.values | readings, own_time
        board.fresh |= readings.keys()
        for name, reading in readings.items():
            board.habits.setdefault(name, Habit()).note(now, reading)
        ripe = board.due is None or now >= board.due - LEEWAY * (self.step or 0)
        if ripe and self._complete(board.fresh):
            self._make_row(unit, board)

    def _lapse(self, unit: str, board: Board, now: float) -> None:
        """Leave a gap where every sensor was silent, or the watch itself was not running."""
        pulse = self._pulses.get(unit)
        missed = board.due is not None and now > board.due + max(self.step or 0, ROUND_SECONDS)
        if missed or pulse is None or pulse.overdue(now, self.step):
            board.due = None

    def _make_row(self, unit: str, board: Board) -> None:
        time = board.due or board.begun
        whole = self.step is not None and self.step % 1 == 0
        dead = [name for name, habit in board.habits.items() if habit.is_dead(time, self.step)]
        readings = board.values | dict.fromkeys(dead)
        self._rows.append(self._row(unit, readings, board.own_time, time, whole=whole))
        board.fresh = set()
        board.due = time + self.step if self.step and not board.own_time else None

    def _row(
        self, unit: str, readings: Row, own_time: Row, arrival: float, *, whole: bool = False
    ) -> Row:
        if self.stamps and not own_time:
            stamp = datetime.fromtimestamp(arrival).astimezone()
            own_time = {ARRIVAL: stamp.isoformat(timespec="seconds" if whole else "microseconds")}
        return own_time | readings | ({self.by: unit} if self.by else {})

    def _tells_time(self, key: str, cell: Any) -> bool:
        dated = isinstance(cell, str) and is_date(cell)
        return key in self.times or (key not in self.wanted and (dated or names_time(key)))

    def _sensor(self, levels: list[str], row: Row) -> str:
        """What the rules name of the topic's ends and the message's words; or its last level."""
        ends = ("/".join(levels[at:]) for at in range(len(levels)))
        words = (cell for key, cell in row.items() if key != "value" and isinstance(cell, str))
        return next((name for name in (*ends, *words) if name in self.wanted), levels[-1])

    def _complete(self, keys: Collection[str]) -> bool:
        return all(name in keys or name.partition(".")[0] in keys for name in self.wanted)


def _decoded(payload: bytes) -> Any:
    """JSON, or a bare word such as `on`."""
    text = payload.decode().strip()
    try:
        content = json.loads(text)
    except ValueError:
        if text.startswith(("{", "[")):
            raise
        return text or None
    json.dumps(content, ensure_ascii=False).encode()  # It refuses half of a surrogate pair.
    return content
