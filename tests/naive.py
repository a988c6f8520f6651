"""The definitions, written as plainly as possible. This imports nothing of the package.

A condition is a dict as in the rule file. Times are whole numbers; rows count from 0.
"""

import math
import operator
from fractions import Fraction
from itertools import combinations, pairwise
from statistics import fmean, median, median_low, stdev
from typing import NamedTuple

TESTS = {
    "ge": operator.ge,
    "gt": operator.gt,
    "le": operator.le,
    "lt": operator.lt,
    "eq": operator.eq,
    "has": operator.contains,
}
FIGURES = {
    "mean": fmean,
    "total": math.fsum,
    "least": min,
    "greatest": max,
    "spread": stdev,
    "median": median,
}


class Log(NamedTuple):
    """Rising times, and columns of cells in which None is missing."""

    times: list
    columns: dict


def step(times):
    return median_low([b - a for a, b in pairwise(times) if b > a] or [1])


def partners(times, lag):
    """For each row, its partner or None."""
    if lag == 0:
        return list(range(len(times)))
    length, found = step(times), []
    row_at = {time: row for row, time in enumerate(times)}
    offsets = sorted(range(-length, length + 1), key=lambda offset: (abs(offset), offset))
    offsets = [offset for offset in offsets if 2 * abs(offset) < length]
    for time in times:
        near = (row_at.get(time + lag * length + offset) for offset in offsets)
        found.append(next((row for row in near if row is not None), None))
    return found


def holds(log, conditions, row):
    for condition in conditions:
        cell = log.columns[condition["column"]][row]
        if cell is None:
            return False
        if not all(test(cell, condition[key]) for key, test in TESTS.items() if key in condition):
            return False
    return True


def pairs_of(log, lag, rows=None):
    """Each of some rows that has a partner, with it."""
    partner = partners(log.times, lag)
    rows = range(len(log.times)) if rows is None else rows
    return [(row, partner[row]) for row in rows if partner[row] is not None]


def rows_between(log, start, end):
    return [row for row, time in enumerate(log.times) if start <= time <= end]


def counts(log, when, then, pairs):
    """pairs, observed, when, then and both."""
    observed = [
        (holds(log, when, row), holds(log, then, partner))
        for row, partner in pairs
        if all(log.columns[condition["column"]][partner] is not None for condition in then)
    ]
    return (
        len(pairs),
        len(observed),
        sum(cause for cause, _ in observed),
        sum(effect for _, effect in observed),
        sum(cause and effect for cause, effect in observed),
    )


def paper_counts(log, when, then, pairs):
    """The same, with observed, when and then over all rows."""
    rows = range(len(log.times))
    return (
        len(pairs),
        len(rows),
        sum(holds(log, when, row) for row in rows),
        sum(holds(log, then, row) for row in rows),
        counts(log, when, then, pairs)[4],
    )


def episodes(log, when, then, pairs):
    """Runs of pairs where WHEN holds, with an outcome seen. A gap of 1.5 steps or more ends one."""
    length, start, counted = step(log.times), {}, set()
    for row, partner in pairs:
        if holds(log, when, row):
            joined = row - 1 in start and 2 * (log.times[row] - log.times[row - 1]) < 3 * length
            start[row] = start[row - 1] if joined else row
            if all(log.columns[condition["column"]][partner] is not None for condition in then):
                counted.add(start[row])
    return len(counted)


def lasting(occurrences, total, support, udp):
    """ "frequent", the number from which it is up to date, or None. Numbers count from 1."""
    count = len(occurrences)
    if count and count >= support * total:
        return "frequent"
    for k, number in enumerate(occurrences, 1):
        if count - k + 1 >= support * (total - number + 1):
            return number if count - k + 1 >= udp * total else None
    return None


def lagged_rules(
    log,
    items,
    lag,
    *,
    min_support,
    min_confidence,
    min_udp,
    max_when=None,
    max_then=None,
    target=None,
    paper=False,
):
    """Every rule, by trying every pattern: (when, then, since row, counts, counts since then)."""
    support, confidence, udp = (Fraction(str(s)) for s in (min_support, min_confidence, min_udp))
    rows, pairs = len(log.times), pairs_of(log, lag)
    if paper:
        items = [
            item
            for item in items
            if lasting([r + 1 for r in range(rows) if holds(log, [item], r)], rows, support, udp)
        ]

    def sides(items, end, most):
        where = [
            {number for number, pair in enumerate(pairs, 1) if holds(log, [item], pair[end])}
            for item in items
        ]
        found = []
        for size in range(1, (most or len(items)) + 1):
            for chosen in combinations(range(len(items)), size):
                if numbers := set.intersection(*(where[at] for at in chosen)):
                    found.append(([items[at] for at in chosen], numbers))
        return found

    rules = []
    outcomes = sides([i for i in items if target in (None, i["column"])], 1, max_then)
    for when, before in sides(items, 0, max_when):
        for then, after in outcomes:
            start = lasting(sorted(before & after), len(pairs), support, udp)
            if start is None or any(item in when for item in then):
                continue
            found = (paper_counts if paper else counts)(log, when, then, pairs)
            _, observed, causes, effects, both = found
            if both >= confidence * causes and both * observed > causes * effects:
                since = None if start == "frequent" else pairs[start - 1][0]
                recent = None if since is None else counts(log, when, then, pairs[start - 1 :])
                rules.append((when, then, since, found, recent))
    return rules


def coverage_and_tightness(log, condition, rows):
    """Of one condition over some rows; both None if they have no value in its column."""
    rows = [row for row in rows if log.columns[condition["column"]][row] is not None]
    if not rows:
        return None, None
    coverage = sum(holds(log, [condition], row) for row in rows) / len(rows)
    if "eq" in condition or "has" in condition:
        return coverage, 1 - coverage
    cells = [log.columns[condition["column"]][row] for row in rows]
    least, most = min(cells), max(cells)
    low = condition.get("ge", condition.get("gt", least))
    high = condition.get("le", condition.get("lt", most))
    return coverage, min(1, max(0, 1 - (high - low) / (most - least))) if most > least else 0


def criticality(log, when, then, lag, rows):
    """For each condition, WHEN's first: (side, column, coverage, inclusion, tightness, score)."""
    inclusion = len({condition["column"] for condition in when + then}) / len(log.columns)
    later = [partner for _, partner in pairs_of(log, lag, rows)]
    entries = []
    for side, conditions, at in [("when", when, rows), ("then", then, later)]:
        for condition in conditions:
            coverage, tightness = coverage_and_tightness(log, condition, at)
            if coverage is None:
                score = None
            elif side == "when":
                score = 0.5 * coverage + 0.3 * inclusion + 0.2 * tightness
            else:
                score = 0.4 * (1 - coverage) + 0.6 * tightness
            entries.append((side, condition["column"], coverage, inclusion, tightness, score))
    return entries


def stability(log, when, then, lag, windows):
    """The qualities in three windows of rows, and their score."""
    qualities = []
    for rows in windows:
        pairs, _, causes, _, both = counts(log, when, then, pairs_of(log, lag, rows))
        qualities.append((both / pairs + both / causes) / 2 if causes else None)
    if None in qualities:
        return qualities, None
    back, now, forward = qualities
    return qualities, math.hypot(back - now, forward - now)


def paper_fitness(log, when, then, rows, weights=(1, 1, 1, 1, 1)):
    """The weighted mean of support, confidence, inclusion, amplitude and shortness, at lag 0."""
    pairs, _, causes, _, both = counts(log, when, then, pairs_of(log, 0, rows))
    entries = criticality(log, when, then, 0, rows)
    terms = [
        both / pairs,
        both / causes,
        entries[0][3],
        sum(entry[4] for entry in entries) / len(entries),
        1 - (log.times[rows[-1]] - log.times[rows[0]]) / (log.times[-1] - log.times[0]),
    ]
    return sum(map(operator.mul, weights, terms)) / sum(weights)


def window(log, row, seconds):
    """The rows in (t - seconds, t]."""
    return [r for r in range(row + 1) if log.times[r] > log.times[row] - seconds]


def window_figure(log, cells, figure, seconds):
    """At each row, a figure of its window; None unless half its due rows hold a value."""
    due, found = math.ceil(seconds / step(log.times)), []
    for row in range(len(cells)):
        values = [cells[r] for r in window(log, row, seconds) if cells[r] is not None]
        enough = 2 * len(values) >= due and len(values) > (figure == "spread")
        found.append(FIGURES[figure](values) if enough else None)
    return found


def as_of(log, cells, steps):
    return [None if row is None else cells[row] for row in partners(log.times, -steps)]


def within_last(log, truth, seconds):
    return [any(truth[r] for r in window(log, row, seconds)) for row in range(len(truth))]


def held_for(log, truth, seconds):
    """Whether it holds on every row of the window, and no row is lacking in it or at its start."""
    length, times, found = step(log.times), log.times, []
    for row in range(len(truth)):
        rows = window(log, row, seconds)
        begun = rows[0]
        while begun and 2 * (times[begun] - times[begun - 1]) < 3 * length:
            begun -= 1
        close = all(2 * (times[b] - times[a]) < 3 * length for a, b in pairwise(rows))
        covered = times[begun] - 1.25 * length <= times[row] - seconds
        found.append(close and covered and all(truth[r] for r in rows))
    return found


def starts(log, truth):
    """True or False, and None where it holds but the row before is not known."""
    before = as_of(log, truth, 1)
    return [
        now and (None if was is None else not was) for now, was in zip(truth, before, strict=True)
    ]


def range_counts(log, when, then, near, far, not_yet=None):
    """The five counts of a range of delays, from truth lists. None is unknown."""
    length, found = step(log.times), []
    nearer, pairs = partners(log.times, near), pairs_of(log, far)
    for row, last in pairs:
        due = log.times[row] + near * length
        between = [r for r in range(last + 1) if r == nearer[row] or log.times[r] >= due]
        held = any(then[r] for r in between)
        if (held or then[last] is not None) and (not_yet is None or not_yet[row] is False):
            found.append((bool(when[row]), held))
    causes, effects = ([pair[end] for pair in found] for end in (0, 1))
    return len(pairs), len(found), sum(causes), sum(effects), sum(map(all, found))
