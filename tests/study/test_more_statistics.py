"""Cost to repair, credit, agreement, profiles and power, against exact or independent answers."""

import json
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from evalxrl.study.scores import Score
from evalxrl.study.statistics.agreement import agreements, correlation, kappa
from evalxrl.study.statistics.analysis import analyse
from evalxrl.study.statistics.cost import kaplan_meier
from evalxrl.study.statistics.power import Design


def scores_of(table, arms, **fields):
    """One repeat of each cell of a (malfunction, arm) table."""
    return [
        Score(f"m{row:02}", f"f{row % 2}", arms[column], 0, float(raw), **fields)
        for (row, column), raw in np.ndenumerate(np.array(table))
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_of_repairs_is_scipys(seed):
    rng = np.random.default_rng(seed)
    spent, repaired = rng.integers(1, 15, 60).astype(float), rng.random(60) < 0.6
    costs, shares = kaplan_meier(spent, repaired)
    expected = stats.ecdf(stats.CensoredData.right_censored(spent, ~repaired)).cdf
    assert shares == pytest.approx(expected.evaluate(costs))


def test_costs_and_budgets_worked_by_hand():
    trials = [  # Malfunction, arm, score, calls, calls to repair.
        *[("a", "none", 0, 4, None), ("b", "none", 1, 10, 8), ("c", "none", 0.3, 20, None)],
        *[("a", "x", 1, 6, 5), ("b", "x", 1, 3, 2), ("c", "x", None, 99, None)],
    ]
    (analysis,) = analyse(
        Score(name, "", arm, 0, raw, calls=calls, calls_to_repair=to_repair)
        for name, arm, raw, calls, to_repair in trials
    )
    assert list(analysis.cost_to_repair) == ["calls"]
    none, x = analysis.cost_to_repair["calls"].values()
    assert (none.repaired, none.censored, none.median, none.curve) == (1, 2, 8, ((8, 0.5),))
    assert (x.censored, x.horizon, x.saving.mean) == (0, 20, (15 + 6) / 2)
    expected = [(4, 0), (10, 1 / 3), (20, analysis.arms["none"].score.mean)]
    assert analysis.score_by_budget["none"] == pytest.approx(np.array(expected))


def test_credit_is_the_mean_gain_over_all_orders():
    teams = [
        frozenset(np.array(list("abc"))[list(has)]) for has in product([False, True], repeat=3)
    ]
    table = np.random.default_rng(0).random((5, 8))
    scores = scores_of(table, ["+".join(sorted(team)) or "none" for team in teams])
    (credit,) = analyse(scores)[0].credit
    worth = dict(zip(teams, table.mean(0), strict=True))
    for member, share in credit.shares.items():
        before = [frozenset(order[: order.index(member)]) for order in permutations("abc")]
        assert share.mean == pytest.approx(
            np.mean([worth[t | {member}] - worth[t] for t in before])
        )
    assert sum(share.mean for share in credit.shares.values()) == pytest.approx(credit.lift.mean)
    lacking = analyse(score for score in scores if score.arm != "c")[0]
    assert [each.arm for each in lacking.credit] == ["a+b"]


def test_agreement_uses_shared_cells_and_never_another_access_level():
    rng, arms = np.random.default_rng(0), ["none", "x", "y"]
    first = rng.random((12, 3)) * 0.6
    second = first + rng.random((12, 3)) * 0.3
    scores = scores_of(first, arms, coder="a") + scores_of(second[:10], arms, coder="b")
    (pair,) = agreements(analyse(scores + scores_of(first, arms, coder="c", access="strict")))
    assert (pair.coders, pair.cells) == (("a", "b"), 30)
    assert pair.difference.mean == pytest.approx((second - first)[:10].mean())
    assert pair.scores.r == pytest.approx(stats.pearsonr(first[:10].flat, second[:10].flat)[0])
    lifts = [(table[:10, 1:] - table[:10, :1]).ravel() for table in (first, second)]
    assert pair.lifts.r == pytest.approx(stats.pearsonr(*lifts)[0])
    assert pair.scores.low < pair.scores.r < pair.scores.high
    assert correlation(first, np.ones((12, 3))).r is None
    assert correlation(first, first).low is None
    halves = (table[:10].ravel() >= 0.5 for table in (first, second))
    assert pair.repaired.kappa == pytest.approx(cohen_kappa_score(*halves))
    assert pair.helped.kappa == pytest.approx(cohen_kappa_score(lifts[0] > 0, lifts[1] > 0))
    assert (pair.repaired.items, pair.helped.items) == (30, 20)
    assert pair.helped.low < pair.helped.kappa < pair.helped.high


def test_kappa_of_frozen_trials_is_scikit_learns_on_each_kind_that_both_have():
    rng, arms = np.random.default_rng(1), ["none", "x"]
    first = rng.random((8, 2, 2))  # (instance, arm, kind)
    second = (first + rng.normal(0, 0.3, first.shape)).clip(0, 1)
    scores = [
        replace(score, credits=dict(zip(("bias", "region"), credits, strict=True)))
        for coder, table in (("model", first), ("people", second))
        for score, credits in zip(
            scores_of(table.mean(2), arms, coder=coder), table.reshape(-1, 2), strict=True
        )
    ]
    scores[-1] = replace(scores[-1], raw=None, credits={})
    (pair,) = agreements(analyse(scores))
    expected = cohen_kappa_score(first.ravel()[:-2] >= 0.5, second.ravel()[:-2] >= 0.5)
    assert (pair.repaired.items, pair.repaired.kappa) == (30, pytest.approx(expected))
    assert kappa(np.ones((8, 2)), np.ones((8, 2))).kappa is None
    assert kappa(np.ones((8, 2)), np.eye(8, 2)).kappa == 0


def test_families_clusters_and_ablations():
    table = [[0.1 + row / 50, 0.8 - 0.6 * (row % 2), 0.2 + 0.6 * (row % 2)] for row in range(8)]
    scores = scores_of(table, ["none", "x", "y"])
    lowered = [replace(s, arm="x@few", raw=s.raw / 2) for s in scores if s.arm == "x"]
    (analysis,) = analyse(scores + lowered)
    assert analysis.families["f1"]["y"].lift.mean == pytest.approx(0.8 - 0.18)
    kinds = [int(name[1:]) % 2 for name in analysis.clustering.malfunctions]
    assert np.abs(np.diff(kinds)).sum() == 1
    assert analysis.ablations["x@few"].mean == pytest.approx(-0.25)


def test_the_detectable_lift_is_found_about_four_times_in_five():
    design = Design(24, 3)
    assert design.power("lift", design.detectable_lift(), 400) == pytest.approx(0.8, abs=0.08)


def test_the_power_command(cli):
    options = "--malfunctions=8", "--repeats=4", "--sizes=0,0.5", "--noise=steady", "--studies=40"
    rows = json.loads(cli("power", *options, "--json").stdout)
    assert [row["effect"] for row in rows] == ["lift", "reversal", "harm"]
    assert all(row["power"]["0"] <= 0.1 and row["power"]["0.5"] >= 0.9 for row in rows)
    assert "--sizes is '2'" in cli("power", "--sizes=2").stderr
