"""Every option, declared once for the call, the command and the settings file.

Nothing heavy is imported here, so that `--help` is quick.
"""

import math
import numbers
import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Self, TypeVar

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


def _whole(least: int, most: int) -> Kind:
    def clean(value: Any) -> int:
        return _require(int(value), int(value) == _number(value) and least <= int(value) <= most)

    return Kind(str, "N", clean, f"a whole number from {least:,} to {most:,}")


def _choice(*names: str) -> Kind:
    return Kind(str, "|".join(names), lambda v: _require(v, v in names), " or ".join(names))


def _one(metavar: str) -> Kind:
    return Kind(str, metavar, _text, "text")


def _several(metavar: str) -> Kind:
    return Kind(list[str], metavar, _texts, "text or a list of texts")


def _named(metavar: str) -> Kind:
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


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read and prepare the data. Left unset, each is worked out or taken from the rules."""

    settings: str | os.PathLike[str] | None = option(
        None, _one("FILE"), "A TOML file that holds any of these options."
    )
    time: Names = option(
        (), _several("COLUMN"), "The time column (repeat for date and time apart), or 'none'."
    )
    time_format: str | None = option(None, _one("FORMAT"), "Such as '%d/%m/%Y %H:%M'.")
    timezone: str | None = option(None, _one("ZONE"), "The log's clock, such as Europe/Oslo.")
    separator: str | None = option(
        None, _choice("comma", "semicolon", "tab", "bar", "space"), "What parts the cells."
    )
    decimal: str | None = option(None, _choice(".", ","), "The decimal mark.")
    encoding: str | None = option(None, _one("NAME"), "The file's encoding, such as cp1250.")
    sheet: str | None = option(None, _one("NAME"), "The workbook's sheet.")
    missing: Names = option(
        (), _several("TEXT"), "A cell that means missing; replaces the guessed words and codes."
    )
    items: Names = option((), _several("COLUMN"), "A basket column, such as 'a, b, d'.")
    entity: str | None = option(None, _one("COLUMN"), "In a long table, what names the sensor.")
    resample: Span | None = option(None, _one("DURATION"), "Put the rows on this step.")
    columns: Names = option((), _several("COLUMN"), "Mine only these columns.")
    drop: Names = option((), _several("COLUMN"), "Leave this column out.")
    start: str | date | int | None = option(None, _one("TIME"), "Use rows from this time on.")
    end: str | date | int | None = option(None, _one("TIME"), "Use rows up to this time.")
    exclude: Names = option((), _several("CONDITION"), "Leave out rows where this holds.")
    compute: Names | Mapping[str, str] = option(
        (), _named("NAME=SQL"), "Add a column, such as 'spread=inside - outside'."
    )
    outliers: bool = option(False, SWITCH, "Treat values beyond the box-plot fences as missing.")
    signal: Names = option(
        (), _several("SIGNAL"), "Also mine, say, 'wind change over 1h' or 'hour of day'."
    )

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, kind = getattr(self, declared.name), declared.metadata["kind"]
            if value is None and declared.default is not None:
                value = declared.default
            try:
                cleaned = None if value is None else kind.clean(value)
            except (TypeError, ValueError, OverflowError):
                raise WhenThenError(
                    f"{flag(declared.name)} must be {kind.expected}; got {value!r}."
                ) from None
            object.__setattr__(self, declared.name, cleaned)

    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        """Options from keywords, laid over the settings file that they may name."""
        names = [declared.name for declared in fields(cls)]
        for name in given:
            if name not in names:
                raise unknown("option", name, names)
        stored = _read_settings(given["settings"]) if given.get("settings") else {}
        return cls(**{name: stored[name] for name in names if name in stored} | dict(given))

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults and can change a result, as plain JSON."""
        values = {
            declared.name: value
            for declared in fields(self)
            if (value := getattr(self, declared.name)) not in (declared.default, {})
            and declared.name not in ("settings", "threads", "scheduler")
        }
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


@dataclass(frozen=True, kw_only=True)
class CountOptions(ReadOptions):
    """What every job that counts takes."""

    threads: int | None = option(None, _whole(1, 1024), "By default, one for each core.")


@dataclass(frozen=True, kw_only=True)
class CheckOptions(CountOptions):
    """Options of a recount."""

    by: str | None = option(None, _one("COLUMN"), "Treat each unit that this column names apart.")
    scheduler: Any = option(None, OBJECT, "A Dask scheduler's address (in Python, or a Client).")


@dataclass(frozen=True, kw_only=True)
class MinerOptions(CheckOptions):
    """What all three miners take."""

    target: Names = option((), _several("COLUMN"), "What THEN is about; by default, any column.")
    seed: int = option(0, _whole(0, 2**63 - 1), "The seed of all randomness.")


@dataclass(frozen=True, kw_only=True)
class MineOptions(MinerOptions):
    """Options of the short list."""

    target: Names = option(
        (), _several("TARGET"), "A column, or a condition such as 'RHair > 90'; by default all."
    )
    lag: Lags | None = option(None, LAGS, "Such as 6, 30min or 0..3h; by default fits the log.")
    within: Span | None = option(
        None, _one("DURATION"), "For a target condition, how far ahead to warn of its onset."
    )
    min_support: float = option(0.0, SHARE, "The least share of pairs where a rule holds.")
    min_confidence: float = option(0.0, SHARE, "The least confidence.")
    max_when: int = option(3, _whole(1, 3), "The most WHEN conditions.")
    max_rules: int = option(10, _whole(1, 10**6), "The length of the list.")
    all: bool = option(False, SWITCH, "Also list the hidden rules, each with why it was hidden.")


@dataclass(frozen=True, kw_only=True)
class LaggedOptions(MinerOptions):
    """Options of the exact search."""

    lag: Lags = option("1", LAGS, "Such as 6, 30min, 1..10 or 1,6,12.")
    min_support: float | None = option(None, SHARE, "By default 0.05, and at least ten pairs.")
    min_confidence: float = option(0.7, SHARE, "The least confidence.")
    min_udp: float | None = option(
        None,
        SHARE,
        "The least share of all pairs for a recent pattern; 1 turns them off. "
        "By default half the support, and at least ten pairs.",
    )
    max_when: int | None = option(None, _whole(1, 10**4), "The most WHEN conditions.")
    max_then: int | None = option(None, _whole(1, 10**4), "The most THEN conditions.")
    max_rules: int | None = option(
        None, _whole(1, 10**8), "Stop here: by default 100,000, or 5,000,000 with a size limit."
    )
    max_patterns: int | None = option(
        None, _whole(1, 10**15), "The work limit, in patterns counted; by default fits the log."
    )
    bins: int = option(3, _whole(2, 100), "How many states each numeric column is cut into.")
    binning: str = option("frequency", _choice("frequency", "width"), "What states have equal.")
    cuts: Names | Mapping[str, Sequence[float] | str] = option(
        (), _named("COLUMN=3400,3500"), "Your own cuts; '*' stands for every other column."
    )
    states: Names = option((), _several("NAMES"), "Names for the states, such as down,flat,up.")
    paper: bool = option(False, SWITCH, "Count as the TSARM-UDP paper does.")


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(MinerOptions):
    """Options of the swarm search."""

    lag: Lags = option("0", LAGS, "Such as 6, 30min or 0..3; each lag gets its own search.")
    min_support: float = option(0.0, SHARE, "The least support within the rule's period.")
    min_confidence: float | None = option(None, SHARE, "By default 0.6, or 0 with --paper.")
    max_when: int | None = option(None, _whole(1, 10**4), "By default 3, or any with --paper.")
    max_then: int | None = option(None, _whole(1, 10**4), "By default 1, or any with --paper.")
    max_rules: int | None = option(None, _whole(1, 10**8), "By default 36, or all with --paper.")
    evaluations: int = option(10_000, _whole(1, 10**7), "How many candidates the swarm scores.")
    algorithm: Any = option("pso", OBJECT, "pso, de, or a NiaPy algorithm's name (or object).")
    population: int = option(40, _whole(4, 10**4), "How many particles.")
    interval: str | None = option(None, _one("COLUMN"), "Take periods from this column's runs.")
    recurring: str | None = option(None, _choice("day", "week"), "Find periods that recur.")
    paper: bool = option(False, SWITCH, "Use NiaARMTS's fitness and keep every distinct rule.")
    weights: Names | Mapping[str, float] = option(
        (),
        _named("NAME=X"),
        "With --paper, the weight of support, confidence, inclusion, amplitude or shortness.",
    )


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(CountOptions):
    """Options of an explanation."""

    shift: Span | None = option(None, _one("DURATION"), "By default, the period's length.")
    limit: float = option(0.1, NUMBER, "A stability score under this is stable.")
    weights: Names | Mapping[str, float] = option(
        (),
        _named("NAME=X"),
        "when_coverage (0.5), when_inclusion (0.3), when_tightness (0.2), "
        "then_coverage (0.4) or then_tightness (0.6).",
    )
    profile: str | None = option(
        None, _choice("hour", "day", "week", "month", "year"), "By default fits the log."
    )


@dataclass(frozen=True, kw_only=True)
class WatchOptions(ReadOptions):
    """Options of a watch."""

    episodes: bool = option(False, SWITCH, "Alert once an episode, not at each row of it.")
    status: bool = option(False, SWITCH, "Add an event when a rule stops or resumes holding.")
    step: Span | None = option(
        None, _one("DURATION"), "The time between rows; by default, worked out from them."
    )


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


def _read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        stored = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError) as error:
        raise WhenThenError(f"Cannot read the settings file {path}: {error}") from None
    stored = {name.replace("-", "_"): value for name, value in stored.items()}
    kinds = (MineOptions, LaggedOptions, SegmentOptions, ExplainOptions, WatchOptions)
    known = {declared.name for kind in kinds for declared in fields(kind)}
    for name in stored.keys() - known:
        raise unknown("setting", name, sorted(known))
    return stored
