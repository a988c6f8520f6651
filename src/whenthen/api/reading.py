"""The call that only reads, and the reading that other calls share."""

from typing import Any

from whenthen.api.signatures import taking
from whenthen.fleet.guard import one_unit
from whenthen.options.reading import ReadOptions
from whenthen.rules.ruleset import Rules, RuleSet, gather
from whenthen.table.load import Data, load
from whenthen.table.prepared import prepared
from whenthen.table.summary import headline
from whenthen.table.table import Table
from whenthen.tasks import tell


@taking(ReadOptions)
def read(data: Data, **options: Any) -> Table:
    """Read a file or frame as every other call does, to see how it was understood.

    The table has `frame`, `axis`, `notes` and `ignored`, and can be passed on as `data`.
    """
    return load(data, ReadOptions.build(options))


def together(rules: Rules, data: Data, options: ReadOptions) -> tuple[RuleSet, Table]:
    """The rules, and the data prepared as theirs was."""
    loose = gather(rules)
    given, table = prepared(loose, one_unit(loose, data, options), options)
    return given, told(table)


def told(table: Table) -> Table:
    tell(lambda: " ".join([f"{headline(table)}.", *table.notes]))
    return table
