"""What a unit of a fleet must know of the others, to be read as they are."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Membership:
    """A unit's `name`, the `names` of all the fleet's units, and the column `by` that held them.

    `step` is the step of an event log that was cut into units, chosen on the whole of it.
    """

    name: str
    names: frozenset[str]
    by: str | None = None
    step: str | None = None
