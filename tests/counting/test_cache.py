"""The kernels' cache, which leans on private names of Numba."""

import importlib
import sys
from collections import namedtuple

import pytest

from whenthen.counting import cache

PIECES = """
from whenthen.counting.jit import part
STEP = {step}
@part
def grown(x):
    return x {sign} STEP
"""
KERNELS = """
from pieces import grown
from whenthen.counting.jit import kernel
@kernel
def first_grown(pair):
    return grown(pair.first)
"""
Pair = namedtuple("Pair", "first second")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import a kernel afresh and call it: its answer, and whether it came from the cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(step=2, sign="+", fields="first second"):
        (tmp_path / "pieces.py").write_text(PIECES.format(step=step, sign=sign))
        (tmp_path / "kernels.py").write_text(KERNELS)
        importlib.invalidate_caches()
        try:
            kernel = importlib.import_module("kernels").first_grown
            pair = Pair if fields == "first second" else namedtuple("Pair", fields)
            return kernel(pair(10, 20)), bool(kernel.stats.cache_hits)
        finally:
            del sys.modules["kernels"], sys.modules["pieces"]

    return run


def test_an_entry_serves_only_the_source_that_made_it(run):
    assert run() == (12, False)
    assert run() == (12, True)
    assert run(step=3) == (13, False)
    assert run(sign="*") == (20, False)
    assert run(fields="second first") == (22, False)
    assert run() == (12, True)


def test_an_entry_serves_only_the_processor_that_made_it(run, monkeypatch):
    from numba.core.codegen import CPUCodegen

    run()
    monkeypatch.setattr(CPUCodegen, "magic_tuple", lambda _: ("another", "processor", ""))
    assert run() == (12, False)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:999] + b"\xff" + b[1000:]]
)
def test_a_damaged_entry_is_made_again(run, tmp_path, damage):
    run()
    [entry] = (tmp_path / "cache").rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert run() == (12, False)
    assert run() == (12, True)


def test_a_kernel_runs_where_nothing_can_be_written(run, tmp_path):
    (tmp_path / "cache").write_text("A file stands where the folder would be.")
    assert run() == run() == (12, False)


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME")
def test_the_folder_is_the_users_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache.keep("name", b"content")
    assert cache.load("name") == b"content"
    assert [path.name for path in (tmp_path / "whenthen").iterdir()] == ["name"]
