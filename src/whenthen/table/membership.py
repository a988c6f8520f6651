"""What a unit of a fleet must know of the others, to be read as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Membership:
    """A unit's `name`, the `names` of all the fleet's units, and the column `by` that held them.

    `preparation` is how the fleet's units are read, where no rules say so.
    """

    name: str
    names: frozenset[str]
    by: str | None = None
    preparation: Mapping[str, Any] | None = None
