from datetime import datetime

import naive
import numpy as np
import pytest
from random_logs import TIMINGS, random_times

from whenthen.rules.durations import MONTH, SECOND
from whenthen.table.axis import TimeAxis


def at_seconds(times):
    return TimeAxis.of_times("time", np.array(times, dtype=np.int64) * SECOND)


def on_dates(dates):
    return TimeAxis.of_times("time", np.asarray(dates).astype("datetime64[us]").astype(np.int64))


def partners(axis, lag):
    return [None if row < 0 else row for row in axis.partners(lag).tolist()]


@pytest.mark.parametrize("rows", [1, 2, 3, 8, 200])
@pytest.mark.parametrize("timing", TIMINGS)
def test_step_and_partners_equal_the_twin(rows, timing):
    times = random_times(np.random.default_rng(rows), rows, timing)
    axis = at_seconds(times)
    assert axis.step_seconds == naive.step(times)
    for lag in (-3, 0, 1, 2, 64, axis.span, axis.span + 1):
        assert partners(axis, lag) == naive.partners(times, lag)


def test_half_a_step_is_too_far_and_a_tie_goes_to_the_earlier_row():
    axis = at_seconds([0, 10, 20, 30, 45, 55, 63, 67, 77])
    assert partners(axis, 1) == [1, 2, 3, None, 5, 6, 8, 8, None]


def test_trading_days_step_by_row():
    days = np.busday_offset("2024-01-01", np.delete(np.arange(40), 17))
    axis = on_dates(days)
    assert (axis.step_seconds, partners(axis, 1)) == (86_400, [*range(1, 39), None])


def test_a_trading_week_is_five_rows_and_a_longer_hole_is_a_gap():
    axis = on_dates(np.busday_offset("2024-01-01", [*range(20), *range(410, 430)]))
    assert (axis.kind, axis.steps("1w"), axis.lags("1d,2w")) == ("trading", 5, [1, 10])
    assert partners(axis, 5) == [*range(5, 20), *[None] * 5, *range(25, 40), *[None] * 5]
    assert axis.like(axis.wall[18:22], None, axis.wall[18:22]).follows.tolist() == [0, 1, 0, 1]


def test_a_daily_log_with_a_long_hole_is_not_trading_days():
    assert on_dates(np.datetime64("2020-01-01") + np.r_[:20, 900:920]).kind == "clock"


def test_a_daily_log_with_a_gap_is_not_trading_days():
    axis = on_dates(np.delete(np.datetime64("2024-01-01") + np.arange(30), [5, 6]))
    assert partners(axis, 1)[3:6] == [4, None, 6]


@pytest.mark.parametrize("day", [0, -1])
def test_months_step_by_the_calendar(day):
    months = np.delete(np.datetime64("2020-01") + np.arange(40), 3)
    axis = on_dates(months.astype("datetime64[D]") + day)
    assert (axis.step_seconds, partners(axis, 1)[:4]) == (MONTH, [1, 2, None, 4])


def test_rows_taken_out_leave_gaps():
    axis = TimeAxis.of_rows(6).take(np.array([0, 1, 3, 4, 5]))
    assert partners(axis, 1) == [1, None, 3, 4, None]
    assert axis.labels(np.array([2, -1])).to_list() == [4, None]


@pytest.mark.parametrize("offset", [0, 19_800, -3 * 3600, 1172])
def test_labels_keep_the_offset_and_lead_back_to_their_rows(offset):
    rows = np.arange(5)
    axis = TimeAxis.of_times("time", rows * SECOND // 2, np.full(5, offset))
    moments = [datetime.fromisoformat(label) for label in axis.labels(rows)]
    assert moments == [axis.moment(row) for row in rows]
    assert {moment.utcoffset().total_seconds() for moment in moments} == {offset}
    first, last = axis.rows_between(*[axis.positions(moments)] * 2)
    assert (first.tolist(), last.tolist()) == (rows.tolist(), (rows + 1).tolist())


def test_the_week_begins_on_monday():
    axis = on_dates(np.array(["2024-01-01T00:00", "2024-01-02T06:00"], dtype="datetime64[m]"))
    assert axis.cycle_seconds("week").tolist() == [0, 30 * 3600]
    assert axis.cycle_seconds("day").tolist() == [0, 6 * 3600]
