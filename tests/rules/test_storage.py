import csv
import json
import random
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from whenthen import RuleSet, WhenThenError, check, datasets, explain
from whenthen.rules import storage

SAVED = sorted(Path(__file__).parent.glob("version_*/*.json"))
"""Files as each version wrote them, from the simulated `greenhouse(1500)`. Never rewrite them."""
RULE = {"when": [{"column": "wind", "lt": 3}], "then": [{"column": "vent", "eq": "open"}]}
ODD = [
    *(None, True, -1, 0, 3, 2**31, 2**63, 10**400, 1e308, 0.5, "", "x", "*", "^.*$", "7", "\0"),
    *("0001-01-01", "9999-12-31T23:59:59-23:00", "change over 0", "starts within 999999999999y"),
    *("hour of day", "every day 22:00 to 02:00", [], {}, [[]], [1, "a"], [None], {"a": {}}),
    *({"*": 1}, [1, 2], ["0001-01-01", "9999-12-31"], [{"column": "vent", "ge": 1}]),
]
KEYS = [
    "start",
    "both",
    "note",
    "signal",
    "period",
    "since",
    "recurring",
    "recent",
    "*",
    "^.*$",
    "",
]


@pytest.fixture(scope="module")
def greenhouse():
    return datasets.greenhouse(1500).data


def load(tmp_path, rules, **head):
    path = tmp_path / "rules.json"
    path.write_text(json.dumps({"format": "whenthen-rules", "version": 1, "rules": rules, **head}))
    return RuleSet.load(path)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_files_of_every_version_load_save_and_recount(path, greenhouse, tmp_path):
    stored, rules = json.loads(path.read_text())["rules"], RuleSet.load(path)
    rules.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())["rules"]
    assert RuleSet.load(tmp_path / "again.json") == rules
    for before, after, rule in zip(stored, again, check(rules, greenhouse), strict=True):
        assert before.items() <= after.items()
        assert rule.counts._asdict() == before.get("counts", rule.counts._asdict())
        assert rule.counts.both > 0


def test_chunks_may_differ_in_what_they_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK", 2)
    given = [RULE, RULE, RULE | {"period": [2, "5"], "name": "x"}, RULE, RULE | {"since": 4}]
    rules = load(tmp_path, given)
    assert [rule.scope for rule in rules] == ["", "", "during 2 to 5", "", "since 4"]
    assert [r["name"] for r in json.loads(b"".join(rules.json_parts()))["rules"]][1:3] == [
        None,
        "x",
    ]


def test_an_empty_set_comes_back(tmp_path):
    assert load(tmp_path, []) == RuleSet.of([])


@pytest.mark.parametrize(
    ("rule", "head", "message"),
    [
        ({}, {"version": 3}, "upgrade"),
        ({}, {"format": "other"}, "whenthen-rules"),
        ({"when": []}, {}, "when"),
        ({"lag": -1}, {}, "lag"),
        ({"then": [{"column": "a"}]}, {}, "exactly one test"),
        ({"then": [{"column": "a", "ge": 2, "lt": 2}]}, {}, "empty range"),
        ({"then": [{"column": "a", "gte": 2}]}, {}, "gte"),
        ({"period": ["2024-02-01", "2024-01-01"]}, {}, "earlier end"),
        ({"period": [1, 2], "since": "2024-01-01"}, {}, "row numbers"),
    ],
    ids=str,
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, rule, head, message):
    with pytest.raises(WhenThenError, match=message):
        load(tmp_path, [RULE | rule], **head)


def damage(content, chance):
    """Put an odd value at one place, which is as likely to be shallow as deep."""
    node = chance.choice([content, content["rules"][0], content["rules"][0]])
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list) and chance.random() < 0.7):
            break
        node = node[key]
    if isinstance(node, dict) and chance.random() < 0.3:
        key = chance.choice(KEYS)
    node[key] = chance.choice(ODD)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_only_our_error_comes_of_a_damaged_file(path, greenhouse, tmp_path):
    chance, loaded = random.Random(path.stem), 0
    uses = [
        repr,
        list,
        lambda rules: rules.save(tmp_path / "out.csv"),
        lambda rules: rules.save(tmp_path / "out.parquet"),
        lambda rules: json.loads(b"".join(rules.json_parts())),
        lambda rules: check(rules, greenhouse).to_frame(),
        lambda rules: explain(rules, greenhouse).to_frame(),
    ]
    for _ in range(30):
        content = json.loads(path.read_text())
        damage(content, chance)
        with suppress(WhenThenError):
            rules = load(tmp_path, content.pop("rules"), **content)
            loaded += 1
            for use in uses:
                with suppress(WhenThenError):
                    use(rules)
    assert 0 < loaded < 30


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"format": "whenthen-r']
)
def test_what_is_not_a_rule_file_is_refused(tmp_path, content):
    (tmp_path / "rules.json").write_bytes(content)
    with pytest.raises(WhenThenError, match="not a usable JSON rule file"):
        RuleSet.load(tmp_path / "rules.json")


def test_a_users_own_keys_never_hide_ours(tmp_path):
    flat = load(tmp_path, [RULE | {"start": "mine", "period": [1, 2]}]).to_frame()
    assert flat.select("start", "start_").row(0) == (1, "mine")


def test_no_csv_cell_is_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", " =1"]
    rules = [RULE | {"when": [{"column": text, "eq": text}], "name": text} for text in texts]
    load(tmp_path, rules).save(tmp_path / "rules.csv")
    with (tmp_path / "rules.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[-1] for row in rows[1:]] == ["'" + text for text in texts]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


def test_parquet_holds_the_flat_frame(tmp_path):
    rules = RuleSet.load(SAVED[0])
    rules.save(tmp_path / "rules.parquet")
    assert pl.read_parquet(tmp_path / "rules.parquet").equals(rules.to_frame())


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space"), WhenThenError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    path = tmp_path / "rules.json"
    path.write_text("old")
    with pytest.raises(raised), storage.replacing(path) as file:
        file.write(b"half")
        raise failure
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("a change over 1h > 1 => b > 2 starts within 1h", 1),
        ("a change over 1w > 1 => b > 2 after 1d", 2),
        ("a mean over 1h > 1 => b > 2", 2),
        ("a > 1 for 1h => b > 2", 2),
        ("a != 1 => b > 2", 2),
        ("a > 1 => b > 2 after 0..3h", 2),
    ],
)
def test_a_file_has_the_lowest_version_that_reads_it_rightly(text, version, tmp_path):
    rules = RuleSet.of(text)
    rules.save(path := tmp_path / "rules.json")
    assert json.loads(path.read_text())["version"] == version
    assert list(RuleSet.load(path)) == list(rules)
    assert RuleSet.load(path) == rules


def test_a_month_of_a_version_1_file_stays_30_rows_of_daily_data(tmp_path):
    when = {"column": "a", "gt": 0, "signal": "change over 1mo"}
    rules = [{"when": [when], "then": [{"column": "b", "gt": 0}]}]
    file = {"format": "whenthen-rules", "version": 1, "step_seconds": 86400, "rules": rules}
    (path := tmp_path / "rules.json").write_text(json.dumps(file))
    assert str(RuleSet.load(path)[0]) == "a change over 30d > 0 => b > 0"
