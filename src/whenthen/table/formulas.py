"""Checking the SQL of `--compute`, which may come in someone else's rule file.

The text is parsed, and every node of the tree must be on a list of those that read one row alone.
Polars then gets SQL written afresh from that tree, and never the text.
"""

import math
from typing import Any, ClassVar

import polars as pl
from sqlglot import Dialect, TokenType, exp, generator, parser, tokens
from sqlglot.errors import SqlglotError

from whenthen.errors import WhenThenError, unknown

MAX_SQL_LENGTH = 2_000
MAX_TEXT_LENGTH = 1_000
"""The longest text that an expression may build. Nested, `replace` grows it exponentially."""
FUNCTIONS = (
    "abs sign round trunc ceil floor mod sqrt cbrt pow power exp ln log log2 log10 log1p pi sin "
    "cos tan asin acos atan atan2 degrees radians least greatest coalesce nullif ifnull if cast "
    "try_cast lower upper trim length concat substr left right replace starts_with ends_with "
    "array_contains array_length"
)
_WORDS = (
    "and or not is in between like ilike rlike regexp case when then else end as null true false "
    "distinct from div current_date current_time current_timestamp"
)
"""An expression's own words. Any other, such as `vacuum` or `drop`, may name a column."""
_NODES = {
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.Anonymous),
    *(exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.DPipe),
    *(exp.BitwiseAnd, exp.BitwiseOr, exp.And, exp.Or, exp.Not, exp.Case, exp.If),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.RegexpLike),
    *(exp.Cast, exp.TryCast, exp.DataType, exp.DataTypeParam),
}
_NUMBER_LENGTH = 24  # The most characters of a number cast to text.


class _RowSQL(Dialect):
    """SQL as Polars spells it, with every function left as a name and its arguments."""

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS: ClassVar[list[Any]] = ['"', "`"]
        KEYWORDS: ClassVar[dict[str, Any]] = {
            **{
                word: token
                for word, token in tokens.Tokenizer.KEYWORDS.items()
                if not word[0].isalpha()
                or word.lower() in _WORDS.split()
                or token in parser.Parser.TYPE_TOKENS
            },
            "//": TokenType.DIV,
            "~": TokenType.RLIKE,
        }

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar[dict[str, Any]] = {}
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            name: parser.Parser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST")
        }

    class Generator(generator.Generator):
        def intdiv_sql(self, expression: exp.IntDiv) -> str:
            return self.binary(expression, "//")

        def regexplike_sql(self, expression: exp.RegexpLike) -> str:
            return self.binary(expression, "~")


def row_expression(sql: str, frame: pl.DataFrame, problem: str) -> pl.Expr:
    """The expression, if it reads only these columns, and of them only its own row.

    `problem` begins any message.
    """
    if len(sql) > MAX_SQL_LENGTH:
        raise WhenThenError(f"{problem} is over {MAX_SQL_LENGTH:,} characters. Split it in two.")
    try:
        trees = _RowSQL().parse_into(exp.Condition, sql)
        if len(trees) != 1 or trees[0] is None:
            raise _not_of_one_row(problem)
        tree = trees[0]
        for node in list(tree.walk()):
            _admit(node, frame.columns, problem)
        if _longest_text(tree, frame) > MAX_TEXT_LENGTH:
            raise WhenThenError(
                f"{problem} could give text of over {MAX_TEXT_LENGTH:,} characters."
            )
        return pl.sql_expr(tree.sql(_RowSQL, comments=False, identify=True))
    except (SqlglotError, RecursionError):
        raise WhenThenError(
            f"{problem} cannot be worked out. Give one expression over the columns, not a query, "
            "that reads no other rows and has its quotes and brackets closed."
        ) from None


def _admit(node: exp.Expr, columns: list[str], problem: str) -> None:
    """Refuse a node that is not on the list, and spell out the base of a `log`."""
    if isinstance(node, exp.Anonymous) and node.name.lower() not in FUNCTIONS.split():
        raise WhenThenError(
            f"{problem}: {node.name} is unknown, or reads other rows than its own. To look back, "
            f"use --signal, such as 'wind change over 1h'. The functions are: {FUNCTIONS}."
        )
    if type(node) not in _NODES or node.args.get("table") or node.args.get("field"):
        raise _not_of_one_row(problem)
    if isinstance(node, exp.Column) and node.name not in columns:
        raise unknown("column", node.name, columns)
    if isinstance(node, exp.Anonymous):
        common = node.name.lower() == "log" and len(node.expressions) == 1
        node.set("this", "log10" if common else node.name.lower())


def _not_of_one_row(problem: str) -> WhenThenError:
    return WhenThenError(
        f"{problem}: give one expression over the columns, not a query, nor one that reads "
        "other rows than its own."
    )


def _longest_text(node: exp.Expr, frame: pl.DataFrame) -> float:
    """A bound on the length of a node's value as text."""
    if isinstance(node, exp.Column) and frame[node.name].dtype == pl.String:
        longest = frame[node.name].str.len_chars().max()
        return min(longest, MAX_TEXT_LENGTH) if isinstance(longest, int) else 0
    if isinstance(node, exp.Literal):
        return len(node.name)
    parts = [_longest_text(part, frame) for part in node.iter_expressions()]
    called = node.name if isinstance(node, exp.Anonymous) else None
    if isinstance(node, exp.DPipe) or called == "concat":
        return sum(parts)
    if called == "replace" and len(parts) == 3:
        found = parts[1] if isinstance(node.expressions[1], exp.Literal) else 1
        return max(parts[0], 1) * max(1, math.ceil(parts[2] / max(found, 1)))
    return max([_NUMBER_LENGTH, *parts])
