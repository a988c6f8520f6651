"""Which files of a folder belong to which unit."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from whenthen.errors import WhenThenError
from whenthen.rules.storage import FORMAT

NOT_LOGS = frozenset(
    {".md", ".rst", ".html", ".htm", ".tex", ".pdf", ".png", ".jpg", ".svg", ".doc", ".docx"}
    | {".toml", ".yaml", ".yml", ".ini", ".py", ".ipynb", ".sh", ".crc", ".bak", ".tmp", ".lock"}
)
CALENDAR_KEYS = frozenset({"year", "quarter", "month", "week", "day", "date", "dt", "hour"})


def logs_in(folder: Path) -> list[Path]:
    """The logs at any depth, without hidden files, documents and rule files."""
    try:
        found = sorted(_walk(folder, frozenset()), key=lambda path: natural(str(path)))
    except OSError as error:
        raise WhenThenError(f"Cannot list {error.filename}: {error.strerror}.") from None
    if not found:
        raise WhenThenError(f"The folder {folder} holds no logs. Put in a file for each unit.")
    return found


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "_", "~$")):
            continue
        if not path.is_dir():
            yield from [path] * _is_log(path)
        elif path.resolve() not in above:  # A link may lead back up.
            yield from _walk(path, above | {folder.resolve()})


def _is_log(path: Path) -> bool:
    if path.suffix.lower() in NOT_LOGS or path.stem.lower() in ("readme", "license", "licence"):
        return False
    if path.suffix.lower() != ".json":
        return True
    try:
        with path.open("rb") as file:
            return FORMAT.encode() not in file.read(200)
    except OSError:
        return True  # Its reader will name it.


def partition_keys(folder: Path, path: Path) -> dict[str, str]:
    """The `key=value` folders that lead to a file.

    >>> partition_keys(Path("logs"), Path("logs/pump=P%201/year=2026/0.parquet"))
    {'pump': 'P 1', 'year': '2026'}
    """
    parts = (part.partition("=") for part in path.relative_to(folder).parts[:-1])
    return {unquote(key): unquote(value) for key, equals, value in parts if equals}


def unit_keys(folder: Path, paths: list[Path]) -> list[str]:
    """The partition keys that tell units apart: all but those of the calendar."""
    keys = list(dict.fromkeys(key for path in paths for key in partition_keys(folder, path)))
    return [key for key in keys if key.lower() not in CALENDAR_KEYS] or keys


def by_name(folder: Path, paths: list[Path], keys: list[str]) -> dict[str, list[Path]]:
    """Each unit's files. A unit is a partition by `keys`, a subfolder, or a file of its own."""
    stems: dict[str, set[str]] = {}
    for path in paths:
        stems.setdefault(_stem(path), set()).add(path.name)
    units: dict[str, list[Path]] = {}
    for path in paths:
        values, inside = partition_keys(folder, path), path.parent.relative_to(folder)
        if keys and all(key in values for key in keys):
            name = "/".join(values[key] for key in keys)
        elif inside.parts:
            name = inside.as_posix()
        else:
            name = _stem(path) if len(stems[_stem(path)]) == 1 else path.name
        units.setdefault(name, []).append(path)
    return units


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts pump 2 before pump 10."""
    parts = re.split("([0-9]{1,18})", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
