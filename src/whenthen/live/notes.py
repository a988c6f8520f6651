"""What a watch has to say beside its events."""

import threading
from collections import deque

from whenthen.tasks import tell
from whenthen.wording import quantity

KEPT = 100
"""How many of the latest notes are kept, so that memory stays flat."""
NAMED_SKIPS = 10
"""How many skipped rows of one batch are described, so that a bad file cannot flood a log."""


class Notes:
    """The latest notes, and the count of skipped rows. Any thread may add a note."""

    def __init__(self) -> None:
        self.latest: deque[str] = deque(maxlen=KEPT)
        self.skipped, self._in_batch = 0, 0
        self._lock = threading.RLock()

    def say(self, text: str) -> None:
        """Keep a note, and pass it to the library's readers."""
        with self._lock:
            self.latest.append(text)
            tell(lambda: text)

    def say_once(self, text: str) -> None:
        """The same, unless it was said lately."""
        with self._lock:
            if text not in self.latest:
                self.say(text)

    def skip(self, what: str) -> None:
        """Count and report a row that is passed over."""
        self.skipped, self._in_batch = self.skipped + 1, self._in_batch + 1
        if self._in_batch <= NAMED_SKIPS:
            self.say(f"Skipped {what}.")

    def end_batch(self) -> None:
        """Sum up the skipped rows that were not described."""
        if self._in_batch > NAMED_SKIPS:
            self.say(f"Skipped {quantity(self._in_batch - NAMED_SKIPS, 'more row')}.")
        self._in_batch = 0
