from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from evalxrl.analysis.aim import Aim, record
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.metering import metered
from evalxrl.core.solvers import solve, state_values
from evalxrl.core.subject import Policy
from evalxrl.methods.interestingness import dimensions
from evalxrl.methods.interestingness.critic import fit_values
from evalxrl.methods.interestingness.surrogate import shap_values

METHOD = "interestingness"


def test_each_dimension_equals_its_formula_on_exact_values(ferry):
    recording, q = record(ferry, Aim(episodes=200), 0), solve(ferry.environment.mdp, 0.95).q
    played, v = recording.rollouts, q.max(1)
    states, live = played.observations @ [2, 1], played.live
    seen = np.unique(states[live])
    errors = played.rewards[:, :-1] + 0.95 * v[states[:, 1:]] - v[states[:, :-1]]
    expected = {
        dimensions.value: (2 * (v - v[seen].min()) / np.ptp(v[seen]) - 1)[states],
        dimensions.confidence: (1 - 2 * entropy(softmax(q, 1), base=3, axis=1))[states],
        dimensions.riskiness: (2 * np.ptp(q, axis=1) / np.ptp(q[seen]) - 1)[states],
        dimensions.incongruity: np.insert(errors / 6, 0, np.nan, axis=1),
    }
    for dimension, scores in expected.items():
        assert dimension(recording, [0])[live] == pytest.approx(scores[live], nan_ok=True)


def test_goal_conduciveness_is_the_sine_of_the_slopes_angle(continuous):
    recording = record(continuous, Aim(episodes=1), 0)
    recording.trace.observations[0, :, 0] = np.arange(60)
    policy = replace(continuous.policy, value=lambda seen: seen[:, 0].astype(float) ** 2)
    found = dimensions.goal_conduciveness(
        replace(recording, subject=replace(continuous, policy=policy)), [0]
    )
    assert found[0, 4:] == pytest.approx(np.sin(np.arctan(100 * 2 * np.arange(4, 60) / 59**2)))


def test_the_surrogates_values_are_those_of_a_planted_sum():
    x = np.random.default_rng(0).normal(size=(4000, 20))
    parts = np.zeros_like(x)
    parts[:, 2], parts[:, 9] = 0.5 * x[:, 2], np.maximum(x[:, 9] - 0.524, 0)
    values, explained = shap_values(x, parts.sum(1))
    assert np.abs(values - (parts - parts.mean(0))).mean(0).max() < 0.03 and explained > 0.99


def test_a_planted_shock_is_the_lowest_incongruity(explain, continuous, altered):
    def advance(state, actions, rng):
        after, terms, *rest = continuous.environment.advance(state, actions, rng)
        return after, terms | {"shock": -50.0 * (state[:, 30] > 1)}, *rest

    subject = altered(continuous, advance=advance)
    explanation = explain(METHOD, subject, dimensions="incongruity")
    _, end, episode, step, _ = explanation.table("Extremes").rows[0]
    assert end == "low" and record(subject, Aim(), 0).trace.observations[episode, step - 1, 30] > 1
    assert (
        max(explanation.table("Feature importance").rows, key=lambda row: row[1])[0]
        == "auxiliary_gauge_24"
    )


@pytest.mark.parametrize("horizon", [30, 6])
def test_fitted_values_are_the_policys_exact_ones(ferry, altered, horizon):
    """It moors in rough water, so the short horizon cuts many episodes. It never meets state 1."""
    policy, mdp = Policy(lambda seen: 1 - seen[:, 1:]), ferry.environment.mdp
    subject = replace(altered(ferry, horizon=horizon), policy=policy, step_budget=12_000 * horizon)
    value, _ = fit_values(record(subject, aim := Aim(episodes=200, explore=1), 0), aim)
    exact = state_values(mdp, policy.act(mdp.observations)[:, 0], 0.95)
    assert np.delete(value(mdp.observations) - exact, 1) == pytest.approx(0, abs=0.05)


def test_fitted_values_are_those_of_a_linear_quadratic_system(continuous, altered):
    """With x′ = 0.9 x + N(0, 0.1²) and r = −(x₀ − x₄₀)², V = −p (x₀ − x₄₀)² − a constant."""

    def advance(state, actions, rng):
        after = 0.9 * state + rng.normal(0, 0.1, state.shape)
        return after, {"gap": -((state[:, 0] - state[:, 40]) ** 2)}, {}, np.zeros(len(state), bool)

    recording = record(altered(continuous, advance=advance), Aim(), 0)
    states, p = recording.states, 1 / (1 - 0.9 * 0.9**2)
    exact = -p * (states[:, 0] - states[:, 40]) ** 2 - 0.9 * p * 0.02 / (1 - 0.9)
    value, _ = fit_values(recording, Aim())
    assert np.square(value(states) - exact).mean() < 0.05 * exact.var()


@pytest.mark.parametrize("aim", [{}, {"source": "logs"}, {"episodes": 100}], ids=str)
def test_values_are_fitted_within_the_budget_and_said_to_be(explain, ferry, logged, aim):
    subject = replace(logged(ferry), policy=Policy(ferry.policy.act))
    text = explain(METHOD, metered(subject, 3000), **aim).text
    assert "values fitted to" in text and "VALUE" in text and "GOAL-CONDUCIVENESS" in text
    assert ("INCONGRUITY" in text) == ("source" not in aim)
    assert "fitted" not in explain(METHOD, logged(ferry), **aim).text


def test_what_the_agent_lacks_is_said(explain, continuous):
    assert "Not available here: confidence, riskiness." in explain(METHOD, continuous).text
    with pytest.raises(UnavailableError, match="confidence"):
        explain(METHOD, continuous, dimensions="confidence")
    with pytest.raises(InputError, match="Did you mean riskiness"):
        explain(METHOD, continuous, dimensions="riskines")
