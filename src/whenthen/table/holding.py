"""Long tables and logs written on change: one column an entity, values held on a steady step."""

import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.reading.formats.header import distinct
from whenthen.reading.limits import check_shape
from whenthen.rules.durations import DAY, MONTH, SECOND, Duration, format_seconds
from whenthen.table.entities import LongForm
from whenthen.table.order import Timed

_ROUND_STEPS = (0.001, 0.01, 0.1, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, DAY)


def is_uneven(elapsed: Integers) -> bool:
    """Whether most rows come at no steady step, as in a log written on change."""
    gaps = np.diff(elapsed[:20_000])
    gaps = np.sort(gaps[gaps > 0])
    if not len(gaps) or gaps[0] == gaps[-1]:
        return False
    step = gaps[(len(gaps) - 1) // 2]
    steady = np.abs(gaps - step) <= step / 4
    # Bursts of steady rows, with many long silences between, are written on change too.
    bursts = steady.mean() < 0.95 and len(gaps) * step < gaps.sum() / 2
    return bool(steady.mean() < 0.6 or bursts)


def widen(
    timed: Timed, form: LongForm, step: str | None, notes: list[str]
) -> tuple[Timed, str | None]:
    """One column for each entity and value, and the step that the rows were put on, if any."""
    keys = form.keys(timed.frame).alias("key").to_frame().with_row_index()
    groups = keys.drop_nulls().group_by("key", maintain_order=True).agg("index")
    check_shape(0, len(groups) * len(form.values), "Check that --entity names the right column.")
    if groups.is_empty():
        raise WhenThenError(f"The column {form.entity!r} is empty. Check --entity.")
    entities = {key: rows.to_numpy() for key, rows in zip(*groups, strict=True)}
    step = step or _step_for(timed.elapsed, list(entities.values()))
    grid = _distinct_times(timed) if step is None else _grid(timed, step, len(entities))
    check_shape(len(grid.wall), len(entities) * len(form.values), "Give a longer --resample.")
    readings = [
        _held(timed.frame[value][rows], timed.elapsed[rows], grid.elapsed).alias(
            form.column(key, value)
        )
        for key, rows in entities.items()
        for value in form.values
    ]
    names = distinct(series.name for series in readings)
    frame = pl.DataFrame([series.alias(name) for series, name in zip(readings, names, strict=True)])
    each = form.entity if form.within is None else f"{form.within} and {form.entity}"
    notes.append(
        f"Read as a long table, with a column for each {each}. Each value is held until "
        "the next" + (f", on a step of {step} (set it with --resample)." if step else ".")
    )
    if len(form.values) > 1:
        notes.append(f"To take each {form.entity} as a log of its own, give --by {form.entity}.")
    return Timed(frame, grid.wall, grid.offsets, grid.elapsed), step


def resample(timed: Timed, step: str) -> Timed:
    """Each column's latest value at every step. In a steady log, an outage stays a gap."""
    grid = _grid(timed, step, timed.frame.width)
    reach = None
    if not is_uneven(timed.elapsed):
        reach = (_usual_gap(grid.elapsed) or None, _usual_gap(timed.elapsed))
    columns = []
    for series in timed.frame:
        present = series.is_not_null()
        times = timed.elapsed[present.to_numpy()]
        columns.append(_held(series.filter(present), times, grid.elapsed, reach))
    result = Timed(pl.DataFrame(columns), grid.wall, grid.offsets, grid.elapsed)
    filled = np.logical_or.reduce([series.is_not_null().to_numpy() for series in columns])
    return result if filled.all() or not filled.any() else result.take(np.flatnonzero(filled))


def _held(
    values: pl.Series, times: Integers, grid: Integers, reach: tuple[int | None, int] | None = None
) -> pl.Series:
    """The latest value at each time of the grid. With a `reach` (the new step and the old), a
    value is good for one new step, or until the next if that came on time."""
    if not len(times):
        return values.clear(len(grid))
    latest = np.searchsorted(times, grid, side="right") - 1
    good = latest >= 0
    if reach is not None and reach[0] is not None:
        on_time = np.append(2 * np.diff(times) < 3 * reach[1], False)
        good &= (grid - times[latest] < max(reach[0], reach[1])) | on_time[latest]
    return values.gather(pl.Series(latest).set(pl.Series(~good), None))


def _usual_gap(elapsed: Integers) -> int:
    gaps = np.diff(elapsed)
    gaps = np.sort(gaps[gaps > 0])
    return int(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0


def _step_for(elapsed: Integers, entities: list[Integers]) -> str | None:
    """A step for a long table, or None if its entities keep one clock, which then serves."""
    gaps = np.diff(elapsed)
    gaps, shared = gaps[gaps > 0], _usual_gap(elapsed)
    own = min((gap for rows in entities if (gap := _usual_gap(elapsed[rows]))), default=shared)
    together = len(entities) > 1 and len(elapsed) >= 0.8 * len(entities) * (len(gaps) + 1)
    if together or not len(gaps):
        return None
    steady = np.mean(np.abs(gaps - shared) <= shared / 4) >= 0.98 and shared >= 0.75 * own
    return None if steady or not (gaps % (DAY * SECOND)).any() else _round_step(own, elapsed)


def _round_step(gap: int, elapsed: Integers) -> str:
    """A round step near the busiest entity's, but none that makes far more rows than were read."""
    least = (elapsed[-1] - elapsed[0]) / max(20 * len(elapsed), 1000) / SECOND
    allowed = [step for step in _ROUND_STEPS if step >= least] or [DAY * np.ceil(least / DAY)]
    return format_seconds(min(allowed, key=lambda step: abs(np.log(step * SECOND / gap))))


def _distinct_times(timed: Timed) -> Timed:
    return timed.take(np.flatnonzero(np.append(True, np.diff(timed.elapsed) > 0)))


def _grid(timed: Timed, step: str, columns: int) -> Timed:
    """Times at whole steps of the local clock, within the span of the rows."""
    span = Duration.parse(step)
    length = int(span.amount * (_usual_gap(timed.elapsed) if span.in_steps else SECOND))
    ahead = timed.wall - timed.elapsed
    first, last = int(timed.wall[0]), int(timed.elapsed[-1] + ahead[0])
    if not 0 < length <= max(last - first, 1):
        raise WhenThenError(
            f"--resample {step} does not fit the data, which spans "
            f"{format_seconds((last - first) / SECOND)}. Give a step above zero and within that."
        )
    check_shape((last - first) // length, columns, "Give a longer --resample.")
    if not span.in_steps and span.amount % MONTH == 0:
        start, end = np.array([first - 1, last]).astype("M8[us]").astype("M8[M]") + 1
        months = np.arange(start, max(end, start + 1), int(span.amount // MONTH))
        local = months.astype("M8[us]").astype(np.int64)
    else:
        grain = min(length, DAY * SECOND)
        local = np.arange(-(-first // grain) * grain, last + 1, length)
    elapsed = local - ahead[0]
    latest = (np.searchsorted(timed.elapsed, elapsed, side="right") - 1).clip(0)
    offsets = None if timed.offsets is None else timed.offsets[latest]
    return Timed(pl.DataFrame(), elapsed + ahead[latest], offsets, elapsed)
