"""`mine` beside that of the first release, which searched far fewer kinds of rule.

    python benchmarks/release.py [--scale 0.1] [LOG ...]

The release is taken from this repository's history, and runs on the same libraries. Each side is a
warm call in a process of its own, on a frame or a real file.
"""

import io
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from logs import coupled
from measuring import SHARED, chosen, duration, machine, print_table, run, times

RELEASE = "da079b5"
HERE = Path(__file__).resolve().parent
TIMER = """
import json, sys, polars, whenthen
from measuring import timed
path, options = sys.argv[1], json.loads(sys.argv[2])
data = polars.read_parquet(path) if path.endswith(".parquet") else path
whenthen.mine(data if data is path else data[:3000, :5])
print(timed(lambda: whenthen.mine(data, **options), warm=False, repeats=3, budget=1.5)[0])
"""
LOGS = {
    "small": lambda rows: (coupled(500, 8), {}),
    "real": lambda rows: (SHARED / "skab_normal.csv", {}),
    "medium": lambda rows: (coupled(rows(100_000), 8), {}),
    "large": lambda rows: (coupled(rows(10_000_000), 4), {}),
    "target": lambda rows: (coupled(rows(10_000), 200), {"target": "x0"}),
    "wide": lambda rows: (coupled(rows(5000), 200), {}),
    "widest": lambda rows: (coupled(rows(5000), 2000), {}),
}
MOST_COLUMNS = 1000  # The release takes a quarter of an hour on the widest log.


def check_out(folder):
    """The release's source, unpacked into a folder."""
    archive = ["git", "-C", HERE.parent, "archive", RELEASE, "src"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(archive))) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def seconds(source, path, options):
    paths = {"PYTHONPATH": f"{source}:{HERE}"}
    done = run([sys.executable, "-c", TIMER, path, json.dumps(options)], environment=paths)
    return float(done.output)


def line(log, options, release, folder):
    if isinstance(log, Path):
        title, path, too_wide = log.name, log, False
    else:
        title, too_wide = f"{len(log):,} x {log.width - 1:,}", log.width > MOST_COLUMNS
        log.write_parquet(path := folder / "log.parquet", compression="lz4")
    title += ", one target" * bool(options)
    now = seconds(HERE.parent / "src", path, options)
    if too_wide:
        return [title, "not run", duration(now), ""]
    before = seconds(release, path, options)
    return [title, duration(before), duration(now), times(now / before)]


if __name__ == "__main__":
    makers, scale = chosen(__doc__, LOGS)
    print(f"{machine()}. A log is simulated unless it is named.\n")
    with tempfile.TemporaryDirectory() as name:
        release = check_out(Path(name))
        cases = (make(lambda rows: max(500, round(rows * scale))) for make in makers)
        present = (case for case in cases if not isinstance(case[0], Path) or case[0].exists())
        print_table(
            ["`mine` on", f"Commit {RELEASE}", "Now", "Time against it"],
            (line(*case, release, Path(name)) for case in present),
        )
