"""What runs inside a peer's own environment: python peer_side.py JOB FOLDER.

The folder holds the arguments and data, and gets the result. Only the peer's own work is timed:
starting Python, reading the data and putting it in the peer's form are not.
"""

import contextlib
import io
import json
import sys
import time
from pathlib import Path

import numpy as np


def fastest(call, budget=1.0):
    """The least seconds of a call that is repeated until the budget is spent, and its result."""
    times = []
    while sum(times) < budget:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def _dataset():
    import niaarmts

    dataset = niaarmts.Dataset()
    dataset.load_data_from_csv("log.csv", timestamp_col="timestamp")
    return dataset


def niaarmts_search(evaluations, seed):
    """The paper's swarm and equal weights. The rules come best first."""
    import niaarmts
    from niapy.algorithms.basic import ParticleSwarmAlgorithm
    from niapy.task import Task

    dataset = _dataset()
    shape = (dataset.calculate_problem_dimension(), 0.0, 1.0)
    data = (dataset.get_all_features_with_metadata(), dataset.get_all_transactions())

    def search():
        problem = niaarmts.NiaARMTS(*shape, *data, "false", *[1.0] * 5)
        swarm = ParticleSwarmAlgorithm(40, 2.0, 2.0, min_velocity=-1.0, max_velocity=1.0, seed=seed)
        swarm.run(Task(problem=problem, max_evals=evaluations))
        return problem.get_rule_archive()

    seconds, archive = fastest(search)
    return seconds, [
        [
            [[c["feature"], float(c["border1"]), float(c["border2"])] for c in rule[side]]
            for side in ("antecedent", "consequent")
        ]
        + [[rule[end].isoformat() for end in ("start", "end")]]
        for rule in archive
    ]


def niaarmts_explain(rules, hours):
    """Criticality and stability of each rule, with no plots."""
    import niaarmts
    import pandas as pd

    dataset, shift = _dataset(), pd.Timedelta(hours=hours)
    frame, features = dataset.get_all_transactions(), dataset.get_all_features_with_metadata()

    def side(ranges):
        return [
            {"feature": name, "type": "Numerical", "border1": low, "border2": high}
            for name, low, high in ranges
        ]

    given = [(side(when), side(then), *map(pd.Timestamp, ends)) for when, then, ends in rules]

    def explain(rule):
        niaarmts.explain_rule(frame, features, *rule, show_plot=False)
        return float(niaarmts.calculate_stability_score(frame, *rule, shift))

    with contextlib.redirect_stdout(io.StringIO()):
        return fastest(lambda: [explain(rule) for rule in given])


def desbordante_search(evaluations, seed):
    """Its differential evolution, which searches ranges but no period."""
    import desbordante
    import pandas as pd

    search = desbordante.nar.algorithms.DES()
    search.load_data(table=pd.read_csv("log.csv").drop(columns="timestamp"))
    settings = {"minsup": 0.0, "minconf": 0.0, "population_size": 40, "seed": seed}
    seconds, _ = fastest(lambda: search.execute(max_fitness_evaluations=evaluations, **settings))
    return seconds, len(search.get_nars())


def _joined(when, then, lag):
    return np.hstack([when[: len(when) - lag], then[lag:]])


def pyfim_search(lags, least, confidence, max_when, method, variant, budget):
    """For each lag, rules as THEN item, WHEN items and three counts. WHEN items come first."""
    import fim

    when, then = np.load("when.npy"), np.load("then.npy")
    sides = {
        item: "in" if item < when.shape[1] else "out"
        for item in range(when.shape[1] + then.shape[1])
    }
    settings = {"target": "r", "supp": -least, "zmin": 2, "zmax": max_when + 1, "report": "abh"}
    # It compares floats, so it is given a hair's slack; the caller compares exactly.
    settings |= {"conf": 100 * confidence - 1e-9, "mode": "o", "algo": variant, "appear": sides}
    total, found = 0.0, []
    for lag in lags:
        baskets = [np.flatnonzero(row).tolist() for row in _joined(when, then, lag)]
        seconds, rules = fastest(lambda b=baskets: getattr(fim, method)(b, **settings), budget)
        total += seconds
        found.append(rules)
    return total, found


def rusket_search(lag, support, size, form):
    """The frequent itemsets of the joined table, given in one of the forms that it takes."""
    import pandas as pd
    import rusket

    table = _joined(np.load("when.npy"), np.load("then.npy"), lag)
    if form != "array":
        table = pd.DataFrame(table).rename(columns=str)
    if form == "sparse frame":
        table = table.astype(pd.SparseDtype(bool, False))
    seconds, itemsets = fastest(
        lambda: rusket.eclat(table, min_support=support, max_len=size, use_colnames=False)
    )
    return seconds, len(itemsets)


if __name__ == "__main__":
    job, folder = sys.argv[1:]
    with contextlib.chdir(folder):
        arguments = json.loads(Path("arguments.json").read_text())
        Path("result.json").write_text(json.dumps(globals()[job](**arguments)))
