"""What a miner says of itself, so that one log and a fleet can be run through any of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from whenthen.options.jobs import CheckOptions
from whenthen.rules.condition import Condition
from whenthen.rules.ruleset import RuleSet
from whenthen.table.table import Table
from whenthen.tasks import Runner

Options = TypeVar("Options", bound=CheckOptions)


@dataclass(frozen=True)
class Pooling(Generic[Options]):
    """A miner that weighs the evidence of all units at once. One log is a fleet of one.

    The tables that `search` gets have one step and the same columns. `sought` gives the conditions
    that the options ask about, whose rows are the last to be left out of a fleet too large to pool.
    """

    search: Callable[[Sequence[Table], Options, Runner], RuleSet]
    sought: Callable[[Options], Collection[Condition]] = lambda _: ()


@dataclass(frozen=True)
class PerUnit(Generic[Options]):
    """A miner of one log. In a fleet it mines each unit, and like rules are merged.

    An `exhaustive` one gives every rule between states; any other learns its own bounds. With
    `listed`, it aims at a short list of that many; `most` is a limit that the user set.
    """

    search: Callable[[Table, Options, Runner], RuleSet]
    exhaustive: bool = False
    listed: int | None = None
    most: int | None = None
