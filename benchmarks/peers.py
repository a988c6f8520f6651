"""whenthen beside its peers, on simulated logs.

    python benchmarks/peers.py [--scale 0.1] [JOB ...]

The peers install themselves into benchmarks/.peers on first use; pyfim needs a C compiler. Our
calls are warm, start from a frame and include binning, the index and the result. A peer's time
is only its search, on data already in its own form. Where it has several algorithms or input
forms, two run in full and the quicker counts. With no job named, all
run but `links_long`.
"""

import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from logs import coupled, linked
from measuring import (
    COMMAND,
    chosen,
    duration,
    flags,
    machine,
    print_table,
    timed,
    times,
    typical,
)
from peer_calls import ask, niaarmts_rules, pyfim_rules, three_bins

import whenthen
from whenthen import datasets
from whenthen.rules.measures import at_least

LAGGED = {"lag": 1, "min_support": 0.02, "min_confidence": 0.7, "max_when": 3, "max_then": 1}
PYFIM = [("eclat", "a"), ("apriori", "b"), ("eclat", "o"), ("fpgrowth", "s"), ("fpgrowth", "c")]
RUSKET = ["frame", "array", "sparse frame"]
RACE_ROWS, RACE_COLUMNS = 5000, 12
PCMCI_LAGS = 5
PATIENCE = 230  # Seconds. Where columns are all tied, PCMCI+ tries very many sets of them.


def row(job, peer, theirs, ours):
    """One line of the table."""
    ratio = (
        f"{times(theirs / ours)} as fast" if ours < theirs else f"{times(ours / theirs)} the time"
    )
    return [job, peer, duration(theirs), duration(ours), ratio]


def shape(log):
    return f"{len(log):,} x {log.width - 1}"


def command_seconds(name, log, **options):
    """The whole command, from a CSV file to the terminal's text."""
    with tempfile.TemporaryDirectory() as folder:
        log.write_csv(path := Path(folder, "log.csv"))
        return typical([*COMMAND, name, path, *flags(options)]).seconds


@cache
def plant(scale):
    """A log shaped like the xNiaARMTS paper's, and how many evaluations a search of it gets."""
    return datasets.plant_log(round(145_607 * scale)).data, max(80, round(10_000 * scale))


@cache
def niaarmts_seconds(scale):
    log, evaluations = plant(scale)
    return niaarmts_rules(log, evaluations=evaluations).seconds


def segments(scale):
    log, evaluations = plant(scale)
    options = {"paper": True, "evaluations": evaluations}
    job = f"`segments --paper`, {shape(log)}, {evaluations:,} evaluations"
    theirs = niaarmts_seconds(scale)
    des = ask("desbordante_search", log=log, evaluations=evaluations, seed=1).seconds
    call = timed(lambda: whenthen.mine_segments(log, **options))[0]
    yield row(f"{job}: call", "NiaARMTS", theirs, call)
    yield row(f"{job}: call", "Desbordante DES", des, call)
    yield row(f"{job}: command", "NiaARMTS", theirs, command_seconds("segments", log, **options))


def best(attempt, variants, log):
    """The quickest of a peer's variants on a log, with its answer.

    The first variant, which is usually the quickest, runs in full. So does the best of the others
    on a corner of the log, unless it takes far longer.
    """
    usual, *others = variants
    corner = log[:RACE_ROWS, :RACE_COLUMNS]
    rival = min(others, key=lambda variant: attempt(variant, corner).seconds)
    began = time.perf_counter()
    raced = {usual: attempt(usual, log)}
    with suppress(TimeoutError):
        raced[rival] = attempt(rival, log, limit=2 + round(time.perf_counter() - began))
    return min(raced.items(), key=lambda entry: entry[1].seconds)


def _lagged(log, *, max_when=3, rusket=False):
    """A line for pyfim, whose rules must be ours, and perhaps one for rusket."""
    options = LAGGED | {"max_when": max_when}
    lag, support, confidence = options["lag"], options["min_support"], options["min_confidence"]

    def pyfim(algorithm, rows, limit=0):
        demands = {"least": at_least(support, len(rows) - lag), "confidence": confidence}
        return pyfim_rules(
            rows,
            lags=[lag],
            max_when=max_when,
            algorithm=algorithm,
            budget=0.2,
            limit=limit,
            **demands,
        )

    def itemsets(form, rows, limit=0):
        demands = {"lag": lag, "support": support, "size": max_when + 1}
        return ask("rusket_search", tables=three_bins(rows)[1], form=form, limit=limit, **demands)

    algorithm, theirs = best(pyfim, PYFIM, log)
    ours, rules = timed(lambda: whenthen.mine_lagged(log, min_udp=1, **options), repeats=15)
    mine, peers = ({(r.when, r.then, r.counts) for r in found} for found in (rules, theirs.found))
    if mine != peers or not rules.complete:
        sys.exit(f"Rules differ: {len(mine - peers)} only ours, {len(peers - mine)} only pyfim's.")
    job = f"`lagged --max-when {max_when}`, {shape(log)}: the same {len(rules):,} rules and counts"
    yield row(job, "pyfim {} ({})".format(*algorithm), theirs.seconds, ours)
    if rusket:
        form, found = best(itemsets, RUSKET, log)
        yield row("the same call", f"rusket Eclat ({form}), itemsets only", found.seconds, ours)


def lagged(scale):
    yield from _lagged(coupled(round(100_000 * scale), 20), rusket=True)
    yield from _lagged(coupled(round(1_000_000 * scale), 8))
    yield from _lagged(coupled(5000, max(8, round(100 * scale))), max_when=2)


def furnace(_):
    return _lagged(datasets.furnace().data)


def recent(scale):
    """Up-to-date patterns on, against the ordinary run whose support gives as many rules."""
    # At the other jobs' support, no rule of this log is recent.
    log, options = coupled(round(100_000 * scale), 20), LAGGED | {"min_support": 0.1}
    ours, rules = timed(lambda: whenthen.mine_lagged(log, min_udp=0.02, **options))
    wider = whenthen.mine_lagged(log, min_udp=1, **options | {"min_support": 0.02})
    least = wider.sort("both")[len(rules) - 1].counts
    matched = options | {"min_support": (least.both - 0.5) / least.pairs}
    theirs, ordinary = timed(lambda: whenthen.mine_lagged(log, min_udp=1, **matched))
    late = rules.frame["since"].count()
    found = f"{len(rules):,} rules, {late:,} of them recent"
    job = f"`lagged --min-support 0.1 --min-udp 0.02`, {shape(log)}: {found}"
    yield row(job, f"ours with `--min-udp 1`: {len(ordinary):,} rules", theirs, ours)


def explain(scale):
    log, count = plant(scale)[0], max(10, round(1000 * scale))
    hours, found = max(1, round(48 * scale)), whenthen.mine_segments(log, paper=True)
    # NiaARMTS raises an error where a shifted window has no rows.
    moments, periods = log["time"].to_numpy(), np.array([r.period for r in found], "datetime64[us]")
    shifted = periods + np.timedelta64(hours, "h") * np.array([-1, 1])[:, None, None]
    rows = moments.searchsorted(shifted[..., 1], "right") - moments.searchsorted(shifted[..., 0])
    found = found[rows.all(axis=0)]
    rules = found[[at * len(found) // count for at in range(count)]]
    given = [
        [
            *([(c.column, c.ge, c.le) for c in side] for side in (rule.when, rule.then)),
            [end.isoformat() for end in rule.period],
        ]
        for rule in rules
    ]
    theirs = ask("niaarmts_explain", log=log, rules=given, hours=hours).seconds
    ours = timed(lambda: whenthen.explain(rules, log, shift=f"{hours}h"))[0]
    yield row(f"`explain`, {count:,} rules, {shape(log)}: call", "NiaARMTS", theirs, ours)


def mine(scale):
    log = plant(scale)[0]
    job, peer = f"`mine`, {shape(log)}: command", "one NiaARMTS search"
    yield row(job, peer, niaarmts_seconds(scale), command_seconds("mine", log))


def _links(log, kind):
    units = {"0": log.drop("time").to_numpy()[None]}
    searches = [[PCMCI_LAGS, None, 0]]
    job = f"`mine` at its own lags, {shape(log)}, {kind}: call"
    peer = f"tigramite PCMCI+ (ParCorr, {PCMCI_LAGS} lags)"
    ours = timed(lambda: whenthen.mine(log))[0]
    given = {"side": "tigramite_side.py", "tables": units, "searches": searches}
    try:
        yield row(job, peer, ask("tigramite_links", limit=PATIENCE, **given).found[0][0], ours)
    except TimeoutError:
        ratio = row(job, peer, PATIENCE, ours)[-1]
        yield [job, peer, f"stopped at {duration(PATIENCE)}", duration(ours), f"over {ratio}"]


def links(scale):
    return _links(linked(max(500, round(7500 * scale)), 10), "a sparse network")


def links_shared(scale):
    return _links(coupled(max(500, round(7500 * scale)), 10), "columns with a shared driver")


def links_long(scale):
    return _links(linked(max(500, round(30_000 * scale)), 10), "a sparse network")


def read(scale):
    log = coupled(round(1_000_000 * scale), 20)
    with tempfile.TemporaryDirectory() as folder:
        log.write_csv(path := Path(folder, "log.csv"))
        theirs, ours = (timed(lambda c=call: c(path))[0] for call in (pl.read_csv, whenthen.read))
    yield row(f"`read`, {shape(log)}: call", "`polars.read_csv`", theirs, ours)


USUAL = [segments, explain, lagged, furnace, recent, mine, links, links_shared, read]
JOBS = {job.__name__: job for job in (*USUAL, links_long)}


if __name__ == "__main__":
    jobs, scale = chosen(__doc__, JOBS, [job.__name__ for job in USUAL])
    print(f"{machine()}. Every log is simulated.\n")
    header = ["Job", "Against", "Its time", "Ours", "Ratio"]
    print_table(header, (line for job in jobs for line in job(scale)))
