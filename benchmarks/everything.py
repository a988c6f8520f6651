"""Time every feature, as a call and as a command, with its peak memory.

    python benchmarks/everything.py [--scale 0.1] [SECTION ...]

With no section named, `usual` runs. A call is warm and starts from a frame (from the file, for
`read` and for real files). A command starts Python and reads a CSV file. docs/speed.md says what
each feature is given to do.
"""

import sys
import tempfile
from contextlib import contextmanager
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

WIDE = {
    "mine": {"target": "x0"},
    "lagged": {"max_when": 2, "max_then": 1, "min_confidence": 0.75},
}
RARE = {"lagged": {"max_when": 2, "max_then": 1, "min_support": 0.002, "min_confidence": 0.2}}
DEEP = {"lagged": {"min_support": 0.02, "max_when": 3, "max_then": 1}, "mine": {"target": "x0"}}
LARGE_JOBS = ["mine", "warn", "lagged", "segments", "explain"]


@contextmanager
def laid_out(log, **options):
    """A folder that holds a log and its rules."""
    with tempfile.TemporaryDirectory() as name:
        features.lay_out(folder := Path(name, "case"), log, **options)
        del log
        yield folder


def command_cell(folder, feature):
    """A time and a peak. A run that fails or takes too long is shown as such."""
    try:
        done = features.command(folder, feature)
    except TimeoutError:
        return f"over {features.LIMIT_SECONDS} s"
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return "FAILED"
    return f"{duration(done.seconds)}, {done.megabytes:,.0f} MB"


def every_feature(cases):
    """A table of calls and one of commands, for cases of a title's end, a log and its options."""
    titles, calls, commands = [], [], []
    for note, make, options in cases:
        if isinstance(log := make(), Path) and not log.exists():
            print(f"Skipped {log.name}, which is not in ../shared/data.", file=sys.stderr)
            continue
        titles.append(note if isinstance(log, Path) else f"{len(log):,} x {log.width - 1}{note}")
        print(f"Timing {titles[-1]}...", file=sys.stderr)
        with laid_out(log, **options) as folder:
            del log
            names = features.offered(folder)
            took = zip(names, features.calls(folder, names)[0], strict=True)
            calls.append({name: duration(t) if t else "FAILED" for name, t in took})
            commands.append({name: command_cell(folder, name) for name in names})
    for title, columns in [("A warm call", calls), ("The command, and its peak memory", commands)]:
        rows = ([name, *(cells.get(name, "") for cells in columns)] for name in features.FEATURES)
        print_table(["", *titles], rows, title)


def usual(rows):
    every_feature(
        [
            ("", lambda: coupled(500, 8), {}),
            ("SKAB", lambda: SHARED / "skab_normal.csv", {}),
            ("", lambda: coupled(rows(100_000), 8), {}),
            ("", lambda: coupled(rows(10_000), 200), WIDE),
            ("", lambda: coupled(rows(1_000_000), 4), {}),
        ]
    )


def longest(rows):
    every_feature([("", lambda: coupled(rows(10_000_000), 4), {})])


def unusual(rows):
    every_feature(
        [
            (", distinct floats", lambda: coupled(rows(100_000), 8, digits=None), {}),
            (", 1,000 categories", lambda: categories(rows(100_000), 8, 1000), RARE),
            ("Campbell", lambda: SHARED / "campbell_toa5.txt", {}),
        ]
    )


def scaling(rows):
    names, runs = [*LARGE_JOBS, "check over time"], []
    for size in (rows(100_000), 10 * rows(100_000)):
        with laid_out(coupled(size, 8), text=False) as folder:
            runs.append([features.calls(folder, [name]) for name in names])
    print_table(
        ["Call", f"{size // 10:,} x 8", f"{size:,} x 8", "Time", "Peak memory"],
        (
            [name, duration(few), duration(many), times(many / few), times(more / less)]
            for name, ([few], less), ([many], more) in zip(names, *runs, strict=True)
        ),
        "Ten times the rows",
    )


def memory(rows):
    size = rows(10_000_000)
    with laid_out(coupled(size, 20, digits=None), text=False) as folder:
        runs = ((name, features.calls(folder, [name])) for name in ("lagged", "segments"))
        print_table(
            ["Call", "Time", "Peak, the table included"],
            ([name, duration(took), f"{peak:,.0f} MB"] for name, ([took], peak) in runs),
            f"Memory on {size:,} x 20 distinct floats, a table of {size * 20 * 8 / 1e6:,.0f} MB",
        )


def threads(rows):
    size = rows(1_000_000)
    with laid_out(coupled(size, 20), text=False, **DEEP) as folder:
        one, two = (features.calls(folder, LARGE_JOBS, count)[0] for count in (1, 2))
    print_table(
        ["Call", "One thread", "Two", "Gain"],
        (
            [name, duration(slow), duration(fast), times(slow / fast)]
            for name, slow, fast in zip(LARGE_JOBS, one, two, strict=True)
        ),
        f"Threads on {size:,} x 20",
    )


def startup(_):
    imports = typical([sys.executable, "-c", "import numba, polars"], budget=2).seconds
    with laid_out(coupled(500, 8)) as folder:

        def lines():
            yield "`python -c 'import numba, polars'`", imports
            yield "`--help`", typical([*COMMAND, "--help"]).seconds
            for name in ("mine", "lagged", "segments"):
                words = [*COMMAND, name, folder / "log.csv"]
                cache = {"NUMBA_CACHE_DIR": str(folder / name)}
                yield f"`{name}`, first run, compiling", run(words, environment=cache).seconds
                yield f"`{name}`, later runs", typical(words, environment=cache, budget=2).seconds

        print_table(
            ["Command", "Time", "Against the imports"],
            ([name, duration(took), times(took / imports)] for name, took in lines()),
            "Start-up, on 500 x 8",
        )


def kernel_rates(rows):
    bare = kernels.bare_rate()
    print_table(
        ["Kernel", "The 64-bit words", "Billion words a second", "Time against the bare loop"],
        (
            [name, word, f"{rate / 1e9:.3g}", times(bare / rate)]
            for name, word, rate in kernels.rates(rows(100_000))
        ),
        f"Kernels, one thread; bare AND and popcount does {bare / 1e9:.1f} billion words a second",
    )


SECTIONS = {
    **{
        each.__name__: each for each in (usual, longest, unusual, scaling, memory, threads, startup)
    },
    "kernels": kernel_rates,
}


if __name__ == "__main__":
    sections, scale = chosen(__doc__, SECTIONS, ["usual"])
    print(f"{machine()}. A log is simulated unless it is named.")
    for section in sections:
        section(lambda rows: max(500, round(rows * scale)))
