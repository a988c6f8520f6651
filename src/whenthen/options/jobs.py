"""The options that the jobs which count have in common."""

from dataclasses import dataclass
from typing import Any

from whenthen.options.kinds import OBJECT, Names, one, option, several, whole
from whenthen.options.reading import ReadOptions


@dataclass(frozen=True, kw_only=True)
class CountOptions(ReadOptions):
    """What every job that counts takes."""

    threads: int | None = option(None, whole(1, 1024), "By default, one for each core.")


@dataclass(frozen=True, kw_only=True)
class CheckOptions(CountOptions):
    """Options of a recount."""

    by: str | None = option(None, one("COLUMN"), "Treat each unit that this column names apart.")
    scheduler: Any = option(None, OBJECT, "A Dask scheduler's address (in Python, or a Client).")

    @property
    def group_columns(self) -> tuple[str, ...]:
        return (self.by,) if self.by else ()


@dataclass(frozen=True, kw_only=True)
class MinerOptions(CheckOptions):
    """What all three miners take."""

    target: Names = option((), several("COLUMN"), "What THEN is about; by default, any column.")
    seed: int = option(0, whole(0, 2**63 - 1), "The seed of all randomness.")

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(self.target)
