"""Which files of a folder belong to which unit."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from whenthen.errors import WhenThenError
from whenthen.rules.storage import FORMAT

NOT_LOGS = frozenset(
    {".md", ".rst", ".html", ".htm", ".tex", ".pdf", ".png", ".jpg", ".svg", ".doc", ".docx"}
    | {".toml", ".yaml", ".yml", ".ini", ".py", ".ipynb", ".sh", ".crc", ".bak", ".tmp", ".lock"}
)
CALENDAR_KEYS = frozenset({"year", "quarter", "month", "week", "day", "date", "dt", "hour"})
_HOUSEKEEPING = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|@eaDir|Thumbs\.db|_SUCCESS|_temporary|_delta_log"
    r"|_(common_|spark_)?metadata|_(started|committed)_[^.]*"
)
"""What systems, Office and Spark leave beside the data."""
_PART_OF_YEAR = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?|q[1-4]|w[0-5][0-9]"
)
_DATE = (
    rf"(({_PART_OF_YEAR})[-_ ]?|([0-3][0-9][-_.]){{1,2}})?(19[7-9]|20[0-9])[0-9]"
    rf"([-_. ]?(0[1-9]|1[0-2]|{_PART_OF_YEAR})([-_.]?[0-3][0-9])?)?"
)
_PERIOD = re.compile(rf"(?i){_DATE}|{_PART_OF_YEAR}|({'|'.join(sorted(CALENDAR_KEYS))})=.*")
_DATED = re.compile(rf"(?i)(^|[-_. ]){_DATE}($|[-_. ])")
_PIECE = re.compile(r"(?i)(part|chunk)[-_.]?[0-9].*")


def logs_in(folder: Path) -> list[Path]:
    """The logs at any depth, without hidden files, documents and rule files."""
    if found := list(filter(_is_log, _files_in(folder))):
        return found
    raise WhenThenError(f"The folder {folder} holds no logs. Put in a file for each unit.")


def others_in(folder: Path) -> list[Path]:
    """The files that a user would see there, and that are taken for no log."""
    return [path for path in _files_in(folder) if not _is_log(path)]


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(_walk(folder, frozenset()), key=lambda path: natural(str(path)))
    except OSError as error:
        raise WhenThenError(f"Cannot list {error.filename}: {error.strerror}.") from None


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if _HOUSEKEEPING.fullmatch(path.name):
            continue
        if not path.is_dir():
            yield path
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
    """The partition keys that tell units apart: the calendar's only if nothing else does."""
    keys = list(dict.fromkeys(key for path in paths for key in partition_keys(folder, path)))
    plain = any("=" not in part for path in paths for part in path.relative_to(folder).parts[:-1])
    return [key for key in keys if key.lower() not in CALENDAR_KEYS] or ([] if plain else keys)


def by_name(folder: Path, paths: list[Path], keys: list[str]) -> dict[str, list[Path]]:
    """Each unit's files. A unit is a partition by `keys`, a subfolder, or a file of its own.

    Dates in the names of folders and files tell the parts of one log apart, not units.

    >>> list(by_name(Path(), [Path("p1/2023/a.csv"), Path("p1/2024/01/a.csv")], []))
    ['p1']
    """
    names = {}
    for path in paths:
        values = partition_keys(folder, path)
        if keys and all(key in values for key in keys):
            names[path] = "/".join(values[key] for key in keys)
    inside = {path: path.relative_to(folder) for path in paths if path not in names}
    owners = _owners(list(inside.values()))
    owners |= _file_names([path for path in inside.values() if not owners[path]])
    units: dict[str, list[Path]] = {}
    for path in paths:
        units.setdefault(names.get(path) or owners[inside[path]], []).append(path)
    return units


def _owners(paths: list[Path]) -> dict[Path, str]:
    """The folders that lead to each file, less those that only divide a log; "" if none is left."""
    children: dict[Path, set[str]] = {}
    for parent in {parent for path in paths for parent in path.parents[:-1]}:
        children.setdefault(parent.parent, set()).add(parent.name)
    filled = {path.parent for path in paths}

    @cache
    def owner(folder: Path) -> tuple[str, ...]:
        if not folder.parts:
            return ()
        parent, above = folder.parent, owner(folder.parent)
        in_year = len(above) < len(parent.parts) and parent.name not in above
        periods = all(
            _PERIOD.fullmatch(name) or (in_year and re.fullmatch("[0-9]{1,2}", name))
            for name in children[parent]
        )
        beside_its_files = bool(above) and parent in filled
        return above if periods or beside_its_files else (*above, folder.name)

    return {path: "/".join(owner(path.parent)) for path in paths}


def _file_names(paths: list[Path]) -> dict[Path, str]:
    """The units of files that no folder names: the files' own names, without their dates."""
    stems = {path: Path(path.name.removesuffix(".gz")).stem for path in paths}
    bare = {path: _DATED.sub("_", stem).strip("_") for path, stem in stems.items()}
    dated = all(path.parent.parts or _DATED.search(stems[path]) for path in paths)
    divisions = any(not n or _PERIOD.fullmatch(n) or _PIECE.fullmatch(n) for n in bare.values())
    if dated and not divisions and len({*bare.values()}) > 1:
        return bare
    # Nothing but the dates tells these files apart, so each date is a unit.
    shared = Counter(stems.values())
    return {
        path: path.parent.as_posix()
        if path.parent.parts
        else stem
        if shared[stem] == 1
        else path.name
        for path, stem in stems.items()
    }


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts pump 2 before pump 10."""
    parts = re.split("([0-9]{1,18})", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
