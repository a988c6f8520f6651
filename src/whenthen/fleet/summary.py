"""What was understood of a fleet, for the first lines of a command."""

import re
from collections.abc import Sequence
from statistics import mode

from whenthen.fleet.agreement import common_ignored
from whenthen.rules.durations import format_steps
from whenthen.table.event_lists import events_note
from whenthen.table.steps import left_out_notes
from whenthen.table.table import Table
from whenthen.wording import quantity

SHOWN_NOTES = 5


def fleet_headline(outlines: Sequence[Table], rows: int) -> str:
    """The fleet's size, what it leaves out, and the commonest notes on reading its units."""
    step = mode(table.axis.step_seconds for table in outlines)
    pace = f"every {format_steps(1, step)}" if step else "no time column (a step is one row)"
    lines = [f"{quantity(len(outlines), 'unit')}, {quantity(rows, 'row')}, {pace}."]
    lines += left_out_notes(common_ignored(outlines))
    lines += filter(None, [events_note([table.preparation for table in outlines])])
    notes: dict[str, list[tuple[str | None, str]]] = {}
    for table in outlines:
        for note in table.notes:  # Notes that differ only in their figures are told once.
            notes.setdefault(re.sub(r"[0-9][0-9,]*|s\b", "", note), []).append((table.unit, note))
    for alike in sorted(notes.values(), key=len, reverse=True)[:SHOWN_NOTES]:
        (unit, note), others = alike[0], len(alike) - 1
        more = f", and likewise in {quantity(others, 'other')}" if others else ""
        lines.append(f"In unit {unit}{more}: {note}")
    if len(notes) > SHOWN_NOTES:
        lines.append("For the other notes on reading, run `whenthen inspect` on a unit's file.")
    return "\n".join(lines)
