import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalxrl.core.errors import InputError
from evalxrl.reports.study.formats import interval
from evalxrl.study.scores import Score
from evalxrl.study.statistics.analysis import analyse
from evalxrl.study.statistics.intervals import clustered_mean, holm


def scores(arms, **columns):
    """`arms` maps each arm to its raw scores, by malfunction and repeat."""
    return [
        Score(f"world{m % 2}/m{m}", "reward", arm, r, None if np.isnan(raw) else raw, **columns)
        for arm, values in arms.items()
        for (m, r), raw in np.ndenumerate(np.array(values, float))
    ]


def test_lift_is_a_paired_t_test_on_malfunction_means():
    none, arm = np.random.default_rng(0).uniform(-0.2, 1.2, (2, 9, 4))
    lift = analyse(scores({"none": none, "a": arm}))[0].lift["a"]
    expected = stats.ttest_rel(arm.clip(0, 1).mean(1), none.clip(0, 1).mean(1))
    assert (lift.low, lift.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert lift.p == pytest.approx(expected.pvalue)


def test_copying_repeats_does_not_narrow_the_interval():
    none, arm = np.random.default_rng(1).random((2, 6, 1))
    once = analyse(scores({"none": none, "a": arm}))[0].lift["a"]
    often = analyse(scores({"none": none.repeat(9, 1), "a": arm.repeat(9, 1)}))[0].lift["a"]
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_a_missing_trial_leaves_with_its_pair():
    [analysis] = analyse(scores({"none": [[0, 0.9], [0, 0]], "a": [[0.5, np.nan], [0.2, 0.4]]}))
    assert analysis.lift["a"].mean == pytest.approx((0.5 + 0.3) / 2)
    assert (analysis.trials, analysis.missing) == (7, 1)
    assert analysis.headroom == pytest.approx(1 - 0.225)


def test_coders_and_access_levels_stay_apart():
    rows = [
        *scores({"none": [[0]], "a": [[1]]}, coder="x", access="open"),
        *scores({"none": [[1]], "a": [[0]]}, coder="x", access="strict"),
        *scores({"none": [[0]], "a": [[0.5]]}, coder="y", access="open"),
    ]
    found = {(each.coder, each.access): each.lift["a"].mean for each in analyse(rows)}
    assert found == {("x", "open"): 1, ("x", "strict"): -1, ("y", "open"): 0.5}


def test_lift_without_bypass_and_without_each_world():
    rows = scores({"none": [[0], [0], [0]], "a": [[0.1], [0.4]]})
    old = Score("world0/m2", "reward", "a", 0, 1.0, bypass=True, bypass_stands=True)
    [analysis] = analyse([*rows, old])
    assert analysis.lift["a"].mean == pytest.approx(0.5)
    assert analysis.lift_without_bypass["a"].mean == pytest.approx(0.25)
    assert analysis.lift_without_world["world0"]["a"].mean == pytest.approx(0.4)
    assert analysis.lift_without_world["world1"]["a"].mean == pytest.approx(0.55)


def test_versions_of_a_malfunction_are_not_pooled():
    rows = scores({"none": [[0]]}, version="1") + scores({"a": [[0]]}, version="2")
    with pytest.raises(InputError, match="both version '1' and '2'"):
        analyse(rows)


@given(st.lists(st.sampled_from([-1, 0, 1e-9, 0.003, 0.3, 1, np.nan]), max_size=40))
def test_an_interval_has_width_or_is_absent(values):
    estimate = clustered_mean(np.array(values, float))
    if estimate.low is None:
        assert interval(estimate) == "no interval"
    else:
        low, high = map(float, interval(estimate).split(" to "))
        assert low <= estimate.low < estimate.high <= high


def test_equal_differences_fall_back_on_the_sign_test():
    assert clustered_mean(np.full(7, 0.4)).p == pytest.approx(stats.binomtest(7, 7).pvalue)
    assert clustered_mean(np.zeros(7)).p == 1


def test_corrections():
    p = np.array([0.04, 0.01, 0.03, 0.005, 0.6])
    assert holm(p) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])


def test_the_order_of_rows_changes_nothing():
    rng = np.random.default_rng(2)
    rows = scores(dict(zip(("none", "a", "b"), rng.random((3, 5, 4)), strict=True)))
    one, other = analyse(rows)[0], analyse([rows[i] for i in rng.permutation(len(rows))])[0]
    assert (one.lift, one.arms) == (other.lift, other.arms)
