"""The rule file, and writing that never leaves half a file."""

import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.rules import layout, measures
from whenthen.rules.condition import Condition
from whenthen.rules.durations import MAX_STEPS
from whenthen.rules.rule import Counts, parse_moment
from whenthen.rules.text import parse_recurring

FORMAT = "whenthen-rules"
VERSION = 1
ENDINGS = (".json", ".csv", ".parquet")
MAX_BYTES = 8 * 2**30
CHUNK = 20_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
_Moment = str | Annotated[int, msgspec.Meta(ge=0, le=MAX_STEPS)]
_Side = Annotated[list[Condition], msgspec.Meta(min_length=1)]
_Counts = msgspec.defstruct("_Counts", [(name, _Count) for name in Counts._fields], gc=False)
_DERIVED = (*measures.FORMULAS, "confidence_since")


class _StoredRule(msgspec.Struct, gc=False):
    """What is checked on reading. Other keys are kept as they stand."""

    when: _Side
    then: _Side
    lag: Annotated[int, msgspec.Meta(ge=0, le=MAX_STEPS)] = 0
    period: tuple[_Moment, _Moment] | None = None
    recurring: str | None = None
    since: _Moment | None = None
    counts: _Counts | None = None  # type: ignore[valid-type]
    recent: _Counts | None = None  # type: ignore[valid-type]
    holdout: _Counts | None = None  # type: ignore[valid-type]
    earlier: _Counts | None = None  # type: ignore[valid-type]
    verdict: Literal["confirmed", "unconfirmed"] | None = None
    reason: str | None = None
    expected: float | None = None
    interval: tuple[float, float] | None = None
    episodes: _Count | None = None


class _Header(msgspec.Struct):
    format: str
    version: int


class _StoredSet(msgspec.Struct):
    rules: list[msgspec.Raw]
    settings: dict[str, Any] | None = None
    step_seconds: Annotated[float, msgspec.Meta(ge=1e-6, le=1e12)] | None = None
    complete: bool = True
    notes: tuple[str, ...] = ()


def read_json(path: Path) -> dict[str, Any]:
    """A rule set's fields from a rule file, a chunk of rules at a time."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WhenThenError(f"it is over {MAX_BYTES // 2**30} GiB")
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise WhenThenError(f'its "format" is not "{FORMAT}"')
        if header.version != VERSION:
            raise WhenThenError(f"it has version {header.version}; upgrade whenthen to read it")
        stored = msgspec.json.decode(content, type=_StoredSet)
        position: dict[Condition, int] = {}
        starts = range(0, max(1, len(stored.rules)), CHUNK)
        chunks = [_read_chunk(stored.rules[at : at + CHUNK], position) for at in starts]
        for condition in position:
            condition.validate()
        frame = pl.concat(chunks, how="diagonal_relaxed")
    except OSError as error:
        raise WhenThenError(f"Cannot read the rule file {path}: {error.strerror}.") from None
    except (
        ValueError,
        TypeError,
        OverflowError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        raise WhenThenError(
            f"{path} is not a usable JSON rule file: {str(error).rstrip('.')}."
        ) from None
    step = stored.step_seconds
    return {
        "conditions": list(position),
        "frame": frame.with_columns(
            pl.col(name).cast(dtype)
            for name, dtype in layout.CORE.items()
            if not frame[name].count()
        ),
        "step_seconds": int(step) if step and step.is_integer() else step,
        "settings": stored.settings or {},
        "complete": stored.complete,
        "notes": stored.notes,
    }


def _read_chunk(raw: list[msgspec.Raw], position: dict[Condition, int]) -> pl.DataFrame:
    text = b"[" + b",".join(raw) + b"]"
    rules = msgspec.json.decode(text, type=list[_StoredRule])
    periods = {rule.period for rule in rules if rule.period}
    for start, end in periods:
        layout.validate_period(parse_moment(start), parse_moment(end))
    since = {rule.since for rule in rules if rule.since is not None}
    moments = {m: parse_moment(m) for m in since.union(*periods)}
    plain = {m: parsed if isinstance(parsed, int) else m for m, parsed in moments.items()}
    recurring = {r: str(parse_recurring(r)) for r in {r.recurring for r in rules} if r is not None}
    schema = layout.moment_schema(set(map(type, plain.values())))
    columns: dict[str, Any] = {
        side: [[position.setdefault(c, len(position)) for c in getattr(r, side)] for r in rules]
        for side in layout.SIDES
    }
    for side in layout.SIDES:
        slots = max(map(len, columns[side]), default=0)
        flat = pl.Series([at for row in columns[side] for at in (*row, *[-1] * (slots - len(row)))])
        columns[side] = layout.side_column(flat.to_numpy().reshape(len(rules), slots))
    columns["lag"] = pl.Series([rule.lag for rule in rules], dtype=pl.Int64)
    if periods:
        ends = ([r.period and plain[r.period[end]] for r in rules] for end in (0, 1))
        columns["period"] = layout.period_column(
            *(pl.Series(e, dtype=schema["since"]) for e in ends)
        )
    columns["recurring"] = pl.Series(
        [recurring.get(r.recurring or "") for r in rules], dtype=pl.String
    )
    if since:
        columns["since"] = pl.Series(
            [r.since and plain[r.since] for r in rules], dtype=schema["since"]
        )
    frame = layout.assemble(**columns).cast({n: schema[n] for n in ("period", "since")})
    # A chunk without periods must not force text on another chunk's row numbers.
    frame = frame.drop(n for n in ("period", "since") if not frame[n].count()).with_columns(
        pl.lit(None).alias(n) for n in ("period", "since") if not frame[n].count()
    )
    rest = msgspec.json.decode(text, type=list[dict[str, msgspec.Raw]])
    names = dict.fromkeys(name for rule in rest for name in rule)
    for name in names:
        if name == "counts" or name not in (*layout.CORE, *_DERIVED):
            cells = b'[{"_":' + b'},{"_":'.join(rule.get(name, b"null") for rule in rest) + b"}]"
            frame = frame.with_columns(_read_detail(name, cells))
    return frame.select(*layout.CORE, pl.exclude(*layout.CORE))


def _read_detail(name: str, cells: bytes) -> pl.Series:
    counted = name in ("counts", "recent", "holdout", "earlier")
    schema = {"_": layout.COUNTS} if counted else None
    try:
        return pl.read_json(cells, schema=schema, infer_schema_length=None)["_"].alias(name)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise WhenThenError(f"{name!r} does not have the same form in every rule") from None


def json_parts(
    head: Mapping[str, Any], conditions: Sequence[Condition], frame: pl.DataFrame
) -> Iterator[bytes]:
    """The rule file in pieces, one rule a line."""
    yield msgspec.json.encode({"format": FORMAT, "version": VERSION, **head})[:-1] + b',"rules":['
    encoded = pl.Series([msgspec.json.encode(c).decode() for c in conditions], dtype=pl.String)
    for at in range(0, frame.height, CHUNK):
        chunk = layout.with_measures(frame[at : at + CHUNK])
        line = pl.concat_str(
            pl.lit('\n{"when":['),
            layout.joined(encoded, chunk["when"], ","),
            pl.lit('],"then":['),
            layout.joined(encoded, chunk["then"], ","),
            pl.lit("],"),
            pl.struct(pl.exclude(layout.SIDES)).struct.json_encode().str.slice(1),
        )
        yield (b"," if at else b"") + chunk.select(line.str.join(",").cast(pl.Binary)).item()
    yield b"\n]}\n"


def write_csv(flat: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a flat frame so that a spreadsheet shows its text and runs none of it."""
    nested = [name for name, dtype in flat.schema.items() if dtype.is_nested()]
    flat = flat.with_columns(
        pl.struct(_=name).struct.json_encode().str.slice(5).str.head(-1).alias(name)
        for name in nested
    )
    formula = r"^(\s*[=+\-@]|[\t\r])"
    names = pl.Series(flat.columns).str.replace(formula, "'$1")
    flat = flat.with_columns(pl.col(pl.String).str.replace(formula, "'$1"))
    flat.rename(dict(zip(flat.columns, names, strict=True))).write_csv(file)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the path's place only once it is whole."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WhenThenError(f"Cannot write {path}: {error.strerror or error}.") from None
