"""Where a number is cut: at its quantiles for the search, and at round values for the list."""

from functools import cache

import numpy as np

from whenthen.arrays import Floats
from whenthen.judge.constants import CUTS
from whenthen.table import bins


def digits(number: float) -> int:
    """How many significant digits a number is written with."""
    return len(f"{abs(number):.9e}"[:11].strip("0.").replace(".", ""))


def round_cuts(ordered: Floats, shares: Floats) -> Floats:
    """Readable cuts. One that lies halfway to a rounder reading is moved onto it, unless so many
    rows have that reading that its last digits would part them."""
    cuts = bins.readable_cuts(ordered, shares)
    first = ordered.searchsorted(cuts)
    readings = np.array([float(f"{value:.5g}") for value in ordered[first]])
    rows = ordered.searchsorted(2 * readings - cuts) - first
    rounder = [digits(new) < digits(old) for new, old in zip(readings, cuts, strict=True)]
    return np.unique(
        np.where(rounder & (readings > cuts) & (rows < 0.05 * len(ordered)), readings, cuts)
    )


def quantile_cuts(values: Floats) -> Floats:
    """A cut at each quantile, and on either side of a much repeated value."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    shares = _shares(len(ordered))
    found = ordered[(shares * len(ordered)).astype(np.int64)] if len(ordered) else ordered
    first, end = ordered.searchsorted(found), ordered.searchsorted(found, side="right")
    places = np.unique(np.append(first, end[end - first > len(ordered) / CUTS]))
    return ordered[places[(places > 0) & (places < len(ordered))]]


@cache
def _shares(rows: int) -> Floats:
    """The quantiles to cut at: even ones, and ever finer ones into both tails."""
    count = int(np.clip(rows // 20, 8, CUTS))
    tails = [share for power in range(1, 7) if (share := 2.0**-power / count) * rows >= 10]
    return np.sort(np.r_[tails, np.arange(1, count) / count, 1 - np.array(tails)])
