"""Columns that are nearly copies of one another."""

import numpy as np

from whenthen.arrays import Floats
from whenthen.miners.shortlist.features import MISSING, Feature

ALIKE, MOVING_ALIKE = 0.95, 0.75
LEADS, CLOSER = (1, 2, 4, 8, 16, 32), 0.75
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
    leads = [lead for lead in LEADS if lead <= max(1, length // 20)]
    at = np.arange(span + leads[-1], length, 1 + length // SAMPLE)
    ranks = np.array([_ranks(feature) for feature in plain])
    levels, moves = _unit(ranks[:, at]), _unit(ranks[:, at] - ranks[:, at - span])
    together = np.abs(moves @ moves.T)
    alike = np.tril((np.abs(levels @ levels.T) >= ALIKE) & (together >= MOVING_ALIKE), -1)
    for lead in leads if alike.any() else []:
        ahead = np.abs(moves @ _unit(ranks[:, at - lead] - ranks[:, at - lead - span]).T)
        alike &= 1 - np.maximum(ahead, ahead.T) >= CLOSER * (1 - together) - 1e-6
    copies: dict[str, str] = {}
    for later, earlier_one in zip(*np.nonzero(alike), strict=True):
        copy, original = plain[later], plain[earlier_one]
        if bool(copy.values) == bool(original.values) and original.variable.column not in copies:
            copies.setdefault(copy.variable.column, original.variable.column)
    return copies


def _unit(rows: Floats) -> Floats:
    """Rows centred and of length 1, with 0 where a value is missing."""
    present = np.maximum(1, np.isfinite(rows).sum(axis=1, keepdims=True))
    rows = np.nan_to_num(rows - np.nansum(rows, axis=1, keepdims=True) / present)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))


def _ranks(feature: Feature) -> Floats:
    sizes = np.bincount(feature.codes, minlength=MISSING + 1).astype(np.float64)
    middles = np.cumsum(sizes) - sizes / 2
    middles[MISSING] = np.nan
    return np.asarray(middles[feature.codes])
