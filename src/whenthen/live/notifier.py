"""What people are told: a message for each alarm, each turn of a rule, and each silence."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Any

from whenthen.live.delivery import Kind, Message, Receiver
from whenthen.live.events import Event
from whenthen.live.plan import Plan, seconds_of
from whenthen.live.silence import Silence
from whenthen.rules.condition import format_number
from whenthen.rules.cursor import printable
from whenthen.rules.durations import format_seconds
from whenthen.wording import quantity

NAMED_UNITS = 10
"""How many units a message's title names, so that it fits a subject line."""
LONGEST_READING = 200
"""Characters; a cell of noise must not push the rest out of a short message."""


class Notifier:
    """Words the messages and hands them to each receiver. `waiting` are those of an earlier run."""

    def __init__(
        self, plan: Plan, say: Callable[[str], None], waiting: Sequence[Sequence[Message]]
    ) -> None:
        self._plan, self._say = plan, say
        urls = enumerate(plan.options.notify, 1)
        self._receivers = [Receiver(url, number, say) for number, url in urls]
        self._limit = seconds_of(plan.options.silence, "silence")
        self._silence = Silence(self._limit, time.monotonic())
        for receiver, messages in zip(self._receivers, waiting, strict=False):
            receiver.send(messages)

    def waiting(self) -> list[list[Message]]:
        """Each receiver's messages that are not yet delivered."""
        return [receiver.waiting() for receiver in self._receivers]

    def send(self, *messages: Message) -> None:
        """Pass messages on, without waiting for any receiver."""
        for receiver in self._receivers:
            receiver.send(messages)

    def alarms(self, firings: Sequence[Event]) -> None:
        """Tell of the firings that begin an alarm. The rules of one alarm share a message."""
        whole = self._plan.is_alarm
        for _, alike in groupby(firings, lambda event: (event["time"], whole or event["rule"])):
            events = list(alike)
            first = events[0]
            lines = [self._firing(event) for event in events]
            subject = self._plan.event if whole else first["name"]
            self.send(Message(_title(first, "Alarm", subject), "\n\n".join(lines), "warning"))

    def turn(self, event: Event, text: str) -> None:
        """Tell that a rule has stopped holding, or holds again."""
        if event["event"] == "stopped":
            self.send(Message(_title(event, "Stopped holding", event["name"]), text, "failure"))
        else:
            self.send(Message(_title(event, "Holds again", event["name"]), text, "success"))

    def hear(self, units: Collection[str | None]) -> None:
        """Note that rows have come, and tell if that ends a silence."""
        if back := self._silence.hear(units, time.monotonic()):
            who = "The feed" if None in back else _listed(back)
            self.announce(f"{who} reports again", "Its rows are being watched.", "success")

    def listen(self, step: float | None, *, steady: bool) -> None:
        """Tell of any silence that has begun. Only a `steady` feed has a default limit."""
        now = time.monotonic()
        if (self._receivers and steady) or self._limit:
            for feed, units in groupby(self._silence.fallen(now, step), lambda unit: unit is None):
                silent = list(units)
                span = format_seconds(round(self._silence.seconds(silent[0], now)))
                title = f"{'The feed' if feed else _listed(silent)} is silent"
                self.announce(title, f"No row has come for {span}, so no rule can fire.", "failure")

    def close(self, patience: float) -> None:
        """Give the receivers some seconds for each message that waits, and report the rest."""
        since = time.monotonic()
        for receiver in self._receivers:
            receiver.close(since, patience, kept=self._plan.options.state is not None)

    def announce(self, title: str, body: str, kind: Kind, *, send: bool = True) -> None:
        """Say something of the feed in a note, and in a message."""
        self._say(f"{title}. {body}")
        if send:
            self.send(Message(printable(title), printable(body), kind))

    def _firing(self, event: Event) -> str:
        readings = ", ".join(f"{name} = {_shown(v)}" for name, v in event["readings"].items())
        lines = [
            f"Rule {event['rule']}: {self._plan.sentences[event['rule']]}",
            f"Fired at {moment_of(event['time'])}, with {readings}.",
        ]
        if event["due"] not in (None, event["time"]):
            lines.append(f"Due by {moment_of(event['due'])}.")
        return "\n".join(map(printable, lines))


def moment_of(label: str | int) -> str:
    """An event's time in a sentence."""
    return f"row {label}" if isinstance(label, int) else label


def _title(event: Event, what: str, subject: str) -> str:
    return printable(f"{what}{' in ' + event['unit'] if 'unit' in event else ''}: {subject}")


def _listed(units: Sequence[str | None]) -> str:
    names = ", ".join(printable(str(unit)) for unit in units[:NAMED_UNITS])
    more = f" and {quantity(len(units) - NAMED_UNITS, 'other')}" * (len(units) > NAMED_UNITS)
    return f"Unit {names}" if len(units) == 1 else f"Each of {names}{more}"


def _shown(reading: Any) -> str:
    if isinstance(reading, float):
        return format_number(float(f"{reading:.7g}"))
    text = " + ".join(reading) or "nothing" if isinstance(reading, list) else str(reading)
    return text[:LONGEST_READING]
