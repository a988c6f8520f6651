from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenthen import Counts, Rule, RuleSet, parse_rule
from whenthen.rules.measures import at_least, threshold


@given(st.floats(0, 1), st.integers(1, 40))
def test_a_threshold_passes_the_same_ratios_as_its_decimal(share, largest):
    exact, near = Fraction(str(share)), threshold(share, largest)
    ratios = [Fraction(top, total) for total in range(1, largest + 1) for top in range(total + 1)]
    assert near == min(ratio for ratio in ratios if ratio >= exact)


def test_seven_of_twenty_five_reach_28_percent():
    assert at_least(0.28, 25) == 7


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (Counts(7, 7, 6, 3, 3), (3 / 7, 0.5, 3 / 7, 7 / 6)),
        (Counts(7, 5, 0, 3, 0), (0, None, 0.6, None)),
        (Counts(0, 0, 0, 0, 0), (None,) * 4),
        (Counts(*[2**31] * 5), (1,) * 4),
    ],
)
def test_a_rule_and_a_frame_derive_the_same_measures(counts, expected):
    plain, names = parse_rule("a > 1 => b > 1"), ("support", "confidence", "base_rate", "lift")
    rule = Rule(plain.when, plain.then, counts=counts)
    assert tuple(getattr(rule, name) for name in names) == expected
    assert RuleSet.of(rule).to_frame().select(names).row(0) == expected
