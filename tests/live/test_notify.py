"""Messages, as an HTTP server on loopback gets them."""

import os
import signal
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from watching import Command, every, free_port, line, replayed, row, until

from whenthen import RuleSet, Watcher, WhenThenError, check
from whenthen.live import delivery
from whenthen.live import watcher as watcher_module
from whenthen.live.silence import Silence

TEXT = "a > 5 => b > 5 after 2min"
RULE = RuleSet.of(TEXT, step_seconds=60)


def firing_at(minutes, rows=40):
    return pl.DataFrame([row(minute, 9 * (minute in minutes)) for minute in range(rows)])


def minutes_of(hook):
    return [int(m["message"].partition("Fired at 2026-01-01T00:")[2][:2]) for m in hook.messages]


@pytest.mark.parametrize("size", [1, 99])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 8, 30]),
        ({"quiet": "3min"}, [0, 30]),
        ({"quiet": 0, "episodes": True}, [0, 4, 8, 30]),
    ],
)
def test_one_message_an_alarm(hook, options, expected, size):
    replayed(RULE, firing_at([0, 1, 4, 8, 9, 30]), size, notify=hook.url, **options)
    assert minutes_of(hook) == expected
    assert hook.titles[0] == f"Alarm: {TEXT}"
    assert "with a = 9.\nDue by 2026-01-01T00:02:00." in hook.messages[0]["message"]


def test_the_rules_of_a_warn_file_are_one_alarm_with_its_own_quiet_time(hook):
    texts = [f"{when} => b > 5 starts after 1..2" for when in ("a > 5", "a < -5", "a > 8")]
    rules = replace(
        RuleSet.of(texts, step_seconds=60), settings={"miner": "warn", "quiet": "10min"}
    )
    rows = [
        row(at, {0: 9, 8: -9, 16: 6, 30: -9, 45: 9}.get(at, 0), 9 * (at == 45)) for at in range(50)
    ]
    Watcher(rules, notify=hook.url).close(rows)
    assert minutes_of(hook) == [0, 30]
    assert hook.titles == ["Alarm: b > 5 within 2min"] * 2
    assert [message["message"].count("Fired") for message in hook.messages] == [2, 1]


def test_each_unit_has_its_alarm_and_names_stay_text(hook):
    rows = [row(0, 9) | {"site": site} for site in ("north", "<b>x</b>\x1b[2J\nBcc: y")]
    Watcher(RULE, by="site", notify=[hook.url + "?format=html"]).close(rows)
    assert hook.titles == [f"Alarm in {s}: {TEXT}" for s in ("north", r"<b>x</b>\u001b[2J\nBcc: y")]
    hook.messages.clear()
    Watcher("c != x => b > 1", notify=hook.url + "?format=html").close({"c": "<img src=x>", "b": 1})
    assert "&lt;img" in hook.messages[0]["message"]
    assert "<img" not in hook.messages[0]["message"]


def test_a_rule_that_stops_holding_is_told_of(hook):
    a = np.random.default_rng(0).random(1000) < 0.3
    frame = pl.DataFrame({"time": every(60, 1000), "a": 9 * a, "b": 9 * np.roll(a, 2)})
    Watcher(check(TEXT, frame), notify=hook.url, quiet="1d").close(frame.with_columns(b=0))
    assert hook.titles == [f"Alarm: {TEXT}", f"Stopped holding: {TEXT}"]


@pytest.mark.parametrize("fault", ["down", "refuses", "hangs"])
def test_a_receiver_that_fails_holds_up_no_row_and_gets_all_when_it_is_back(hook, fault):
    watcher = Watcher(RULE, notify=hook.url)
    hook.status = 503 if fault == "refuses" else 200
    {"down": hook.stop, "refuses": list, "hangs": hook.answers.clear}[fault]()
    events = [e for part in firing_at([0, 10, 20]).iter_slices(10) for e in watcher.feed(part)]
    until(lambda: hook.tries if fault == "hangs" else watcher.notes)
    assert (len(events), hook.messages) == (6, [])
    hook.status = 200
    hook.start() if fault == "down" else hook.answers.set()
    watcher.close()
    assert minutes_of(hook) == [0, 10, 20]


@pytest.mark.parametrize("bound", ["RETRY_SECONDS", "MOST_WAITING", "PATIENCE_SECONDS"])
def test_what_a_dead_receiver_missed_is_said_and_the_others_get_it(hook, monkeypatch, bound):
    monkeypatch.setattr(watcher_module if bound == "PATIENCE_SECONDS" else delivery, bound, 0)
    if bound == "MOST_WAITING":
        monkeypatch.setattr(delivery, bound, 1)
    watcher = Watcher(RULE, notify=[f"json://me:s3cret@127.0.0.1:{free_port()}/s3cret", hook.url])
    for part in firing_at([0, 10]).iter_slices(10):
        watcher.feed(part)
        until(lambda: len(hook.messages) == min(watcher.rows // 10, 2))
    if bound == "PATIENCE_SECONDS":
        watcher.close()
    until(lambda: any("Not delivered to receiver 1 (JSON): Alarm" in n for n in [*watcher.notes]))
    watcher.stop(0)
    assert "s3cret" not in str(watcher.notes) + repr(watcher.options)


def test_a_bad_url_is_refused_and_not_shown():
    with pytest.raises(WhenThenError, match="URL number 1") as refusal:
        Watcher(RULE, notify="nonsense://s3cret")
    assert "s3cret" not in str(refusal.value)


def test_messages_that_wait_outlast_a_restart(hook, tmp_path):
    options = {"notify": hook.url, "state": tmp_path / "state.json"}
    hook.status, first = 503, Watcher(RULE, **options)
    first.feed(firing_at([0, 10, 11])[:11])
    first.stop(0)
    assert "s3cret" not in options["state"].read_text()
    until(lambda: hook.tries)
    time.sleep(0.1)
    hook.status = 200
    Watcher(RULE, **options).close(firing_at([0, 10, 11, 20])[11:])
    assert minutes_of(hook) == [0, 10, 20]


def test_silence_goes_by_the_step_the_usual_wait_and_the_other_units():
    silence = Silence(None, 0)
    assert (silence.fallen(299, 60), silence.fallen(301, 60), silence.fallen(999, 60)) == (
        [],
        [None],
        [],
    )
    assert silence.hear(["a", "b"], 1000) == [None]
    for now in range(1100, 1700, 100):  # A logger that empties its buffer each 100 seconds.
        silence.hear(["a", "b"] if now < 1300 else ["a"], now)
        assert silence.fallen(now + 99, 1) == []
    silence.hear(["a"], 1701)
    assert (silence.fallen(1701, 1), silence.fallen(2300, 1)) == (["b"], [None])


def test_old_rows_only_warm_the_windows_and_silence_is_told_of(hook, tmp_path):
    path, rule = tmp_path / "log.csv", "a > 5 for 3min => b > 5 after 2min"
    path.write_text("time,a,b\n" + "".join(line(at, 9 * (at % 10 > 5)) for at in range(40)))
    environment = os.environ | {"WHENTHEN_NOTIFY": hook.url}
    with Command("--rule", rule, path, "--silence", "0.5s", env=environment) as command:
        until(lambda: hook.messages)
        with path.open("a") as file:
            file.write(line(40, 9))
        until(lambda: len(hook.messages) >= 3)
        assert command.end(signal.SIGTERM) == 0
    assert hook.titles[:3] == ["The feed is silent", "The feed reports again", f"Alarm: {rule}"]
    assert "00:40:00" in hook.messages[2]["message"]
    assert "s3cret" not in command.notes
