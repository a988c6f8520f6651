"""From a log to a report, on a simulated greenhouse.

    python examples/tour.py [FOLDER]

The files go into FOLDER. Without one they go into a temporary folder, which is then removed.
"""

import sys
import tempfile
from pathlib import Path

import whenthen
from whenthen import charts, datasets


def tour(folder: Path) -> None:
    # Any path, or a pandas or Polars frame, can take the place of this one.
    log = datasets.greenhouse().data

    print("1. What precedes high or low humidity?")
    rules = whenthen.mine(log, target="humidity").filter(verdict="confirmed")
    print(rules)

    print("\n2. Which conditions of the best rule matter?")
    best = whenthen.explain(rules[:1], log)[0]
    print(f"With all of them it holds {best.confidence:.0%} of the time.")
    for entry in best.criticality:
        if entry["side"] == "when":
            print(f"Without {entry['condition']}: {entry['without']['confidence']:.0%}.")

    print("\n3. Does it hold in a log that the search never saw?")
    again = whenthen.check(rules, datasets.greenhouse(seed=1).data)[0]
    print(f"It holds {again.confidence:.0%} of the time; the base rate is {again.base_rate:.0%}.")

    print("\n4. Keep the rules, a chart and a page.")
    rules.save(folder / "rules.json")
    charts.save(charts.series(best, log), folder / "series.png")
    whenthen.report(rules, log, folder / "report.html")
    print("Wrote rules.json, series.png and report.html.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        folder.mkdir(parents=True, exist_ok=True)
        tour(folder)
