"""A subscription to an MQTT broker, which outlasts the connection."""

import os
import queue
import secrets
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from whenthen.errors import WhenThenError, import_extra
from whenthen.live.sources import gathered

PORTS = {"mqtt": 1883, "mqtts": 8883}
PASSWORD = "WHENTHEN_MQTT_PASSWORD"
KEEPALIVE_SECONDS = 10
"""A broker that hangs is given up on after about twice this."""
LONGEST_PAUSE = 4
"""Seconds between tries to reconnect, at most: little is missed once the broker is back."""
MOST_WAITING = 10_000
"""How many messages may wait in memory. Beyond that, the broker must hold them back."""


def is_broker(source: str) -> bool:
    """Whether a source is a broker's URL, and not a file."""
    return source.lower().startswith(tuple(f"{scheme}://" for scheme in PORTS))


def new_client_name() -> str:
    """A name by which a broker can know this watch again."""
    return f"whenthen-{secrets.token_hex(6)}"


class Subscription:
    """The messages of `mqtt://user:password@host:port/topic`, at least once each (QoS 1).

    The broker keeps messages for a client with a `name` while it is away, and sends again those
    that were not yet acknowledged. The URL may hold a secret, so only its host and topic are told.
    """

    def __init__(self, url: str, name: str | None, say: Callable[[str], None]) -> None:
        mqtt = import_extra("paho.mqtt.client", "mqtt")
        try:
            parts = urlsplit(url, allow_fragments=False)  # "#" is a topic's wildcard.
            host, port = parts.hostname, parts.port or PORTS[parts.scheme]
        except ValueError:
            host = None
        if not host or not _is_filter(topic := unquote(parts.path[1:])) or "@" in parts.path:
            raise WhenThenError(
                "A broker's URL is mqtt://host/topic, or mqtt://user:password@host:1883/plant/#. "
                "Write a / or @ within a password or topic as %2F or %40."
            )
        self.topic, self._where, self._say = topic, f"the broker at {host}:{port}", say
        self._arrivals: queue.Queue[Any] = queue.Queue(MOST_WAITING)
        self._unacknowledged: list[Any] = []
        self._reachable, self._closed = True, False
        self._client = client = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2, name or "", clean_session=not name, manual_ack=True
        )
        if parts.username:
            password = unquote(parts.password) if parts.password else os.environ.get(PASSWORD)
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_connect_fail = client.on_disconnect = self._lost
        client.on_message = lambda _client, _data, message: self._arrivals.put(
            (message, time.time())
        )
        client.reconnect_delay_set(1, LONGEST_PAUSE)
        client.connect_async(host, port, KEEPALIVE_SECONDS)

    def open(self) -> None:
        """Connect, and keep connecting, on a thread of the client's own."""
        self._client.loop_start()

    def messages(self) -> list[tuple[Any, float]]:
        """The messages that have arrived after a moment's wait, each with its Unix time."""
        messages = gathered(self._arrivals, MOST_WAITING)
        for message in messages:
            if isinstance(message, WhenThenError):
                raise message
        self._unacknowledged += [message for message, _ in messages if message.qos]
        return messages

    @property
    def waits(self) -> bool:
        """Whether the broker waits for an acknowledgement."""
        return bool(self._unacknowledged)

    def acknowledge(self) -> None:
        """Tell the broker that it may forget the messages given so far."""
        for message in self._unacknowledged:
            self._client.ack(message.mid, message.qos)
        self._unacknowledged.clear()

    def close(self) -> None:
        """Leave the broker."""
        self._closed = True
        self._client.disconnect()

    def _connected(self, client: Any, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if not reason.is_failure:
            client.subscribe(self.topic, qos=1)
        elif reason != "Server unavailable":
            self._refused(f"the connection ({reason}). Check the user and the password")

    def _subscribed(self, _client: Any, _data: Any, _id: int, reasons: Any, _more: Any) -> None:
        if reasons[0].is_failure:
            self._refused(f"the topic {self.topic!r}. Check that this user may read it")
        else:
            self._reachable = True
            self._say(f"Following {self.topic} on {self._where}.")

    def _refused(self, what: str) -> None:
        self._closed = True
        self._arrivals.put(WhenThenError(f"{self._where.capitalize()} refused {what}."))

    def _lost(self, *_: Any) -> None:
        if self._reachable and not self._closed:
            self._say(f"Cannot reach {self._where}. Trying again until it answers.")
        self._reachable = False


def _is_filter(topic: str) -> bool:
    """Whether each wildcard is a level of its own, and "#" the last."""
    levels = topic.split("/")
    plain = (level in ("+", "#") or not {"+", "#"} & set(level) for level in levels)
    return bool(topic) and all(plain) and "#" not in levels[:-1]
