"""Pipes and growing files, and the command over them."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from itertools import takewhile
from pathlib import Path

import polars as pl
import pytest
from watching import Command, kinds, line, piped, told, until

from whenthen import RuleSet, Watcher, WhenThenError, datasets
from whenthen.live import kernels, sources, stream

TEXT = "a > 5 => b > 5 after 1min"
RULE = RuleSet.of(TEXT, step_seconds=60)
ROWS = ["2026-01-01 00:00,9,0\n", "2026-01-01 00:01,0,9\n", "2026-01-01 00:02,0,0\n"]
HEAD = "time,a,b\n"


def run(content, size, rules=RULE):
    watcher, events = piped(rules, content, size)
    return watcher, kinds(events)


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize(
    "content",
    [
        HEAD + "".join(ROWS).rstrip(),
        "Boiler 3 log\n\n" + HEAD + "UTC,m/s,°C\n" + "".join(ROWS),
        ("\ufeff" + HEAD + "".join(ROWS)).replace("\n", "\r\n"),
        (HEAD + "".join(ROWS)).replace(",", ";").replace("9", "9,5"),
        (HEAD + "".join(ROWS)).replace(",", "\t").encode("utf-16"),
        (HEAD + "UTC,m/s,°C\n" + "".join(ROWS)).encode("cp1252"),
        HEAD + ROWS[0] + "# restarted\n\n" + HEAD + ROWS[1],
        '"time","a","b"\n' + "".join(f'"{at}",{row}' for at, row in enumerate(ROWS, 1)),
        'time,a,b,note\n"2026-01-01 00:00",9,0,"x, y"\n2026-01-01 00:01,0,9,\n',
        '{"time": "2026-01-01T00:00", "a": 9}\n{"time": "2026-01-01T00:01", "a": NaN, "b": "9"}\n',
    ],
    ids=[
        "unended",
        "titled",
        "windows",
        "european",
        "utf-16",
        "cp1252",
        "repeated",
        "row names",
        "quoted",
        "json",
    ],
)
def test_formats_read_alike_however_they_are_cut(content, size):
    watcher, events = run(content, size)
    assert (events, watcher.skipped) == (["fired", "held"], 0)


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    "broken",
    [
        b"noise",
        b"2026-01-01 00:00:30,9",
        b"2026-01-01 00:00:30,9,9,9",
        b'x,"9,9',
        b"\xff\xfe\x01,,",
    ],
)
def test_a_broken_row_is_reported_and_the_stream_goes_on(broken, first, size):
    rows = [row.encode() for row in ROWS]
    rows.insert(0 if first else 1, broken + b"\n")
    watcher, events = run(HEAD.encode() + b"".join(rows), size)
    assert events == ["fired", "held"]
    assert first or (watcher.skipped == 1 and watcher.notes[0].startswith("Skipped"))


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_broken_json_line_is_skipped(size):
    lines = ['{"time": "2026-01-01T00:00", "a": 9, "b": 0}', '{"time": "2026', "[1]", '{"a": 9}']
    lines += ['{"time": "2026-01-01T00:01", "a": [1], "b": 9, "more": {"x": 1}}']
    watcher, events = run("\n".join(lines), size)
    assert (events, watcher.skipped) == (["fired", "held"], 3)


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("cells", [("1", "5,5"), ("1,250", "5,500"), ("1", "5.5")])
def test_the_decimal_mark_may_show_only_after_whole_numbers(cells, separator, size):
    rows = [["time", "a", "b"], *([f"2026-01-01 00:0{at}", a, "1"] for at, a in enumerate(cells))]
    _, events = piped(RULE, "".join(separator.join(row) + "\n" for row in rows), size)
    assert [event["readings"] for event in events] == [{"a": 5.5}] * 2


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_code_page_is_read_as_in_a_file(size):
    rows = [
        f"2024-01-01 00:{at:02};{('вкл', 'выкл')[at % 2]};{('5,1', '8,5')[at % 2]}"
        for at in range(20)
    ]
    content = "\n".join(["время;насос;давление", *rows]).encode("cp1251")
    _, events = piped("насос = вкл => давление > 8 after 1", content, size)
    assert (kinds(events), events[0]["readings"]) == (["fired", "held"] * 10, {"насос": "вкл"})


@pytest.mark.parametrize("size", [1, 10_000])
def test_a_header_that_recurs_in_another_order_takes_effect(size):
    _, events = run(HEAD + ROWS[0] + "time,b,a\n2026-01-01 00:01,9,0\n", size)
    assert events == ["fired", "held"]


@pytest.mark.parametrize("many", [0, 10**9], ids=["compiled", "plain"])
def test_the_lines_are_the_events_in_json(monkeypatch, many):
    monkeypatch.setattr(kernels, "MANY", many)
    monkeypatch.setattr(kernels, "_compiled", {})
    monkeypatch.setattr("whenthen.live.events.CHUNK_BYTES", 3000)
    log, rules = datasets.greenhouse(300)
    log = log.with_columns(note=pl.lit('a "\\ \x9b\x1b é'), site=pl.lit("S"), on=True)
    rules = [*rules, "note != x and on = true and wind > 1 => wind > 3 after 5min"]
    expected = Watcher(rules, by="site").close(log)
    batch = stream.Arrival(log, last=True)
    lines = b"".join(
        bytes(p) for e in Watcher(rules, by="site").events(batch) for p in e.json_lines()
    )
    assert [json.loads(line) for line in lines.splitlines()] == expected != []
    assert lines.decode().replace("\n", "").isprintable()


def test_a_stream_without_its_header_is_refused():
    with pytest.raises(WhenThenError, match="must begin with its header"):
        run("".join(ROWS), 100)


@pytest.fixture(params=[True, False], ids=["kept open", "let go"])
def following(request, tmp_path, monkeypatch):
    """A log, its watcher, and a function that gives the kinds of event until the log is idle."""
    monkeypatch.setattr(sources, "KEEPS_OPEN", request.param)
    monkeypatch.setattr(sources, "POLL_SECONDS", 0)
    path, watcher = tmp_path / "log.csv", Watcher(RULE)
    path.write_text(HEAD)
    blocks = sources.GrowingFile(path, None, follow=True).blocks()

    def news():
        busy = takewhile(lambda block: block != sources.Block(), blocks)
        return kinds(
            e for b in stream.parsed(watcher, busy, resumable=True) for e in told(watcher, b)
        )

    news()
    return path, watcher, news


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_followed_file_may_grow_be_cut_short_and_be_rotated(following):
    path, _, news = following
    append(path, ROWS[0] + "2026-01-01 00:01,0,")
    assert news() == ["fired"]
    append(path, "9\n")
    assert news() == ["held"]
    path.write_text("2026-01-01 00:02,9,0\n")
    assert news() == ["fired"]
    path.rename(path.with_name("log.1"))
    assert news() == []
    path.write_text("b,time,a\n0,2026-01-01 00:03,0\n")
    assert news() == ["failed"]


@pytest.mark.parametrize("rotate", [os.rename, shutil.copy], ids=["renamed", "copied and cut"])
def test_the_last_rows_before_a_rotation_are_not_lost(following, rotate):
    path, watcher, news = following
    append(path, line(0, 9))
    assert news() == ["fired"]
    append(path, line(1, 9, 9) + line(2, 9, 9).rstrip())
    rotate(path, path.with_name("log.csv.1"))
    path.write_text(HEAD + line(3))
    assert news() == ["held", "fired", "held", "fired", "failed"]
    assert watcher.skipped == 0


def test_a_file_that_is_written_anew_for_each_row_is_read_once(following):
    path, watcher, news = following
    for rows, expected in [(1, ["fired"]), (2, ["held"])]:
        path.with_name("draft").write_text(HEAD + "".join(ROWS[:rows]))
        path.with_name("draft").replace(path)
        assert news() == expected
    assert watcher.skipped == 0


def test_a_column_that_is_renamed_at_rotation_is_reported(following):
    path, watcher, news = following
    append(path, line(0, 9))
    news()
    path.write_text("stamp,A,b\n" + line(1, 9, 9))
    assert news() == ["held"]
    assert "no longer has a." in watcher.notes[-1]
    assert "New in the header: stamp, A." in watcher.notes[-1]


@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
def test_an_idle_log_is_let_go_where_that_would_keep_it_from_being_renamed(following):
    held = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    assert (str(following[0]) in held) == sources.KEEPS_OPEN


@pytest.mark.parametrize(("stop", "code"), [(None, 0), (signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_the_command_prints_each_event_at_once_and_its_record_at_the_end(stop, code):
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with Command("--rule", TEXT, preexec_fn=interruptible) as command:
        command.write(HEAD + ROWS[0])
        until(lambda: kinds(command.events) == ["fired"])
        command.write("noise\n" + ROWS[1])
        until(lambda: kinds(command.events) == ["fired", "held"])
        assert command.end(stop) == code
    assert "'noise'" in command.notes
    assert "Rule 0 held 1 of 1 times" in command.notes


def test_a_closed_pipe_ends_a_quiet_watch(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(HEAD + ROWS[0])
    words = [sys.executable, "-m", "whenthen", "watch", "--rule", TEXT, path]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert process.stderr.read().decode().splitlines() == [
            f"Following {path}. Press Ctrl-C to stop."
        ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_can_be_replayed_to_its_end(tmp_path, pack):
    path, parts = tmp_path / "log", []
    path.write_bytes(pack((HEAD + "".join(ROWS)).encode()))
    stream.watch(
        Watcher(RULE), str(path), lambda some: parts.extend(map(bytes, some)), follow=False
    )
    assert kinds(map(json.loads, b"".join(parts).splitlines())) == ["fired", "held"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WhenThenError, match="No such file"):
        stream.watch(Watcher(RULE), str(tmp_path / "x"), print)
