"""Fleets on a Dask cluster on loopback: one worker against two, and memory (Linux only).

Each unit is a simulated greenhouse.
Run: python benchmarks/fleet.py [speed] [tasks] [memory] [pool] [--scale 0.05]
"""

import json
import logging
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import distributed
from measuring import COMMAND, chosen, duration, flags, machine, print_table, run, times

import whenthen

ROWS, DISTINCT = 50_000, 20
FLEET = f"the units repeat up to {DISTINCT} simulated logs of {ROWS:,} rows"
UNITS, LARGE_UNITS, POOLED_UNITS, LIMIT = 200, 1200, 300, 500e6
PLANNED_UNITS, PLANNED_WORKERS = 10_000, (2, 16, 64)
CALLS = {"lagged": whenthen.mine_lagged, "segments": whenthen.mine_segments}
ASKED = {"target": "humidity", "lag": "30min"}
OPTIONS = {
    "mine": ASKED,
    "lagged": ASKED | {"max_when": 2},
    "segments": ASKED | {"evaluations": 4000},
}


class Run(NamedTuple):
    """A fleet's run: its wall time, the mean time of each kind of task, and the caller's share."""

    seconds: float
    mining: float
    counting: float
    serial: float
    rules: whenthen.RuleSet


@contextmanager
def cluster(workers, limit=None):
    """Workers of one thread each. Polars would otherwise take every core."""
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=limit,
            env={"POLARS_MAX_THREADS": "1"},
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        ) as local,
        distributed.Client(local) as client,
    ):
        yield client


def simulate(folder, units):
    """Write a file for each unit; most are links to the first few. Returns bytes in memory."""
    folder.mkdir(parents=True)
    for unit in range(units):
        path = folder / f"{unit}.parquet"
        if unit < DISTINCT:
            log = whenthen.datasets.greenhouse(ROWS, seed=unit).data
            log.write_parquet(path)
        else:
            os.link(folder / f"{unit % DISTINCT}.parquet", path)
    return units * log.estimated_size()


def mined(miner, folder, client):
    """Mine a fleet, once each worker has loaded its kernels."""
    call, options = CALLS[miner], OPTIONS[miner]
    client.run(lambda: len(call(folder / "0.parquet", threads=1, **options)))
    with distributed.get_task_stream(client) as stream:
        began, busy = time.perf_counter(), time.process_time()
        rules = call(folder, scheduler=client, **options)
        seconds, busy = time.perf_counter() - began, time.process_time() - busy
    spans = sorted(
        (span["start"], span["stop"] - span["start"])
        for task in stream.data
        for span in task["startstops"]
        if span["action"] == "compute"
    )
    lengths, units = [length for _, length in spans], rules.settings["units"]
    mining, counting = map(statistics.mean, (lengths[:units], lengths[-units:]))
    return Run(seconds, mining, counting, busy / units, rules)


def command(miner):
    """A miner with its options, as it would be typed."""
    return f"`{' '.join([miner, *flags(OPTIONS[miner])])}`"


def speed(folder, scale):
    """The same fleet on one worker and on two."""
    units, runs = max(2, int(UNITS * scale)), []
    simulate(folder, units)
    for workers in (1, 2):
        with cluster(workers) as client:
            runs.append(mined("segments", folder, client))
    assert runs[0].rules == runs[1].rules
    print_table(
        ["one-thread workers", "time", "speed-up", "caller and scheduler, CPU a unit"],
        (
            [n, duration(r.seconds), times(runs[0].seconds / r.seconds), duration(r.serial)]
            for n, r in enumerate(runs, 1)
        ),
        f"{command('segments')} on {units} units; {FLEET}",
    )
    print(f"\nBest rule: {runs[0].rules[0]}; it holds in {runs[0].rules[0].holds_in} of {units}.")


def tasks(folder, scale):
    """The two tasks for a unit that is mined alone, and the workers' time on a far larger fleet."""
    simulate(folder, max(2, int(DISTINCT * scale)))

    def rows(client):
        for miner in CALLS:
            r = mined(miner, folder, client)
            planned = (PLANNED_UNITS * (r.mining + r.counting) / n for n in PLANNED_WORKERS)
            yield command(miner), *map(duration, (r.mining, r.counting, *planned))

    with cluster(1) as client:
        print_table(
            ["job", "mining a unit", "counting a unit", *(f"{n} workers" for n in PLANNED_WORKERS)],
            rows(client),
            f"Measured tasks, and an estimate for {PLANNED_UNITS:,} units; {FLEET}",
        )


def peak():
    """This process's id and the most bytes that it has held."""
    status = Path("/proc/self/status").read_text()
    return os.getpid(), int(status.split("VmHWM:")[1].split()[0]) * 1024


def memory(folder, scale):
    """`lagged` as a command, on a tenth of a large fleet and on all of it."""
    largest = max(20, int(LARGE_UNITS * scale))
    whenthen.mine_lagged(whenthen.datasets.greenhouse().data, **OPTIONS["lagged"])  # Compile here.

    def rows(client):
        workers = {process for process, _ in client.run(peak).values()}
        for units in (largest // 10, largest):
            size = simulate(folder / str(units), units)
            options = [*flags(OPTIONS["lagged"]), "--json", "--scheduler", client.scheduler.address]
            caller = run([*COMMAND, "lagged", folder / str(units), *options])
            peaks = dict(client.run(peak).values())
            assert json.loads(caller.output)["complete"]
            assert set(peaks) == workers, "a worker was restarted"
            megabytes = size / 1e6, max(peaks.values()) / 1e6, caller.megabytes
            held, worker, own = (f"{figure:,.0f} MB" for figure in megabytes)
            yield f"{units:,}", held, times(size / 2 / LIMIT), worker, own, duration(caller.seconds)

    with cluster(2, LIMIT) as client:
        print_table(
            ["units", "in memory", "against both limits", "worker's peak", "caller's peak", "time"],
            rows(client),
            f"{command('lagged')} on two workers of {LIMIT / 1e6:.0f} MB; {FLEET}",
        )


def pool(folder, scale):
    """`mine` as a command on threads, on fleets too large to pool whole."""
    largest = max(10, int(POOLED_UNITS * scale))
    whenthen.mine(whenthen.datasets.greenhouse().data, **OPTIONS["mine"])  # Compile here.

    def rows():
        for units in (largest // 5, largest):
            size = simulate(folder / str(units), units)
            caller = run([*COMMAND, "mine", folder / str(units), *flags(OPTIONS["mine"])])
            held, own = (f"{figure:,.0f} MB" for figure in (size / 1e6, caller.megabytes))
            yield f"{units:,}", held, own, duration(caller.seconds)

    print_table(["units", "in memory", "peak", "time"], rows(), f"{command('mine')}; {FLEET}")


if __name__ == "__main__":
    parts, scale = chosen(__doc__, {job.__name__: job for job in (speed, tasks, memory, pool)})
    print(machine())
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder, "fleet"), scale)
