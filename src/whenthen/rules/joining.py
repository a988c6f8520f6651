"""What two rule sets have to agree on before they are one."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.rules.measures import counts_all_rows

_OF_COUNTS = ("exclude", "outliers", "resample", "missing", "timezone")
"""The options of a preparation that change what any rule counts."""


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Rule frames one under the other. A detail that one lacks is null there."""
    kinds = {frame["since"].dtype for frame in frames if _is_dated(frame)}
    if len(kinds) > 1:
        raise WhenThenError("One set's periods are times and the other's are row numbers.")
    for kind in kinds:
        frames = [frame.cast({"since": kind, "period": pl.List(kind)}) for frame in frames]
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError:
        raise WhenThenError("A key has one form in one set, and another in the other.") from None


def settings(left: Mapping[str, Any], right: Mapping[str, Any]) -> dict[str, Any]:
    """The record of both runs, such that a recount treats each rule as its own run did."""
    if not (left and right):
        return {**left, **right}
    if counts_all_rows(left) != counts_all_rows(right):
        raise WhenThenError("One set is counted by --paper and the other is not. Keep them apart.")
    ours, theirs = (each.get("preparation", {}).get("options", {}) for each in (left, right))
    formulas = ours.get("compute", {}).items(), theirs.get("compute", {})
    differing = [name for name in _OF_COUNTS if ours.get(name) != theirs.get(name)]
    differing += ["compute" for name, sql in formulas[0] if formulas[1].get(name, sql) != sql]
    if differing:
        raise WhenThenError(
            f"The two sets differ in --{differing[0]}, so their rules cannot be counted on the "
            "same rows. Mine both with the same, or keep them apart."
        )
    merged: dict[str, Any] = _merged(left, right)
    if left.get("miner") != right.get("miner"):
        merged |= {"miner": None, "paper": counts_all_rows(left)}
    return merged


def _is_dated(frame: pl.DataFrame) -> bool:
    return bool(frame["since"].count() or frame["period"].count())


def _merged(left: Any, right: Any) -> Any:
    """Mappings key by key, and lists of names or records as their union; otherwise the left."""
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return {**left, **right} | {k: _merged(v, right.get(k)) for k, v in left.items()}
    if isinstance(left, list) and isinstance(right, list):
        return left + [e for e in right if e not in left and isinstance(e, str | Mapping)]
    return left
