"""What differs on Windows, as its documentation describes it."""

import errno
import os
import sys

import pytest

from whenthen import cli
from whenthen.cli import commands


@pytest.mark.parametrize(
    ("platform", "error", "closed"),
    [
        ("linux", BrokenPipeError(errno.EPIPE, "Broken pipe"), True),
        ("linux", OSError(errno.EINVAL, "Invalid argument"), False),
        ("win32", OSError(errno.EINVAL, "Invalid argument"), True),
        ("win32", OSError(errno.EINVAL, "Invalid argument", "a?.csv"), False),
        ("win32", OSError(errno.ENOSPC, "No space left on device"), False),
    ],
)
def test_a_closed_pipe_is_told_from_other_errors(monkeypatch, platform, error, closed):
    monkeypatch.setattr(sys, "platform", platform)
    assert cli._is_closed_pipe(error) == closed


def test_typer_is_kept_from_expanding_a_star(monkeypatch):
    import typer.core

    class Windows:
        name = "nt"

        def __getattr__(self, attribute):
            return getattr(os, attribute)

    seen, app = [], typer.Typer()
    app.command()(lambda text: seen.append(text))
    monkeypatch.setattr(commands, "app", app)
    monkeypatch.setattr(typer.core, "os", Windows())
    monkeypatch.setattr(sys, "argv", ["whenthen", "*"])
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    with pytest.raises(SystemExit):
        cli.main()
    assert seen == ["*"]
