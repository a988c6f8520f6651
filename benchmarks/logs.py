"""Simulated logs of any size, for timing."""

import numpy as np
import polars as pl

from whenthen.datasets.series import clock, delayed, smooth, wander


def coupled(rows, columns, *, digits=3, seed=0):
    """Autoregressions that share a slow load, a row a minute. With no `digits`, all are distinct.

    Every fourth column rises in the last fifth of the log, which makes some patterns recent.
    """
    random = np.random.default_rng(seed)
    load, log = wander(random, rows, 0.95), {"time": clock("2026-01-01", rows, 60)}
    for at in range(columns):
        values = 0.75 * load + 0.66 * wander(random, rows, 0.85)
        values[4 * rows // 5 :] += at % 4 == 3
        log[f"x{at}"] = values if digits is None else values.round(digits)
    return pl.DataFrame(log)


def categories(rows, columns, values):
    """The same, with each column cut into so many named values, some far commoner than others."""
    rank = pl.exclude("time").rank() / rows
    return coupled(rows, columns).with_columns(
        ((rank**3 * (values - 1)).cast(pl.Int64).cast(pl.String) + "k").name.keep()
    )


def linked(rows, columns, *, seed=0):
    """Autoregressions, each driven by one earlier column 1 to 5 rows before: a sparse network."""
    random, series = np.random.default_rng(seed), []
    for at in range(columns):
        shocks = random.standard_normal(rows)
        if at:
            shocks += 0.5 * delayed(series[random.integers(at)], int(random.integers(1, 6)))
        values = smooth(shocks, random.uniform(0.3, 0.9))
        series.append(values / values.std())
    log = {f"x{at}": values.round(3) for at, values in enumerate(series)}
    return pl.DataFrame({"time": clock("2026-01-01", rows, 60), **log})
