"""Time every feature, as a call and as a command, with its peak memory.

    python benchmarks/everything.py [--scale 0.1] [SECTION ...]

A call is warm and starts from a frame (from the file, for `read` and for real files). A command
starts Python and reads a CSV file. `lagged` has two WHEN conditions at most, and mostly
confidence 0.5. Its first 100 rules are explained and checked, 20 reported, 10 watched
(by episode), and all saved and loaded.
"""

import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import features
import kernels
from logs import categories, coupled
from measuring import (
    COMMAND,
    SHARED,
    chosen,
    duration,
    machine,
    print_table,
    run,
    times,
    typical,
)

LOGS = {
    "small": ("", lambda rows: coupled(500, 8), {}),
    "medium": ("", lambda rows: coupled(rows(100_000), 8), {}),
    "large": ("", lambda rows: coupled(rows(10_000_000), 4), {}),
    "wide": (
        ", `mine` with one target",
        lambda rows: coupled(rows(10_000), 200),
        {
            "mine": {"target": "x0"},
            "lagged": {"max_when": 2, "max_then": 1, "min_confidence": 0.75},
        },
    ),
    "distinct": (", all-distinct floats", lambda rows: coupled(rows(100_000), 8, digits=None), {}),
    "categories": (
        ", 1,000 categories a column",
        lambda rows: categories(rows(100_000), 8, 1000),
        {"lagged": {"max_when": 2, "max_then": 1, "min_support": 0.002, "min_confidence": 0.2}},
    ),
}
REAL = ["skab_normal.csv", "campbell_toa5.txt"]
LARGE_JOBS = ["lagged", "segments", "mine", "explain"]
DEEP = {"min_support": 0.02, "max_when": 3, "max_then": 1}


@contextmanager
def laid_out(log, **options):
    """A folder that holds a log and its rules, and how many rules those are."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "case")
        rules = features.lay_out(folder, log, **options)
        del log
        yield folder, rules


def cells(measure, *arguments):
    """A time and a peak. A run that fails or takes too long is shown as such."""
    try:
        done = measure(*arguments)
    except TimeoutError:
        return [f"over {features.LIMIT_SECONDS} s", ""]
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return ["FAILED", ""]
    return [duration(done.seconds), f"{done.megabytes:,.0f} MB"]


def every_feature(title, log, **options):
    with laid_out(log, **options) as (folder, rules):
        print_table(
            ["Feature", "Call", "Peak", "Command", "Peak"],
            (
                [name, *cells(features.call, folder, name), *cells(features.command, folder, name)]
                for name in features.FEATURES
            ),
            f"{title}; {rules:,} lagged rules",
        )


def simulated(name, rows):
    note, make, options = LOGS[name]
    log = make(rows)
    every_feature(f"Simulated, {len(log):,} x {log.width - 1}{note}", log, **options)


def real(_):
    for name in REAL:
        if (SHARED / name).exists():
            every_feature(name, SHARED / name)
        else:
            print(f"\nSkipped {name}, which is not in ../shared/data.")


def scaling(rows):
    """Ten times the rows may cost twelve times the time and memory."""
    names, runs = ["read", *LARGE_JOBS, "check"], []
    for size in (rows(100_000), 10 * rows(100_000)):
        with laid_out(coupled(size, 8)) as (folder, _):
            runs.append([features.call(folder, name) for name in names])
    print_table(
        ["Call", f"{size // 10:,} rows", f"{size:,} rows", "Time", "Peak memory"],
        (
            [
                name,
                *(duration(each.seconds) for each in (few, many)),
                times(many.seconds / few.seconds),
                times(many.megabytes / few.megabytes),
            ]
            for name, few, many in zip(names, *runs, strict=True)
        ),
        "Ten times the rows, simulated, 8 columns (target: at most 12x)",
    )


def bound(rows):
    """A miner stays under three times the float64 table plus 500 MB."""
    size = rows(10_000_000)
    with laid_out(coupled(size, 20, digits=None), text=False) as (folder, _):
        allowed = f"{3 * size * 20 * 8 / 1e6 + 500:,.0f} MB"
        print_table(
            ["Call", "Time", "Peak, the table included", "Bound"],
            ([n, *cells(features.call, folder, n), allowed] for n in ("lagged", "segments")),
            f"Memory on {size:,} x 20 simulated, all-distinct floats",
        )


def threads(rows):
    size, options = rows(1_000_000), {"lagged": DEEP, "mine": {"target": "x0"}}
    with laid_out(coupled(size, 20), text=False, **options) as (folder, _):

        def line(name):
            one, two = (features.call(folder, name, count).seconds for count in (1, 2))
            return [name, duration(one), duration(two), times(one / two)]

        title = f"Threads on {size:,} x 20, simulated (target: 1.7x on large jobs)"
        print_table(["Call", "One thread", "Two", "Gain"], map(line, LARGE_JOBS), title)


def startup(_):
    imports = typical([sys.executable, "-c", "import numba, polars"], budget=3).seconds
    with laid_out(coupled(500, 8)) as (folder, _):

        def lines():
            yield "`python -c 'import numba, polars'`", imports, ""
            yield "`--help`", typical([*COMMAND, "--help"]).seconds, ""
            for name in ("lagged", "segments", "mine"):
                words = [*COMMAND, name, folder / "log.csv"]
                cache = {"NUMBA_CACHE_DIR": str(folder / name)}
                first = run(words, environment=cache).seconds
                yield f"`{name}`, warm", typical(words, environment=cache, budget=3).seconds, "2x"
                yield f"`{name}`, first run, compiling", first, "20x"

        print_table(
            ["Command", "Time", "Against the imports", "At most"],
            ([name, duration(took), times(took / imports), most] for name, took, most in lines()),
            "Start-up, on 500 x 8 simulated",
        )


def kernel_rates(rows):
    bare = kernels.bare_rate()
    print_table(
        ["Kernel", "A word is 64 rows", "Billion words a second", "Time against the bare loop"],
        (
            [name, word, f"{rate / 1e9:.2f}", times(bare / rate)]
            for name, word, rate in kernels.rates(rows(100_000))
        ),
        f"Kernels, one thread; bare AND and popcount does {bare / 1e9:.1f} billion words a second",
    )


SECTIONS = {
    **{name: partial(simulated, name) for name in LOGS},
    **{section.__name__: section for section in (real, scaling, bound, threads, startup)},
    "kernels": kernel_rates,
}


if __name__ == "__main__":
    sections, scale = chosen(__doc__, SECTIONS)
    print(machine())
    for section in sections:
        section(lambda rows: max(500, round(rows * scale)))
