"""The state file: JSON that holds all that a watch needs to go on where it stopped."""

import base64
import io
import os
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.live.sources import FilePlace
from whenthen.live.topics import Board
from whenthen.reading.reader import Bookmark
from whenthen.rules.storage import replacing

T = TypeVar("T")

FORMAT, VERSION = "whenthen-state", 1
_AFRESH = "To start afresh, delete it or give --state another name."


class Position(msgspec.Struct, omit_defaults=True):
    """Where a feed stands: in a file and its text, or with a broker and its sensors."""

    place: FilePlace | None = None
    bookmark: Bookmark | None = None
    client: str | None = None
    boards: dict[str, Board] = {}


class _File(msgspec.Struct, Generic[T]):
    """`job` is a digest of the rules and of the options that shape the counts."""

    format: str
    version: int
    job: str
    state: T


class _Head(msgspec.Struct):
    format: str
    version: int
    job: str = ""


class StateFile(Generic[T]):
    """One watch's state, of a type that msgspec can check. Arrays and frames go in as text."""

    def __init__(self, path: str | os.PathLike[str], kind: type[T], job: str) -> None:
        self._path, self._kind, self._job = Path(path).expanduser(), kind, job

    def load(self) -> T | None:
        """The state, or None if none has been saved. A place that cannot keep one is refused now,
        before any message is sent that each restart would send again."""
        if not os.access(self._path.resolve().parent, os.W_OK):
            raise WhenThenError(f"Cannot write {self._path}: its folder is missing or read-only.")
        try:
            content = self._path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise WhenThenError(f"Cannot read {self._path}: {error.strerror}.") from None
        if not content:
            return None
        try:
            self._check(msgspec.json.decode(content, type=_Head))
            whole = _File[self._kind]  # type: ignore[name-defined]
            state: T = msgspec.json.decode(content, type=whole, dec_hook=_unpacked).state
            return state
        except (msgspec.DecodeError, EOFError, OSError, pl.exceptions.PolarsError):
            if FORMAT.encode() not in content[:100]:
                raise self._foreign() from None
            raise WhenThenError(f"The state in {self._path} is damaged. {_AFRESH}") from None

    def save(self, state: T) -> None:
        """Put a new state in the place of the old, which stays whole if this fails."""
        with replacing(self._path) as file:
            whole = _File(FORMAT, VERSION, self._job, state)
            file.write(msgspec.json.encode(whole, enc_hook=_packed))

    def _foreign(self) -> WhenThenError:
        return WhenThenError(
            f"{self._path} is not the state of a watch. Give --state another name."
        )

    def _check(self, head: _Head) -> None:
        if head.format != FORMAT:
            raise self._foreign()
        if head.version != VERSION:
            raise WhenThenError(
                f"{self._path} is a state of version {head.version}, and this whenthen reads "
                f"version {VERSION}. Upgrade whenthen. {_AFRESH}"
            )
        if head.job != self._job:
            raise WhenThenError(
                f"{self._path} is the state of a watch with other rules or options. {_AFRESH}"
            )


def _packed(value: Any) -> bytes:
    """An array in NumPy's file format, or a frame in Arrow's. msgspec writes bytes as Base64."""
    content = io.BytesIO()
    if isinstance(value, pl.DataFrame):
        value.write_ipc(content, compression="zstd")
    else:
        np.save(content, value, allow_pickle=False)
    return content.getvalue()


def _unpacked(kind: type, text: Any) -> Any:
    content = io.BytesIO(base64.b64decode(text))
    return pl.read_ipc(content) if kind is pl.DataFrame else np.load(content, allow_pickle=False)
