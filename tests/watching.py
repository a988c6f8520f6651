"""Ways to run a watch, and the parts on loopback that it talks to."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl

from whenthen import Watcher
from whenthen.live import stream
from whenthen.live.sources import Block

PATIENCE = 60


def log(times, seed=0):
    random, rows = np.random.default_rng(seed), len(times)

    def holed(values):
        return pl.Series(values).set(pl.Series(random.random(rows) < 0.1), None)

    cells = {name: holed(random.integers(0, 10, rows).astype(float)) for name in "ab"}
    return pl.DataFrame({"time": times, **cells, "mode": holed(random.choice(["on", "off"], rows))})


def every(seconds, rows, start=datetime(2026, 3, 2, 22)):
    return [start + timedelta(seconds=seconds * at) for at in range(rows)]


def row(minute, a=0, b=0):
    return {"time": datetime(2026, 1, 1) + timedelta(minutes=minute), "a": a, "b": b}


def line(minute, a=0, b=0):
    return f"{row(minute)['time']},{a},{b}\n"


def replayed(rules, frame, size, **options):
    watcher = Watcher(rules, **options)
    events = [e for batch in frame.iter_slices(size) for e in watcher.feed(batch)]
    return watcher, events + watcher.close()


def told(watcher, batch):
    lines = b"".join(bytes(part) for found in watcher.events(batch) for part in found.json_lines())
    return [json.loads(line) for line in lines.splitlines()]


def piped(rules, content, size, **options):
    watcher, content = (
        Watcher(rules, **options),
        content.encode() if type(content) is str else content,
    )
    blocks = [Block(content[at : at + size]) for at in range(0, len(content), size)]
    batches = stream.parsed(watcher, iter([*blocks, Block(last=True)]))
    return watcher, [event for batch in batches for event in told(watcher, batch)]


def kinds(events):
    return [event["event"] for event in events]


def assert_as_check(watcher, events, checked):
    assert [rule.counts for rule in watcher.record()] == [rule.counts for rule in checked]
    seen = Counter((event["rule"], event["event"]) for event in events)
    for at, rule in enumerate(checked):
        assert seen[at, "held"] == rule.counts.both
        assert seen[at, "held"] + seen[at, "failed"] == rule.counts.when
        assert seen[at, "fired"] == rule.counts.when + seen[at, "unknown"]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Command:
    """`whenthen watch` in a process of its own, whose output is gathered as it comes."""

    def __init__(self, *arguments, **more):
        words = [sys.executable, "-m", "whenthen", "watch", *map(str, arguments)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(words, **pipes, **more)
        self._lines, self._notes = [], []
        self._readers = [
            threading.Thread(target=lines.extend, args=[pipe])
            for lines, pipe in [
                (self._lines, self.process.stdout),
                (self._notes, self.process.stderr),
            ]
        ]
        for reader in self._readers:
            reader.start()

    @property
    def events(self):
        return [json.loads(line) for line in self._lines[:] if line.endswith(b"\n")]

    @property
    def notes(self):
        return b"".join(self._notes[:]).decode()

    def write(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def end(self, signal=None):
        if signal is not None:
            self.process.send_signal(signal)
        self.process.stdin.close()
        code = self.process.wait(PATIENCE)
        for reader in self._readers:
            reader.join()
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.end()


class Webhook:
    """An HTTP server that keeps what is posted. It can be down, answer 503, or hang."""

    def __init__(self):
        self.port, self.messages, self.tries = free_port(), [], 0
        self.url = f"json://127.0.0.1:{self.port}/s3cret"
        self.status, self.answers, self._server = 200, threading.Event(), None
        self.answers.set()

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, hook.tries = hook.status, hook.tries + 1
                hook.answers.wait()
                hook.messages += [message] * (status == 200)
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.answers.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.messages]
