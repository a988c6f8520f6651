"""Results as text for a terminal."""

from collections.abc import Iterator

from whenthen.data.summary import describe
from whenthen.data.table import Table
from whenthen.rules.ruleset import RuleSet


def rules(found: RuleSet) -> Iterator[str]:
    """The first rules."""
    yield f"{found!r}\n"


def inspection(table: Table) -> Iterator[str]:
    """How a file was understood."""
    yield f"{describe(table)!r}\n"
