"""Deciding from a log's times and blanks how it was written, and so how its rows are spaced."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import remainder

import numpy as np
import polars as pl
from msgspec.structs import replace as amend

from whenthen.arrays import Integers
from whenthen.reading.names import EVENT_WORDS, mentions
from whenthen.reading.times.gaps import JUDGED, has_step, positive_gaps, share_on_time, usual_gap
from whenthen.rules.durations import DAY, SECOND, format_seconds
from whenthen.table.entities import LongForm
from whenthen.table.event_logs import EventLog, event_step
from whenthen.table.fillers import find_fillers, without_fillers
from whenthen.table.grid import ROUND_STEPS, check_step, most_rows, nearest_round_step, stretches
from whenthen.table.holding import Channel, is_sampled, is_uneven, longest_silence, present
from whenthen.table.marks import are_marks, is_text, lists_items, repeats_a_mark
from whenthen.table.order import Timed
from whenthen.table.rounds import find_rounds, row_labels
from whenthen.table.spacing import Mark, Spacing, channels_of

_ALONE = 0.8  # With this share of rows mostly blank, each row tells of one device's change.
_FEWEST_CHANGES = 30  # Fewer rows are as likely to be a table with holes.
_ROWS_A_READING = 20  # A step that we choose makes no more rows than this of each that was read.
_TIMETABLED = 0.8  # With this share of gaps on time, a channel is not written on change.
_SAME_DELAY = 0.1  # Gaps within this share of each other are one delay, but for jitter.
_HABIT = 0.25  # So large a share of gaps at one delay is no chance, which gives under a tenth.


@dataclass(frozen=True, kw_only=True)
class Known:
    """What the user or the rules have settled.

    `marks` are columns of marks, and `plain` ones are none. `items` hold lists such as `a, b`.
    """

    step: str | None = None
    marks: dict[str, Mark] = field(default_factory=dict)
    plain: Collection[str] = ()
    items: Collection[str] = ()


def choose_spacing(
    timed: Timed, long: LongForm | None, events: EventLog | None, known: Known
) -> Spacing:
    """The spacing of a long table, of an event log, or else of a wide table."""
    if events is not None:
        marks = {n: _mark(timed.frame[n], known) for n in events.what if n in timed.frame}
        marks = {name: "item" if mark == "number" else mark for name, mark in marks.items()}
        if known.step is not None:
            check_step(known.step, timed.elapsed, within=False)
        return Spacing(known.step or event_step(timed, events), marks=marks, events=events)
    if known.step is not None:
        check_step(known.step, timed.elapsed, within=True)
    return _of_wide(timed, known) if long is None else _of_long(timed, long, known)


def find_marks(frame: pl.DataFrame, times: Integers, known: Known) -> dict[str, Mark]:
    """The columns of a wide table that are blank unless something happened."""
    return {
        cells.name: _mark(cells, known)
        for cells in frame
        if cells.name in known.marks
        or (cells.name not in (*known.plain, *known.items) and are_marks(cells, times))
    }


def _mark(cells: pl.Series, known: Known) -> Mark:
    if cells.name in known.marks:
        return known.marks[cells.name]
    if cells.name in known.items or cells.dtype.is_nested():
        return "items"
    if not is_text(cells) or set(cells.drop_nulls().cast(pl.String).str.to_lowercase()) == {"true"}:
        return "number"
    return "items" if lists_items(cells) else "item"


def _of_wide(timed: Timed, known: Known) -> Spacing:
    marks = find_marks(timed.frame, timed.elapsed, known)
    if devices := _of_devices(timed, marks, known):
        return devices
    fillers = find_fillers(timed.frame)
    if fillers and (devices := _of_devices(without_fillers(timed, fillers), marks, known)):
        return amend(devices, fillers=fillers)
    if known.step is None:
        merged = fillers and 3 * len(positive_gaps(timed.elapsed)) < 2 * len(timed.elapsed)
        return Spacing(marks=marks, fillers=fillers if merged else [])
    if is_uneven(timed.elapsed):
        silence = longest_silence(timed.elapsed, [])
        return Spacing(known.step, silence, marks=_no_states(marks, timed.frame, known))
    reach = dict.fromkeys(timed.frame.columns, usual_gap(timed.elapsed))
    return Spacing(known.step, longest_silence(timed.elapsed, [timed.elapsed]), reach, marks)


def _no_states(marks: dict[str, Mark], frame: pl.DataFrame, known: Known) -> dict[str, Mark]:
    """In a log written on change, several words are a state, unless their name says not."""
    return {
        name: mark
        for name, mark in marks.items()
        if name in known.marks or mentions(name, EVENT_WORDS) or frame[name].n_unique() <= 2
    }


def _of_devices(timed: Timed, marks: dict[str, Mark], known: Known) -> Spacing | None:
    """Devices that each fill their own cells of their own rows: in rounds, or on change."""
    head, times = timed.frame.head(JUDGED), timed.elapsed[:JUDGED]
    momentary = _no_states(marks, head, known)
    unmarked = [cells for cells in head if cells.name not in momentary]
    partial = [cells for cells in unmarked if 0 < cells.count() < len(cells)]
    if len(partial) < 2:
        return None
    full = [s for s in unmarked if not s.has_nulls() and (s.dtype.is_nested() or s.n_unique() > 1)]
    labels = row_labels(full, partial)
    shared = len(full) > len(labels)
    if shared and not is_uneven(times):  # Then each row is a step of the columns that fill them.
        return None
    steady = {c.values.name: c.times for c in present(partial, times) if has_step(c.times)}
    if known.step is None and len(steady) > 1 and (rounds := find_rounds(steady)):
        return Spacing(marks=marks, rounds=rounds, labels=labels)
    filled = pl.DataFrame([cells.is_not_null() for cells in partial]).sum_horizontal().to_numpy()
    # A row that tells of nothing at all shows lost readings, and not writing on change.
    telling = [*partial, *(head[name] for name in momentary)]
    told = np.logical_or.reduce([cells.is_not_null() for cells in telling])
    alone = np.mean(told & (filled <= max(1, len(partial) // 3))) >= _ALONE
    if shared or not alone or len(times) < _FEWEST_CHANGES or has_step(times):
        return None
    channels = present(timed.frame.drop(labels), timed.elapsed)
    spacing = _of_channels(timed, channels, known.step, known)
    return amend(spacing, marks=spacing.marks | momentary, labels=labels)


def _of_long(timed: Timed, long: LongForm, known: Known) -> Spacing:
    channels = channels_of(timed, long)
    if known.step is None and _keep_one_clock(timed.elapsed, channels):
        return _on_one_clock(timed, channels, known)
    if known.step is None and all(is_sampled(c, shared_clock=False) for c in channels):
        rounds = find_rounds({channel.values.name: channel.times for channel in channels})
        if rounds is not None and 4 * rounds.early >= rounds.step:  # They report close together.
            beats = next(c.times for c in channels if c.values.name == rounds.leader)
            timed = rounds.aligned(timed, beats)
            return amend(_on_one_clock(timed, channels_of(timed, long), known), rounds=rounds)
    return _of_channels(timed, channels, known.step, known)


def _keep_one_clock(elapsed: Integers, channels: list[Channel]) -> bool:
    """Whether the times at which any entity reports are a step's, or are shared by most."""
    gaps, shared = positive_gaps(elapsed), usual_gap(elapsed)
    readings = sum(len(channel.times) for channel in channels)
    if readings >= 0.8 * len(channels) * (len(gaps) + 1) and len(elapsed) > len(gaps) + 1:
        return True
    steady = share_on_time(elapsed) >= 0.98 and shared >= 0.75 * _quickest(channels, shared)
    return steady or not (gaps % (DAY * SECOND)).any()


def _quickest(channels: list[Channel], otherwise: int) -> int:
    return min((gap for c in channels if (gap := usual_gap(c.times))), default=otherwise)


def _on_one_clock(timed: Timed, channels: list[Channel], known: Known) -> Spacing:
    """A sampled entity with no row at a time is missing there, unless it is a slower one."""
    shared = usual_gap(timed.elapsed)
    steps = {
        c.values.name: usual_gap(c.times) for c in channels if is_sampled(c, shared_clock=True)
    }
    reach = {name: step if 2 * step > 3 * shared else 0 for name, step in steps.items()}
    return Spacing(reach=reach, marks=_marks_among(channels, steps, known))


def _of_channels(timed: Timed, channels: list[Channel], step: str | None, known: Known) -> Spacing:
    """Values held on a grid: the given one, or a round one near the busiest channel's step."""
    shared = step is not None and _keep_one_clock(timed.elapsed, channels)
    sampled = {c.values.name: c.times for c in channels if is_sampled(c, shared_clock=shared)}
    silence = longest_silence(timed.elapsed, sampled.values())
    if step is None:
        firsts, lasts = stretches(timed.elapsed, silence)
        rows = min(max(_ROWS_A_READING * len(timed.wall), 1000), most_rows(len(channels)) // 2)
        gap = _quickest(channels, usual_gap(timed.elapsed)) / SECOND
        least = (lasts - firsts).sum() / SECOND / rows
        timetabled = sampled or any(share_on_time(c.times) >= _TIMETABLED for c in channels)
        fitting = [] if timetabled else _steps_in_delay(timed.elapsed, gap)
        finer = [length for length in fitting if least <= length < gap]
        step = format_seconds(max(finer, default=nearest_round_step(gap, least)))
    reach = {name: usual_gap(times) for name, times in sampled.items()}
    return Spacing(step, silence, reach, _marks_among(channels, sampled, known))


def _steps_in_delay(elapsed: Integers, own_gap: float) -> list[float]:
    """The round steps, in seconds, that divide a delay at which changes often follow others.

    A delay near the `own_gap` between one channel's changes is only that channel's pace.
    """
    gaps = positive_gaps(elapsed) / SECOND
    if len(gaps) < _FEWEST_CHANGES:
        return []
    lengths = np.quantile(gaps, np.linspace(0.1, 0.9, 9), method="lower")
    alike = max((gaps[np.abs(gaps - gap) <= _SAME_DELAY * gap] for gap in lengths), key=len)
    delay = float(np.median(alike))
    if len(alike) < _HABIT * len(gaps) or delay > 0.75 * own_gap:
        return []
    return [step for step in ROUND_STEPS if abs(remainder(delay, step)) <= _SAME_DELAY * delay / 2]


def _marks_among(
    channels: list[Channel], sampled: Collection[str], known: Known
) -> dict[str, Mark]:
    return {
        name: _mark(channel.values, known)
        for channel in channels
        if (name := channel.values.name) in known.marks
        or (name not in (*sampled, *known.plain, *known.items) and repeats_a_mark(channel.values))
    }
