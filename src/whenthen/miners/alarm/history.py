"""What came before the events, kept in the scorecard so that its charts need no data."""

import numpy as np

from whenthen.arrays import Flags, Floats
from whenthen.judge.events import begins_run, reach
from whenthen.judge.scorecard import leads
from whenthen.miners.alarm.card import HORIZONS, Before, Course
from whenthen.miners.alarm.goal import Alarm
from whenthen.miners.alarm.record import Record
from whenthen.rules.condition import Condition, Variable

MOST_EVENTS, MOST_SIGNALS, POINTS = 40, 6, 60  # What a chart has room for.


def alarms_before(record: Record, rows: Flags, alarm: Alarm) -> list[Before]:
    """The last events among some rows, each with where the alarm was on before it."""
    events = record.events.take(rows)
    on, step = record.fires(alarm)[rows] & events.open, events.axis.step
    on_ticks, places = events.axis.ticks[on], np.flatnonzero(rows)
    back = HORIZONS * events.horizon.far
    found = []
    for row, lead in [*zip(events.rows, leads(events, on).tolist(), strict=True)][-MOST_EVENTS:]:
        tick = events.axis.ticks[row]
        ticks = on_ticks[slice(*np.searchsorted(on_ticks, [tick - reach(back, step), tick]))]
        begins = begins_run(ticks, back // POINTS, step)  # A briefer pause could not be drawn.
        ends = np.column_stack([ticks[begins], ticks[np.roll(begins, -1)]])
        runs = np.rint((tick - ends) / step).astype(np.int64).tolist()
        steps = round(lead / step) if lead >= 0 else None
        found.append(Before(**record.place(int(places[row])), lead_steps=steps, on=runs))
    return found


def run_up(record: Record, alarm: Alarm) -> list[Course]:
    """The mean and quartiles, over all events, of the event's own signal and of those in WHEN."""
    events, own = record.events, record.goal.condition
    delays, rows = events.run_up(events.rows, HORIZONS * events.horizon.far, POINTS)
    signals: dict[Variable | Condition, list[float]] = {}
    conditions = [own.untimed] * own.is_range + [c for when in alarm for c in when]
    for condition in (c for c in conditions if not c.variable.is_clock):
        bounds = signals.setdefault(
            condition.variable if condition.is_range else condition.untimed, []
        )
        if condition.timing is None:
            ends = (condition.ge, condition.gt, condition.le, condition.lt)
            bounds += [end for end in ends if end is not None and end not in bounds]
    found = []
    for signal, bounds in [*signals.items()][: MOST_SIGNALS if len(rows) else 0]:
        if isinstance(signal, Variable):
            values = record.vectors.series(signal).to_numpy()
        else:
            values = record.vectors.holds(signal)
        low, mean, high = zip(*(_figures(values[at[at >= 0]]) for at in rows.T), strict=True)
        found.append(
            Course(
                signal=str(signal),
                bounds=bounds,
                usual=_figures(values[events.open])[1],
                steps_before=delays.tolist(),
                mean=[*mean],
                low=[*low] if isinstance(signal, Variable) else [],
                high=[*high] if isinstance(signal, Variable) else [],
            )
        )
    return found


def _figures(values: Floats) -> list[float | None]:
    """The lower quartile, mean and upper quartile, to as many digits as a chart can use."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return [None] * 3
    quarter = len(known) // 4
    mean = (known / len(known)).sum()
    return [float(f"{figure:.7g}") for figure in (known[quarter], mean, known[-1 - quarter])]
