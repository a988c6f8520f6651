"""The rule file, and writing that never leaves half a file."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import polars as pl

from whenthen.errors import WhenThenError
from whenthen.rules import details, layout, measures, versions
from whenthen.rules.condition import Condition, Value
from whenthen.rules.durations import MAX_STEPS
from whenthen.rules.rule import Counts, parse_moment
from whenthen.rules.text import parse_recurring

FORMAT = "whenthen-rules"
ENDINGS = (".json", ".csv", ".parquet")
MAX_BYTES = 8 * 2**30
CHUNK = 20_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
_Moment = str | Annotated[int, msgspec.Meta(ge=0, le=MAX_STEPS)]
_Counts = msgspec.defstruct("_Counts", [(name, _Count) for name in Counts._fields], gc=False)
_DERIVED = (*measures.FORMULAS, "confidence_since")
_SCHEMAS: dict[str, Any] = {"recent": layout.COUNTS, "holdout": layout.COUNTS, "earliest": pl.Int64}


class _StoredCondition(
    msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """A condition with its signal and timing as text."""

    column: str
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    eq: Value | None = None
    ne: Value | None = None
    has: str | None = None
    signal: str | None = None
    timing: str | None = None
    state: str | None = None

    @classmethod
    def of(cls, condition: Condition) -> "_StoredCondition":
        fields = msgspec.structs.asdict(condition)
        return cls(**fields | versions.chain_texts(condition))


_Side = Annotated[list[_StoredCondition], msgspec.Meta(min_length=1)]


class _StoredRule(msgspec.Struct, gc=False):
    """What is checked on reading. Other keys are kept as they stand."""

    when: _Side
    then: _Side
    lag: Annotated[int, msgspec.Meta(ge=0, le=MAX_STEPS)] = 0
    earliest: Annotated[int, msgspec.Meta(ge=0)] | None = None
    period: tuple[_Moment, _Moment] | None = None
    recurring: str | None = None
    since: _Moment | None = None
    counts: _Counts | None = None  # type: ignore[valid-type]
    recent: _Counts | None = None  # type: ignore[valid-type]
    holdout: _Counts | None = None  # type: ignore[valid-type]
    earlier: details.Earlier | None = None
    verdict: details.Verdict | None = None
    reason: str | None = None
    expected: float | None = None
    interval: tuple[float, float] | None = None
    episodes: _Count | None = None

    def __post_init__(self) -> None:
        if (self.earliest or 0) > self.lag:
            raise ValueError('"earliest" is beyond "lag"')


class _Header(msgspec.Struct):
    format: str
    version: int


class _StoredSet(msgspec.Struct):
    rules: list[msgspec.Raw]
    settings: dict[str, Any] | None = None
    step_seconds: Annotated[float, msgspec.Meta(ge=1e-6, le=1e12)] | None = None
    complete: bool = True
    notes: tuple[str, ...] = ()
    groups: list[list[str]] | None = None
    scorecard: dict[str, Any] | None = None


def read_json(path: Path) -> dict[str, Any]:
    """A rule set's fields from a rule file, a chunk of rules at a time."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise WhenThenError(f"it is over {MAX_BYTES // 2**30} GiB")
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise WhenThenError(f'its "format" is not "{FORMAT}"')
        versions.require_known(header.version)
        stored = msgspec.json.decode(content, type=_StoredSet)
        keys = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        ours = _Header.__struct_fields__ + _StoredSet.__struct_fields__
        extra = {key: msgspec.json.decode(raw) for key, raw in keys.items() if key not in ours}
        position: dict[_StoredCondition, int] = {}
        starts = range(0, max(1, len(stored.rules)), CHUNK)
        chunks = [_read_chunk(stored.rules[at : at + CHUNK], position) for at in starts]
        conditions = [Condition(**msgspec.structs.asdict(each)) for each in position]
        if header.version == 1:
            conditions = [versions.from_version_1(c, stored.step_seconds) for c in conditions]
        for condition in conditions:
            condition.validate()
        frame = _with_times_checked(pl.concat(chunks, how="diagonal_relaxed"))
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
    return {
        "conditions": conditions,
        "frame": frame,
        "step_seconds": layout.plain_step(stored.step_seconds),
        "settings": stored.settings or {},
        "complete": stored.complete,
        "notes": stored.notes,
        "groups": stored.groups,
        "scorecard": stored.scorecard,
        "extra": extra,
    }


def _read_chunk(raw: list[msgspec.Raw], position: dict[_StoredCondition, int]) -> pl.DataFrame:
    """Some rules as columns, with every moment as text. New conditions join `position`."""
    text = b"[" + b",".join(raw) + b"]"
    rows = [
        {
            "when": [position.setdefault(c, len(position)) for c in rule.when],
            "then": [position.setdefault(c, len(position)) for c in rule.then],
            "lag": rule.lag,
            "period": rule.period and tuple(map(str, rule.period)),
            "recurring": rule.recurring,
            "since": None if rule.since is None else str(rule.since),
            "counts": rule.counts,
        }
        for rule in msgspec.json.decode(text, type=list[_StoredRule])
    ]
    # Polars builds nested columns far sooner from JSON than from Python lists.
    frame = pl.read_json(msgspec.json.encode(rows), schema=layout.CORE)
    rules = msgspec.json.decode(text, type=list[dict[str, msgspec.Raw]])
    names = dict.fromkeys(name for rule in rules for name in rule)
    return frame.hstack(
        [_read_detail(name, rules) for name in names if name not in (*layout.CORE, *_DERIVED)]
    )


def _with_times_checked(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its periods checked, and row numbers as numbers."""
    periods = frame["period"].drop_nulls().unique(maintain_order=True).to_list()
    texts = {*frame["since"].drop_nulls().unique(), *(end for ends in periods for end in ends)}
    moments = {text: parse_moment(text) for text in sorted(texts)}
    for start, end in periods:
        layout.validate_period(moments[start], moments[end])
    recurring = {r: str(parse_recurring(r)) for r in frame["recurring"].drop_nulls().unique()}
    schema = layout.moment_schema(set(map(type, moments.values())))
    return frame.with_columns(
        pl.col("recurring").replace(recurring),
        *(pl.col(name).cast(schema[name]) for name in ("period", "since")),
    )


def _read_detail(name: str, rules: list[dict[str, msgspec.Raw]]) -> pl.Series:
    if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL):  # Polars would take it for a pattern.
        raise WhenThenError(f"{name!r} cannot be a rule's key; rename it")
    cells = b'[{"_":' + b'},{"_":'.join(rule.get(name, b"null") for rule in rules) + b"}]"
    schema = {"_": _SCHEMAS[name]} if name in _SCHEMAS else None
    try:
        return pl.read_json(cells, schema=schema, infer_schema_length=None)["_"].alias(name)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise WhenThenError(f"{name!r} does not have the same form in every rule") from None


def json_parts(
    head: Mapping[str, Any], conditions: Sequence[Condition], frame: pl.DataFrame
) -> Iterator[bytes]:
    """The rule file in pieces, one rule a line."""
    version = versions.needed(head, conditions, frame)
    yield msgspec.json.encode({"format": FORMAT, "version": version, **head})[:-1] + b',"rules":['
    texts = [msgspec.json.encode(_StoredCondition.of(c)).decode() for c in conditions]
    encoded = pl.Series(texts, dtype=pl.String)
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


def save_frame(flat: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a flat frame as CSV or Parquet, by the path's ending."""
    with replacing(path) as file:
        (write_csv if Path(path).suffix.lower() == ".csv" else write_parquet)(flat, file)


def with_iso_times(flat: pl.DataFrame) -> pl.DataFrame:
    """The frame with its times as ISO text, without idle decimals."""
    return flat.with_columns(
        column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if column.dtype.time_zone else ""))
        for column in flat
        if isinstance(column.dtype, pl.Datetime)
    )


def write_csv(flat: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a flat frame so that a spreadsheet shows its text and runs none of it."""
    nested = [name for name, dtype in flat.schema.items() if dtype.is_nested()]
    flat = with_iso_times(flat).with_columns(
        pl.struct(_=name).struct.json_encode().str.slice(5).str.head(-1).alias(name)
        for name in nested
    )
    formula = r"^(\s*[=+\-@]|[\t\r])"
    names = pl.Series(flat.columns).str.replace(formula, "'$1")
    flat = flat.with_columns(pl.col(pl.String).str.replace(formula, "'$1"))
    flat.rename(dict(zip(flat.columns, names, strict=True))).write_csv(file)


def write_parquet(flat: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a flat frame. Parquet has no form for some keys that users add, such as `[{}]`."""
    try:
        flat.write_parquet(file)
    except pl.exceptions.ComputeError as error:  # How Polars tells of a full disk.
        raise OSError(str(error).rpartition(": ")[2]) from None
    except pl.exceptions.InvalidOperationError:
        raise WhenThenError(
            "A key added to these rules holds an empty object, which Parquet cannot store. "
            "Remove it, or save as .json or .csv."
        ) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the path's place only once it is whole."""
    target = Path(path).expanduser().resolve()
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
