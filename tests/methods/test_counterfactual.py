from dataclasses import replace

import numpy as np
import pytest

from evalxrl.analysis.aim import simulate
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.rollout import run
from evalxrl.core.solvers import q_values, solve, state_values
from evalxrl.core.spaces import Features
from evalxrl.core.subject import Policy
from evalxrl.methods.counterfactual.flip import FlipSearch
from evalxrl.methods.counterfactual.learned import ImposedValues, Question

METHOD = "counterfactual"


def outcomes(explanation):
    table = explanation.table("Measured outcomes")
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def test_the_same_action_gives_exactly_zero_despite_noise(explain, trained, continuous):
    discrete = explain(METHOD, trained("ramp-meter"), where="action == hold", versus="hold")
    for explanation in (discrete, explain(METHOD, continuous, versus="valve_0+=0")):
        assert {(row["gap"], row["±"]) for row in outcomes(explanation)} == {(0, 0)}
        assert "±" in explanation.text.split("it chooses")[1].split("\n")[0]


def test_the_mean_gap_tends_to_the_difference_in_q(explain, trained):
    subject = trained("ramp-meter")
    mdp = subject.environment.finite_mdp()
    policy = subject.policy.act(mdp.observations)[:, 0]
    (state,) = np.flatnonzero((mdp.observations == [1, 0]).all(1))
    q = q_values(mdp, policy, subject.discount)[state]
    exact = q[1 - policy[state]] - q[policy[state]]
    few, many = (
        outcomes(explain(METHOD, subject, where="queue=1, congestion=0", samples=n))[1]
        for n in (40, 4000)
    )
    assert abs(many["gap"] - exact) < 1.5 * many["±"] < 0.1 * abs(exact)
    assert many["±"] < few["±"] / 5


def test_intervals_cover_the_exact_gap(explain, ferry):
    q = solve(ferry.environment.mdp, ferry.discount).q[0]
    runs = [explain(METHOD, ferry, seed, step=0, versus="moor", episodes=1) for seed in range(60)]
    covered = [abs(row["gap"] - (q[0] - q[1])) <= row["±"] for _, row in map(outcomes, runs)]
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize(
    "parameters",
    [
        {"versus": "row", "when": "rough == 1", "foil": "forced"},
        {"change": "rough=0"},
        {"change": {"rough": 0}},
    ],
)
def test_a_rule_and_a_misreading_are_worth_what_their_policy_is(explain, ferry, parameters):
    always_rowing = state_values(ferry.environment.mdp, np.ones(8, int), ferry.discount)[0]
    _, foil = outcomes(explain(METHOD, ferry, step=0, samples=4000, **parameters))
    assert foil["value"] == pytest.approx(always_rowing, abs=0.15)
    assert foil["soaked total"] > 0.5


def test_a_plan_runs_in_order_and_then_hands_back(explain, ferry):
    _, foil = outcomes(explain(METHOD, ferry, step=0, versus=["motor*3", "MOOR", "2"]))
    assert (foil["steps"], foil["reward"]) == (5, pytest.approx(6 - 4 - 1))


def test_unnamed_dimensions_follow_the_agent(explain, continuous):
    fact, foil = outcomes(explain(METHOD, continuous, versus="valve_2=1 *60", step=0, decisions=1))
    assert foil["mean flow_2"] == pytest.approx(0.3)
    assert foil["mean flow_3"] == fact["mean flow_3"] != 0


def test_a_feature_that_the_agent_ignores_changes_nothing(explain, continuous):
    changes = "auxiliary_gauge_3+=5 | level_0*=-1"
    _, ignored, read = outcomes(explain(METHOD, continuous, change=changes, decisions=1))
    assert ignored["gap"] == 0 > read["gap"]


def test_the_learned_values_of_a_question_tend_to_backward_induction(ferry):
    mdp, question = ferry.environment.mdp, Question(ferry, "row", "rough == 1", reach=2)
    rng, start = np.random.default_rng(0), ferry.environment.start(20_000, 0)
    played = run(start, lambda seen, _: ferry.environment.actions.sample(len(seen), rng), 4)
    learned, regret = ImposedValues(question, played), np.ptp(solve(mdp, 0.95).q, axis=1)
    exact = np.zeros((8, 3))
    for elapsed in reversed(range(4)):
        exact = 0.5 * (mdp.probability * ~mdp.terminal * exact.max(1)[mdp.next_state]).sum(-1)
        exact[1::2, 1] += regret[1::2] * np.exp(1 - elapsed**2 / 4)  # Rowing is the worst there.
    assert learned.q(mdp.observations[:1], 0) == pytest.approx(exact[:1], abs=0.05)


def test_a_learned_foil_obeys_the_question_and_then_is_the_agent_again(explain, ferry, continuous):
    question, rough = Question(ferry, "row", "rough == 1", reach=3), np.array([[0, 1]])
    foil = question.learn(ferry.environment.start(1, 0), 0, 6000, seed=0)
    assert [foil.control(rough, elapsed)[0, 0] for elapsed in (0, 1, 2, 5, 50)] == [1, 1, 1, 0, 0]
    _, learned = outcomes(explain(METHOD, ferry, step=0, versus="row", when="rough == 1"))
    assert "(learned)" in learned["branch"] and learned["soaked total"] > 0.5
    with pytest.raises(UnavailableError, match="foil=forced"):
        explain(METHOD, continuous, versus="valve_0=1", when="level_0 > 0", foil="learned")


def test_the_flip_is_the_nearest_state_that_occurred(trained):
    subject = trained("checkpoints")
    rollouts = simulate(subject, 30, 0.4, 0)
    seen = rollouts.observations[rollouts.live]
    search, actions = FlipSearch(subject, seen), subject.policy.act(seen)[:, 0]
    for state, action in zip(seen[:20], actions[:20], strict=True):
        flip = search.nearest(state, [0])[0]
        distances = (np.abs(seen - state) / seen.std(0)).sum(1)
        assert (seen == flip.state).all(1).any() and flip.action[0] != action
        distance = (np.abs(flip.state - state) / seen.std(0)).sum()
        assert distance == pytest.approx(distances[actions != action].min())


def test_the_flip_finds_a_planted_threshold_among_many_features(multi_discrete):
    act = Policy(lambda seen: np.tile(seen[:, 17:18] > 0.3, 6).astype(int))
    seen = np.random.default_rng(0).normal(size=(2000, 48))
    flip = FlipSearch(replace(multi_discrete, policy=act), seen).nearest(np.zeros(48), [0])[0]
    assert np.flatnonzero(flip.state).tolist() == [17]
    assert 0.3 < flip.state[17] < 0.35


def test_only_the_actions_that_a_foil_sets_are_flipped(continuous):
    seen = simulate(continuous, 4, 0, 0).observations[:, 5]
    target = continuous.policy.act(seen[:1])[0] + 1e-7
    target[1] += 0.05
    assert list(FlipSearch(continuous, seen).nearest(seen[0], [0, 1, 2], target)) == [1]


def test_the_flip_never_parts_features_that_move_together(ferry, altered):
    twins = np.repeat(np.linspace(-1, 1, 201)[:, None], 2, axis=1)
    subject = altered(ferry, features=Features(("left", "right")))
    subject = replace(subject, policy=Policy(lambda seen: (seen[:, :1] > 0.505).astype(int)))
    assert FlipSearch(subject, twins).nearest(np.zeros(2), [0])[0].state == pytest.approx(
        [0.51, 0.51]
    )
    assert FlipSearch(subject, twins, free=[0]).nearest(np.zeros(2), [0])[0] is None


def test_logs_borrow_the_nearest_simulated_state_and_say_so(explain, trained):
    subject = trained("ramp-meter")
    assert "nearest" not in explain(METHOD, subject, source="logs", step=0).text
    logs = replace(subject.logs, observations=subject.logs.observations * 0 + [8, 0])
    text = explain(METHOD, replace(subject, logs=logs), source="logs").text
    assert "forked from the nearest simulated state (queue 8→" in text


def test_an_environment_that_cannot_fork_is_refused(explain, ferry, altered):
    outside = np.random.default_rng(0)

    def leaky(seen, actions, rng):
        after, terms, signals, ended = ferry.environment.advance(seen, actions, rng)
        return after, {**terms, "tips": outside.random(len(seen))}, signals, ended

    with pytest.raises(UnavailableError, match="cannot be forked"):
        explain(METHOD, altered(ferry, advance=leaky))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"versus": "motr"}, "Did you mean motor"),
        ({"versus": "drive+=1"}, "is a choice"),
        ({"versus": "row*2", "when": "rough"}, "one action"),
        ({"versus": "row", "when": "tide > 1"}, "Unknown name 'tide'"),
        ({"when": "rough"}, "needs `versus` or a change"),
        ({"change": "rough"}, "Cannot read 'rough'"),
        ({"change": "rough=2"}, "runs from 0 to 1"),
        ({"change": "rough=0.5"}, "whole number"),
        ({"change": "rough=nan"}, "finite number"),
        ({"source": "logs"}, "no deployment logs"),
    ],
)
def test_bad_parameters_name_the_cause(explain, ferry, parameters, message):
    with pytest.raises(InputError, match=message):
        explain(METHOD, ferry, **parameters)
