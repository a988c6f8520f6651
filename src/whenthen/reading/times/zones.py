"""Local clocks that skip an hour in spring, and pass through one twice in autumn."""

import numpy as np
import polars as pl

from whenthen.arrays import Flags, Integers
from whenthen.errors import WhenThenError
from whenthen.reading.times.gaps import usual_gap
from whenthen.reading.times.stamps import from_native
from whenthen.rules.durations import SECOND

HOUR = 3600 * SECOND
_WEEK = 7 * 24 * HOUR
_TO_SATURDAY_EVENING = (4 * 24 + 3) * HOUR  # 1970 began this long after 21:00 on a Saturday.
_CHANGING_MONTHS = (3, 4, 9, 10, 11)
_SUMMER_RULES = (  # One zone for each hour at which the larger regions begin summer time.
    *("Europe/London", "Europe/Berlin", "Europe/Athens"),
    *("America/New_York", "Australia/Sydney", "Pacific/Auckland"),
)


def in_zone(
    wall: Integers, offsets: Integers | None, zone: str, keys: Integers | None = None
) -> tuple[Integers, Integers]:
    """Local times and offsets in a named zone. Of a time that comes twice, the first is earlier.

    `keys` number the entities of a long table, each of which passes through the times by itself.
    """
    try:
        if offsets is None:
            naive = pl.Series(wall).cast(pl.Datetime("us"))
            early, late = (
                naive.dt.replace_time_zone(zone, ambiguous=pick, non_existent="null").to_physical()
                for pick in ("earliest", "latest")
            )
        else:
            utc = pl.Series(wall - offsets * SECOND).cast(pl.Datetime("us"))
            local = from_native(utc.dt.convert_time_zone(zone)).wall.to_numpy()
            return local, offsets + (local - wall) // SECOND
    except pl.exceptions.PolarsError:
        raise WhenThenError(
            f"There is no time zone {zone!r}. Give a name such as Europe/Oslo or UTC."
        ) from None
    if early.has_nulls():
        skipped = naive.filter(early.is_null())[0]
        raise WhenThenError(
            f"Clocks in {zone} skipped {skipped}, so the log's clock is not that zone's. Leave "
            "--timezone out, or give a fixed one, such as Etc/GMT-1 for UTC+1."
        )
    instants = early.to_numpy().copy()
    twice = np.flatnonzero(instants != late.to_numpy())
    for day in np.unique(wall[twice] // (24 * HOUR)):
        rows = twice[wall[twice] // (24 * HOUR) == day]
        again = _second_pass(wall, rows, keys)
        instants[again] = late.to_numpy()[again]
    return wall, (wall - instants) // SECOND


def elapsed_time(wall: Integers, keys: Integers | None = None) -> tuple[Integers, int]:
    """True time for a zoneless clock, and how many times that clock went back.

    A change is one hour of a weekend night, in spring or autumn, that the rows pass through twice
    while the hours around it come once. A log that shows one is known to keep summer time, so its
    skipped hours in the other season are closed too. `keys` are as for `in_zone`.
    """
    # Only weekend nights can show a change. Sorting all rows by key would cost far more.
    weekend = np.flatnonzero((wall + _TO_SATURDAY_EVENING) % _WEEK < 9 * HOUR)
    runs = [wall[rows] for rows in _by_key(weekend, keys)]
    stalls = np.concatenate([run[1:][np.diff(run) <= 0] for run in runs])
    hours = np.unique(stalls // HOUR)
    lone = ~np.isin(hours - 1, hours) & ~np.isin(hours + 1, hours)
    elapsed, changes = wall.copy(), []
    for hour in hours[lone & _may_change(hours)]:
        rows = np.flatnonzero(wall // HOUR == hour)
        again = _second_pass(wall, rows, keys)
        unfinished = len(again) > 0 and rows[-1] == len(wall) - 1 and _went_back_an_hour(wall[rows])
        if unfinished or len(rows) <= 3 * len(again) <= 2 * len(rows):
            elapsed[again] += HOUR
            elapsed[wall >= (hour + 1) * HOUR] += HOUR
            changes.append(hour)
    if changes:
        times = np.unique(wall)
        moves = np.diff(times)
        step = np.median(moves) if len(moves) else 0
        for row in np.flatnonzero(np.abs(moves - HOUR - step) < step / 2):
            skipped = (times[row + 1 : row + 2] - 1 + SECOND) // HOUR - 1
            weeks = (skipped[0] - changes[0]) / (24 * 7) % 52.18
            if _may_change(skipped)[0] and 15 < weeks < 37:
                elapsed[wall > times[row]] -= HOUR
    return elapsed, len(changes)


def summer_starts(wall: Integers) -> Integers:
    """The last time before each hour that a zoneless clock in time order skipped for the summer.

    The log must lack just that hour, on a night when real clocks skipped it, and seldom another.
    """
    moves = np.diff(wall)
    if moves.max(initial=0) < HOUR or (step := usual_gap(wall)) > HOUR:
        return wall[:0]
    before = wall[:-1][np.abs(moves - HOUR - step) < step / 2]
    lost = before + (HOUR + step) // 2
    skipped = _may_change(lost // HOUR)
    if skipped.any():
        skipped = ~np.all([exists(lost, zone) for zone in _SUMMER_RULES], axis=0)
    return before[skipped] if 2 * skipped.sum() > len(before) else wall[:0]


def exists(wall: Integers, zone: str) -> Flags:
    """Which local times a zone's clocks did not skip."""
    in_zone(wall[:1], np.zeros(len(wall[:1]), np.int64), zone)  # It refuses an unknown zone.
    naive = pl.Series(wall).cast(pl.Datetime("us"))
    zoned = naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return zoned.is_not_null().to_numpy()


def _went_back_an_hour(wall: Integers) -> bool:
    """Whether times within one hour fall from its end to its start."""
    return bool(np.diff(wall).min() < min(0, 1.5 * usual_gap(wall) - HOUR))


def _by_key(rows: Integers, keys: Integers | None) -> list[Integers]:
    if keys is None:
        return [rows]
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(keys[rows])) + 1)


def _second_pass(wall: Integers, rows: Integers, keys: Integers | None) -> Integers:
    """The rows of a repeated hour that came second, whether in their true order or sorted."""
    found = []
    for own in _by_key(rows, keys):
        moves = np.diff(wall[own])
        found.append(
            own[1:][np.logical_or.accumulate(moves < 0) if (moves < 0).any() else moves == 0]
        )
    return np.concatenate(found)


def _may_change(hours: Integers) -> Flags:
    since_saturday_night = (hours + 3 * 24) % (7 * 24) - (6 * 24 - 1)
    months = hours.astype("M8[h]").astype("M8[M]").astype(np.int64) % 12 + 1
    night = (since_saturday_night >= 0) & (since_saturday_night <= 4)
    return np.asarray(night & np.isin(months, _CHANGING_MONTHS))
