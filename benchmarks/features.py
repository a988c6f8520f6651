"""Each feature as a call and as a command, on a log that has been laid out in a folder.

Run as a script, it times one call in a process of its own, so that its peak memory is its own.
"""

import json
import sys
from functools import partial
from pathlib import Path

import polars as pl
from measuring import COMMAND, flags, run, timed

import whenthen
from whenthen import RuleSet

FEATURES = ["read", "lagged", "segments", "mine", "explain", "check", "report", "watch"]
FEATURES += ["save", "load"]
JUDGED, SHOWN, WATCHED = 100, 20, 10
LIMIT_SECONDS = 120
WARMING_ROWS, FED_ROWS = 3000, 100_000


def lay_out(folder, log, *, text=True, **options):
    """Write a frame or a real file, its lagged rules, and the options of some features."""
    folder.mkdir()
    if isinstance(log, Path):
        (folder / "log.csv").write_bytes(log.read_bytes())
    else:
        log.write_parquet(folder / "log.parquet", compression="lz4")
        if text:
            log.write_csv(folder / "log.csv", datetime_format="%Y-%m-%dT%H:%M:%S")
    options = {"lagged": {"max_when": 2, "max_then": 1, "min_confidence": 0.5}} | options
    (folder / "options.json").write_text(json.dumps(options))
    rules = whenthen.mine_lagged(log, **options["lagged"])
    for name, count in {"all": None, "judged": JUDGED, "shown": SHOWN, "watched": WATCHED}.items():
        rules[:count].compact().save(folder / f"{name}.json")
    return len(rules)


def _options(folder, feature):
    return json.loads((folder / "options.json").read_text()).get(feature, {})


def command(folder, feature, **more):
    """One run of a feature's command. To save is to mine with -o; to load, to check every rule."""
    words = {
        "read": ["inspect"],
        "explain": ["explain", "--rules", folder / "judged.json"],
        "check": ["check", "--rules", folder / "judged.json"],
        "report": ["report", "--rules", folder / "shown.json", "-o", folder / "out.html"],
        "watch": ["watch", "--rules", folder / "watched.json", "--episodes", "--no-follow"],
        "save": ["lagged", *flags(_options(folder, "lagged")), "-o", folder / "out.json"],
        "load": ["check", "--rules", folder / "all.json"],
    }.get(feature, [feature, *flags(_options(folder, feature))])
    arguments = [*COMMAND, *words, folder / "log.csv"]
    return run(arguments, quiet=True, limit=LIMIT_SECONDS, **more)


def call(folder, feature, threads=0):
    """The seconds of a warm call, and the peak memory of its process, the frame included."""
    done = run([sys.executable, __file__, folder, feature, threads], limit=LIMIT_SECONDS)
    return done._replace(seconds=float(done.output))


def _watch(rules, data):
    if isinstance(data, Path):
        table = whenthen.read(data)
        data = table.frame.with_columns(time=pl.Series(table.axis.wall).cast(pl.Datetime("us")))
    watcher = whenthen.Watcher(RuleSet.of(list(rules)), episodes=True)
    for rows in data.iter_slices(FED_ROWS):
        watcher.feed(rows)
    watcher.close()


def _time_call(folder, feature, threads):
    text, stored = folder / "log.csv", folder / "log.parquet"
    if feature == "read":
        return timed(partial(whenthen.read, text), warm=False, budget=0.5)[0]
    if feature == "load":
        return timed(partial(RuleSet.load, folder / "all.json"), budget=0.5)[0]
    if feature == "save":
        rules = RuleSet.load(folder / "all.json")
        return timed(partial(rules.save, folder / "out.json"), budget=0.5)[0]
    judged, shown, watched = (
        RuleSet.load(folder / f"{name}.json") for name in ("judged", "shown", "watched")
    )
    job = {
        "lagged": whenthen.mine_lagged,
        "segments": whenthen.mine_segments,
        "mine": whenthen.mine,
        "explain": partial(whenthen.explain, judged),
        "check": partial(whenthen.check, judged),
        "report": partial(whenthen.report, shown, path=folder / "out.html"),
        "watch": partial(_watch, watched),
    }[feature]
    job = partial(job, **_options(folder, feature), **({"threads": threads} if threads else {}))
    data = pl.read_parquet(stored) if stored.exists() else text
    job(data[:WARMING_ROWS] if stored.exists() else data)
    return timed(partial(job, data), warm=False, budget=0.5)[0]


if __name__ == "__main__":
    print(_time_call(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
