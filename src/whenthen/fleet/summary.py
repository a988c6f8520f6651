"""What was understood of a fleet, for the first lines of a command."""

from collections import Counter
from collections.abc import Sequence

from whenthen.fleet.agreement import common_ignored
from whenthen.table.event_lists import events_note
from whenthen.table.steps import left_out_notes
from whenthen.table.table import Table
from whenthen.wording import quantity

SHOWN_NOTES = 5


def fleet_headline(outlines: Sequence[Table], rows: int) -> str:
    """The fleet's size, what it leaves out, and the commonest notes on reading its units."""
    lines = [f"{quantity(len(outlines), 'unit')}, {quantity(rows, 'row')}"]
    lines += left_out_notes(common_ignored(outlines))
    lines += filter(None, [events_note([table.preparation for table in outlines])])
    notes = Counter(note for table in outlines for note in table.notes)
    lines += [f"In {quantity(n, 'unit')}: {note}" for note, n in notes.most_common(SHOWN_NOTES)]
    if len(notes) > SHOWN_NOTES:
        lines.append("For the other notes on reading, run `whenthen inspect` on a unit's file.")
    return "\n".join(lines)
