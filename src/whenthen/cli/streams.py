"""Standard output for results; standard error for notes, and on a terminal for progress."""

import os
import sys
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from whenthen import tasks

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 1.0
"""A run that ends sooner shows no bar, and does not pay for importing Rich."""


class _ProgressBar:
    """One bar on a terminal, which is wiped before anything else is written."""

    def __init__(self) -> None:
        self.due = time.monotonic() + QUIET_SECONDS
        self.said: set[str] = set()
        self.label, self.lock = "", threading.RLock()
        self.shown: Progress | None = None

    def __call__(self, label: str, done: int, total: int) -> None:
        with self.lock:
            if not total and label not in self.said:
                self.said.add(label)
                note(f"{label}...")
            elif done < total and time.monotonic() >= self.due:
                bar = (
                    self.shown if self.shown and label == self.label else self._start(label, total)
                )
                bar.update(bar.task_ids[0], completed=done, total=total)
            elif total and label == self.label:
                self.clear()

    def _start(self, label: str, total: int) -> "Progress":
        from rich import progress
        from rich.console import Console

        self.clear()
        self.label = label
        self.shown = bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task(_spelled(label), total=total)
        bar.start()
        # Ctrl-C may end the process at once, with no chance to bring the cursor back.
        bar.console.show_cursor(True)
        return bar

    def clear(self) -> None:
        with self.lock:
            if self.shown:
                self.shown.stop()
                self.shown = None


_progress = _ProgressBar()


def listen() -> None:
    """Show the library's notes, and its progress unless standard error is a pipe or a file."""
    tasks.listeners[:] = [_progress] if sys.stderr.isatty() else []
    tasks.readers[:] = [note]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def note(text: str) -> None:
    """Write to standard error, with control characters spelled out."""
    _progress.clear()
    print(_spelled(text), file=sys.stderr, flush=True)


def _spelled(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def write(parts: Iterable[bytes | memoryview | str]) -> None:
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
