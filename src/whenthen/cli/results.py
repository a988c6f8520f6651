"""Where a command's rules go: the screen, JSON, or a file."""

import io
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whenthen.api.overwriting import guard
from whenthen.cli import streams
from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions

if TYPE_CHECKING:
    import polars as pl

RULE_FILES = (".json", ".csv", ".parquet")
SHOWN_FILES = (".html", ".md", ".tex", ".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Destination:
    """Checked before the work begins, so that no long run ends in a file that cannot be written."""

    json: bool
    paths: Sequence[Path]
    inputs: Sequence[str]
    options: Mapping[str, Any]
    endings: Sequence[str] = RULE_FILES + SHOWN_FILES

    def __post_init__(self) -> None:
        for path in self.paths:
            if path.suffix.lower() not in self.endings:
                raise WhenThenError(f"Cannot write {path}. End it in {', '.join(self.endings)}.")
            if not path.parent.is_dir():
                raise WhenThenError(
                    f"Cannot write {path}: its folder does not exist. Make it first."
                )
            reading = ReadOptions.build({"settings": self.options.get("settings")})
            guard(path, self.inputs, self.options.get("events", reading.events))

    def run(self, call: Callable[..., Any], data: Any, *rules: Any) -> None:
        """Make the call and deliver its rules."""
        options = self.options
        shown = [path for path in self.paths if path.suffix.lower() in SHOWN_FILES]
        if shown and any(map(_is_stream, self.inputs)):
            from whenthen.reading.raw import read_raw
            from whenthen.show import files

            # Charts need the data again, and a stream can be read only once.
            data = read_raw(data, files.chosen(ReadOptions, options))
        result = call(*rules, data, **options)
        for note in result.notes:
            streams.note(note)
        for path in self.paths:
            if path in shown:
                from whenthen.show import files

                # Only the demo has no input, and its page must say that the data is simulated.
                settings = {**result.settings, "demo": not self.inputs}
                files.write(replace(result, settings=settings), data, path, options)
            else:
                result.save(path)
            streams.note(f"Wrote {path}.")
        if self.json:
            streams.write(result.json_parts())
        else:
            from whenthen.show import terminal
            from whenthen.show.screen import Screen

            screen = Screen.of(sys.stdout)
            advice = "" if shown else "For charts, add -o report.html."
            streams.write(terminal.rules(result, screen=screen, advice=advice))

    def write_rows(self, rows: "pl.DataFrame") -> None:
        """Deliver a frame: as CSV, unless JSON or a Parquet file is asked for."""
        from whenthen.rules import storage

        for path in self.paths:
            storage.save_frame(rows, path)
            streams.note(f"Wrote {path}.")
        if self.json:
            streams.write([storage.with_iso_times(rows).write_json(), "\n"])
        elif not self.paths:
            storage.write_csv(rows, text := io.BytesIO())
            streams.write([text.getvalue()])


def _is_stream(name: str) -> bool:
    return name == "-" or Path(name).is_fifo()
