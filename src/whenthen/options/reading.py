"""The options that say how data is read and prepared. Every command takes them."""

import importlib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Self

from whenthen.errors import WhenThenError, unknown
from whenthen.options.kinds import (
    SWITCH,
    Kind,
    Names,
    Span,
    choice,
    flag,
    named,
    one,
    option,
    several,
    whole,
)


def _path_or_frame(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return str(value)
    if not hasattr(value, "columns"):
        raise TypeError
    return value


_DATA = Kind(str, "FILE", _path_or_frame, "a path or a frame")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read and prepare the data. Left unset, each is worked out or taken from the rules."""

    settings: str | os.PathLike[str] | None = option(
        None, one("FILE"), "A TOML file that holds any of these options."
    )
    time: Names = option(
        (), several("COLUMN"), "The time column (repeat for date and time apart), or 'none'."
    )
    time_format: str | None = option(None, one("FORMAT"), "Such as '%d/%m/%Y %H:%M'.")
    timezone: str | None = option(None, one("ZONE"), "The log's clock, such as Europe/Oslo.")
    separator: str | None = option(
        None, choice("comma", "semicolon", "tab", "bar", "space"), "What parts the cells."
    )
    decimal: str | None = option(None, choice(".", ","), "The decimal mark.")
    encoding: str | None = option(None, one("NAME"), "The file's encoding, such as cp1250.")
    sheet: str | None = option(None, one("NAME"), "The workbook's sheet.")
    header_row: int | None = option(
        None, whole(0, 1_000_000), "The line that holds the names, from 1; 0 if there is none."
    )
    missing: Names = option(
        (), several("TEXT"), "A cell that means missing; replaces the guessed words and codes."
    )
    items: Names = option((), several("COLUMN"), "A basket column, such as 'a, b, d'.")
    entity: str | None = option(None, one("COLUMN"), "In a long table, what names the sensor.")
    events: Any = option(None, _DATA, "A list of events, to lay beside the log.")
    resample: Span | None = option(None, one("DURATION"), "Put the rows on this step.")
    columns: Names = option((), several("COLUMN"), "Mine only these columns.")
    drop: Names = option((), several("COLUMN"), "Leave this column out.")
    start: str | date | int | None = option(None, one("TIME"), "Use rows from this time on.")
    end: str | date | int | None = option(None, one("TIME"), "Use rows up to this time.")
    exclude: Names = option((), several("CONDITION"), "Leave out rows where this holds.")
    compute: Names | Mapping[str, str] = option(
        (), named("NAME=SQL"), "Add a column, such as 'spread=inside - outside'."
    )
    outliers: bool = option(False, SWITCH, "Treat values beyond the box-plot fences as missing.")
    signal: Names = option(
        (), several("SIGNAL"), "Also mine, say, 'wind change over 1h' or 'hour of day'."
    )

    @property
    def subjects(self) -> tuple[str, ...]:
        """The columns that a job is about. They are mined however little they seem to hold."""
        return ()

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The columns by which a job groups rows. They are labels, and never the time."""
        return ()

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
            if declared.name not in ("settings", "threads", "scheduler", "events")
            and (value := getattr(self, declared.name)) not in (declared.default, {})
        }
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def _read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        stored = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError) as error:
        raise WhenThenError(f"Cannot read the settings file {path}: {error}") from None
    stored = {name.replace("-", "_"): value for name, value in stored.items()}
    known = _every_name()
    for name in stored.keys() - known:
        raise unknown("setting", name, sorted(known))
    return stored


def _every_name() -> set[str]:
    """The options of all commands, since one settings file may serve several."""
    package = importlib.import_module("whenthen.options")
    modules = (f"{package.__name__}.{found.name}" for found in iter_modules(package.__path__))
    members = (m for name in modules for m in vars(importlib.import_module(name)).values())
    kinds = (m for m in members if isinstance(m, type) and issubclass(m, ReadOptions))
    return {declared.name for kind in kinds for declared in fields(kind)}
