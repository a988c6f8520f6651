from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from whenthen.errors import WhenThenError

EPOCH = datetime(1970, 1, 1)
TIMES = [datetime(2024, 3, 4, 9) + timedelta(minutes=45 * n) for n in range(80)]


def log(stamps, head="when"):
    return f"x;{head}\n" + "".join(f"{n * n % 97};{stamp}\n" for n, stamp in enumerate(stamps))


def moments(table):
    return [table.axis.moment(row) for row in range(len(table))]


def serial(moment):
    return (moment - datetime(1899, 12, 30)) / timedelta(days=1)


@pytest.mark.parametrize(
    ("head", "pattern"),
    [
        ("when", "%Y-%m-%dT%H:%M:%S.%f"),
        ("when", "%Y/%m/%d %H:%M"),
        ("when", "%d/%m/%Y %H:%M"),
        ("when", "%m/%d/%y %I:%M:%S %p"),
        ("when", "%d.%m.%y %H.%M.%S"),
        ("when", "%y-%m-%d %H:%M"),
        ("when", "%d-%b-%y %H:%M"),
        ("when", "%A, %B %d, %Y at %I:%M %p"),
        ("when", "%a %b %d %H:%M:%S %Y"),
        ("when", "%d%b%Y:%H:%M:%S"),
        ("when", "%d/%b/%Y:%H:%M:%S"),
        ("when", "%d.%m.%Y %H:%M - 31.12.2024 00:00"),
        ("when", "%Y%m%dT%H%M%S"),
        ("when", "%Y%m%d:%H%M"),
        ("when", "%Y-%m-%d_%H-%M-%S"),
        ("when", "%H:%M %d/%m/%Y"),
        ("timestamp", "%Y%m%d%H%M"),
        ("YYYYMMDD;HH;MM", "%Y%m%d;%H;%M"),
        ("Date;Time", "%d/%m/%Y;%H.%M.%S"),
        ("Uhr;Tag", "%H:%M;%d.%m.%Y"),
        ("date;time", "%Y%m%d;%H%M"),
        ("date;time", "%Y-%m-%d 00:00:00;%I:%M %p"),
        ("date;time", "%Y-%m-%d 00:00:00;1899-12-30 %H:%M:%S"),
        ("date;time", "%Y-%m-%d;%H:%M-%H:59"),
        ("date;time", "%Y-%m-%d;%H:%M - %H:59"),
        ("date;hour;minute", "%Y-%m-%d;%H;%M"),
        ("#YY;MM;DD;hh;mm", "%Y;%m;%d;%H;%M"),
        ("Year;Month;Day;Time", "%Y;%b;%d;%H:%M"),
        ("year;doy;hour", "%Y;%j;%H%M"),
        ("Year;DOY;HHMM", "%Y;%j;%H%M"),
        ("when", "%-d.%-m.%Y %-H:%-M:%-S.000"),
        ("Date;Time", "%d.%m.%Y;%-H:%-M:%-S"),
        ("when", "%Y-%m-%d %H:%M:%S,000"),
    ],
)
def test_spellings(read, head, pattern):
    table = read(log((moment.strftime(pattern) for moment in TIMES), head))
    assert moments(table) == TIMES
    assert table.frame.columns == ["x"]


@pytest.mark.parametrize(
    ("head", "number"),
    [
        ("other", lambda moment: f"{serial(moment):.6f}".replace(".", ",")),
        ("Date", serial),
        ("anything", lambda moment: int((moment - EPOCH).total_seconds())),
        ("ts", lambda moment: int((moment - EPOCH).total_seconds() * 1000)),
        ("date;time", lambda moment: f"{serial(moment) // 1};{serial(moment) % 1}"),
    ],
)
def test_times_as_numbers(read, head, number):
    assert moments(read(log(map(number, TIMES), head))) == TIMES


@pytest.mark.parametrize(
    ("pattern", "hours"),
    [
        ("%Y%m%dT%H%M+0100", 1),
        ("%Y%m%dT%H%M%S-05", -5),
        ("%Y-%m-%d %H:%M:%S +0000 UTC", 0),
        ("%Y-%m-%d %H:%M:%S.0 +0800 CST m=+0.01", 8),
        ("%Y-%m-%d %H:%M:%S -0300 -03", -3),
        ("%a %b %d %H:%M:%S PST %Y", -8),
        ("%d.%m.%Y %H:%M (MEZ)", 1),
        ("%Y-%m-%d %H:%M:%S CST", None),
        ("'%Y-%m-%d %H:%M CET", 1),
    ],
)
def test_spellings_of_a_zone(read, pattern, hours):
    zone = None if hours is None else timezone(timedelta(hours=hours))
    found = moments(read(log(moment.strftime(pattern) for moment in TIMES)))
    assert list(map(str, found)) == [str(moment.replace(tzinfo=zone)) for moment in TIMES]


@pytest.mark.parametrize(
    "zone",
    ["Europe/Oslo", "Europe/London", "America/Chicago", "US/Eastern", "Europe/Dublin", "Israel"],
)
@pytest.mark.parametrize(
    ("head", "pattern", "given"),
    [
        ("when", "%Y-%m-%d %H:%M %Z", False),
        ("when", "%d/%m/%Y %H:%M %Z", True),
        ("when;tz_cd", "%Y-%m-%d %H:%M;%Z", False),
        ("date;time", "%Y-%m-%d;%H:%M:%S %Z", False),
    ],
)
def test_a_zones_name_tells_of_summer_time(read, zone, head, pattern, given):
    true = [datetime(2024, 3, 8, tzinfo=UTC) + timedelta(hours=hour) for hour in range(700)]
    stamps = (moment.astimezone(ZoneInfo(zone)).strftime(pattern) for moment in true)
    table = read(log(stamps, head), time_format=pattern if given else None)
    assert (moments(table), table.frame.columns) == (true, ["x"])


def test_a_format_may_have_a_comma_before_its_fraction(read):
    times = [TIMES[0] + timedelta(milliseconds=250 * n) for n in range(20)]
    stamps = (f"{moment:%F %T,%f}"[:-3] for moment in times)
    assert moments(read(log(stamps), time_format="%Y-%m-%d %H:%M:%S,%f")) == times


@pytest.mark.parametrize("head", ["date;hours", "Dato;Periode"])
@pytest.mark.parametrize("slot", ["{:02} - {:02}", "{}-{}"])
def test_an_hour_may_be_written_as_its_two_ends(read, head, slot):
    hours = [datetime(2024, 1, 25) + timedelta(hours=n) for n in range(72)]
    stamps = (f"{t:%F};{slot.format(t.hour, t.hour + 1)}" for t in hours)
    assert moments(read(log(stamps, head))) == hours


@pytest.mark.parametrize("pattern", ["%Y %m %d %H %M", "7 %Y %j %H%M", "%Y %j %m %d %H %M"])
def test_a_calendar_needs_no_names(read, pattern):
    rows = (f"{moment.strftime(pattern)} {n * n % 7}.5\n" for n, moment in enumerate(TIMES))
    assert moments(read("".join(rows))) == TIMES


def test_a_leading_column_that_climbs_evenly_is_the_axis(read):
    places = [*range(20), *range(23, 40)]
    table = read("X,load\n" + "".join(f"{n / 4},{n * n % 7}\n" for n in places))
    assert (table.columns, table.axis.step_seconds, table.axis.partners(1)[19]) == (
        ["load"],
        0.25,
        -1,
    )
    table = read("depth,load\n" + "".join(f"{n * 10},{n * n % 7}\n" for n in places))
    assert (table.columns, table.axis.kind, table.axis.ticks.tolist()) == (["load"], "rows", places)
    meter = read("meter,load\n" + "".join(f"{n + n * n % 5 / 9},{n % 7}\n" for n in places))
    assert meter.columns == ["meter", "load"]


@pytest.mark.parametrize("minutes", [1, 60])
@pytest.mark.parametrize("zone", ["Europe/Oslo", "Europe/Lisbon", "America/Chicago"])
def test_the_hour_skipped_in_spring_is_no_gap_but_another_is(read, zone, minutes):
    start = datetime(2024, 3, 9 if "America" in zone else 30, tzinfo=UTC)
    true = [start + timedelta(minutes=m) for m in range(0, 2 * 1440, minutes)]
    local = [moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None) for moment in true]
    table = read(log(local))
    assert (moments(table), table.axis.regular) == (local, True)
    assert not read(log(moment - timedelta(weeks=1) for moment in local)).axis.regular


def test_a_log_may_end_within_the_repeated_hour(read):
    night = [datetime(2024, 10, 27, 1) + timedelta(minutes=m) for m in [*range(120), 60, 61]]
    table = read(log(night))
    assert (moments(table), table.axis.regular) == (night, True)


def test_spellings_may_vary_within_a_column(read):
    stamps = ["2024-01-30 23:59:59.5", "2024-01-31", "2024-01-31T0:01", "2024-01-31 24:00"]
    assert np.diff(read(log(stamps)).axis.ticks).tolist() == [500_000, 60e6, 86_340e6]


def test_day_or_month_is_asked_only_where_both_are_orderly(read):
    content = log(f"{day:02}/01/2024" for day in range(1, 11))
    with pytest.raises(WhenThenError, match="--time-format dmy"):
        read(content)
    daily = read(content, time_format="%d/%m/%Y")
    assert daily.axis.step_seconds == 86_400
    assert read(content, time_format="mdy").axis.kind == "months"
    assert moments(read(content, saved=daily.preparation)) == moments(daily)
    assert moments(read(log(TIMES, "other"), saved=daily.preparation)) == TIMES
    assert moments(read(log(TIMES), saved=daily.preparation)) == TIMES
    monthly = read(log(f"01/{n % 12 + 1}/{2020 + n // 12}" for n in range(30)))
    assert (monthly.axis.kind, monthly.axis.moment(1)) == ("months", datetime(2020, 2, 1))


@pytest.mark.parametrize("pattern", ["%Y-%m", "%b-%y", "%B %Y", "%m/%Y", "%YM%m"])
def test_months(read, pattern):
    months = [datetime(1965 + n // 12, n % 12 + 1, 1) for n in range(70)]
    table = read(log(month.strftime(pattern) for month in months))
    assert (table.axis.kind, moments(table)) == ("months", months)


def test_a_time_of_day_alone_runs_over_midnight(read):
    table = read(log((moment.strftime("%H:%M") for moment in TIMES), "Time"))
    assert (table.axis.regular, table.axis.step_seconds, len(table)) == (True, 2700, 80)


def test_elapsed_time_keeps_its_gaps(read):
    table = read(log([0, 0.1, 0.2, 0.5, 0.6], "time (s)"))
    assert (table.axis.step_seconds, table.axis.partners(1).tolist()) == (0.1, [1, 2, -1, 4, -1])
    table = read(log([10, 20, 30, 60, 70], "Time"))
    assert (table.axis.kind, table.axis.ticks.tolist()) == ("rows", [0, 1, 2, 5, 6])


@pytest.mark.parametrize(
    ("head", "cells"),
    [
        ("run time", [30_000.5 + n for n in range(40)]),
        ("bytes", np.cumsum(np.arange(40) ** 3 % 1000) + 1_700_000_000),
        ("time", [n * 7 % 11 for n in range(40)]),
        ("time", ["lunch", "dinner"] * 20),
        ("T", [20 + n / 10 for n in range(40)]),
        ("year", [2020] * 20 + [2021] * 20),
        ("lap", ["1:15", "1:12", "1:31"] * 10),
        ("version", ["1.2.3", "1.2.4"] * 20),
    ],
)
def test_what_is_not_a_time(read, head, cells):
    table = read(log(cells, head))
    assert (table.axis.kind, table.frame.columns) == ("rows", ["x", head])


def test_lengths_of_time_are_not_the_time(read):
    assert read("lap,x\n1:15,3\n1:12,5\n1:31,4\n1:02,1\n").axis.kind == "rows"
    assert read("at,x\n1:15,3\n1:16,5\n1:17,4\n1:18,1\n").axis.step_seconds == 60


def test_unreadable_times(read):
    table = read(log([*TIMES[:5], "2024-13-45 10:00:00", "", *TIMES[5:]]))
    assert (moments(table), table.notes) == (TIMES, ("Left out 2 rows with no readable time.",))
    with pytest.raises(WhenThenError, match="--time-format"):
        read(log(moment.strftime("%m/%d %H:%M") for moment in TIMES))
    weeks = log((f"2024 wk{week} 1" for week in range(10, 30)), "date")
    with pytest.raises(WhenThenError, match="--time-format"):
        read(weeks)
    assert read(weeks, time_format="%Y wk%W %u").axis.step_seconds == 7 * 86_400
    assert read(weeks, time="none").axis.kind == "rows"
    with pytest.raises(WhenThenError, match="Did you mean 'date'"):
        read(weeks, time="dat")


@pytest.mark.parametrize("minutes", [10, 60])
@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/Chicago", "Australia/Sydney"])
def test_clock_changes_lose_no_row(read, zone, minutes):
    start = datetime(2023, 9, 25, tzinfo=UTC)
    true = [start + timedelta(minutes=m) for m in range(0, 200 * 1440, minutes)]
    local = [moment.astimezone(ZoneInfo(zone)) for moment in true]
    naive = [moment.replace(tzinfo=None) for moment in local]
    for stamps, options in [(naive, {}), (naive[::-1], {}), (sorted(naive), {})]:
        table = read(log(stamps), **options)
        assert (len(table), table.axis.regular) == (len(true), True)
    for table in read(log(local)), read(log(naive), timezone=zone), read(log(true), timezone=zone):
        assert table.axis.regular
        assert table.axis.offsets.tolist() == [m.utcoffset().total_seconds() for m in local]


def test_repeated_times_with_different_values_name_the_ways_out(read):
    content = log([TIMES[0], *TIMES])
    with pytest.raises(WhenThenError, match=r"--entity.*--timezone.*--resample.*--time none"):
        read(content)
    assert read(content, resample="45min").frame["x"].head(2).to_list() == [1, 4]


LONG = """entity_id,state,last_changed,unit
door,off,2024-01-31T10:00:00Z,
door,on,2024-01-31T10:02:10Z,
power,5,2024-01-31T10:00:20Z,W
power,unavailable,2024-01-31T10:01:30Z,W
power,7.5,2024-01-31T10:02:50Z,W
power,1,2024-01-31T10:04:00Z,W
"""


def test_a_long_log_is_held_on_a_step(read):
    table = read(LONG, resample="1min")
    assert table.frame.to_dict(as_series=False) == {
        "door": ["off", "off", "off", "on", "on"],
        "power": [None, 5, None, 7.5, 1],
    }
    assert read(LONG, saved=table.preparation).frame.equals(table.frame)
    assert read(LONG).axis.regular
    assert read(LONG, entity="none").frame.columns == ["entity_id", "state", "unit"]
    for step in ("0s", "1d", "soon"):
        with pytest.raises(WhenThenError):
            read(LONG, resample=step)


def test_a_key_to_repeated_times_needs_no_telling_name(read):
    rows = [f"{t},{k},{n % 7},{n % 5 - k.count('b')}\n" for n, t in enumerate(TIMES) for k in "ab"]
    table = read("time,k,u,v\n" + "".join(rows))
    assert (table.columns, moments(table)) == (["a u", "a v", "b u", "b v"], TIMES)
    assert table.frame.row(3) == (3, 3, 3, 2)


def test_a_wide_table_with_a_state_and_a_value_stays_wide(read):
    rows = [f"{t},{'ab'[n % 2]},{n * n % 31}\n" for n, t in enumerate(TIMES)]
    assert read("time,state,value\n" + "".join(rows)).columns == ["state", "value"]


def test_resampling_holds_changes_but_leaves_outages(read):
    changes = "time,a,b\n2024-01-31 10:00,1,5\n2024-01-31 10:01,2,\n2024-01-31 10:04,,6\n"
    assert read(changes, resample="1min").frame.rows() == [(1, 5), (2, 5), (2, 5), (2, 5), (2, 6)]
    table = read(log(TIMES[:20] + TIMES[30:50]), resample="90min")
    assert moments(table) == TIMES[:21:2] + TIMES[30:50:2]
    with pytest.raises(WhenThenError, match="longer --resample"):
        read(log(TIMES), resample="1us")


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
@pytest.mark.parametrize("minutes", [15, 60])
@pytest.mark.parametrize("order", ["time", "tag", "clock", "newest first"])
def test_a_long_table_loses_no_row_when_the_clock_goes_back(read, zone, minutes, order):
    start = datetime(2024, 10, 26, 18, tzinfo=UTC)
    instants = [start + timedelta(minutes=minutes * n) for n in range(60)]
    rows = [
        (f"{instant.astimezone(ZoneInfo('Europe/Oslo')):%F %T}", tag, str(n * n))
        for n, instant in enumerate(instants)
        for tag in "abc"
    ]
    rows = {
        "time": rows,
        "tag": sorted(rows, key=lambda row: row[1]),
        "clock": sorted(rows, key=lambda row: row[0]),
        "newest first": rows[::-1],
    }[order]
    table = read("time,tag,value\n" + "\n".join(map(",".join, rows)), timezone=zone)
    assert table.frame.rows() == [(n * n,) * 3 for n in range(60)]
    assert table.axis.regular


@pytest.mark.parametrize("head", ["MESS_DATUM", "observed"])
def test_a_date_and_hour_in_one_number_is_no_unix_time(read, head):
    hours = [datetime(2024, 1, 25) + timedelta(hours=n) for n in range(100)]
    assert moments(read(log((f"{hour:%Y%m%d%H}" for hour in hours), head))) == hours


def test_a_second_time_written_as_a_number_is_not_mined(read):
    stamps = (f"{t:%Y%m%d%H%M};{t + timedelta(minutes=45):%Y%m%d%H%M}" for t in TIMES)
    table = read(log(stamps, "TIMESTAMP_START;TIMESTAMP_END"))
    assert (moments(table), table.columns) == (TIMES, ["x"])


@pytest.mark.parametrize("halves", [("a", "p"), ("a. m.", "p. m.")])
def test_short_and_spaced_halves_of_the_day(read, halves):
    stamps = (f"{moment:%Y-%m-%d;%I:%M} {halves[moment.hour // 12]}" for moment in TIMES)
    assert moments(read(log(stamps, "date;time"))) == TIMES


@pytest.mark.parametrize("in_days", [False, True])
def test_time_since_the_start_may_pass_a_day(read, in_days):
    hours = [*range(30), *range(60, 120)]
    stamps = (f"{h // 24} days {h % 24:02}:30:00" if in_days else f"{h}:30:00" for h in hours)
    assert moments(read(log(stamps, "elapsed"))) == [
        EPOCH + timedelta(hours=h + 0.5) for h in hours
    ]


@pytest.mark.parametrize(
    ("head", "late"), [("room,sensor,value", 0), ("host,_field,_value", 0), ("site,tag,value", 1)]
)
def test_a_second_key_keeps_the_sources_of_one_sensor_apart(read, head, late):
    rows = [
        f"{moment - timedelta(seconds=late * (room == 'A'))},{room},{sensor},{n * n + shift}\n"
        for n, moment in enumerate(TIMES)
        for shift, (room, sensor) in enumerate((r, s) for r in "AB" for s in ("heat", "flow"))
    ]
    table = read(f"time,{head}\n" + "".join(rows), resample="15min")
    assert table.frame.columns == ["A heat", "A flow", "B heat", "B flow"]
    assert table.frame.row(3) == (1, 2, 3, 4)
    one_room = read(
        f"time,{head}\n" + "".join(r for r in rows if ",B," in r), saved=table.preparation
    )
    assert one_room.frame.columns == ["B heat", "B flow"]


def test_sensors_may_be_numbered(read):
    rows = (
        f"{t + timedelta(seconds=k)},{k},{n * k}.5\n" for n, t in enumerate(TIMES) for k in (1, 2)
    )
    assert read("time,sensor_id,value\n" + "".join(rows)).frame.columns == ["1", "2"]
