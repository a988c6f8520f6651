from dataclasses import fields
from datetime import timedelta

import numpy as np
import pytest

from whenthen import WhenThenError
from whenthen.options.kinds import flag
from whenthen.options.mine import MineOptions
from whenthen.options.papers import ExplainOptions, LaggedOptions, SegmentOptions


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"min_support": 5}, "not a percentage"),
        ({"min_confidence": float("nan")}, "--min-confidence"),
        ({"bins": 2.5}, "whole number"),
        ({"threads": 0}, "--threads"),
        ({"cuts": "wind"}, "COLUMN=3400,3500"),
        ({"min_suport": 0.1}, "Did you mean 'min_support'"),
    ],
    ids=str,
)
def test_a_bad_option_is_refused_with_the_fix(given, message):
    with pytest.raises(WhenThenError, match=message):
        LaggedOptions.build(given)


@pytest.mark.parametrize("kind", [MineOptions, LaggedOptions, SegmentOptions, ExplainOptions])
def test_every_option_refuses_nonsense_by_its_flag(kind):
    for name in {declared.name for declared in fields(kind)} - {"algorithm", "scheduler"}:
        with pytest.raises(WhenThenError, match=flag(name)):
            kind(**{name: object()})


def test_python_values_become_what_the_flags_give():
    python = LaggedOptions(lag=range(1, 3), cuts={"a": [1, 2]}, target="b", bins=np.int64(4))
    assert python == LaggedOptions(lag="1,2", cuts=["a=1,2"], target=["b"], bins=4)
    assert LaggedOptions(lag=timedelta(minutes=1)).lag == "60.000000s"


def test_keywords_lie_over_a_settings_file(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('min-support = 0.3\nbins = 5\nshift = "1h"\n[cuts]\nwind = [1, 2]\n')
    options = LaggedOptions.build({"settings": path, "bins": 4, "threads": 1})
    assert options.changed() == {"min_support": 0.3, "bins": 4, "cuts": {"wind": "1,2"}}


@pytest.mark.parametrize(("text", "message"), [("bin = 3", "'bins'"), ("bins =", "Cannot read")])
def test_a_bad_settings_file_is_refused(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(WhenThenError, match=message):
        LaggedOptions.build({"settings": tmp_path / "settings.toml"})
