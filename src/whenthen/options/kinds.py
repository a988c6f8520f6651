"""The kinds of value that options take, and how an option is declared."""

import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, TypeVar

from whenthen.errors import WhenThenError, unknown

T = TypeVar("T")
Span = int | str | timedelta
Lags = Span | Sequence[Span]
Names = str | Sequence[str]


@dataclass(frozen=True)
class Kind:
    """How a flag is typed, and how any value given for it is checked and made plain.

    Numbers are typed as text, so that a bad one gets the same message from a flag as from a call.
    """

    flag_type: Any
    metavar: str
    clean: Callable[[Any], Any]
    expected: str


def _require(value: T, acceptable: bool) -> T:
    if not acceptable:
        raise ValueError
    return value


def _number(value: Any) -> float:
    return _require(float(value), not isinstance(value, bool) and 0 <= float(value) < math.inf)


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, date):
        return value.isoformat()
    return str(_require(value, isinstance(value, str | numbers.Real | os.PathLike)))


def _texts(value: Any) -> tuple[str, ...]:
    single = isinstance(value, str | numbers.Real | timedelta)
    return tuple(map(_text, [value] if single else value))


def _assignments(value: Any) -> dict[str, str]:
    """`NAME=TEXT` flags, or a mapping whose values may be lists."""
    if isinstance(value, Mapping):
        return {str(name): ",".join(_texts(text)) for name, text in value.items()}
    parts = [text.partition("=") for text in _texts(value)]
    return _require({n.strip(): t.strip() for n, _, t in parts}, all(n and t for n, _, t in parts))


def whole(least: int, most: int) -> Kind:
    def clean(value: Any) -> int:
        return _require(int(value), int(value) == _number(value) and least <= int(value) <= most)

    return Kind(str, "N", clean, f"a whole number from {least:,} to {most:,}")


def choice(*names: str) -> Kind:
    return Kind(str, "|".join(names), lambda v: _require(v, v in names), " or ".join(names))


def one(metavar: str) -> Kind:
    return Kind(str, metavar, _text, "text")


def several(metavar: str) -> Kind:
    return Kind(list[str], metavar, _texts, "text or a list of texts")


def named(metavar: str) -> Kind:
    return Kind(list[str], metavar, _assignments, f"of the form {metavar}")


SWITCH = Kind(bool, "", lambda v: bool(_require(v, v in (True, False))), "true or false")
NUMBER = Kind(str, "X", _number, "a number, zero or more")
SHARE = Kind(
    str,
    "SHARE",
    lambda v: _require(_number(v), _number(v) <= 1),
    "a fraction from 0 to 1, not a percentage (write 5% as 0.05)",
)
LAGS = Kind(str, "LAG", lambda v: ",".join(_texts(v)), "a lag such as 6, 30min or 0..3h")
OBJECT = Kind(str, "NAME", lambda v: v, "")


def option(default: T, kind: Kind, description: str) -> T:
    """Declare an option."""
    return field(default=default, metadata={"kind": kind, "help": description})


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + name.replace("_", "-")


def weights_from(given: Any, defaults: Mapping[str, float]) -> dict[str, float]:
    """The default weights, with the user's laid over them."""
    weights = dict(defaults)
    for name, text in given.items():
        if name not in defaults:
            raise unknown("weight", name, defaults)
        try:
            weights[name] = _number(text)
        except ValueError:
            raise WhenThenError(f"The weight {name} must be {NUMBER.expected}.") from None
    return weights
