"""A watch over a pipe or a file: bytes in, JSON lines out."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from whenthen.errors import WhenThenError
from whenthen.live import sources
from whenthen.live.lines import Lines
from whenthen.live.parser import Parser
from whenthen.live.watcher import Watcher
from whenthen.reading.raw import read_raw
from whenthen.tasks import tell

_PACKED = (b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def watch(
    watcher: Watcher, path: str, *, follow: bool, abandoned: Callable[[], bool]
) -> Iterator[bytes]:
    """The events of a file, or of standard input for "-", until it ends or is `abandoned`."""
    if path == "-":
        yield from events(watcher, sources.piped(sys.stdin.fileno(), abandoned))
        return
    place = Path(path).expanduser()
    try:
        with place.open("rb", buffering=0) as file:
            if file.seekable() and file.read(4).startswith(_PACKED):
                cells = read_raw(path, watcher.options).frame  # Such a file cannot grow by lines.
                for found in watcher.events(cells, whole=True, last=True):
                    yield from found.json_lines()
            elif file.seekable() and follow:
                tell(lambda: f"Following {path}. Press Ctrl-C to stop.")
                yield from events(watcher, sources.followed(place, abandoned))
            else:
                if file.seekable():
                    file.seek(0)
                yield from events(watcher, sources.piped(file.fileno(), abandoned))
    except OSError as error:
        raise WhenThenError(
            f"Cannot read {path}: {error.strerror}. Name one log, or pipe its rows in."
        ) from None


def events(watcher: Watcher, blocks: Iterator[sources.Block]) -> Iterator[bytes]:
    """The JSON lines that blocks of CSV or JSON Lines bring."""
    options, rules = watcher.options, watcher.rules
    lines = Lines(options.encoding, watcher.skip)
    numeric = bool(rules.step_seconds) or any(c.is_range for c in rules.conditions)
    parser = Parser(
        watcher.intake.expected, watcher.skip, separator=options.separator, numeric=numeric
    )
    for content, last, fresh in blocks:
        if fresh:
            tell(lambda: "The file was cut short or replaced, so it is read from its start.")
            lines = Lines(options.encoding, watcher.skip)
            parser.restart()
        cells = parser.cells(lines.take(content, last=last), last=last)
        for found in watcher.events(cells, whole=not parser.is_json, last=last):
            yield from found.json_lines()
