from functools import partial

import pytest

from whenthen import WhenThenError, check, datasets

PLANTED = {
    "greenhouse": datasets.greenhouse,
    "furnace": datasets.furnace,
    "plant log": partial(datasets.plant_log, 20_000),
    "lag": partial(datasets.planted_lag, 5000, 4),
    "recent lag": partial(datasets.planted_lag, 5000, 4, last=0.2),
    "segment": datasets.planted_segment,
    **{kind: partial(datasets.planted_kind, kind, 4000) for kind in datasets.PLANTED_KINDS},
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_rules_hold_and_the_seed_sets_the_log(name):
    data, planted = PLANTED[name](seed=1)
    assert data.equals(PLANTED[name](seed=1).data)
    assert not data.equals(PLANTED[name](seed=2).data)
    for rule in check(planted, data):
        counts = rule.recent if rule.since else rule.counts._asdict()
        assert counts["both"] > 0.7 * counts["when"] > 0
        assert rule.lift > 1.2


@pytest.mark.parametrize("kind", datasets.UNRELATED_KINDS)
def test_unrelated_series_vary_and_plant_nothing(kind):
    data, planted = datasets.unrelated(kind, 2000, 3)
    if kind == "slow tags":
        data = data.pivot("tag", values="value")
        assert data["x1"].count() == data["x2"].count() < 700
    assert (data.shape, len(planted)) == ((2000, 4), 0)
    assert all(column.n_unique() > 1 for column in data)
    assert (0.1 < data["x0"].null_count() / 2000 < 0.3) == (kind == "missing")


def test_an_unknown_kind_is_refused():
    with pytest.raises(WhenThenError, match="'trends'"):
        datasets.unrelated("trend")
