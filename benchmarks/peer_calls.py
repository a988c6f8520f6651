"""The peers, each in its own environment under benchmarks/.peers, called on our frames."""

import json
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from measuring import run

from whenthen import Condition, Counts, Rule
from whenthen.rules.condition import Variable
from whenthen.table import bins

HERE = Path(__file__).resolve().parent
PACKAGES = {
    "niaarmts": ["niaarmts==0.2.6"],
    "desbordante": ["desbordante==2.5.0", "pandas"],
    "pyfim": ["pyfim==6.28", "numpy"],
    "rusket": ["rusket==0.1.101", "pandas", "pyarrow", "scipy"],
    "tigramite": ["tigramite==5.2.10.1", "joblib"],
    "lightgbm": ["lightgbm==4.7.0", "pandas"],
}


class Answer(NamedTuple):
    """The seconds that a peer's own work took, and what it found."""

    seconds: float
    found: Any


def environment(peer):
    """The Python of a peer's environment, which is made on first use."""
    folder = HERE / ".peers" / peer
    python, receipt, wanted = folder / "bin" / "python", folder / "installed", PACKAGES[peer]
    if not (receipt.exists() and receipt.read_text().split() == wanted):
        print(f"Installing {' '.join(wanted)}...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        uv = shutil.which("uv")
        pip = [uv, "pip", "install", "-p", python] if uv else [python, "-m", "pip", "install"]
        subprocess.run([*pip, "--quiet", *wanted], check=True)
        receipt.write_text(" ".join(wanted))
    return python


def ask(job, *, log=None, tables=None, side="peer_side.py", limit=0, **arguments):
    """Run a job of the script `side` on a frame with a `time` column, or on arrays.

    After `limit` seconds it is ended, with a TimeoutError.
    """
    python = environment(job.partition("_")[0])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if log is not None:
            log.rename({"time": "timestamp"}).write_csv(folder / "log.csv")
        for part, table in (tables or {}).items():
            np.save(folder / part, table)
        (folder / "arguments.json").write_text(json.dumps(arguments))
        # With -P, the scripts beside it cannot shadow a peer's own modules.
        run(
            [python, "-P", HERE / side, job, folder], environment={"MPLBACKEND": "Agg"}, limit=limit
        )
        return Answer(*json.loads((folder / "result.json").read_text()))


def niaarmts_rules(log, *, evaluations=10_000, seed=0):
    """One NiaARMTS search of a numeric frame. Its rules come best first, by its own fitness."""
    seconds, found = ask("niaarmts_search", log=log, evaluations=evaluations, seed=seed)
    rules = [
        Rule(
            *(tuple(Condition(name, ge=low, le=high) for name, low, high in s) for s in sides),
            period=tuple(map(datetime.fromisoformat, period)),
        )
        for *sides, period in found
    ]
    return Answer(seconds, rules)


def holds(log, conditions):
    """The rows where some ranges all hold."""
    tests = [pl.col(c.column).is_between(*c.closed_bounds) for c in conditions]
    return log.select(pl.all_horizontal(tests)).to_series().to_numpy()


def three_bins(log, target=None):
    """Three states of equal frequency for each column: the items, and each side's table."""
    states = [
        state
        for name in log.drop("time").columns
        for state in bins.range_states(
            Variable(name), bins.frequency_cuts(log[name].to_numpy(), 3), ()
        )
    ]
    sides = {"when": states, "then": [s for s in states if target in (None, s.column)]}
    tables = {name: np.column_stack([holds(log, [s]) for s in sides[name]]) for name in sides}
    return [*sides["when"], *sides["then"]], tables


def pyfim_rules(
    log,
    *,
    lags,
    least,
    confidence,
    max_when=3,
    target=None,
    algorithm=("apriori", "b"),
    budget=1.0,
    limit=0,
):
    """pyfim's rules on three bins of an evenly spaced frame with no missing cell.

    It mines each row joined to the row a lag later, with each item held to its side, for rules
    seen `least` times. As in ours, a rule has a lift above 1 and no item on both sides. A short
    run is repeated for `budget` seconds.
    """
    items, tables = three_bins(log, target)
    demands = {"lags": list(lags), "least": least, "confidence": confidence, "max_when": max_when}
    method, variant = algorithm
    seconds, found = ask(
        "pyfim_search",
        tables=tables,
        method=method,
        variant=variant,
        budget=budget,
        limit=limit,
        **demands,
    )
    top, bottom = Fraction(str(confidence)).as_integer_ratio()
    rules = []
    for lag, listed in zip(lags, found, strict=True):
        pairs = len(log) - lag
        for head, body, both, when, then in listed:
            conditions = tuple(items[item] for item in sorted(body))
            sure = both * bottom >= top * when and both * pairs > when * then
            if sure and items[head] not in conditions:
                counts = Counts(pairs, pairs, when, then, both)
                rules.append(Rule(conditions, (items[head],), lag, counts=counts))
    return Answer(seconds, rules)
