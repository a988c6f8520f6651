"""Which rows a search saw, recorded so that the same log is known again, also once it has grown.

A record has `spans` of time, on the scale of `TimeAxis.timeline`, and `marks`: the checksums of
some cells, each with its column and time. Another log has other cells at those times, or none.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from whenthen.arrays import Flags, Integers
from whenthen.judge.timeline import Timeline
from whenthen.table.table import Table

_MARKS = 24


class _Searched(msgspec.Struct):
    spans: list[tuple[int, int]]
    marks: list[tuple[int, str, int]]
    fleet: bool = False
    unit: str | None = None  # Where a fleet was searched unit by unit.


def record(
    units: Sequence[Table], timeline: Timeline | None = None, searched: Flags | None = None
) -> list[dict[str, Any]]:
    """The setting "searched", for a search that saw those slots of a timeline, or all the rows."""
    if timeline is None or searched is None:
        ends = [int(unit.axis.timeline[at]) for unit in units for at in (0, -1)]
        spans = [[min(ends), max(ends)]]
    else:
        order = np.argsort(timeline.position, kind="stable")
        edges = np.flatnonzero(np.diff(searched[order], prepend=False, append=False))
        spans = timeline.position[order[edges.reshape(-1, 2) - np.arange(2)]].tolist()
    marks = []
    for turn in range(_MARKS if units[0].columns else 0):
        unit = units[turn * len(units) // _MARKS]
        # They lie thickest at the start, which a log keeps as it grows, and at the end.
        row = round((1 - np.cos(np.pi * turn / (_MARKS - 1))) / 2 * (len(unit) - 1))
        column = unit.columns[turn % len(unit.columns)]
        marks.append([int(unit.axis.timeline[row]), column, _checksum(unit, column, row)])
    fleet = len(units) > 1
    unit_name = None if fleet else units[0].unit
    return [{"spans": spans, "marks": marks, "fleet": fleet, "unit": unit_name}]


def unseen(settings: Mapping[str, Any], units: Sequence[Table], timeline: Timeline) -> Flags:
    """The slots, of a timeline of these units or of a sample, that no recorded search saw."""
    return _unseen(settings, units, timeline.position)


def unseen_rows(settings: Mapping[str, Any], units: Sequence[Table]) -> Flags:
    """The same for the units' rows, end to end."""
    return _unseen(settings, units, np.concatenate([unit.axis.timeline for unit in units]))


def _unseen(settings: Mapping[str, Any], units: Sequence[Table], positions: Integers) -> Flags:
    new = np.ones(len(positions), dtype=bool)
    named = {unit.unit: [unit] for unit in units if unit.unit is not None}
    for each in _records(settings):
        rivals = named.get(each.unit, []) if each.unit is not None and named else units
        if each.spans and new.any() and _is_same_log(each, rivals):
            starts, ends = np.array(each.spans).T
            latest = np.searchsorted(starts, positions, side="right") - 1
            new &= (latest < 0) | (positions > ends[latest])
    return new


def is_recorded(settings: Mapping[str, Any]) -> bool:
    """Whether a rule file says what its search saw."""
    return bool(_records(settings))


def _records(settings: Mapping[str, Any]) -> list[_Searched]:
    try:
        return msgspec.convert(settings.get("searched", []), list[_Searched])
    except msgspec.ValidationError:
        return []


def _is_same_log(searched: _Searched, units: Sequence[Table]) -> bool:
    """Whether most marks that the units can show are there.

    Any unit of a fleet on a clock counts as seen at those times: units may share their weather.
    """
    if searched.fleet and units[0].axis.wall is not None:
        return True
    votes = []
    for position, column, checksum in searched.marks:
        rows = ((unit, int(np.searchsorted(unit.axis.timeline, position))) for unit in units)
        there = [
            _checksum(unit, column, row) == checksum
            for unit, row in rows
            if column in unit.frame and row < len(unit) and unit.axis.timeline[row] == position
        ]
        votes += [any(there)] if there else []
    return bool(votes) and 4 * sum(votes) >= 3 * len(votes)


def _checksum(table: Table, column: str, row: int) -> int:
    """Of a cell and the few before it, since one cell of a switch proves little."""
    cells = table.frame[column][max(0, row - 7) : row + 1].to_list()
    return zlib.crc32(repr([f"{c:.6g}" if isinstance(c, float) else c for c in cells]).encode())
