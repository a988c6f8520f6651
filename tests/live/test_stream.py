"""Pipes and growing files, and the command over them."""

import gzip
import json
import subprocess
import sys

import pytest

from whenthen import RuleSet, Watcher, WhenThenError, datasets
from whenthen.live import kernels, sources, stream
from whenthen.live.sources import Block

TEXT = "a > 5 => b > 5 after 1min"
RULE = RuleSet.of(TEXT, step_seconds=60)
ROWS = ["2026-01-01 00:00,9,0\n", "2026-01-01 00:01,0,9\n", "2026-01-01 00:02,0,0\n"]
HEAD = "time,a,b\n"
COMMAND = [sys.executable, "-m", "whenthen", "watch", "--rule", TEXT]


def kinds(lines):
    return [json.loads(line)["event"] for line in lines.splitlines()]


def run(content, size, rules=RULE):
    watcher, content = Watcher(rules), content.encode() if isinstance(content, str) else content
    blocks = [Block(content[at : at + size]) for at in range(0, len(content), size)]
    return watcher, kinds(b"".join(stream.events(watcher, iter([*blocks, Block(b"", last=True)]))))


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


def test_compiled_and_plain_loops_write_the_same_lines(monkeypatch):
    log, rules = datasets.greenhouse(300)
    content = log.write_csv().encode()
    expected = "".join(json.dumps(event) + "\n" for event in Watcher(rules).close(log)).encode()
    monkeypatch.setattr("whenthen.live.events.LINES", 7)
    for many in (0, 10**9):
        monkeypatch.setattr(kernels, "MANY", many)
        assert b"".join(stream.events(Watcher(rules), iter([Block(content, True)]))) == expected


def test_a_stream_without_its_header_is_refused():
    with pytest.raises(WhenThenError, match="must begin with its header"):
        run("".join(ROWS), 100)


def test_a_followed_file_may_grow_be_cut_short_and_be_rotated(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(HEAD + ROWS[0] + "2026-01-01 00:01,0,")
    lines = stream.events(Watcher(RULE), sources.followed(path, lambda: False))
    assert kinds(next(lines)) == ["fired"]
    with path.open("a") as file:
        file.write("9\n")
    assert kinds(next(lines)) == ["held"]
    path.write_text("2026-01-01 00:02,9,0\n")
    assert kinds(next(lines)) == ["fired"]
    path.rename(tmp_path / "log.1")
    path.write_text("b,time,a\n0,2026-01-01 00:03,0\n")
    assert kinds(next(lines)) == ["failed"]


def test_the_command_prints_each_event_at_once():
    with subprocess.Popen(
        COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as process:
        process.stdin.write((HEAD + ROWS[0]).encode())
        assert json.loads(process.stdout.readline()) == {
            "event": "fired",
            "rule": 0,
            "time": "2026-01-01T00:00:00",
            "due": "2026-01-01T00:01:00",
        }
        process.stdin.write(("noise\n" + ROWS[1]).encode())
        assert kinds(process.stdout.readline()) == ["held"]
        rest, notes = process.communicate()
    assert (process.returncode, rest) == (0, b"")
    assert b"'noise'" in notes
    assert b"Rule 0 held 1 of 1 times" in notes


def test_a_closed_pipe_ends_a_quiet_watch(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(HEAD + ROWS[0])
    with subprocess.Popen(
        [*COMMAND, path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert process.stderr.read().decode().splitlines() == [
            f"Following {path}. Press Ctrl-C to stop."
        ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_can_be_replayed_to_its_end(tmp_path, pack):
    path = tmp_path / "log"
    path.write_bytes(pack((HEAD + "".join(ROWS)).encode()))
    lines = stream.watch(Watcher(RULE), str(path), follow=False, abandoned=lambda: False)
    assert kinds(b"".join(lines)) == ["fired", "held"]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WhenThenError, match="No such file"):
        next(stream.watch(Watcher(RULE), str(tmp_path / "x"), follow=True, abandoned=lambda: False))
