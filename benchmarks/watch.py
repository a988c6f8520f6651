"""`whenthen watch` against `whenthen check`, and its memory over a long stream.

The log is a simulated greenhouse. Run: python benchmarks/watch.py
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

import whenthen

ROWS = 1_000_000
STREAM_ROWS = 10_000_000
RULES = 100
COMMAND = [sys.executable, "-m", "whenthen"]


def seconds(arguments: list[str], log: Path, *, piped: bool) -> float:
    """The least of three runs' times, with the output thrown away."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        feeder = subprocess.Popen(["cat", log], stdout=subprocess.PIPE) if piped else None
        subprocess.run(
            [*COMMAND, *arguments, *([] if piped else [log])],
            stdin=feeder and feeder.stdout,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        times.append(time.perf_counter() - start)
        if feeder:
            feeder.communicate()
    return min(times)


def long_log(log: pl.DataFrame) -> Iterator[bytes]:
    """The log again and again, each time later."""
    for turn in range(STREAM_ROWS // len(log)):
        later = pl.col("time") + timedelta(minutes=5 * len(log) * turn)
        yield log.with_columns(later).write_csv(include_header=not turn).encode()


def peak_megabytes(process: int) -> float:
    """The most memory that a process has held, as Linux reports it."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def memory(rules: Path, log: pl.DataFrame) -> None:
    """Print the watch's peak memory as the stream goes by."""
    with subprocess.Popen(
        [*COMMAND, "watch", "--rules", rules],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        for turn, text in enumerate(long_log(log), 1):
            process.stdin.write(text)
            print(f"  after {turn * len(log):>10,} rows: {peak_megabytes(process.pid):.0f} MB")
    assert process.returncode == 0


def main() -> None:
    log = whenthen.datasets.greenhouse(ROWS).data
    mined = whenthen.mine_lagged(log[:20_000], lag="1,6,12", max_when=2, max_then=1)[:RULES]
    with tempfile.TemporaryDirectory() as folder:
        path, rules = Path(folder, "log.csv"), Path(folder, "rules.json")
        log.write_csv(path)
        mined.save(rules)
        fired = whenthen.check(mined, log).frame["counts"].struct["when"].sum()
        print(f"{len(mined)} rules on {ROWS:,} simulated rows; they fire {fired:,} times")
        checking = seconds(["check", "--rules", rules], path, piped=False)
        print(f"  {'check':<18}{checking:6.2f} s")
        for flags in ([], ["--episodes"]):
            taken = seconds(["watch", "--rules", rules, *flags], path, piped=True)
            print(
                f"  {' '.join(['watch', *flags]):<18}{taken:6.2f} s  {taken / checking:.1f}x check"
            )
        mined[:10].save(rules)
        print("Peak memory of a watch with 10 rules")
        memory(rules, log)


if __name__ == "__main__":
    main()
