"""What the miners share: which variables a name means, and the record of a run."""

from collections.abc import Sequence
from typing import Any

from whenthen.errors import WhenThenError, unknown
from whenthen.judge import seen
from whenthen.options.reading import ReadOptions
from whenthen.rules.condition import Variable
from whenthen.table.table import Table


def named(table: Table, name: str) -> list[Variable]:
    """The mined variables that a name means: a column with its signals, or one signal."""
    found = [v for v in table.variables if name in (v.column, str(v), f"{v.column} {v.signal}")]
    if found:
        return found
    if name in table.ignored:
        raise WhenThenError(
            f"The column {name!r} is left out ({table.ignored[name]}). Name another."
        )
    raise unknown("column", name, [str(v) if v.signal else v.column for v in table.variables])


def targets(table: Table, names: Sequence[str]) -> set[Variable]:
    """The variables that THEN may be about. The clock is one only if it is named."""
    if not names:
        return {v for v in table.variables if not v.is_clock}
    return {variable for name in names for variable in named(table, name)}


def settings(miner: str, table: Table, options: ReadOptions) -> dict[str, Any]:
    """What a rule file records of a run: enough to repeat it and to prepare new data alike."""
    return {
        "miner": miner,
        "source": table.source,
        "sources": list(table.sources),
        "options": options.changed(),
        "mined": table.columns,
        "preparation": dict(table.preparation),
        "searched": seen.record([table]),
    }
