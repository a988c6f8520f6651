"""One way of reading for all units, each of which would otherwise be read by its own cells."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace as amend

from whenthen.errors import WhenThenError
from whenthen.fleet.units import Fleet, Unit
from whenthen.options.jobs import CheckOptions
from whenthen.reading.cells.values import Form
from whenthen.table.preparation import Preparation
from whenthen.table.spacing import Mark, Spacing
from whenthen.table.table import Table
from whenthen.table.usable import CONSTANT, EMPTY, NEAR_EMPTY
from whenthen.tasks import Runner


def led_by_largest(fleet: Fleet, options: CheckOptions, runner: Runner) -> Fleet:
    """The fleet, with its times and layout read as the largest unit's are.

    A short log cannot show whether its days come before its months, nor that it is a long table.
    """
    trial = replace(fleet, units=[max(fleet.units, key=_size)], failed={})
    with suppress(WhenThenError):  # The unit will fail again, and be named then.
        for _, record in trial.map(_layout, options, runner, ""):
            return fleet.read_like(record)
    return fleet


def _size(unit: Unit) -> int:
    if unit.cells is not None:
        return len(unit.cells.frame)
    return sum(Path(path).stat().st_size for path in unit.paths if os.access(path, os.R_OK))


def _layout(options: CheckOptions, unit: Unit) -> dict[str, Any]:
    record = Preparation.from_json(unit.load(options).preparation)
    spacing = record.spacing if record.spacing and record.spacing.events else None
    return amend(record, forms={}, codes={}, fences={}, spacing=spacing, listed=None).to_json()


def outline(table: Table) -> Table:
    """All that is known of a table, without its cells and with only its first time."""
    return replace(
        table, frame=table.frame.clear(), axis=table.axis.take(np.arange(1)), origins=None
    )


def common_preparation(outlines: Sequence[Table]) -> dict[str, Any]:
    """Each column's usual form, every missing code, and fences that take in every unit's."""
    records = [Preparation.from_json(table.preparation) for table in outlines]
    votes: dict[str, Counter[tuple[Form, Mark | None]]] = {}
    for table, record in zip(outlines, records, strict=True):
        for name, written in _written(record).items():
            # A blank column shows no form.
            votes.setdefault(name, Counter())[written] += table.ignored.get(name) != EMPTY
    usual = {name: cast.most_common(1)[0][0] for name, cast in votes.items()}
    codes: dict[str, list[float]] = {}
    fences: dict[str, tuple[float, float]] = {}
    for record in records:
        for name, found in record.codes.items():
            codes[name] = sorted({*codes.get(name, ()), *found})
        for name, (low, high) in record.fences.items():
            least, most = fences.get(name, (low, high))
            fences[name] = (min(least, low), max(most, high))
    forms = {name: form for name, (form, _) in usual.items()}
    spacing = records[0].spacing
    if (marks := {name: mark for name, (_, mark) in usual.items() if mark}) or spacing:
        spacing = amend(spacing or Spacing(), marks=marks)
    return amend(records[0], forms=forms, codes=codes, fences=fences, spacing=spacing).to_json()


def _written(record: Preparation) -> dict[str, tuple[Form, Mark | None]]:
    """Each column's form, and what its cells hold if a blank there means that nothing happened."""
    marks = record.spacing.marks if record.spacing else {}
    return {name: (form, marks.get(name)) for name, form in record.forms.items()}


def is_read_like(table: Table, preparation: Mapping[str, Any]) -> bool:
    """Whether reading a unit again by that record would give the same cells."""
    own, common = map(Preparation.from_json, (table.preparation, preparation))
    return (
        own.fences == common.fences
        and _written(own).items() <= _written(common).items()
        and all(own.codes.get(name) == common.codes.get(name) for name in own.forms)
    )


def common_ignored(outlines: Sequence[Table]) -> dict[str, str]:
    """The columns that the fleet leaves out, with the reason, by a vote of the units.

    A unit in which a column is constant or blank has no say while another has one: it may be a
    pump that never failed.
    """
    votes: dict[str, Counter[str]] = {}
    for table in outlines:
        for name in table.frame.columns:
            votes.setdefault(name, Counter())[table.ignored.get(name, "")] += 1
    reasons = {
        name: max(cast, key=lambda why: (why not in (CONSTANT, EMPTY, NEAR_EMPTY), cast[why]))
        for name, cast in votes.items()
    }
    return {name: why for name, why in reasons.items() if why}


def constants(table: Table) -> dict[str, object]:
    """The one value of each column that never changes in a unit."""
    names = [name for name, why in table.ignored.items() if why == CONSTANT]
    return {name: table.frame[name].drop_nulls()[0] for name in names}


def traits(units: Sequence[Mapping[str, object]]) -> set[str]:
    """From each unit's constants, the columns that sort units into kinds, as a model or age does.

    One whose values hardly repeat, such as a serial number, only names the units again.
    """
    values: dict[str, list[object]] = {}
    for own in units:
        for name, value in own.items():
            values.setdefault(name, []).append(value)
    return {name for name, own in values.items() if 1 < len(set(own)) <= 0.75 * len(own)}


def refuse_odd_clocks(fleet: Fleet, outlines: Mapping[str, Table]) -> bool:
    """Whether most units have a time column. The rest fail: lags in rows and in time do not mix."""
    timed = {name: table.axis.step_seconds is not None for name, table in outlines.items()}
    usual = 2 * sum(timed.values()) >= len(timed)
    for name in (name for name in timed if timed[name] != usual):
        fleet.failed[name] = f"It has {'no' if usual else 'a'} time column, unlike the others."
    return usual
