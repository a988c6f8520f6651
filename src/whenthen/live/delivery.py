"""Messages sent on through Apprise, by threads of their own, so that no receiver holds up a row."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal

import msgspec

from whenthen.errors import WhenThenError, import_extra
from whenthen.wording import quantity

Kind = Literal["warning", "failure", "success"]

PAUSES = (0.5, 1, 2, 4, 8, 15)
"""Seconds between tries; the last one repeats."""
RETRY_SECONDS = 900
"""How long a message is tried: enough for a receiver to restart, and an alarm is still news."""
ANSWER_SECONDS = 15
"""How long an answer is awaited. It is long, as a slow receiver would get the message twice."""
MOST_WAITING = 1000
"""How many messages wait for a receiver that is down. Nobody would read more."""
NAMED_LOSSES = 10
"""How many undelivered messages are spelled out at once, so that they cannot flood a log."""


class Message(msgspec.Struct, frozen=True):
    """Plain text for a person. `kind` is Apprise's, which some services show as a colour."""

    title: str
    body: str
    kind: Kind
    made: float = msgspec.field(default_factory=time.time)


class Receiver:
    """One URL's messages, sent in order. It goes by its number, for a URL may hold a secret."""

    def __init__(self, url: str, number: int, say: Callable[[str], None]) -> None:
        apprise = import_extra("apprise", "notify")
        # Apprise's own pool of threads would keep a stopped watch from ending.
        self._apprise = apprise.Apprise(
            asset=apprise.AppriseAsset(async_mode=False, service_timeout=0)
        )
        service = apprise.Apprise.instantiate(url, asset=self._apprise.asset)
        if service is None:
            raise WhenThenError(
                f"--notify URL number {number} is not one that Apprise knows. Write it as "
                "json://host/path for a webhook, ntfy://topic or mailto://user:password@domain."
            )
        service.socket_read_timeout = max(service.socket_read_timeout, ANSWER_SECONDS)
        self._apprise.add(service)
        self._name, self._say = f"receiver {number} ({service.service_name})", say
        self._waiting: deque[Message] = deque()
        self._change = threading.Condition()
        self._sender: threading.Thread | None = None
        self._closed, self._delivered_at = False, 0.0

    def waiting(self) -> list[Message]:
        """The messages that are not yet delivered."""
        with self._change:
            return list(self._waiting)

    def send(self, messages: Sequence[Message]) -> None:
        """Queue messages. If too many wait, the oldest give way."""
        with self._change:
            self._waiting.extend(messages)
            self._lose([self._waiting.popleft() for _ in range(len(self._waiting) - MOST_WAITING)])
            if self._waiting and self._sender is None:
                self._sender = threading.Thread(target=self._deliver, daemon=True)
                self._sender.start()

    def close(self, since: float, patience: float, *, kept: bool) -> None:
        """Wait until all is delivered, or nothing has been for `patience` seconds, `since` a time.

        What remains is reported as lost, unless it is `kept` for the next run.
        """
        with self._change:
            while self._waiting:
                left = max(since, self._delivered_at) + patience - time.monotonic()
                if left <= 0:
                    break
                self._change.wait(left)
            self._closed = True
            if not kept:
                self._lose(list(self._waiting))
            elif self._waiting:
                count = quantity(len(self._waiting), "message")
                self._say(f"Not delivered to {self._name}, and kept for the next run: {count}.")

    def _deliver(self) -> None:
        failures = 0
        while message := self._next():
            sent = self._apprise.notify(message.body, message.title, message.kind, "text")
            with self._change:
                if self._closed:
                    return
                if sent:
                    self._delivered(message, after_failures=failures > 0)
                else:
                    self._failed(first=failures == 0)
                self._change.notify_all()
            failures = 0 if sent else failures + 1
            if failures:
                time.sleep(PAUSES[min(failures, len(PAUSES)) - 1])

    def _next(self) -> Message | None:
        with self._change:
            if self._waiting and not self._closed:
                return self._waiting[0]
            self._sender = None
            return None

    def _delivered(self, message: Message, *, after_failures: bool) -> None:
        self._delivered_at = time.monotonic()
        if self._waiting and self._waiting[0] is message:
            self._waiting.popleft()
        if after_failures:
            self._say(f"Messages reach {self._name} again.")

    def _failed(self, *, first: bool) -> None:
        if first:
            tried = quantity(RETRY_SECONDS // 60, "minute")
            self._say(f"Cannot reach {self._name}. Each message is tried for {tried}.")
        stale = sum(time.time() - message.made > RETRY_SECONDS for message in self._waiting)
        self._lose([self._waiting.popleft() for _ in range(stale)])

    def _lose(self, messages: Sequence[Message]) -> None:
        for message in messages[:NAMED_LOSSES]:
            text = " ".join([f"{message.title}.", *message.body.splitlines()])
            self._say(f"Not delivered to {self._name}: {text}")
        if len(messages) > NAMED_LOSSES:
            more = quantity(len(messages) - NAMED_LOSSES, "more message")
            self._say(f"Not delivered to {self._name}: {more}.")
