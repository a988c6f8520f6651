"""What runs inside tigramite's own environment: python tigramite_side.py JOB FOLDER."""

import contextlib
import json
import sys
import time
from pathlib import Path

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI
from tigramite.toymodels import structural_causal_processes as processes

MISSING = -1e30


def tigramite_links(searches):
    """For each search, the seconds that PCMCI+ took and its lagged links, strongest first."""
    return 0.0, [_search(np.load(f"{at}.npy"), *search) for at, search in enumerate(searches)]


def _search(log, lags, effect, least_lag):
    """`log` is (units, rows, columns). With `effect`, only links into that column are sought."""
    gaps = {"missing_flag": MISSING} if np.isnan(log).any() else {}
    frame = DataFrame(np.nan_to_num(log, nan=MISSING), analysis_mode="multiple", **gaps)
    columns, allowed = range(log.shape[2]), None
    if effect is not None:
        into = {(cause, -lag): "-?>" for cause in columns for lag in range(1, lags + 1)}
        allowed = {at: into if at == effect else {(at, -1): "-?>"} for at in columns}
    began = time.perf_counter()
    found = PCMCI(frame, ParCorr()).run_pcmciplus(
        tau_min=least_lag, tau_max=lags, link_assumptions=allowed
    )
    seconds = time.perf_counter() - began
    links = [at for at in np.argwhere(found["graph"] == "-->").tolist() if at[0] != at[1] and at[2]]
    links.sort(key=lambda at: -abs(found["val_matrix"][*at]))
    return seconds, [[*at, found["p_matrix"][*at]] for at in links]


def tigramite_processes(seeds, rows, columns, functions, noises):
    """For each seed, a log from tigramite's random stationary processes, and its links."""
    made = []
    for seed in seeds:
        for attempt in range(100):
            draw = 100 * seed + attempt
            model, noise = processes.generate_structural_causal_process(
                N=columns,
                L=columns,
                dependency_funcs=functions,
                dependency_coeffs=[-0.5, -0.3, 0.3, 0.5],
                auto_coeffs=[0.0, 0.3, 0.6, 0.9],
                max_lag=5,
                noise_dists=noises,
                seed=draw,
                noise_seed=draw,
            )
            if processes.check_stationarity(model):
                break
        log, _ = processes.structural_causal_process(model, rows, noise, seed=draw)
        links = [(i, j, -lag) for j, parents in model.items() for (i, lag), *_ in parents if i != j]
        made.append([log.round(4).tolist(), [list(map(int, link)) for link in links]])
    return 0.0, made


if __name__ == "__main__":
    job, folder = sys.argv[1:]
    with contextlib.chdir(folder):
        arguments = json.loads(Path("arguments.json").read_text())
        Path("result.json").write_text(json.dumps(globals()[job](**arguments)))
