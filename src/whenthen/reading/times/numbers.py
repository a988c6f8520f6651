"""Whether a column of numbers tells the time, and in what way."""

import re

import numpy as np

from whenthen.arrays import Floats
from whenthen.reading.names import DATE_WORDS, TIME_WORDS, names_time, unit_in, words_of
from whenthen.rules.durations import DAY

_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(([012]\d|3[01])(\d\d){0,3})?"


def number_format(name: str, values: Floats, *, first: bool, named: bool) -> str | None:
    """The format of a `TimeForm` that reads these numbers, if they are a time.

    A meter also rises, so a column that neither the user (`named`) nor its name calls the time
    must advance by a steady step, through values that are dates of our era.
    """
    words = set(words_of(name))
    sure = named or (names_time(name) and words != {"t"})
    middle = float(np.sort(values)[len(values) // 2])
    if not (sure or names_time(name) or middle > 20_000):
        return None
    gaps = _gaps_if_ordered(values)
    step = float(np.median(gaps)) if len(gaps) else 0.0
    steady = len(gaps) > 3 and bool(np.mean(np.abs(gaps - step) <= step / 20) >= 0.6)
    dated = sure and bool(words & DATE_WORDS)
    hinted = steady or bool(words & TIME_WORDS and len(gaps))
    if (sure or hinted) and re.fullmatch(_COMPACT_DATE, f"{middle:.0f}"):
        monthly = middle < 1e7
        if not monthly and _all_dates(values):
            return "ymd"
        if monthly and (named or dated):
            return "%Y%m"
    for power, unit in enumerate(("s", "ms", "us", "ns")):
        seconds = middle / 1000**power
        if (sure and 3e8 < seconds < 4.2e9) or (hinted and 6e8 < seconds < 2.6e9):
            return unit
    if 10_000 < middle < 80_000 and unit_in(name) in (None, "d"):
        within_days = bool((values % 1).any()) and step < 1
        # A tenth of a day is no logger's step, but a tenth of a second or of a kWh is.
        length = max(1, round(step * DAY))
        clock_step = steady and DAY % length == 0 and (length % 432 > 0 or length % 10_800 == 0)
        if dated or (
            within_days
            and ((sure and not steady) or ((sure or first or step < 0.1) and clock_step))
        ):
            return "excel-ms" if 0 < step * DAY < 0.5 else "excel"
        if sure and step == 1 and 30_000 < middle < 55_000:
            return "excel"
    if named or (len(gaps) and (sure or (names_time(name) and first and steady))):
        # With no unit, a few values that each repeat often are labels, as of a trial's phases.
        counts = named or len(gaps) > min(20, 0.9 * len(values) - 1)
        return unit_in(name) or ("steps" if counts else None)
    return None


def role_in_day(values: Floats) -> str | None:
    """The part of a `TimeForm` that reads these numbers as a time of day."""
    if not len(values) or values.min() < 0:
        return None
    most, whole = values.max(), not (values % 1).any()
    if most <= 24:
        hundredths = np.round(values * 100) % 100
        dotted = hundredths.max() < 60 and not np.isin(hundredths, (0, 25, 50)).all()
        return "dayshare" if most <= 1 and not whole else "hh.mm" if dotted else "hour"
    if whole and (values % 100 < 60).all() and (values // 100 % 100 < 60).all():
        return "hhmm" if most <= 2400 else "hhmmss" if most <= 240_000 else None
    return "second" if 1440 < most <= DAY else None


def _all_dates(values: Floats) -> bool:
    """Unix seconds of the 2030s also begin with 19 or 20, but not all of them spell a date."""
    return all(re.fullmatch(_COMPACT_DATE, f"{value:.0f}") for value in values[:50])


def _gaps_if_ordered(values: Floats) -> Floats:
    """The moves between rows, if nearly all go one way; otherwise none."""
    moves = np.diff(values)
    moves = moves[moves != 0]
    against = min((moves > 0).sum(), (moves < 0).sum())
    return np.asarray(np.abs(moves) if against <= len(moves) / 20 else moves[:0])
