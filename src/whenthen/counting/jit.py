"""How every kernel is compiled, and cached between runs.

Numba's own cache raises on a cut-off file or a full disk, and misses an edit to a function or a
constant in another file. Ours takes its place through three private names of Numba (`_cache`,
`_reduce`, `_rebuild`), which is why pyproject.toml holds Numba to one minor version.
"""

import dis
import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, compiler, event, serialize
from numpy.typing import NDArray

from whenthen.counting import cache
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


def kernel(function: Function) -> Function:
    """Compile a serial kernel that frees the GIL, on its first call. It allocates no array."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher._cache = _KernelCache(dispatcher)
    return cast(Function, dispatcher)


def part(function: Function) -> Function:
    """Compile a piece that only kernels call, from any file."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


class _KernelCache(caching.NullCache):
    """A file for each compiled kernel, named for everything that went into it."""

    def __init__(self, dispatcher: Any) -> None:
        self.dispatcher = dispatcher

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        entry = cache.load(self._name(sig))
        return entry and compiler.CompileResult._rebuild(target_context, *pickle.loads(entry))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # Such code holds addresses of this process.
            cache.keep(self._name(sig), serialize.dumps(cres._reduce()))

    def _name(self, signature: Any) -> str:
        function, config = self.dispatcher.py_func, cast(Any, numba.config)
        made_of = (
            _source(self.dispatcher, {}),
            [_layout(argument) for argument in signature],
            self.dispatcher.targetctx.codegen().magic_tuple(),  # The system, CPU and its features.
            (sys.version, numba.__version__, np.__version__),
            (config.BOUNDSCHECK, config.OPT),
        )
        digest = hashlib.sha256(repr(made_of).encode()).hexdigest()[:32]
        return f"{function.__module__}.{function.__name__}-{digest}.nbc"


def _source(value: Any, scope: dict[str, Any]) -> Any:
    """What the compiler reads of a value: a function's bytecode, with all that it names."""
    if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        code = _source(function.__code__, function.__globals__)
        return code, function.__defaults__, getattr(value, "targetoptions", None)
    if isinstance(value, CodeType):
        named = [scope[name] for name in _global_names(value) if name in scope]
        ours = [vars(m) for m in named if isinstance(m, ModuleType) and "whenthen" in m.__name__]
        named += [module[name] for module in ours for name in value.co_names if name in module]
        used = [_source(each, scope) for each in (*value.co_consts, *named)]
        return value.co_code, value.co_names, value.co_varnames, used
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return value, getattr(value, "_fields", None)


@functools.cache
def _global_names(code: CodeType) -> list[str]:
    loads = (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    return sorted(set(loads))


def _layout(argument: Any) -> Any:
    """An argument's Numba type. Its name alone leaves out the order of a named tuple's fields."""
    members = [_layout(member) for member in getattr(argument, "types", ())]
    return str(argument), getattr(argument, "fields", None), members


class _CompileNotice(event.Listener):  # type: ignore[misc,unused-ignore]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("whenthen."):
            announce("Compiling, on first use only")

    def on_end(self, ended: Any) -> None:
        """Nothing needs saying when it is done."""


event.register("numba:compile", _CompileNotice())
