"""Columns that are nearly copies of one another."""

import numpy as np

from whenthen.counting.jit import Floats
from whenthen.discovery.features import MISSING, Feature

ALIKE, MOVING_ALIKE = 0.95, 0.75
SAMPLE = 20_000


def near_copies(features: list[Feature], preferred: set[str]) -> dict[str, str]:
    """For each near-copy column, the column that stands for it: a preferred or earlier one.

    Two columns are near-copies if their ranks agree, their moves agree (two trends do not), and
    neither runs ahead of the other (a delayed copy is a finding).
    """
    plain = [f for f in features if f.variable.signal is None and f.family[1] is None]
    plain.sort(key=lambda feature: feature.variable.column not in preferred)
    if len(plain) < 2:
        return {}
    length = len(plain[0].codes)
    span = max(1, min(length // 50, 100))
    at = np.arange(span + 1, length, 1 + length // SAMPLE)
    ranks = [_ranks(feature) for feature in plain]

    def sampled(back: int, moves: bool) -> Floats:
        rows = np.array(
            [rank[at - back] - (rank[at - back - span] if moves else 0) for rank in ranks]
        )
        rows = np.nan_to_num(
            rows
            - np.nansum(rows, axis=1, keepdims=True)
            / np.maximum(1, np.isfinite(rows).sum(axis=1, keepdims=True))
        )
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))

    levels, moves, earlier = sampled(0, False), sampled(0, True), sampled(1, True)
    together, ahead = np.abs(moves @ moves.T), np.abs(moves @ earlier.T)
    alike = (np.abs(levels @ levels.T) >= ALIKE) & (together >= MOVING_ALIKE)
    alike &= together >= np.maximum(ahead, ahead.T) - 1e-9
    copies: dict[str, str] = {}
    for later, earlier_one in zip(*np.nonzero(np.tril(alike, -1)), strict=True):
        copy, original = plain[later], plain[earlier_one]
        if bool(copy.values) == bool(original.values) and original.variable.column not in copies:
            copies.setdefault(copy.variable.column, original.variable.column)
    return copies


def _ranks(feature: Feature) -> Floats:
    sizes = np.bincount(feature.codes, minlength=MISSING + 1).astype(np.float64)
    middles = np.cumsum(sizes) - sizes / 2
    middles[MISSING] = np.nan
    return np.asarray(middles[feature.codes])
