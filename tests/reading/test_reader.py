"""The reader on text that arrives bit by bit."""

import msgspec
import pytest

from whenthen.options.reading import ReadOptions
from whenthen.reading.reader import Bookmark, Reader

HEAD = "time,a,b\n"
ROWS = ["2026-01-01 00:00,9,0\n", "2026-01-01 00:01,0,9\n", "2026-01-01 00:02,1,2\n"]
BODY = "".join(ROWS)
PAIRS = [("9", "0"), ("0", "9"), ("1", "2")]
SWAPPED = "b,time,a\n9,2026-01-01 00:01,0\n2,2026-01-01 00:02,1\n"
FORMS = {
    "unended": HEAD + BODY.rstrip(),
    "titled": "Boiler 3 log\nLatitude,52.1\n\n" + HEAD + "UTC,m/s,°C\n" + BODY,
    "Windows": ("\ufeff" + HEAD + BODY).replace("\n", "\r\n"),
    "CR": (HEAD + BODY).replace("\n", "\r"),
    "semicolons": (HEAD + BODY).replace(",", ";"),
    "spaces": (HEAD + BODY).replace(" ", "T").replace(",", "   "),
    "UTF-16": (HEAD + BODY).replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": (HEAD + BODY).encode("utf-16-le"),
    "code page": (HEAD + "UTC,m/s,°C\n" + BODY).encode("cp1252"),
    "repeated": HEAD + ROWS[0] + "# restarted, a, b, c\n\n" + HEAD + ROWS[1] + ROWS[2],
    "reordered": HEAD + ROWS[0] + SWAPPED,
    "widened": HEAD + ROWS[0] + "time,c,a,b\n2026-01-01 00:01,5,0,9\n2026-01-01 00:02,5,1,2\n",
    "row names": '"time","a","b"\n' + "".join(f'"{at}",{row}' for at, row in enumerate(ROWS, 1)),
    "quoted": "time,a,b,note\n" + "".join(row[:-1] + ',"x, y"\n' for row in ROWS),
    "no time": "a,b\n9,0\n0,9\n1,2\n",
    "JSON": "# log\n" + "".join(f'{{"a": "{a}", "b": "{b}", "c": NaN}}\n' for a, b in PAIRS),
}


def new(skipped, **more):
    return Reader(ReadOptions(), wanted={"a", "b"}, skip=skipped.append, **more)


def pairs(frame):
    return frame.select("a", "b").rows() if len(frame) else []


def pieces(content, size):
    content = content.encode() if isinstance(content, str) else content
    return [content[at : at + size] for at in range(0, len(content), size)]


@pytest.mark.parametrize("size", [1, 7, 10_000])
@pytest.mark.parametrize("form", FORMS)
def test_any_cut_gives_the_same_rows_and_a_bookmark_resumes_anywhere(form, size):
    skipped, rows = [], []
    reader = new(skipped)
    for piece in pieces(FORMS[form], size):
        rows += pairs(reader.feed(piece))
        saved = msgspec.json.encode(reader.bookmark())
        reader = new(skipped, resume=msgspec.json.decode(saved, type=Bookmark))
    assert rows == PAIRS[: 2 if form == "unended" else 3]
    assert (rows + pairs(reader.feed(b"", last=True)), skipped) == (PAIRS, [])


@pytest.mark.parametrize("form", FORMS)
def test_a_file_gives_the_rows_that_a_stream_does(form):
    frame = Reader(ReadOptions(), as_text={"a", "b"}).feed(*pieces(FORMS[form], 10_000), last=True)
    assert pairs(frame) == PAIRS


@pytest.mark.parametrize("size", [1, 10_000])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "broken", [b"noise", b"2026-01-01 00:00:30,9", b"2026-01-01 00:00:30,9,9,9", b'x,"9,9']
)
def test_a_broken_row_is_reported_and_passed_over(broken, place, size):
    lines = [row.encode() for row in ROWS]
    lines.insert(place, broken + b"\n")
    skipped = []
    reader = new(skipped)
    frames = map(reader.feed, pieces(HEAD.encode() + b"".join(lines), size))
    assert [row for frame in frames for row in pairs(frame)] == PAIRS
    assert len(skipped) == 1 or place == 0


@pytest.mark.parametrize("next_file", [SWAPPED, ROWS[1] + ROWS[2], "Log 2\n" + HEAD + BODY[21:]])
def test_a_new_file_has_its_own_header_or_the_old_one(next_file):
    reader = new([])
    assert pairs(reader.feed((HEAD + ROWS[0].rstrip()).encode(), last=True)) == PAIRS[:1]
    reader.restart()
    assert [row for piece in pieces(next_file, 5) for row in pairs(reader.feed(piece))] == PAIRS[1:]


def test_a_renamed_column_is_not_taken_for_the_old_one():
    reader = new([])
    frame = reader.feed(f"{HEAD}{ROWS[0]}time,a,c\n{ROWS[1]}".encode())
    assert (pairs(frame), reader.names) == ([("9", "0"), ("0", None)], ["time", "a", "c"])


def test_the_earlier_file_settles_a_code_page():
    content = "time,a,č\n2026-01-01,1,2\n".encode("cp1250")
    assert new([], usual={"encoding": "cp1250"}).feed(content).columns[2] == "č"
    assert new([], usual={"encoding": "cp1250"}).feed("a,č\n1,2\n".encode()).columns[1] == "č"


def test_words_alone_are_rows_at_once():
    assert pairs(new([]).feed(b"a,b\nopen,shut\n")) == [("open", "shut")]


def test_an_endless_line_is_skipped_once(monkeypatch):
    monkeypatch.setattr("whenthen.reading.limits.MAX_LINE_BYTES", 100)
    skipped = []
    reader = new(skipped)
    frames = map(reader.feed, pieces(HEAD + ROWS[0] + "x" * 999 + "\n" + BODY[21:], 50))
    assert ([row for frame in frames for row in pairs(frame)], len(skipped)) == (PAIRS, 1)


def test_noise_does_not_decide_the_encoding():
    reader = new([])
    reader.feed((HEAD + ROWS[0]).encode())
    reader.feed(b"\xff\xfe\x01\n")
    assert pairs(reader.feed("2026-01-01 00:01,Tür,1\n".encode())) == [("Tür", "1")]


def test_rows_that_are_always_short_come_to_count():
    reader = new([])
    reader.feed(b"time,a,b,event\n2026-01-01 00:00,9,0,started\n")
    assert [len(reader.feed(ROWS[1].encode())) for _ in range(5)] == [0, 0, 0, 1, 1]
