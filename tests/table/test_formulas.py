import polars as pl
import pytest

from whenthen.errors import WhenThenError
from whenthen.table.expressions import compute
from whenthen.table.formulas import FUNCTIONS

FRAME = pl.DataFrame(
    {"a": [100.0, 0.5, None], "b": [3.0, 0.25, 1], "s": ["it's", "B\\", None], "k": [["p"], [], []]}
).with_columns(date=pl.col("b"))
CALLS = {
    "pi": "",
    **dict.fromkeys(
        ["mod", "pow", "power", "atan2", "least", "greatest", "coalesce", "nullif", "ifnull"],
        "a, b",
    ),
    **dict.fromkeys(["lower", "upper", "trim", "length"], "s"),
    **dict.fromkeys(["substr", "left", "right"], "s, 2"),
    **dict.fromkeys(["concat", "starts_with", "ends_with"], "s, 's'"),
    **dict.fromkeys(("cast", "try_cast"), "a as int"),
    "if": "a > 1, a, b",
    "log": "a, 2",
    "replace": "s, 'B', 'cc'",
    "array_contains": "k, 'p'",
    "array_length": "k",
}


@pytest.mark.parametrize(
    "sql",
    [
        *(f"{name}({CALLS.get(name, 'b')})" for name in FUNCTIONS.split()),
        "-a * -(b + 2) / 4 % 3 - - 1e-3 + date",
        "a // b",
        "a::int + cast(b as double)",
        "a is not null and not b between 1 and 2 or a <> 1",
        "a not in (0.5, 7) and a is distinct from b",
        "case when a > 1 then 'it''s' else s || '\\' end",
        "case s when 'it''s' then true else false end",
        "s like 'it%' or s not ilike 'b%' or s ~ '^B'",
        "s = 'select x from y -- ;'",
    ],
)
def test_what_is_allowed_means_what_it_does_in_polars(sql):
    expected = FRAME.with_columns(y=pl.sql_expr(sql))["y"]
    if expected.dtype.is_numeric():
        expected = expected.cast(pl.Float64).fill_nan(None)
    assert compute(FRAME, "y", sql).to_list() == expected.to_list()


def test_log_alone_is_to_base_ten():
    assert compute(FRAME, "y", "LOG(a)")[0] == 2


@pytest.mark.parametrize(
    "sql",
    [
        "q'[']' in (select secret from read_csv('other.csv')) or q'[']'",
        "s in (select secret from read_csv('other.csv'))",
        "s = e'\\'' or s in (select secret from read_csv('other.csv')) or s = e'\\''",
        "exists (from read_csv('other.csv'))",
        "a; select * from read_csv('other.csv')",
        "a - max.abs(a)",
        'a - "max"(a)',
        "a - max /* */ (a)",
        "abs(a) over ()",
        "abs(distinct a)",
        "abs(a order by b)",
        "abs(a) filter (where b > 0)",
        "a > all(b)",
        "a in b",
        "least(*)",
        "columns('.*')",
        "t.a",
        "current_date",
        "",
        "(" * 900 + "a" + ")" * 900,
        "replace(" * 9 + "s" + ", 's', 'ssssssssss')" * 9,
    ],
    ids=lambda sql: sql[:30],
)
def test_what_reads_beyond_its_row_never_reaches_polars(sql, monkeypatch):
    monkeypatch.setattr(pl, "sql_expr", pytest.fail)
    with pytest.raises(WhenThenError, match="--compute"):
        compute(FRAME, "y", sql)


@pytest.mark.parametrize("name", ["vacuum", "drop", "outer", "release", "on"])
def test_a_column_may_be_named_as_a_word_of_sql(name):
    assert compute(pl.DataFrame({name: [5.0]}), "c", f"{name} - 2 * {name}").item() == -5
