"""How far back a signal reads."""

from whenthen.rules.chains import Node
from whenthen.table.axis import TimeAxis


def look_back(signal: Node, axis: TimeAxis) -> int:
    """How many steps back a signal reads."""
    return signal.look_back(axis.step_seconds)
