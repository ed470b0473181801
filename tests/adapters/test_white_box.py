"""Gradients, activations, weights, checkpoints and training transitions."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from evalxrl.adapters.project.network import read_network
from evalxrl.adapters.subjects import load_subject
from evalxrl.core import needs
from evalxrl.core.errors import UnavailableError
from evalxrl.core.metering import metered
from evalxrl.core.spaces import ContinuousActions, DiscreteActions
from evalxrl.harness.agents import broken_subject
from evalxrl.learners import dqn, ppo
from evalxrl.worlds.catalogue import get_world

FOLDER = Path(__file__).parents[1] / "fixtures" / "sb3"
DEFINED = runpy.run_path(str(FOLDER / "cases.py"))
CASES, Noise = DEFINED["CASES"], DEFINED["Noise"]
IMAGE = spaces.Box(0, 255, (40, 44, 3), np.uint8)


@pytest.mark.parametrize("name", CASES)
def test_the_gradients_of_a_zip_are_its_slopes(name):
    case, rng = CASES[name], np.random.default_rng(0)
    normalizer = None if case.normalizer is None else FOLDER / f"{name}.pkl"
    subject = load_subject(
        lambda: Noise(case.observations, case.actions),
        FOLDER / f"{name}.zip",
        normalizer=normalizer,
    )
    if not isinstance(case.observations, spaces.Box):
        with pytest.raises(UnavailableError, match="no network"):
            needs.network(subject)
        return
    network, seen = subject.policy.network, subject.environment.start(30, 0).observations
    move = 1e-3 * rng.normal(size=seen.shape)
    if seen.dtype == np.uint8:  # Pixels are rounded, so one goes up and down by a whole level.
        seen, move = seen.clip(1, 254), np.eye(seen.shape[1])[rng.integers(seen.shape[1], size=30)]
    mix = rng.normal(size=network(seen).shape)
    change = (mix * (network(seen + move) - network(seen - move))).sum(1) / 2
    errors = np.abs((network.gradients(seen, mix) * move).sum(1) - change)
    assert np.quantile(errors, 0.8) < 0.02 * np.abs(change).mean()  # Some moves cross a kink.


@pytest.mark.parametrize(
    ("learner", "declared"),
    [(ppo, [(0, 5), (-3, 1)]), (ppo, ["ab", "abc"]), (dqn, ["ab", "abc"])],
)
def test_a_learner_s_network_is_read_from_its_weights(learner, declared):
    class Env:
        features, actions = range(4), dict(zip("xy", declared, strict=True))

    rng = np.random.default_rng(0)
    weights = learner.untrained(Env, learner.Config(hidden=(5, 6)), rng)
    for name in weights.keys() & {"actor", "network", "observation_mean"}:
        weights[name] += rng.normal(0, 0.3, weights[name].shape)
    policy, seen = learner.Policy(weights), rng.normal(size=(50, 4))
    if isinstance(declared[0], str):
        space = DiscreteActions(("x", "y"), tuple(declared))
        scores = policy.q_values if learner is dqn else policy.probabilities
        expected, found = scores(seen)[:, 1], read_network(weights, space, policy.act)(seen)[:, 2:]
        expected = expected if learner is dqn else np.log(expected)
        assert np.allclose(np.diff(found), np.diff(expected), atol=1e-4)
    else:
        space = ContinuousActions(("x", "y"), *zip(*declared, strict=True))
        found = read_network(weights, space, policy.act)(seen)
        assert np.allclose(found.clip(space.low, space.high), policy.act(seen), atol=1e-4)
        low, high = np.transpose(declared)
        outputs = (2 * found - low - high) / (high - low)
        policy.head.for_environment = lambda actions: actions.clip(low, high)
        assert np.allclose(read_network(weights, space, policy.act)(seen), outputs, atol=1e-4)
    network = read_network(weights, space, policy.act)
    last, held = network.activations(seen)["layer_2"], network.weights
    assert np.allclose(last @ held["layer_2.weight"].T + held["layer_2.bias"], network(seen))
    assert read_network(weights, space, lambda x: policy.act(-x)) is None


@pytest.mark.parametrize("world", ["treasure-grid", "cartpole"])
def test_retraining_gives_the_checkpoints_and_transitions_of_the_agent_itself(world):
    subject = broken_subject(get_world(world).healthy, seed=0)
    run = subject.retrain(0)
    seen, steps = run.transitions.observations[::50], list(run.checkpoints)
    assert run.is_original and len(steps) == 11
    assert (steps[0], steps[-1]) == (0, len(run.transitions.rewards))
    first, *_, last = (policy.value(seen) for policy in run.checkpoints.values())
    assert np.array_equal(last, subject.policy.value(seen)) and not np.allclose(first, last)
    with pytest.raises(UnavailableError, match="cannot be trained again"):
        needs.retraining(metered(subject, 100))


@pytest.mark.long
def test_a_convolutional_zip_has_the_gradients_that_pytorch_gives():
    torch, sb3 = pytest.importorskip("torch"), pytest.importorskip("stable_baselines3")
    model = sb3.DQN("CnnPolicy", Noise(IMAGE, spaces.Discrete(3)), seed=0, buffer_size=10)

    class ChannelsLast(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.q_net = model.q_net

        def forward(self, pictures):
            return self.q_net(pictures.permute(0, 3, 1, 2))

    subject = load_subject(lambda: Noise(IMAGE, spaces.Discrete(3)), model)
    peer = load_subject(subject.environment, ChannelsLast())
    ours, theirs = subject.policy.network, peer.policy.network
    seen, mix = subject.environment.start(4, 0).observations, np.eye(4, 3)
    expected = theirs.gradients(seen, mix)
    assert np.allclose(ours.gradients(seen, mix), expected, atol=1e-3 * np.abs(expected).max())
    assert all(np.array_equal(theirs.weights[k], v) for k, v in ours.weights.items())
    activations = theirs.activations(seen)
    assert all(np.allclose(activations[k], v, atol=1e-5) for k, v in ours.activations(seen).items())
