"""Which files of a folder make which unit."""

import pytest

import whenthen
from whenthen.fleet import folders

RULE = "irrigation = on and wind < 3 => humidity >= 85 after 30min"


@pytest.mark.parametrize(
    "layout",
    [
        {"_7": ["_7.csv"], "a": ["a.csv"]},
        {"_spare": ["_spare/a.csv"], "b": ["b/a.csv"]},
        {"p1": ["p1/2023/a.csv", "p1/2024/a.csv"], "p2": ["p2/2024/a.csv"]},
        {"p1": ["p1/2023/01/31/a.csv", "p1/2023/02/01/a.csv", "p1/2024/1/a.csv"]},
        {"p1": ["p1/2024-01/a.csv", "p1/2024-02/a.csv"], "p2": ["p2/Feb/a.csv", "p2/Jan/a.csv"]},
        {"p1": ["p1/a.csv", "p1/old/a.csv"], "p2": ["p2/a.csv"]},
        {"p1": ["2023/p1.csv", "2024/p1.csv"], "p2": ["2024/p2.csv"]},
        {"p1": ["2023/p1/a.csv", "2024/p1/a.csv"], "p2": ["2024/p2/a.csv"]},
        {"p1": ["p1_2024-01.csv", "p1_2024-02.csv"], "p2": ["p2_2024-01.csv"]},
        {"p1": ["20240101 p1.csv.gz", "20240102 p1.csv"], "p2": ["20240101 p2.csv"]},
        {"p1": ["p1/year=2023/a.csv", "p1/year=2024/a.csv"], "p2": ["p2/year=2024/a.csv"]},
        {"north/p1": ["north/p1/2024/a.csv"], "north/p2": ["north/p2/a.csv"]},
        {"north/01": ["north/01/a.csv"], "north/02": ["north/02/a.csv"]},
        {"n/1969": ["n/1969/a.csv"], "n/1970": ["n/1970/a.csv"]},
        {"pump_2001": ["pump_2001.csv"], "pump_2002": ["pump_2002.csv"]},
        {"2023": ["2023/part-0.csv", "2023/part-1.csv"], "2024": ["2024/part-0.csv"]},
        {"2023": ["year=2023/a.csv"], "2024": ["year=2024/b.csv"]},
        {"a.csv": ["a.csv"], "a.parquet": ["a.parquet"]},
    ],
    ids=lambda layout: next(iter(layout.values()))[0],
)
def test_names_of_folders_and_files(tmp_path, layout):
    clutter = ["_SUCCESS", ".a.csv.crc", "~$a.xlsx", "__MACOSX/a.csv", "README.md"]
    for name in (*(name for files in layout.values() for name in files), *clutter):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    paths = folders.logs_in(tmp_path)
    units = folders.by_name(tmp_path, paths, folders.unit_keys(tmp_path, paths))
    assert units == {unit: [tmp_path / name for name in files] for unit, files in layout.items()}


def test_a_lag_crosses_from_one_year_of_a_unit_to_the_next(houses, tmp_path):
    for name in ("g1", "g2"):
        for year, part in zip((2023, 2024), houses[name].iter_slices(1500), strict=True):
            part.write_parquet(tmp_path / name / str(year) / "log.parquet", mkdir=True)
    (tmp_path / "g3.csv.bak").touch()
    rules = whenthen.check(RULE, tmp_path)
    assert [unit["counts"]["pairs"] for unit in rules[0].units] == [2994, 2994]
    assert "Passed over as no log: g3.csv.bak." in rules.notes
