"""`whenthen watch` against `whenthen check` and `Watcher`, and its memory (Linux only).

The log is a simulated greenhouse.
Run: python benchmarks/watch.py [speed] [python] [memory] [--scale 0.02]
"""

import subprocess
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import polars as pl
from measuring import COMMAND, chosen, duration, machine, print_table, times, typical

import whenthen

ROWS = 1_000_000
STREAM_ROWS, STREAM_PARTS = 10_000_000, 100
RULES, FEW_RULES, FED_ROWS = 100, 10, 100_000


def saved_rules(folder, **options):
    """The best rules of the log's first weeks, in a file."""
    log, path = whenthen.datasets.greenhouse(20_000).data, folder / "rules.json"
    rules = whenthen.mine_lagged(log, lag="1,6,12", max_when=2, max_then=1, **options)[:RULES]
    assert len(rules) == RULES
    rules.save(path)
    return path


def speed(folder, scale):
    """Whole processes, start-up included. The events are written and thrown away."""
    log, path = whenthen.datasets.greenhouse(int(ROWS * scale)).data, folder / "log.csv"
    log.write_csv(path)
    rules = saved_rules(folder)
    counts = whenthen.check(rules, log).frame
    fired = counts["counts"].struct["when"].sum()
    checking = typical([*COMMAND, "check", path, "--rules", rules], repeats=3, quiet=True).seconds

    def rows():
        yield "`check`", "", duration(checking), ""
        for flags, alerts in [([], fired), (["--episodes"], counts["episodes"].sum())]:
            watch = [*COMMAND, "watch", "--rules", rules, *flags]
            piped = ["sh", "-c", 'cat "$0" | "$@"', path, *watch]
            taken = typical(piped, repeats=3, quiet=True).seconds
            name = " ".join(["watch", *flags])
            yield f"`{name}`, piped", f"{alerts:,}", duration(taken), times(taken / checking)

    title = f"{RULES} rules on {len(log):,} simulated rows"
    print_table(["command", "alerts", "time", "against `check`"], rows(), title)


def python(folder, scale):
    """`Watcher` makes a dict of each event of a frame; the command reads CSV and writes lines."""
    log, path = whenthen.datasets.greenhouse(int(STREAM_ROWS * scale)).data, folder / "log.csv"
    log.write_csv(path)
    rules = whenthen.RuleSet.load(saved := saved_rules(folder))[:FEW_RULES]
    rules.save(saved)
    words = [*COMMAND, "watch", "--rules", saved, "--episodes", "--no-follow", path]
    command = typical(words, repeats=3, quiet=True).seconds
    whenthen.Watcher(rules, episodes=True).close(log[:FED_ROWS])  # It loads the kernels.
    began, watcher = time.perf_counter(), whenthen.Watcher(rules, episodes=True)
    events = sum(len(watcher.feed(rows)) for rows in log.iter_slices(FED_ROWS))
    call = time.perf_counter() - began
    rows = [
        ("the command", duration(command), ""),
        ("`Watcher`", duration(call), times(call / command)),
    ]
    title = f"{FEW_RULES} rules by episode on {len(log):,} simulated rows: {events:,} events"
    print_table(["watch", "time", "against the command"], rows, title)


def memory(folder, scale):
    """One log is fed again and again, each time later."""
    log = whenthen.datasets.greenhouse(int(STREAM_ROWS * scale) // STREAM_PARTS).data
    command = [*COMMAND, "watch", "--rules", saved_rules(folder, signal="wind change over 1h")]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def rows(process):
        for part in range(STREAM_PARTS):
            later = pl.col("time") + timedelta(minutes=5 * len(log) * part)
            process.stdin.write(log.with_columns(later).write_csv(include_header=not part).encode())
            if (part + 1) % 10 == 0:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
                yield f"{(part + 1) * len(log):,}", f"{peak:.0f} MB"

    with subprocess.Popen(command, stdin=subprocess.PIPE, **quiet) as process:
        title = f"Memory of a watch with {RULES} rules on a simulated stream"
        print_table(["rows so far", "peak memory"], rows(process), title)
    assert process.returncode == 0


if __name__ == "__main__":
    parts, scale = chosen(__doc__, {"speed": speed, "python": python, "memory": memory})
    print(machine())
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder), scale)
