"""Where a number is cut: at its quantiles for the search, and at round values for the list."""

import math
from functools import cache

import numpy as np

from whenthen.arrays import Floats
from whenthen.judge.constants import CUTS
from whenthen.table import bins


def digits(number: float) -> int:
    """How many significant digits a number is written with."""
    return len(f"{abs(number):.9e}"[:11].strip("0.").replace(".", ""))


def round_cuts(ordered: Floats, near: list[float]) -> Floats:
    """Round cuts about the middle one of some bounds: of those that part alike, the roundest.

    None parts a much repeated reading from its float dust, such as 80 from 79.9999999.
    """
    edges = np.clip(near, ordered[0], ordered[-1]).tolist()
    below = float(ordered[ordered.searchsorted(middle := edges[len(edges) // 2]) - 1])
    dust = (ordered[-1] / 1e6 - ordered[0] / 1e6) * (below < middle)
    found = [bins.roundest(below, middle)] if middle - below > dust else []
    for low, high in [(edges[0], edges[-1]), (edges[1], edges[-2])]:
        if dust < high - low < math.inf:
            power = math.floor(math.log10(high - low) - 0.6)  # From 4 to 40 steps.
            steps = range(math.ceil(low / 10.0**power), math.floor(high / 10.0**power) + 1)
            found += [float(f"{step}e{power}") for step in steps]
    cuts = np.array(sorted(dict.fromkeys(found), key=digits))
    first, place, end = (ordered.searchsorted(cuts + each) for each in (-dust, 0, dust))
    dusty = (first < place) & (place < end) & (end - first > len(ordered) / CUTS)
    kept = ~dusty & (place > 0) & (place < len(ordered))
    return np.asarray(cuts[kept][np.unique(place[kept], return_index=True)[1]])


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
