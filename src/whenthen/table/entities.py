"""Whether a table is long, and which of its columns name the entity."""

import msgspec
import numpy as np
import polars as pl

from whenthen.arrays import Integers
from whenthen.errors import WhenThenError
from whenthen.reading.cells.values import to_labels
from whenthen.reading.names import OWNER_WORDS, SENSOR_WORDS, VALUE_WORDS, words_of
from whenthen.reading.times.columns import HEAD, shape_of
from whenthen.table.order import Timed
from whenthen.table.usable import counts_rows


class LongForm(msgspec.Struct, frozen=True):
    """The column that names the entity, and those that hold its values. `within` is a second
    key, such as a room, in each of which the same entities occur."""

    entity: str
    values: list[str]
    within: str | None = None

    def keys(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's entity by its full name."""
        names = to_labels(frame[self.entity], [""])
        if self.within is None or self.within not in frame:
            return names
        return (to_labels(frame[self.within], [""]) + " ").fill_null("") + names

    def column(self, entity: str, value: str) -> str:
        """What an entity's value is called in the wide table."""
        return entity if len(self.values) == 1 else f"{entity} {value}"


def rows_of(keys: pl.Series) -> dict[str, Integers]:
    """The rows of each name, in the order of the names' first rows."""
    numbered = keys.alias("key").to_frame().with_row_index().drop_nulls()
    groups = numbered.group_by("key", maintain_order=True).agg("index")
    return {key: rows.to_numpy() for key, rows in zip(*groups, strict=True)}


def find_long(timed: Timed, entity: str | None) -> LongForm | None:
    """Whether the table is long. Its names show that, or else a key to its repeated times."""
    frame = timed.frame
    if entity is None and (frame.width < 2 or (timed.rises and frame.width > 6)):
        return None
    valued = [n for n in frame.columns if set(words_of(n)[-1:]) & VALUE_WORDS]
    if entity is None:
        entity = _key(timed, valued)
    if entity is None:
        return None
    others = [s.name for s in frame if s.name != entity and shape_of(s) != "date"]
    within = _second_key(timed, entity, [name for name in others if name not in valued[:1]])
    others = [name for name in others if name != within]
    keys = [entity] if within is None else [entity, within]
    values = [name for name in valued if name in others]
    if len(values) != 1 or any(_is_reading(frame[n]) for n in others if n not in values):
        entities = frame[keys].n_unique()
        values = [
            name
            for name in others
            if not counts_rows(frame[name]) and frame[[*keys, name]].n_unique() > entities
        ] or others
    if not values:
        raise WhenThenError(f"There is no column of values beside {entity!r}. Check --entity.")
    return LongForm(entity, values, within)


def _second_key(timed: Timed, entity: str, others: list[str]) -> str | None:
    """A column that tells apart the sources of one entity, by its name or by repeated times."""
    frame = timed.frame
    for name in sorted(others, key=_rank):
        cells = frame[name]
        if cells.dtype.is_nested() or not _names_things(cells) or cells.n_unique() > len(cells) / 3:
            continue
        named = (_rank(entity), _rank(name)) == (0, 1) and not cells.has_nulls()
        if named and frame[[entity, name]].n_unique() > frame[entity].n_unique():
            return name
        alone = _distinct(timed, [entity])
        if 10 * (len(frame) - alone) > len(frame):
            clashes = _distinct(timed, frame.columns) - alone
            if 0 < 0.9 * clashes <= _distinct(timed, [entity, name]) - alone:
                return name
    return None


def _names_things(cells: pl.Series) -> bool:
    """Whether a column holds words, or numbers that are called ids."""
    return shape_of(cells) is None or "".join(words_of(cells.name)).endswith("id")


def _distinct(timed: Timed, names: list[str]) -> int:
    """How many rows differ in their time or in these columns."""
    return timed.frame[names].with_columns(pl.Series("\0", timed.elapsed)).n_unique()


def _is_reading(cells: pl.Series) -> bool:
    return shape_of(cells) == "number" and _has_many_values(cells) and not counts_rows(cells)


def _has_many_values(cells: pl.Series) -> bool:
    """Whether there are more than a setting or a code has. The first rows mostly show it."""
    return any(rows.n_unique() > 20 for rows in (cells.head(HEAD), cells))


def _key(timed: Timed, valued: list[str]) -> str | None:
    frame = timed.frame
    repeats = 0 if timed.rises else int((np.diff(timed.elapsed) == 0).sum())
    if not repeats and not valued:
        return None
    ranks = {name: _rank(name) for name in frame.columns}
    for name in sorted(ranks, key=lambda name: ranks[name]):
        cells = frame[name]
        if cells.dtype.is_nested() or valued == [name] or cells.null_count() > len(cells) // 10:
            continue
        if ranks[name] == 2 and (shape_of(cells) is not None or 4 * repeats < len(frame)):
            continue
        if valued and (not repeats or ranks[name] == 0):
            readings = [s.name for s in frame if s.name != name and _is_reading(s)]
            alone = len(readings) < 2 and set(readings) <= set(valued)
            several = ranks[name] == 1 and 1 < cells.n_unique() <= len(cells) / 3
            sensors = ranks[name] == 0 and _names_things(cells) and not counts_rows(cells)
            if alone and (sensors or (several and shape_of(cells) is None)):
                return name
        if repeats and 2 * cells.n_unique() <= len(frame):
            explained = _distinct(timed, [name]) - (len(frame) - repeats)
            copies = len(frame) - _distinct(timed, frame.columns)
            if explained > 0 and explained >= 0.9 * (repeats - copies):
                return name
    return None


def _rank(name: str) -> int:
    """0 for a name such as "sensor id", 1 for one such as "machine", and 2 for any other."""
    words = set(words_of(name))
    if not words or not words <= SENSOR_WORDS | OWNER_WORDS:
        return 2
    return 0 if words & SENSOR_WORDS else 1
