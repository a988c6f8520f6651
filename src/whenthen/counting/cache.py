"""Things that are slow to make, kept between runs. The folder may be deleted at any time."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from whenthen.errors import WhenThenError
from whenthen.rules import storage

_DIGEST_BYTES = hashlib.sha256().digest_size


def load(name: str) -> bytes | None:
    """What was kept under a name; None if it is missing, cut off or otherwise damaged."""
    with suppress(OSError, RuntimeError):
        entry = _path(name).read_bytes()
        digest, content = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
        if digest == _digest(name, content):
            return content
    return None


def keep(name: str, content: bytes) -> None:
    """Keep something under a name. If it cannot be written, the next run makes it again."""
    with suppress(OSError, RuntimeError, WhenThenError):
        path = _path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with storage.replacing(path) as file:
            file.write(_digest(name, content) + content)


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _path(name: str) -> Path:
    """An entry's file. Raises RuntimeError for a user with no home folder."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "whenthen", name)
    return platformdirs.user_cache_path("whenthen", appauthor=False).expanduser() / name
