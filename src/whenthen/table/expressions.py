"""Column names, conditions and SQL, as typed in flags."""

import re
from collections.abc import Callable, Collection, Iterable

import polars as pl

from whenthen.errors import WhenThenError, unknown
from whenthen.reading.cells.values import to_numbers
from whenthen.rules.condition import Condition, Variable
from whenthen.rules.cursor import quote
from whenthen.rules.text import parse_conditions, parse_variable

_QUOTED = r""""[^"]*"|'[^']*'|`[^`]*`"""


def resolve_names(
    given: Iterable[str], known: Collection[str], *, strict: bool = True
) -> list[str]:
    """The columns that a flag names. `a,b` is two, unless a column has that very name."""
    names = []
    for text in given:
        for name in [text] if text in known else map(str.strip, text.split(",")):
            if name in known:
                names.append(name)
            elif strict:
                raise unknown("column", name, known)
    return names


def conditions_in(text: str, known: Collection[str]) -> tuple[Condition, ...]:
    """The conditions of a flag, in which a column's name needs no quotes."""
    return parse_conditions(_quoting(text, known, quote))


def signals_in(text: str, known: Collection[str], numeric: Iterable[str]) -> list[Variable]:
    """The signals that `--signal` names; `*` stands for each of the `numeric` columns."""
    variable = parse_variable(_quoting(text, known, quote))
    if variable.signal is None:
        raise WhenThenError(
            f"{text!r} is not a signal. Write, say, '{text} change over 1h', "
            f"'{text} percent change over 1d', '{text} minus its median over 1d' or 'hour of day'."
        )
    every = variable.column == "*"
    return [Variable(name, variable.signal) for name in numeric] if every else [variable]


def compute(frame: pl.DataFrame, name: str, sql: str) -> pl.Series:
    """A column from a SQL expression that reads each row alone.

    >>> compute(pl.DataFrame({"in (C)": [21.0], "out": [5.0]}), "spread", "in (C) - out").item()
    16.0
    """
    from whenthen.table.formulas import row_expression

    problem = f"--compute {name}={sql[:80]}"
    text = _quoting(sql, frame.columns, lambda n: '"' + n.replace('"', '""') + '"')
    try:
        expression = row_expression(text, frame, problem)
        values = frame.with_columns(expression.alias(name))[name]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise WhenThenError(f"{problem} cannot be worked out: {reason}") from None
    if values.dtype.is_numeric() or values.dtype == pl.Null:
        return to_numbers(values)
    if values.dtype not in (pl.String, pl.Boolean, pl.List(pl.String)):
        raise WhenThenError(f"{problem} must give numbers, text, or true and false.")
    return values


def _quoting(text: str, known: Collection[str], quoted: Callable[[str], str]) -> str:
    """The text with quotes around each name in it that is not one plain word."""
    odd = [
        name
        for name in known
        if name in text
        and re.search(r"[^\W\d]", name)
        and not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
    ]
    if not odd:
        return text
    names = "|".join(map(re.escape, sorted(odd, key=len, reverse=True)))
    return re.sub(
        rf"(?<!\w)({names})(?!\w)|{_QUOTED}", lambda m: quoted(m[1]) if m[1] else m[0], text
    )
