"""Seeded random logs, each as the package and as its naive twin take it."""

import json
from datetime import datetime, timedelta

import naive
import numpy as np
import polars as pl

START = datetime(2025, 3, 3)  # A Monday.
STEP = 10
TIMINGS = ("even", "gaps", "jitter", "bursts")
CUTS = {"level": [3, 6]}
ITEMS = [
    {"column": "level", "lt": 3},
    {"column": "level", "ge": 3, "lt": 6},
    {"column": "level", "ge": 6},
    *({"column": "mode", "eq": value} for value in ("off", "run", "wait")),
    *({"column": "alarms", "has": item} for item in "pq"),
]
"""Every state of a log without its `flow`, when cut at `CUTS`."""
TYPES = {"mode": pl.String, "alarms": pl.List(pl.String)}


def random_times(random, rows, timing):
    """Rising seconds, most of them a step apart."""
    odd = {"even": [10], "gaps": [20, 30, 700], "jitter": [9, 11, 15, 5], "bursts": [1, 2, 3, 25]}
    gaps = np.where(random.random(rows) < 0.3, random.choice(odd[timing], rows), STEP)
    return (np.cumsum(gaps) - gaps[:1]).tolist()


def random_log(seed, rows, timing="even", *, missing=0.1, flow=True):
    """Tied numbers, distinct numbers, a category and baskets; related, more so near the end."""
    random = np.random.default_rng(seed)
    hidden = np.repeat(random.integers(3, size=rows), 5)[:rows]
    hidden[rows * 5 // 6 :] = random.integers(3)

    def noisy():
        return np.where(random.random(rows) < 0.85, hidden, random.integers(3, size=rows))

    columns = {
        "level": (3.0 * noisy() + random.integers(3, size=rows)).tolist(),
        "mode": np.array(["off", "run", "wait"])[noisy()].tolist(),
        "alarms": [[[], ["p"], ["p", "q"], ["q"]][at] for at in noisy() + (noisy() == 2)],
    }
    if flow:
        columns["flow"] = (noisy() + random.normal(size=rows)).tolist()
    for cells in columns.values():
        for row in np.flatnonzero(random.random(rows) < missing):
            cells[row] = None
    return naive.Log(random_times(random, rows, timing), columns)


def frame_of(log):
    """A log as a frame with a time column."""
    cells = [pl.Series(n, c, dtype=TYPES.get(n, pl.Float64)) for n, c in log.columns.items()]
    return pl.DataFrame([pl.Series("time", [moment(time) for time in log.times]), *cells])


def moment(seconds):
    return START + timedelta(seconds=seconds)


def seconds(text):
    return (datetime.fromisoformat(text) - START) // timedelta(seconds=1)


def written(rules):
    """The rules as their file holds them."""
    return json.loads(b"".join(rules.json_parts()))["rules"]


def rows_of(log, rule):
    """The rows in a written rule's period, which may recur each day."""
    rows = range(len(log.times))
    if rule.get("period"):
        rows = naive.rows_between(log, *map(seconds, rule["period"]))
    if rule.get("recurring"):
        start, end = (seconds(f"{START.date()}T{t}") for t in rule["recurring"].split()[2::2])
        rows = [row for row in rows if (log.times[row] - start) % 86400 <= (end - start) % 86400]
    return list(rows)


def twin_counts(log, rule):
    """A written rule's counts by the twin, named as in the file."""
    pairs = naive.pairs_of(log, rule["lag"], rows_of(log, rule))
    found = naive.counts(log, rule["when"], rule["then"], pairs)
    return dict(zip(("pairs", "observed", "when", "then", "both"), found, strict=True))
