"""The command that applies rules to a stream."""

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import whenthen
from whenthen.cli import streams
from whenthen.cli.flags import RuleFile, RuleTexts, chosen_rules, given, with_flags
from whenthen.errors import WhenThenError
from whenthen.options.watch import NOTIFY_VARIABLE, WatchOptions

SUMMED_UP = 20
STOP_SECONDS = 10
"""After this a watch ends even if its output is blocked. Its last saved state still holds."""

Source = Annotated[
    str,
    typer.Argument(
        metavar="[FILE]", help="A growing log, or mqtt://host/topic; by default, standard input."
    ),
]
Follow = Annotated[
    bool, typer.Option("--follow/--no-follow", help="Wait for more rows at the end of FILE.")
]
Json = Annotated[bool, typer.Option("--json", hidden=True)]


@with_flags(WatchOptions)
def watch(
    file: Source = "-",
    rules: RuleFile = None,
    rule: RuleTexts = None,
    follow: Follow = True,
    json: Json = True,
    **options: Any,
) -> None:
    """Read rows as they arrive, and print a JSON line when a rule fires and when it is settled."""
    options = given(options)
    if (urls := os.environ.get(NOTIFY_VARIABLE, "").split()) and "notify" not in options:
        options["notify"] = urls
    with _stopped_by_signals() as received:
        from whenthen.live import stream

        watcher = whenthen.Watcher(chosen_rules(rules, rule), **options)
        if file == "-" and not sys.stdin:
            raise WhenThenError("Standard input is closed. Pipe a log in, or name its file.")
        if file == "-" and sys.stdin.isatty():
            streams.note("Reading rows from the keyboard. Pipe a log in, or name its file.")
        stream.watch(
            watcher,
            file,
            streams.write,
            follow=follow,
            stopping=lambda: bool(received) or _reader_has_gone(),
        )
    if not _reader_has_gone():
        streams.note(_summary(watcher))
    if signal.SIGINT in received:
        raise KeyboardInterrupt


@contextmanager
def _stopped_by_signals() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are only noted, so that a batch is never left half done. A second one
    ends the watch at once."""
    received: list[int] = []
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]

    def note(number: int, _: object) -> None:
        deadline = threading.Timer(0 if received else STOP_SECONDS, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()
        received.append(number)

    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _reader_has_gone() -> bool:
    """Whether standard output is a closed pipe, which a quiet watch would never find by writing."""
    if not hasattr(select, "poll"):
        return False
    poll = select.poll()
    poll.register(sys.stdout.fileno(), select.POLLOUT)  # macOS reports nothing unless asked.
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))


def _summary(watcher: "whenthen.Watcher") -> str:
    units = f" Units: {len(watcher.units):,}." if watcher.units else ""
    lines = [f"Rows watched: {watcher.rows:,}. Skipped: {watcher.skipped:,}.{units}"]
    for at, rule in enumerate(watcher.record()[:SUMMED_UP]):
        if rule.counts and rule.counts.when:
            figures = f"held {rule.counts.both:,} of {rule.counts.when:,} times"
            stopped = (
                "" if rule.holding else ", and has stopped holding" + " in a unit" * bool(units)
            )
            lines.append(f"Rule {at} {figures} ({rule.confidence:.0%}){stopped}.")
    return "\n".join(lines)
