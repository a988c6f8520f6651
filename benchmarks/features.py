"""Each feature as a call and as a command, on a log that has been laid out in a folder.

Run as a script, it times calls in a process of their own, so that their peak memory is their own.
"""

import json
import sys
from functools import partial
from pathlib import Path

import polars as pl
from measuring import COMMAND, flags, run, timed

import whenthen
from whenthen import RuleSet

FEATURES = [
    *("read", "mine", "warn", "lagged", "segments", "explain", "check", "check over time"),
    *("fires", "report", "watch", "save", "load", "mine a fleet", "warn a fleet"),
]
JUDGED, SHOWN, WATCHED, UNITS = 100, 20, 10, 10
LIMIT_SECONDS = 300
WARMING_ROWS, FED_ROWS = 3000, 100_000
OVER_TIME = [
    "{a} mean over 30 > {high} => {b} > {high} after 5",
    "{a} spread over 30 > 1 => {b} > {high} after 5",
    "{a} greatest over 60 < {high} => {b} > {high} after 5",
    "{a} minus its median over 200 > 0 => {b} > {high} after 5",
    "{a} minus {b} > 0 => {b} > {high} after 5",
    "{a} > {high} for 3 => {b} > {high} after 5",
    "{a} > {high} within the last 20 => {b} > {high} after 5..15",
    "{a} > {high} as of 10 ago => {b} > {high} starts after 5..15",
]


def lay_out(folder, log, *, text=True, **options):
    """Write a frame or a real file, the same as a fleet, its rules, and the features' options."""
    folder.mkdir()
    if isinstance(log, Path):
        (folder / "log.csv").write_bytes(log.read_bytes())
        table = whenthen.read(log)
        times = pl.Series(table.axis.wall).cast(pl.Datetime("us"))
        frames = {"fleet": table.frame.select(table.columns).with_columns(time=times)}
    else:
        frames = {"log": log, "fleet": log}
    rows = len(frames["fleet"])
    frames["fleet"] = frames["fleet"].with_columns(unit=pl.int_range(rows) * UNITS // rows)
    for name, frame in frames.items():
        frame.write_parquet(folder / f"{name}.parquet", compression="lz4")
        if text:
            frame.write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%dT%H:%M:%S")

    numbers = frames["fleet"].select(pl.col(pl.Float64))
    if numbers.width > 1:
        a, b = map(json.dumps, numbers.columns[:2])
        high, rare = (numbers[:, 1].quantile(share) for share in (0.8, 0.9))
        rules = [rule.format(a=a, b=b, high=high) for rule in OVER_TIME]
        RuleSet.of(rules).save(folder / "timed.json")
        options = {"warn": {"event": f"{b} > {rare}", "ahead": "2..10"}} | options
    options = {"lagged": {"max_when": 2, "max_then": 1, "min_confidence": 0.5}} | options
    (folder / "options.json").write_text(json.dumps(options))
    rules = whenthen.mine_lagged(log, **options["lagged"])
    for name, count in {"all": None, "judged": JUDGED, "shown": SHOWN, "watched": WATCHED}.items():
        rules[:count].compact().save(folder / f"{name}.json")


def offered(folder):
    """The features that suit a log. Those that test numbers need two numeric columns."""
    numeric = (folder / "timed.json").exists()
    return [f for f in FEATURES if numeric or not f.startswith(("warn", "check over"))]


def _options(folder, feature):
    job, _, rest = feature.partition(" ")
    options = json.loads((folder / "options.json").read_text()).get(job, {})
    return options | ({"by": "unit"} if rest == "a fleet" else {})


def _source(folder, feature):
    return folder / ("fleet" if feature.endswith("fleet") else "log")


def command(folder, feature):
    """One run of a feature's command. To save is to mine with -o; to load, to check every rule."""
    words = {
        "read": ["inspect"],
        "explain": ["explain", "--rules", folder / "judged.json"],
        "check": ["check", "--rules", folder / "judged.json"],
        "check over time": ["check", "--rules", folder / "timed.json"],
        "fires": ["fires", "--rules", folder / "watched.json", "-o", folder / "out.csv"],
        "report": ["report", "--rules", folder / "shown.json", "-o", folder / "out.html"],
        "watch": ["watch", "--rules", folder / "watched.json", "--episodes", "--no-follow"],
        "save": ["lagged", *flags(_options(folder, "lagged")), "-o", folder / "out.json"],
        "load": ["check", "--rules", folder / "all.json"],
    }.get(feature, [feature.split()[0], *flags(_options(folder, feature))])
    arguments = [*COMMAND, *words, _source(folder, feature).with_suffix(".csv")]
    return run(arguments, quiet=True, limit=LIMIT_SECONDS)


def calls(folder, features, threads=0):
    """The seconds of each warm call (None if it failed), and their process's peak megabytes."""
    done = run([sys.executable, __file__, folder, threads, *features], limit=LIMIT_SECONDS)
    for failure in (lines := done.output.splitlines())[:-1]:
        print(failure, file=sys.stderr)
    return json.loads(lines[-1]), done.megabytes


def _watch(rules, data):
    watcher = whenthen.Watcher(RuleSet.of(list(rules)), episodes=True)
    for rows in data.iter_slices(FED_ROWS):
        watcher.feed(rows)
    watcher.close()


def _time_call(folder, feature, threads):
    def saved(name):
        return RuleSet.load(folder / f"{name}.json")

    if feature == "load":
        return timed(partial(saved, "all"), budget=0.3)[0]
    if feature == "save":
        return timed(partial(saved("all").save, folder / "out.json"), budget=0.3)[0]
    job = {
        "read": lambda: whenthen.read,
        "mine": lambda: whenthen.mine,
        "warn": lambda: whenthen.warn,
        "lagged": lambda: whenthen.mine_lagged,
        "segments": lambda: whenthen.mine_segments,
        "explain": lambda: partial(whenthen.explain, saved("judged")),
        "check": lambda: partial(whenthen.check, saved("judged")),
        "check over time": lambda: partial(whenthen.check, saved("timed")),
        "fires": lambda: partial(whenthen.fires, saved("watched")),
        "report": lambda: partial(whenthen.report, saved("shown"), path=folder / "out.html"),
        "watch": lambda: partial(_watch, saved("watched")),
    }[feature.removesuffix(" a fleet")]()
    limit = {"threads": threads} if threads else {}
    job = partial(job, **_options(folder, feature), **limit)
    stored = _source(folder, feature).with_suffix(".parquet")
    if feature == "watch" and not stored.exists():
        stored = folder / "fleet.parquet"
    if feature == "read" or not stored.exists():
        return timed(partial(job, folder / "log.csv"), warm=not stored.exists(), budget=0.3)[0]
    data = pl.read_parquet(stored)
    # A short run on rows from all over the log, so from every unit, loads the kernels.
    block = len(data) // UNITS
    job(data.filter(pl.int_range(len(data)) % block < WARMING_ROWS // UNITS))
    return timed(partial(job, data), warm=False, budget=0.3)[0]


def _seconds(folder, feature, threads):
    try:
        return _time_call(folder, feature, threads)
    except whenthen.WhenThenError as error:
        print(f"{feature}: {error}")
        return None


if __name__ == "__main__":
    _, folder, threads, *features = sys.argv
    print(json.dumps([_seconds(Path(folder), feature, int(threads)) for feature in features]))
