"""A watch that is stopped, or killed, goes on where it was."""

import json
import os
import signal

import polars as pl
import pytest
from watching import Command, every, kinds, line, log, replayed, row, until

import whenthen
from whenthen import RuleSet, Watcher, WhenThenError
from whenthen.live import stream
from whenthen.live.sources import Block, GrowingFile

TEXT = "a > 5 => b > 5 after 2min"
RULES = [TEXT, "a mean over 9 > 4 and mode != on => b > 6 starts after 2..5"]
WIDE = log(every(60, 260)).filter(pl.int_range(pl.len()) % 17 != 9)
LONG = WIDE.drop("mode").fill_null(3).unpivot(index="time", variable_name="sensor").sort("time")
FLEET = WIDE.with_columns(site=pl.int_range(pl.len()) % 2)
AHEAD = WIDE.with_columns(
    pl.col("time") + pl.duration(days=pl.int_range(1, pl.len() + 1) % 38 // 37)
)


@pytest.mark.parametrize(
    ("frame", "rules", "options"),
    [
        (WIDE, RULES, {"episodes": True}),
        (WIDE.drop("time"), RULES[1:], {}),
        (LONG, [TEXT], {"resample": "2min"}),
        (FLEET, RULES, {"by": "site"}),
        (AHEAD, RULES, {}),
    ],
    ids=["wide", "untimed", "long", "fleet", "wrong stamps"],
)
def test_a_restart_after_each_batch_changes_nothing(tmp_path, frame, rules, options):
    unbroken = Watcher(rules, **options)
    for part in frame.iter_slices(37):
        restarted = Watcher(rules, state=tmp_path / "state", **options)
        assert restarted.close(part) == unbroken.feed(part)
    assert restarted.record() == unbroken.record()
    assert (restarted.rows, restarted.skipped) == (unbroken.rows, unbroken.skipped)
    assert unbroken.record()[0].counts.both


def caught_up(path, state):
    watcher, parts = Watcher(RuleSet.of(TEXT, step_seconds=60), state=state), []
    stream.watch(watcher, str(path), lambda some: parts.extend(map(bytes, some)), follow=False)
    assert watcher.skipped == 0
    return kinds(map(json.loads, b"".join(parts).splitlines()))


def test_a_file_is_taken_up_within_a_line_and_after_rotations(tmp_path):
    path, state = tmp_path / "log.csv", tmp_path / "log.state"
    text = "time,a,b\n" + line(0, 9) + line(1, 77)
    path.write_text(text[:-4], "utf-16")
    assert caught_up(path, state) == ["fired"]
    assert caught_up(path, state) == []
    path.write_text(text, "utf-16")
    older = path.rename(tmp_path / "log.csv.2")
    os.utime(older, (0, 0))
    (tmp_path / "log.csv.1").write_text("time,a,b\n" + line(2, b=9))
    path.write_text("time,a,b\n" + line(3))
    assert caught_up(path, state) == ["fired", "held", "failed"]


def test_another_logs_rotations_are_not_taken_for_ones_own(tmp_path):
    path, state = tmp_path / "pump1.csv", tmp_path / "state"
    path.write_text("time,a,b\n" + line(0, 9) + line(1))
    assert caught_up(path, state) == ["fired"]
    os.utime(path.rename(tmp_path / "pump1.csv.1"), (0, 0))
    for other in ("pump2.csv.1", "pump10.csv.1"):
        (tmp_path / other).write_text("time,a,b\n" + line(2))
    path.write_text("time,a,b\n" + line(2, b=9))
    assert caught_up(path, state) == ["held"]


def test_a_state_that_cannot_be_kept_is_refused_before_any_row(tmp_path):
    with pytest.raises(WhenThenError, match="Cannot write"):
        Watcher(TEXT, state=tmp_path / "absent" / "state")


def test_old_rows_stay_old_if_a_watch_stops_among_them(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("old,old")
    first = GrowingFile(path, None, follow=True)
    next(first.blocks(4))
    path.write_text("old,old,new")
    blocks = GrowingFile(path, first.place, follow=True).blocks()
    assert [next(blocks), next(blocks)] == [Block(b"old", old=True), Block(b",new")]


def test_after_a_kill_no_event_is_lost_and_the_record_is_whole(tmp_path):
    path, state, frame = tmp_path / "log.csv", tmp_path / "state", log(every(60, 900))
    lines, seen = frame.write_csv().splitlines(keepends=True), []
    arguments = ["--rule", TEXT, "--state", state, path]
    path.write_text(lines[0])
    for first in (1, 301):
        with Command(*arguments) as command, path.open("a") as file:
            until(lambda: "Following" in command.notes)
            for at in range(first, first + 300, 20):
                before = len(command.events)
                file.writelines(lines[at : at + 20])
                file.flush()
                until(lambda: len(command.events) > before)  # noqa: B023
            command.end(signal.SIGKILL)
        seen += command.events
    path.write_text("".join(lines))
    with Command(*arguments, "--no-follow") as command:
        assert command.end() == 0
    seen, unbroken = [*map(json.dumps, seen + command.events)], Watcher(TEXT)
    expected = [json.dumps(event) for event in unbroken.feed(frame)]
    assert list(dict.fromkeys(seen)) == expected
    assert len(seen) < 1.5 * len(expected)
    assert Watcher(TEXT, state=state).record() == unbroken.record()
    assert unbroken.record()[0].counts == whenthen.check(TEXT, frame)[0].counts


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace('"counts":"', '"counts":"AAAA'), "damaged"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2"),
        (lambda text: text.replace('"job":"', '"job":"0'), "other rules"),
        (lambda text: text.replace("whenthen-state", "whenthen-rules"), "not the state"),
        (lambda text: "time,a,b\n", "not the state"),
    ],
)
def test_a_file_that_is_not_this_watchs_state_is_refused_and_left_whole(tmp_path, change, message):
    state = tmp_path / "state"
    Watcher(TEXT, state=state).feed(row(0))
    state.write_text(text := change(state.read_text()))
    with pytest.raises(WhenThenError, match=message):
        Watcher(TEXT, state=state)
    assert state.read_text() == text


def test_other_rules_cannot_take_over_a_state(tmp_path):
    replayed(TEXT, WIDE, 999, state=tmp_path / "state")
    with pytest.raises(WhenThenError, match="other rules"):
        Watcher(RULES, state=tmp_path / "state")
