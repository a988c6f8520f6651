import numpy as np
import polars as pl
import pytest

from whenthen.errors import WhenThenError
from whenthen.options.reading import ReadOptions
from whenthen.rules.condition import Condition
from whenthen.table.load import load
from whenthen.table.summary import describe

NOISE = np.random.default_rng(1).uniform(0, 1, 300)


def typed(cells, **options):
    return load(pl.DataFrame({"x": cells}), ReadOptions(**options)).frame["x"].to_list()


@pytest.mark.parametrize(
    "word", ["", " ", "NA", "NaN", "null", "unavailable", "#DIV/0!", "-", "inf", "sensor fault"]
)
def test_a_word_among_numbers_is_missing(read, word):
    assert typed(["1.5", word, "2"]) == [1.5, None, 2]
    assert read(f"x,y\n1.5,1\n{word},5\n2,3\n").frame["x"].to_list() == [1.5, None, 2]


def test_status_words_leave_numbers_and_gears_stay_categories():
    assert typed([str(v) if v > 0.4 else "Bad" for v in NOISE]).count(None) == (NOISE <= 0.4).sum()
    assert typed(list("123NR1N2")) == list("123NR1N2")


def test_words_that_may_be_categories():
    assert typed(["None", "Light", "NA", " Light "]) == ["None", "Light", None, "Light"]
    assert typed(["NA", "EU", "AS"]) == ["NA", "EU", "AS"]
    assert typed(["NA", "NE", "SW"]) == [None, "NE", "SW"]
    assert typed(["NA", "Asia", "?"], missing="?") == ["NA", "Asia", None]
    assert typed(["TRUE", "false", ""]) == [True, False, None]


@pytest.mark.parametrize(
    ("low", "high", "code", "missing"),
    [
        (2, 1500, -200, True),
        (-10, 40, -200, True),
        (-5, 1200, -999, True),
        (900, 1000, -9999, True),
        (0, 50, 999.9, True),
        (-250, 300, -200, False),
        (-195, 300, -200, False),
        (-196, -150, -200, False),
        (0, 9900, 9999, False),
    ],
)
def test_codes_are_missing_only_far_outside(low, high, code, missing):
    assert typed([float(code), *(low + (high - low) * NOISE)])[0] == (None if missing else code)


def test_missing_overrides_the_codes():
    assert typed([-200.0, 0, 200, 0]) == [-200, 0, 200, 0]
    assert typed([-9999.0, -999, 3, 4]) == [None, None, 3, 4]
    assert typed([-999.0, 0, 3, 4], missing="0") == [-999, None, 3, 4]


def test_decimal_marks(read):
    assert typed(["1.234", "2.345"]) == [1.234, 2.345]
    assert typed(["1.234", "0,5"]) == [1234, 0.5]
    assert typed(["1,234", "1,234,567"]) == [1234, 1234567]
    assert typed(["45 %", "$1,200.50", "\u22123"]) == [45, 1200.5, -3]
    assert read("a;b\n1.234;0,5\n987;2\n").frame["a"].to_list() == [1234, 987]
    assert read("a;b\n1,234;1\n2,345;7\n").frame["a"].to_list() == [1.234, 2.345]
    assert read('a,b\n"1,234",1\n987,7\n').frame["a"].to_list() == [1234, 987]
    assert read("a;b\n1.234;1\n2.345;7\n", decimal=",").frame["a"].to_list() == [1234, 2345]
    with pytest.raises(WhenThenError, match="--decimal"):
        typed(["1,234", "2,345"])


def test_baskets(read):
    content = "Time,Items\n1,\"a, b\"\n2,\n3,\"['whole milk', 'a', 'a']\"\n4,NA\n"
    expected = [["a", "b"], [], ["whole milk", "a"], None]
    assert read(content, items="Items").frame["Items"].to_list() == expected
    assert read(content, needs=[Condition("Items", has="a")]).frame["Items"].to_list() == expected
    assert typed(["1 2", "3"], items="x") == [["1", "2"], ["3"]]
    assert typed([[1, 2], [], None]) == [["1", "2"], [], None]


def test_what_is_left_out():
    frame = pl.DataFrame(
        {
            "n": np.arange(300) + 40,
            "meter": 45_000 + np.cumsum(NOISE),
            "strokes": np.cumsum(1 + (NOISE > 0.9)),
            "ramp": np.linspace(0, 1, 300),
            "duration": (NOISE * 60_000).round(),
            "pump": NOISE.round(),
            "site": ["A"] * 300,
            "lab": [1.5, 2.5] + [None] * 298,
        }
    )
    table = load(frame, ReadOptions())
    assert table.ignored == {"n": "a row counter", "site": "constant", "lab": "nearly empty"}
    assert table.axis.kind == "rows"
    assert "Left out as constant: site." in table.notes
    assert [c["name"] for c in describe(table)["columns"] if c["by_value"]] == ["pump"]
    assert load(frame, ReadOptions(columns="lab,pump")).columns == ["pump", "lab"]


def test_a_column_tested_by_range_is_numeric_though_mostly_words():
    cells = pl.DataFrame({"x": ["off", "off", "off", "2"]})
    table = load(cells, ReadOptions(), needs=[Condition("x", ge=1)])
    assert table.frame["x"].to_list() == [None, None, None, 2]


def test_numbers_that_share_a_unit_are_numbers(read):
    rows = [f"{n * n},5 m³/h;{n % 2} kW;{n + 1} {'kW' if n % 2 else 'W'}" for n in range(20)]
    table = read("flow;level;power\n" + "\n".join(rows))
    assert table.frame["flow"].to_list() == [n * n + 0.5 for n in range(20)]
    assert table.frame.row(1)[1:] == ("1 kW", "2 kW")
    assert any("power: its units differ" in note for note in table.notes)
    again = read("flow;level\n3,5 m³/h;1 kW\n4 m³/h;0 kW\n", saved=table.preparation)
    assert again.frame["flow"].to_list() == [3.5, 4]


def test_a_point_that_may_mark_thousands_is_noted(read):
    text = "flow;heat\n1.190;3\n950;7\n2.930;4\n"
    assert any("--decimal" in note for note in read(text).notes)
    assert read(text, decimal=",").frame["flow"].to_list() == [1190, 950, 2930]
    assert not read(text + "0.5;1\n").notes


def test_the_greatest_float32_is_a_code(read):
    assert read("flow\n1.5\n3.4028235e38\n2.5\n0.5\n").frame["flow"].null_count() == 1


@pytest.mark.parametrize("mark", ".,")
def test_whole_hundreds_show_that_a_mark_is_of_thousands(read, mark):
    rpm = [850, 1204, 990, 2310, 120, 1875]
    rows = "".join(f"{n:,};{n % 7}\n".replace(",", mark) for n in rpm)
    assert read("rpm;gear\n" + rows).frame["rpm"].to_list() == rpm


def test_volumes_with_a_letter_for_their_scale(read):
    cells = read("volume,a\n850,1\n2.5K,2\n1.25M,1\n3.1B,5\n40k,2\n").frame["volume"]
    assert cells.to_list() == [850, 2500, 1_250_000, 3_100_000_000, 40_000]
    rows = "".join(f"{n}.5{'KM'[n % 2]},{n}K\n" for n in range(1, 13))
    assert read("volume,heat\n" + rows).frame.row(0) == (1_500_000, "1K")


def test_dashes_are_missing_and_a_lone_minus_is_a_category(read):
    assert read("wind,a\nSE,1\n---,2\n-,4\nSE,1\n").frame["wind"].to_list() == [
        "SE",
        None,
        "-",
        "SE",
    ]
