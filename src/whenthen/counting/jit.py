"""How every kernel is compiled."""

import signal
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import polars  # noqa: F401
from numba.core import event
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

from whenthen.tasks import announce

Function = TypeVar("Function", bound=Callable[..., Any])
Arrays = tuple[NDArray[Any], ...]

# Kernels allocate nothing: without reference counts they compile sooner and slice for free.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# Numba's cache misses edits to another file's pieces, so their checksum goes in its file names.
_PIECES = zlib.crc32(Path(__file__).with_name("words.py").read_bytes())

# Importing Polars makes a wait resume after Ctrl-C, so a thread that awaits kernels would sleep
# through it. This puts Python's own setting back.
if hasattr(signal, "siginterrupt"):
    signal.siginterrupt(signal.SIGINT, True)


class _Cache(FunctionCache):  # type: ignore[misc,unused-ignore]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """As Numba's, less the import of its whole compiler, which a cached kernel does not use."""
        with self._guard_against_spurious_io_errors():
            return cast(Any, self)._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile a serial kernel that frees the GIL, cached wherever a folder is writable."""
    function.__qualname__ += f"_{_PIECES:x}"
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        dispatcher._cache = cast(Any, _Cache)(function)
    return cast(Function, dispatcher)


def part(function: Function) -> Function:
    """Compile a piece that only kernels call. It stands in their file, or in words.py."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc,unused-ignore]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("whenthen."):
            announce("Compiling, on first use only")

    def on_end(self, ended: Any) -> None:
        """Nothing needs saying when it is done."""


event.register("numba:compile", _CompileNotice())
