"""LightGBM as an alarm. It runs in the peer's own environment, with nothing of whenthen."""

import json
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

TREES, FOLDS = 200, 3


def features(levels, unit, hour, far):
    """Each column's level, with its rolling mean, spread and change over three spans."""
    parts, by_unit = [levels, hour], pd.DataFrame(levels).groupby(unit)
    for span in sorted({max(2, far // 4), max(2, far), 4 * far}):
        window = by_unit.rolling(span, min_periods=1)
        parts += [window.mean(), window.std(), by_unit.diff(span)]
    return np.column_stack(parts)


def alarm(table, due, training):
    """Where it is on. Its threshold has the best F1 on blocked folds of the training rows."""

    def fitted(rows):
        settings = {"objective": "binary", "learning_rate": 0.05, "verbose": -1}
        return lightgbm.train(settings, lightgbm.Dataset(table[rows], due[rows]), TREES)

    folds = np.array_split(training, FOLDS)
    chances = np.concatenate([fitted(np.setdiff1d(training, f)).predict(table[f]) for f in folds])
    order = np.argsort(-chances)
    hits = np.cumsum(due[training][order])
    best = np.argmax(hits / (np.arange(1, len(order) + 1) + hits[-1]))
    return fitted(training).predict(table) >= chances[order[best]]


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    given = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    far = json.loads((folder / "arguments.json").read_text())["far"]
    began = time.perf_counter()
    table = features(given["levels"], given["unit"], given["hour"], far)
    on = alarm(table, given["due"], np.flatnonzero(given["training"]))
    result = [time.perf_counter() - began, on.tolist()]
    (folder / "result.json").write_text(json.dumps(result))
