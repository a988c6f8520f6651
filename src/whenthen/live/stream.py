"""A watch over a pipe, a file or a broker: rows in, JSON lines out, and the state kept."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl

from whenthen.errors import WhenThenError
from whenthen.live import sources
from whenthen.live.broker import Subscription, is_broker, new_client_name
from whenthen.live.intake import Arrival
from whenthen.live.sources import Block, GrowingFile
from whenthen.live.topics import Topics
from whenthen.live.watcher import PATIENCE_SECONDS, Watcher
from whenthen.reading.formats.records import from_records
from whenthen.reading.raw import is_packed, read_raw
from whenthen.reading.reader import Reader
from whenthen.rules.durations import Duration

SAVING_SHARE = 0.1
"""The share of its time that a busy watch spends on saving its state."""
PARTING_SECONDS = 2
"""How long a watch that is told to stop waits for a receiver."""
PACKED_ROWS = 200_000
"""How many rows of a file that is read whole are watched between two looks at the signals."""

Batches = Generator[Arrival, None, None]


def watch(
    watcher: Watcher,
    source: str,
    write: Callable[[Iterable[memoryview]], None],
    *,
    follow: bool = True,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    """Write the events of a broker's URL, a file or "-", until its end or until `stopping`.

    The state is saved only after the events before it are written, so none is ever lost.
    """
    if is_broker(source):
        batches = _from_broker(watcher, source, stopping)
    else:
        batches = _until(stopping, _from_file(watcher, source, follow))
    due, patience, keeps_state = 0.0, PARTING_SECONDS, watcher.options.state is not None
    try:
        with closing(batches), ThreadPoolExecutor(1) as writer:
            writing = writer.submit(write, ())
            for batch in batches:
                for events in watcher.events(batch):  # Lines are made while the next rows are.
                    writing.result()
                    writing = writer.submit(write, events.json_lines())
                if keeps_state or writing.done():
                    writing.result()
                if keeps_state and (began := time.monotonic()) >= due:
                    watcher.save(only_changes=True)
                    due = began + (time.monotonic() - began) / SAVING_SHARE
                patience = PATIENCE_SECONDS if batch.last else patience
            writing.result()
    except WhenThenError:
        watcher.notifier.close(patience)  # The batch may be half done, so the state is not saved.
        raise
    watcher.stop(patience)


def _until(stopping: Callable[[], bool], batches: Batches) -> Batches:
    with closing(batches):
        for batch in batches:
            yield batch
            if stopping():
                return


def _from_file(watcher: Watcher, name: str, follow: bool) -> Batches:
    size = sources.FLEET_BLOCK if watcher.by or watcher.plan.mined_by else sources.BLOCK
    if name == "-":
        yield from parsed(watcher, sources.piped(sys.stdin.fileno(), size))
        return
    path, state, position = Path(name).expanduser(), watcher.options.state, watcher.position
    try:
        if path.is_fifo() or path.is_char_device():
            yield from parsed(watcher, sources.piped(path, size))
            return
        if state is not None and Path(state).expanduser().resolve() == path.resolve():
            raise WhenThenError(f"{name} is the log itself. Give --state another name.")
        with path.open("rb") as opened:
            packed = is_packed(opened.read(8))
        if packed:  # Such a file cannot grow by lines.
            raw = read_raw(name, watcher.options)
            for at in range(0, len(raw.frame), PACKED_ROWS):
                last = at + PACKED_ROWS >= len(raw.frame)
                yield Arrival(
                    raw.frame.slice(at, PACKED_ROWS), raw.frame.columns, raw.decimal, last=last
                )
            return
        file = GrowingFile(path, position.place, follow=follow)
        if follow:
            watcher.log.say(f"Following {name}. Press Ctrl-C to stop.")
        with closing(file.blocks(size)) as blocks:
            for batch in parsed(watcher, blocks, resumable=state is not None):
                position.place = file.place
                yield batch
    except OSError as error:
        shown = name.partition("://")[0] + "://..." if "://" in name else name
        raise WhenThenError(
            f"Cannot read {shown}: {error.strerror}. Name a log or mqtt:// URL, or pipe rows in."
        ) from None


def parsed(watcher: Watcher, blocks: Iterator[Block], *, resumable: bool = False) -> Batches:
    """The rows of CSV or JSON Lines. If a later run can resume, an unended line waits for it."""
    intake, position = watcher.intake, watcher.position
    reader = Reader(
        watcher.options,
        wanted=intake.expected,
        skip=watcher.log.skip,
        usual=intake.saved.guessed,
        resume=position.bookmark if resumable else None,
    )
    told = 0
    for content, last, rotated, old in blocks:
        ends = rotated or (last and not resumable)
        cells = reader.feed(content, last=ends) if content or ends else pl.DataFrame()
        batch = Arrival(cells, reader.names, reader.decimal, old, last)
        for note in reader.notes[told:]:
            watcher.log.say_once(note)
        if rotated:
            watcher.log.say("The file was cut short or replaced, so it is read from its start.")
            reader.restart()
        told = len(reader.notes)
        if resumable and (content or ends):
            position.bookmark = reader.bookmark()
        yield batch


def _from_broker(watcher: Watcher, url: str, stopping: Callable[[], bool]) -> Batches:
    intake, position, plan = watcher.intake, watcher.position, watcher.plan
    if watcher.options.state is not None and position.client is None:
        position.client = new_client_name()
        watcher.save()
    subscription = Subscription(url, position.client, watcher.log.say)
    resample = intake.options.resample and Duration.parse(intake.options.resample)
    topics = Topics(
        subscription.topic,
        wanted={*intake.columns.used()} - intake.columns.spared,
        times=intake.time_columns,
        entity=intake.entity,
        by=watcher.by or watcher.plan.mined_by,
        step=plan.given_step or (float(resample.amount) if resample else None),
        stamps=plan.needs_time or plan.given_step is not None,
        skip=watcher.log.skip,
        boards=position.boards,
    )
    with closing(subscription):
        subscription.open()
        while not stopping():
            for message, arrival in subscription.messages():
                topics.take(message.topic, message.payload, arrival, retained=message.retain)
            rows = topics.rows(time.time())
            yield Arrival(from_records(rows) if rows else pl.DataFrame())
            if subscription.waits:  # A batch that is asked for has been dealt with.
                watcher.save()
                subscription.acknowledge()
