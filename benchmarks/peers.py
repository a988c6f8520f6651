"""whenthen beside its peers, on simulated logs.

    python benchmarks/peers.py [--scale 0.1] [JOB ...]

The peers install themselves into benchmarks/.peers on first use; pyfim needs a C compiler. Our
calls are warm, start from a frame and include binning, the index and the result. A peer's time
is only its search, on data already in its own form. Where it has several algorithms or input
forms, they race on the first rows and the two quickest run in full.
"""

import sys
import tempfile
from datetime import timedelta
from functools import cache
from pathlib import Path

import polars as pl
from logs import coupled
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
PYFIM = [("apriori", "b"), ("eclat", "a"), ("eclat", "o"), ("fpgrowth", "s"), ("fpgrowth", "c")]
RUSKET = ["array", "frame", "sparse frame"]
RACE_ROWS = 5000


def row(job, peer, theirs, ours, target, *, at_most=False):
    """One line of the table. A target is how many times faster, or `at_most` how much slower."""
    ratio = ours / theirs if at_most else theirs / ours
    met = ratio <= target if at_most else ratio >= target
    ratio = times(ratio) + (" the time" if at_most else " as fast")
    target = f"at {'most' if at_most else 'least'} {times(target)}"
    return [job, peer, duration(theirs), duration(ours), ratio, target, "yes" if met else "NO"]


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
    yield row(f"{job}: call", "NiaARMTS", theirs, call, 1000)
    yield row(f"{job}: call", "Desbordante DES", des, call, 200)
    yield row(
        f"{job}: command", "NiaARMTS", theirs, command_seconds("segments", log, **options), 75
    )


def best(attempt, variants, log):
    """The quickest of a peer's variants on a log, with its answer."""
    raced = {variant: attempt(variant, log[:RACE_ROWS]) for variant in variants}
    if len(log) > RACE_ROWS:
        finalists = sorted(raced, key=lambda variant: raced[variant].seconds)[:2]
        raced = {variant: attempt(variant, log) for variant in finalists}
    return min(raced.items(), key=lambda entry: entry[1].seconds)


def _lagged(log):
    """The job's name, our seconds, and each peer's name and seconds. The rules must be pyfim's."""
    lag, support, confidence, max_when, _ = LAGGED.values()

    def pyfim(algorithm, rows):
        demands = {"least": at_least(support, len(rows) - lag), "confidence": confidence}
        return pyfim_rules(rows, lags=[lag], max_when=max_when, algorithm=algorithm, **demands)

    def rusket(form, rows):
        demands = {"lag": lag, "support": support, "size": max_when + 1}
        return ask("rusket_search", tables=three_bins(rows)[1], form=form, **demands)

    (algorithm, theirs), (form, itemsets) = best(pyfim, PYFIM, log), best(rusket, RUSKET, log)
    ours, rules = timed(lambda: whenthen.mine_lagged(log, min_udp=1, **LAGGED), repeats=15)
    mine, peers = ({(r.when, r.then, r.counts) for r in found} for found in (rules, theirs.found))
    if mine != peers or not rules.complete:
        sys.exit(f"Rules differ: {len(mine - peers)} only ours, {len(peers - mine)} only pyfim's.")
    return (
        f"`lagged`, {shape(log)}: the same {len(rules):,} rules and counts as pyfim",
        ours,
        ("pyfim {} ({})".format(*algorithm), theirs.seconds),
        (f"rusket Eclat ({form}), itemsets only", itemsets.seconds),
    )


def lagged(scale):
    job, ours, pyfim, rusket = _lagged(coupled(round(100_000 * scale), 20))
    yield row(job, *pyfim, ours, 20)
    yield row(job, *rusket, ours, 10)


def furnace(_):
    job, ours, *peers = _lagged(datasets.furnace().data)
    for peer in peers:
        yield row(job, *peer, ours, 3)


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
    yield row(
        job, f"ours with `--min-udp 1`: {len(ordinary):,} rules", theirs, ours, 2, at_most=True
    )


def explain(scale):
    log, count = plant(scale)[0], max(10, round(1000 * scale))
    hours, found = max(1, round(48 * scale)), whenthen.mine_segments(log, paper=True)
    # NiaARMTS raises an error where a shifted window has no rows.
    first, last = (log["time"][at] + timedelta(hours=by) for at, by in [(0, hours), (-1, -hours)])
    found = found[[r.period[0] <= last and first <= r.period[1] for r in found]]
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
    yield row(f"`explain`, {count:,} rules, {shape(log)}: call", "NiaARMTS", theirs, ours, 200)


def mine(scale):
    log, wide = plant(scale)[0], datasets.planted_lag(round(25_000 * scale), 26).data
    peer, theirs = f"one NiaARMTS search of {shape(log)}", niaarmts_seconds(scale)
    yield row(f"`mine`, {shape(log)}: command", peer, theirs, command_seconds("mine", log), 15)
    ours = command_seconds("mine", wide, target="y")
    yield row(f"`mine --target y`, {shape(wide)}: command", peer, theirs, ours, 1)


def read(scale):
    log = coupled(round(1_000_000 * scale), 20)
    with tempfile.TemporaryDirectory() as folder:
        log.write_csv(path := Path(folder, "log.csv"))
        theirs, ours = (timed(lambda c=call: c(path))[0] for call in (pl.read_csv, whenthen.read))
    yield row(f"`read`, {shape(log)}: call", "`polars.read_csv`", theirs, ours, 2, at_most=True)


JOBS = {job.__name__: job for job in (segments, lagged, furnace, recent, explain, mine, read)}


if __name__ == "__main__":
    jobs, scale = chosen(__doc__, JOBS)
    trial = "" if scale == 1 else " The targets are for --scale 1."
    print(f"{machine()}. Every log is simulated.{trial}\n")
    header = ["Job", "Against", "Its time", "Ours", "Ratio", "Target", "Met"]
    print_table(header, (line for job in jobs for line in job(scale)))
