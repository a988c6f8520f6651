"""The naive twin of the count of episodes."""

import naive


def episodes(log, when, then, pairs):
    """Runs of pairs where WHEN holds, with an outcome seen. A gap of 1.5 steps or more ends one."""
    step, start, counted = naive.step(log.times), {}, set()
    for row, partner in pairs:
        if naive.holds(log, when, row):
            joined = row - 1 in start and 2 * (log.times[row] - log.times[row - 1]) < 3 * step
            start[row] = start[row - 1] if joined else row
            if all(log.columns[condition["column"]][partner] is not None for condition in then):
                counted.add(start[row])
    return len(counted)
