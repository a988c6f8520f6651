"""Where a command's rules go: the screen, JSON, or a file."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from whenthen.cli import streams
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions

RULE_FILES = (".json", ".csv", ".parquet")
SHOWN_FILES = (".html", ".md", ".tex", ".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Destination:
    """Checked before the work begins, so that no long run ends in a file that cannot be written."""

    json: bool
    path: Path | None
    inputs: Sequence[str]
    endings: Sequence[str] = RULE_FILES + SHOWN_FILES

    def __post_init__(self) -> None:
        if self.path is None:
            return
        if self.path.suffix.lower() not in self.endings:
            raise WhenThenError(f"Cannot write {self.path}. End it in {', '.join(self.endings)}.")
        if not self.path.parent.is_dir():
            raise WhenThenError(
                f"Cannot write {self.path}: its folder does not exist. Make it first."
            )
        if any(self.path.resolve() == Path(name).resolve() for name in self.inputs):
            raise WhenThenError(f"{self.path} is the data itself. Give -o another name.")

    def run(
        self, call: Callable[..., Any], data: Any, options: dict[str, Any], *rules: Any
    ) -> None:
        """Make the call and deliver its rules."""
        shown = self.path is not None and self.path.suffix.lower() in SHOWN_FILES
        if shown and any(map(_is_stream, self.inputs)):
            from whenthen.reading.raw import read_raw
            from whenthen.show import files

            # Charts need the data again, and a stream can be read only once.
            data = read_raw(data, files.chosen(ReadOptions, options))
        result = call(*rules, data, **options)
        for note in result.notes:
            streams.note(note)
        if self.path is not None:
            if shown:
                from whenthen.show import files

                # Only the demo has no input, and its page must say that the data is simulated.
                settings = {**result.settings, "demo": not self.inputs}
                files.write(replace(result, settings=settings), data, self.path, options)
            else:
                result.save(self.path)
            streams.note(f"Wrote {self.path}.")
        if self.json:
            streams.write(result.json_parts())
        else:
            from whenthen.show import terminal

            screen = terminal.Screen.of(sys.stdout)
            advice = "" if shown else "For charts, add -o report.html."
            streams.write(terminal.rules(result, screen=screen, advice=advice))


def _is_stream(name: str) -> bool:
    return name == "-" or Path(name).is_fifo()
