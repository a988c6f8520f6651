"""The record of how data was read and prepared, by which new data is treated alike."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import msgspec

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.reading.cells.values import Form
from whenthen.reading.times.forms import TimeForm
from whenthen.table.entities import LongForm
from whenthen.table.event_lists import Listed
from whenthen.table.spacing import Spacing

STEPS = ("columns", "drop", "start", "end", "exclude", "compute", "outliers", "signal")
"""The options that act on a table that is already read."""
REPEATED = (
    *(name for name in STEPS if name not in ("start", "end")),
    *("missing", "items", "resample", "timezone"),
)
"""The options that new data inherits. The others describe one file's form, or one run's rows."""
_READ_OPTIONS = [field for field in fields(ReadOptions) if field.name not in ("settings", "events")]


class Preparation(msgspec.Struct, frozen=True, omit_defaults=True):
    """`options` are the read options that were in force. The rest was worked out from the data:
    how the time and each column were written, how the rows were spaced, each column's missing
    codes, and its fences. `guessed` are the file's sheet and encoding, where they had to be.
    `listed` is what became of `--events`; its path is never kept."""

    options: dict[str, Any] = {}
    time: TimeForm | None = None
    long: LongForm | None = None
    forms: dict[str, Form] = {}
    codes: dict[str, list[float]] = {}
    fences: dict[str, tuple[float, float]] = {}
    guessed: dict[str, str] = {}
    spacing: Spacing | None = None
    listed: Listed | None = None

    @classmethod
    def from_json(cls, saved: Mapping[str, Any] | None) -> "Preparation":
        """Check and read what `Table.preparation` or a rule file holds."""
        try:
            return msgspec.convert(saved or {}, cls)
        except msgspec.ValidationError as error:
            raise WhenThenError(
                f"The rules' saved preparation is damaged: {error}. Mine them again."
            ) from None

    def to_json(self) -> dict[str, Any]:
        """The form that `Table.preparation` holds."""
        return dict(msgspec.json.decode(msgspec.json.encode(self)))

    def inherited(self) -> dict[str, Any]:
        """The options that new data inherits."""
        return {name: self.options[name] for name in REPEATED if name in self.options}


def given_options(options: ReadOptions) -> dict[str, Any]:
    """The read options that are set, as plain JSON."""
    return {
        field.name: list(value) if isinstance(value, tuple) else value
        for field in _READ_OPTIONS
        if (value := getattr(options, field.name)) not in (field.default, {})
    }
