"""Clocks, peak memory and Markdown tables for the benchmarks."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

COMMAND = [sys.executable, "-m", "whenthen"]
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


class Process(NamedTuple):
    """A finished process: its wall time, peak memory and what it printed."""

    seconds: float
    megabytes: float
    output: str


def timed(call, *, warm=True, repeats=5, budget=10.0):
    """The median seconds of a call, and its result. Repeats end once the budget is spent."""
    if warm:
        call()
    times = []
    while len(times) < repeats and sum(times) < budget:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


# A child's peak memory starts from its parent's, so a small process must stand between.
_LAUNCHER = """
import os, signal, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[3:]).pid
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.alarm(int(sys.argv[2]))
_, status, usage = os.wait4(child, 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(arguments, *, environment=None, stdin=None, quiet=False, limit=0):
    """Run a process to its end, with bytecode cached as it is for a user. It must succeed.

    `quiet` throws its output away. After `limit` seconds it is ended, with a TimeoutError.
    """
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as usage, Path(stdin or os.devnull).open("rb") as source:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *map(str, [limit, *arguments])],
            stdin=source,
            stdout=subprocess.DEVNULL if quiet else subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=variables | (environment or {}),
        )
        figures = [float(figure) for figure in usage.read().split()]
        if limit and figures and figures[0] >= limit:
            raise TimeoutError(f"{' '.join(map(str, arguments))} took over {limit} s")
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, arguments))} failed:\n{done.stderr[-2000:]}")
    seconds, peak = figures
    return Process(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), done.stdout)


def typical(arguments, *, repeats=5, budget=10.0, **how):
    """The run of median time, after a first that warms the caches and counts only if it is long."""
    runs = [run(arguments, **how)]
    if runs[0].seconds < budget:
        runs = []
        while len(runs) < repeats and sum(each.seconds for each in runs) < budget:
            runs.append(run(arguments, **how))
    return sorted(runs)[(len(runs) - 1) // 2]


def chosen(description, parts, usual=None):
    """The parts that a script's arguments name (else the `usual`, or all), and its --scale."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(parts))
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the work, for a trial")
    given = parser.parse_args()
    if set(given.names) - set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    return [parts[name] for name in given.names or usual or parts], given.scale


def flags(options):
    """A call's keywords as the command's flags."""
    words = []
    for name, value in options.items():
        words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words


def duration(seconds):
    """Seconds to three digits, in a unit that suits them."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 999 else f"{seconds:,.0f} s"


def times(ratio):
    """A ratio, as so many times."""
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def machine():
    """The hardware and Python, for the head of a report."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((x.partition(": ")[2] for x in lines if x.startswith("model name")), None)
    return (
        f"{name or platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )


def print_table(header, rows, title=None):
    """Print a Markdown table, each row as soon as it is made."""
    if title:
        print(f"\n### {title}\n")
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
