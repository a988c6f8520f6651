"""Command-line flags, made from the declared options."""

import glob
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from whenthen.errors import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.reading import ReadOptions

Command = TypeVar("Command", bound=Callable[..., None])


def _expanded(files: list[str]) -> list[str]:
    if sys.platform != "win32":  # Only its shells leave patterns to the program.
        return files
    return [found for file in files for found in sorted(glob.glob(file)) or [file]]  # noqa: PTH207


def _at_home(paths: list[Path] | None) -> list[Path]:
    # Path's own method raises for a user who does not exist.
    return [Path(os.path.expanduser(path)) for path in paths or ()]  # noqa: PTH111


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        callback=_expanded,
        help="The log; several files of one log; or - for standard input.",
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print the whole result as JSON, and nothing else.")
]
Output = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_at_home,
        help="Write the format that this ending names. Repeat for more.",
    ),
]
RuleFile = Annotated[Path | None, typer.Option("--rules", metavar="FILE", help="A JSON rule file.")]
RuleTexts = Annotated[
    list[str] | None,
    typer.Option(
        "--rule", metavar="TEXT", help='A rule, such as "wind < 3 => humidity >= 85 after 30min".'
    ),
]


def with_flags(kind: type[ReadOptions]) -> Callable[[Command], Command]:
    """Give a command a flag for each option, in place of its `**options`. Unset flags are None."""
    reading = {declared.name for declared in fields(ReadOptions)}

    def extend(command: Command) -> Command:
        own = inspect.signature(command)
        parameters = list(own.parameters.values())[:-1]
        for declared in fields(kind):
            form, default = declared.metadata["kind"], declared.default
            shown = f" Default: {default}." if default not in (None, (), False) else ""
            info = typer.Option(
                flag(declared.name),
                metavar=form.metavar or None,
                help=declared.metadata["help"] + shown,
                rich_help_panel="Reading the data" if declared.name in reading else "Options",
                show_default=False,
            )
            annotation = Annotated[form.flag_type | None, info]  # type: ignore[name-defined]
            parameters.append(
                inspect.Parameter(
                    declared.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=annotation,
                )
            )
        command.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The flags that were set, so that the others may come from a settings file."""
    return {name: value for name, value in options.items() if value not in (None, [])}


def chosen_rules(file: Path | None, texts: list[str] | None) -> Path | list[str]:
    """The rules that --rules or --rule name."""
    if bool(file) == bool(texts):
        raise WhenThenError(
            'Give either --rules FILE, or --rule "a > 1 => b > 2" once for each rule.'
        )
    return file or texts or []
