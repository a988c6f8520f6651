"""The command that applies rules to a stream."""

import select
import sys
from typing import Annotated, Any

import typer

import whenthen
from whenthen.cli import streams
from whenthen.cli.flags import RuleFile, RuleTexts, chosen_rules, given, with_flags
from whenthen.errors import WhenThenError
from whenthen.options.watch import WatchOptions

SUMMED_UP = 20

Source = Annotated[
    str, typer.Argument(metavar="[FILE]", help="A growing log; by default, standard input.")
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
    from whenthen.live import stream

    watcher = whenthen.Watcher(chosen_rules(rules, rule), **given(options))
    if file == "-" and not sys.stdin:
        raise WhenThenError("Standard input is closed. Pipe a log in, or name its file.")
    if file == "-" and sys.stdin.isatty():
        streams.note("Reading rows from the keyboard. Pipe a log in, or name its file.")
    try:
        for lines in stream.watch(watcher, file, follow=follow, abandoned=_reader_has_gone):
            streams.write([lines])
    except KeyboardInterrupt:
        streams.note(_summary(watcher))
        raise
    if not _reader_has_gone():
        streams.note(_summary(watcher))


def _reader_has_gone() -> bool:
    """Whether standard output is a closed pipe, which a quiet watch would never find by writing."""
    if not hasattr(select, "poll"):
        return False
    poll = select.poll()
    poll.register(sys.stdout.fileno(), select.POLLERR)
    return any(events & select.POLLERR for _, events in poll.poll(0))


def _summary(watcher: "whenthen.Watcher") -> str:
    record = watcher.record()
    lines = [f"Rows watched: {watcher.rows:,}. Skipped: {watcher.skipped:,}."]
    for at, rule in enumerate(record[:SUMMED_UP]):
        if rule.counts and rule.counts.when:
            figures = f"held {rule.counts.both:,} of {rule.counts.when:,} times"
            stopped = "" if rule.holding else ", and has stopped holding"
            lines.append(f"Rule {at} {figures} ({rule.confidence:.0%}){stopped}.")
    return "\n".join(lines)
