"""The scorecard, against a twin that follows its definitions row by row."""

from statistics import median

import naive
import numpy as np
import pytest
from random_logs import STEP, TIMINGS, frame_of, random_times

import whenthen
from whenthen.judge.events import Events, Horizon
from whenthen.judge.scorecard import score, warning
from whenthen.table.axis import TimeAxis
from whenthen.table.vectors import Vectors


def naive_score(times, holds, fires, near, far, quiet, listed):
    rows = range(len(times))

    def steps(early, late):
        return int((times[late] - times[early]) / STEP + 0.5) if late >= early else -1

    def starts(row):
        before = [holds[r] for r in range(row) if steps(r, row) <= max(1, quiet)]
        return 0 in before and 1 not in before

    events = [r for r in rows if holds[r] == 1 and (listed or starts(r))]
    open_rows = [r for r in rows if holds[r] != 1]
    on = [r for r in open_rows if fires[r]]
    alarms = []
    for row in on:
        if not alarms or steps(alarms[-1][-1], row) - 1 > quiet:
            alarms.append([])
        alarms[-1].append(row)
    windows = {e: [r for r in rows if near <= steps(r, e) <= far] for e in events}
    warned = {e: [r for r in windows[e] if r in on] for e in events}
    leads = [times[e] - times[rows[0]] for e, rows in warned.items() if rows]
    due = [r for r in open_rows if any(r in window for window in windows.values())]
    false = sum(not any(0 <= steps(r, e) <= far for r in run for e in events) for run in alarms)
    moved = [{(r + shift) % len(times) for r in on} for shift in rows]
    both = len({*on} & {*due})
    return {
        "events": len(events),
        "caught": len(leads),
        "by_chance": sum(bool(m & {*w}) for m in moved for w in windows.values()) / len(times),
        "alarms": len(alarms),
        "false_alarms": false,
        "false_per_week": false / (len(times) * STEP / 604_800),
        "time_on": len(on) / len(open_rows),
        "median_lead_seconds": median(leads) if leads else None,
        "precision": both / len(on) if on else None,
        "recall": both / len(due) if due else None,
    }


@pytest.mark.parametrize("timing", TIMINGS)
@pytest.mark.parametrize("seed", range(12))
def test_every_figure_is_the_twins(seed, timing):
    random = np.random.default_rng(seed)
    times = random_times(random, 150, timing)
    holds = random.choice([0, 1, np.nan], 75, p=[0.8, 0.12, 0.08]).repeat(2)
    fires = random.random(150) < random.choice([0, 0.03, 0.2, 1])
    near, far = sorted(random.integers(1, 9, 2).tolist())
    quiet, listed = int(random.integers(0, 9)), seed % 3 == 0
    axis = TimeAxis.of_times("time", np.array(times) * 10**6)
    events = Events.of(axis, holds, Horizon(near, far, quiet), listed=listed)
    expected = naive_score(times, holds, fires, near, far, quiet, listed)
    found = score(events, fires)._asdict()
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_flicker_about_the_bound_is_one_event_and_one_alarm():
    level = [0, 0, 0, 5, 0, 5, 0, 9, 0, 9, 0, 9, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0]
    log = naive.Log([STEP * row for row in range(len(level))], {"level": [*map(float, level)]})
    rule = whenthen.parse_rule("level = 5 => level > 8 starts after 2..4")
    found = warning(Vectors(whenthen.read(frame_of(log))), rule, 0, len(level))
    assert found[:2] == (1, 1)
    assert (found.alarms, found.false_alarms, found.median_lead_seconds) == (2, 1, 4 * STEP)
