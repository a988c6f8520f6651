"""Rows from messages, and from a mosquitto broker on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from datetime import datetime

import pytest
from paho.mqtt import publish
from watching import free_port, kinds, row, until

from whenthen import RuleSet, Watcher, WhenThenError
from whenthen.live import broker, stream
from whenthen.live.topics import ARRIVAL, Topics

RULE = RuleSet.of("a > 5 => b > 5 after 1min", step_seconds=60)
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))


def rows_of(messages, end, pattern="plant/#", by=None, step=None):
    """The rows that messages (second, topic, payload) make, each with the second it is made at."""
    skipped, made = [], []
    topics = Topics(pattern, {"a", "b"}, [], None, by, step, True, skipped.append, {})
    for second in range(end):
        for _, topic, payload in (m for m in messages if m[0] == second):
            topics.take(topic, payload.encode(), 1e9 + second, retained=False)
        made += [(second, row) for row in topics.rows(1e9 + second)]
    return [(s, {k: v for k, v in row.items() if k != ARRIVAL}) for s, row in made], skipped


def test_sensors_that_report_together_make_a_row_and_the_others_are_held():
    messages = [
        (0, "plant/a", "1.5"),
        (0, "plant/b", "on"),
        (5, "plant/a", "2"),
        (7, "plant/b", "{"),
    ]
    rows, skipped = rows_of(messages, 9)
    assert rows == [(0, {"a": 1.5, "b": "on"}), (6, {"a": 2, "b": "on"})]
    assert len(skipped) == 1


def test_on_a_step_there_is_a_row_each_step_until_every_sensor_is_silent():
    messages = [
        (0, "plant/b", "1"),
        *((second, "plant/a", str(second)) for second in range(0, 40, 4)),
    ]
    rows, _ = rows_of(messages, 200, step=20)
    assert [(second, row["a"]) for second, row in rows[:3]] == [(0, 0), (25, 24), (45, 36)]
    assert rows[-1][0] < 36 + 5 * 20


def test_no_rows_are_made_up_for_the_time_that_a_watch_was_down():
    boards, times = {}, []
    for now in (1e9, 1e9 + 3600):
        topics = Topics("#", {"a"}, [], None, None, 60, True, print, boards)
        topics.take("a", b"1", now, retained=False)
        times += [
            datetime.fromisoformat(r[ARRIVAL]) for at in (0, 1) for r in topics.rows(now + at)
        ]
    assert [time.timestamp() for time in times] == [1e9, 1e9 + 3600]


@pytest.mark.parametrize("step", [None, 10])
@pytest.mark.parametrize(
    ("reports", "dies"),
    [
        ({second: second / 7 for second in range(0, 101, 10)}, True),
        ({80: "on", 90: "on", 100: "on"}, True),
        ({second: second // 10 % 2 for second in range(0, 101, 10)}, False),  # A switch.
        ({0: 18, 2: 19, 4: 20, 60: 21, 97: 22, 100: 23}, False),  # A setpoint.
    ],
)
def test_a_dead_sensor_is_missing_but_one_that_reports_changes_is_held(reports, dies, step):
    messages = [(second, "plant/a", "1") for second in range(0, 400, 10)]
    messages += [(second, "plant/b", str(v)) for second, v in (reports | {300: 9}).items()]
    rows, _ = rows_of(messages, 320, step=step)
    assert {row["b"] for second, row in rows if 110 <= second < 150} == {reports[100]}
    assert {row["b"] for s, row in rows if 160 <= s < 300} == {None if dies else reports[100]}
    assert rows[-1][1]["b"] == 9


def test_a_sensors_own_time_and_its_unit_are_kept():
    messages = [
        (0, f"plant/{unit}/{sensor}", json.dumps({"time": "2026-01-01T10:00", "value": value}))
        for sensor, value in (("a", 1), ("b", 2))
        for unit in ("u1", "u2")
    ]
    rows, _ = rows_of(messages, 1, "plant/+/+", by="site")
    assert [row for _, row in rows] == [
        {"time": "2026-01-01T10:00", "site": unit, "a": 1, "b": 2} for unit in ("u1", "u2")
    ]


@pytest.mark.parametrize(
    "url",
    ["mqtt://me:s3cret@127.0.0.1:1", "mqtt://127.0.0.1:s3cret/t", "mqtt://127.0.0.1:1/a#s3cret"],
)
def test_a_bad_url_is_refused_and_not_shown(url):
    with pytest.raises(WhenThenError, match="mqtt://host/topic") as refusal:
        stream.watch(Watcher(RULE), url, print)
    assert "s3cret" not in str(refusal.value)


class Broker:
    def __init__(self, folder):
        self.port, self.settings, self.process = free_port(), folder / "mosquitto.conf", None
        self.url = f"mqtt://127.0.0.1:{self.port}/plant/#"

    def start(self, anonymous="true"):
        self.settings.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous {anonymous}\n")
        self.process = subprocess.Popen([MOSQUITTO, "-c", self.settings], stderr=subprocess.DEVNULL)
        until(self.answers)

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def send(self, *messages, retain=False):
        whole = [
            (f"plant/{topic}", json.dumps(payload, default=str), 1, retain)
            for topic, payload in messages
        ]
        publish.multiple(whole, "127.0.0.1", self.port)


@pytest.fixture
def mosquitto(tmp_path):
    if MOSQUITTO is None:
        pytest.skip("the mosquitto broker is not installed")
    yield (started := Broker(tmp_path))
    started.stop()


@contextmanager
def watching(url, rules=RULE, **options):
    watcher, events, done = Watcher(rules, **options), [], threading.Event()

    def write(parts):
        events.extend(json.loads(line) for part in parts for line in bytes(part).splitlines())

    def said(words):
        return sum(words in note for note in [*watcher.notes])

    thread = threading.Thread(
        target=lambda: stream.watch(watcher, url, write, stopping=done.is_set)
    )
    thread.start()
    try:
        yield watcher, events, said
    finally:
        done.set()
        thread.join()


def test_a_broker_may_be_late_die_hang_and_come_back(mosquitto, monkeypatch):
    monkeypatch.setattr(broker, "KEEPALIVE_SECONDS", 1)
    monkeypatch.setattr(broker, "LONGEST_PAUSE", 1)
    faults = [
        (list, mosquitto.start),
        (mosquitto.stop, mosquitto.start),
        [lambda n=n: mosquitto.process.send_signal(n) for n in (signal.SIGSTOP, signal.SIGCONT)],
    ]
    with watching(mosquitto.url) as (_, events, said):
        for at, (fail, recover) in enumerate(faults):
            fail()
            until(lambda: said("Cannot reach") > at)  # noqa: B023
            recover()
            until(lambda: said("Following") > at)  # noqa: B023
            mosquitto.send(("log", row(at, 9, 9)))
            until(lambda: len(events) > 2 * at)  # noqa: B023
    assert kinds(events) == ["fired", "held", "fired", "held", "fired"]


def test_a_broker_that_refuses_the_user_ends_the_watch(mosquitto):
    mosquitto.start(anonymous="false")
    with pytest.raises(WhenThenError, match="refused the connection"):
        stream.watch(Watcher(RULE), mosquitto.url, print)


def test_a_topic_for_each_sensor_with_a_retained_reading(mosquitto):
    mosquitto.start()
    mosquitto.send(("door", "open"), retain=True)
    rule = "a > 5 and door = open => b > 5 after 1s"
    with watching(mosquitto.url, rule, step="1s") as (_, events, said):
        until(lambda: said("Following"))
        mosquitto.send(("a", 9), ("b", 7))
        until(lambda: len(events) > 1)
    assert kinds(events[:2]) == ["fired", "held"]
    assert events[0]["readings"] == {"a": 9, "door": "open"}


def test_with_a_state_the_broker_keeps_what_comes_while_the_watch_is_down(mosquitto, tmp_path):
    mosquitto.start()
    with watching(mosquitto.url, state=tmp_path / "state") as (_, before, said):
        until(lambda: said("Following"))
        mosquitto.send(("log", row(0, 9)))
        until(lambda: before)
    mosquitto.send(*(("log", row(at, 9, 9)) for at in range(1, 51)))
    with watching(mosquitto.url, state=tmp_path / "state") as (watcher, after, _):
        until(lambda: len(after) == 100)
    assert kinds(before + after) == ["fired", "held"] * 50 + ["fired"]
    assert (watcher.record()[0].counts.both, watcher.skipped) == (50, 0)


def test_a_message_may_name_its_sensor():
    messages = [(0, "log", json.dumps({"tag": tag, "value": 1})) for tag in ("a", "b", "\ud800")]
    rows, skipped = rows_of(messages, 1, "log")
    assert (rows, len(skipped)) == ([(0, {"a": 1, "b": 1})], 1)


def test_two_units_sensors_are_not_taken_for_one():
    with pytest.raises(WhenThenError, match="--by unit"):
        rows_of([(0, "plant/u1/a", "1"), (0, "plant/u2/a", "2")], 1)
