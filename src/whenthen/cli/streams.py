"""Standard output for results; standard error for notes and progress."""

import os
import sys
import time
from collections.abc import Iterable

from whenthen import tasks

QUIET_SECONDS = 1.0
LOG_SECONDS = 5.0


class _Progress:
    """One line, rewritten on a terminal and repeated now and then in a log."""

    def __init__(self) -> None:
        self.due = time.monotonic() + QUIET_SECONDS
        self.said: set[str] = set()
        self.showing = False

    def __call__(self, label: str, done: int, total: int) -> None:
        if not total and label not in self.said:
            self.said.add(label)
            note(f"{label}...")
        elif done < total and (now := time.monotonic()) >= self.due:
            self.showing = sys.stderr.isatty()
            self.due = now + (0.1 if self.showing else LOG_SECONDS)
            line = f"{label}: {done:,} of {total:,}"
            print(
                f"\r\x1b[K{line}" if self.showing else line,
                end="" if self.showing else "\n",
                file=sys.stderr,
                flush=True,
            )

    def clear(self) -> None:
        if self.showing:
            self.showing = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


_progress = _Progress()


def listen() -> None:
    """Show the library's notes and progress."""
    tasks.listeners[:], tasks.readers[:] = [_progress], [note]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def note(text: str) -> None:
    """Write to standard error, with control characters spelled out."""
    _progress.clear()
    safe = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    print("".join(safe), file=sys.stderr, flush=True)


def write(parts: Iterable[bytes | str]) -> None:
    """Write a result. If the reader has gone, end quietly."""
    _progress.clear()
    try:
        for part in parts:
            if isinstance(part, str):
                sys.stdout.write(part)
            else:
                sys.stdout.buffer.write(part)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)
