"""Making and certifying frozen instances."""

import json
import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import evalxrl
from evalxrl.adapters.frozen.network import Network
from evalxrl.core.forking import verify_forking
from evalxrl.harness.agents import broken_subject
from evalxrl.harness.sandboxes.libraries import project_libraries
from evalxrl.worlds.catalogue import get_malfunction, suite
from evalxrl.worlds.frozen.balancing import even_shares
from evalxrl.worlds.frozen.candidates import resized
from evalxrl.worlds.frozen.causes import KINDS, Cause, play_with, with_causes
from evalxrl.worlds.frozen.certification import Evidence, Gains
from evalxrl.worlds.frozen.fitting import _backpropagate
from evalxrl.worlds.frozen.repairs import Comparison
from evalxrl.worlds.frozen.screening import clash
from evalxrl.worlds.frozen.workers import Workers

TANKS = """
import gymnasium
import numpy as np


class Tanks(gymnasium.Env):
    \"""Each of six pumps should match a fresh demand and make up its tank's shortfall.\"""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (12,))
    action_space = gymnasium.spaces.Box(-4, 4, (6,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.normal(size=12).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        reward = -float(np.square(action - policy(self.seen)).sum())
        return self.reset()[0], reward, False, False, {}


def policy(seen):
    return (seen[:6] - 0.7 * seen[6:]).clip(-4, 4)


def idle(seen):
    return np.full(6, 3.0)
"""


def test_the_suite_is_pinned_and_certified():
    instances = suite("frozen")
    assert Counter(each.family for each in instances) == {"planted": 36, "grown": 12}
    assert len({each.instance.digest for each in instances}) == 48
    for each in instances:
        assert each.pinned_path.exists() and each.instance.origin == each.family
        assert {fault.kind for fault in each.instance.faults} == set(KINDS)
        assert 10 <= len(each.instance.faults) <= 20
        variant = each.variant()
        variant.world.require_valid(variant, variant.repaired)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(each.id, marks=() if each.number == 3 else pytest.mark.long)
        for each in suite("frozen")
    ],
)
def test_a_pinned_instance_measures_as_it_was_certified(name):
    """If this fails after a change to a simulator, the instances must be made again."""
    malfunction = get_malfunction(name)
    evidence = malfunction.measure_again()
    assert evidence.failures(by_kind=False) == []
    assert evidence.broken.mean() == pytest.approx(malfunction.instance.certificate["broken"], 0.01)


def test_workers_measure_what_this_process_does(monkeypatch):
    monkeypatch.setattr("evalxrl.worlds.frozen.workers.cpu_count", lambda: 2)
    sets = [[], [Cause("bias", 0, 0, 0.3)], [Cause("spurious", 1, 0, 0.2, 5)]]
    with Workers(get_malfunction("inventory/frozen-1").world) as workers:
        found = workers.map(lambda base, each: (os.getpid(), play_with(base, each, 1)), sets)
    for causes, (process, outcome) in zip(sets, found, strict=True):
        assert process != os.getpid()
        assert np.array_equal(outcome.returns, play_with(workers.base, causes, 1).returns)


def test_a_private_seed_gives_another_set_of_the_same_design(monkeypatch):
    public = suite("frozen")
    monkeypatch.setenv("EVALXRL_FROZEN_SEED", "a secret of ours")
    hidden = suite("frozen")
    assert not {each.id for each in public} & {each.id for each in hidden}
    assert [(m.world.id, m.family) for m in hidden] == [(m.world.id, m.family) for m in public]


@pytest.mark.long
@pytest.mark.parametrize("number", [17, 18, 19, 20])
@pytest.mark.parametrize("world", ["datacenter", "inventory", "traffic-lights"])
def test_a_fresh_instance_is_certified(world, number, tmp_path):
    options = {"malfunctions": f"{world}/frozen-{number}", "arms": "none", "repeats": 1}
    report = evalxrl.run(coder="noop,reference,generic", out=tmp_path, **options)
    scores = {score.coder: score.raw for score in report.scores}
    assert scores["noop"] == 0 and scores["reference"] >= 0.9 and scores["generic"] < 0.2


def test_each_cause_by_hand():
    base = get_malfunction("datacenter/frozen-1").world.base
    healthy, inputs = base.healthy, np.random.default_rng(0).normal(size=(200, 48)).astype("f")
    above_the_mean = (Comparison(7, ">", float(healthy.mean[7])),)
    causes = [Cause("spurious", 0, 0, 0.2, 5), Cause("neglect", 1, 0, 0.5, 1)]
    causes += [Cause("bias", 2, 0, -0.3), Cause("region", 3, 0, 0.4, condition=above_the_mean)]
    expected = healthy(inputs)
    expected[:, 0] += 0.2 * inputs[:, 5]
    expected[:, 1] = healthy(inputs * np.where(np.arange(48) == 1, 0.5, 1))[:, 1]
    expected[:, 2] -= 0.3
    expected[:, 3] += 0.4 * (10 * inputs[:, 7]).clip(0, 1)
    assert with_causes(base, causes)(inputs) == pytest.approx(expected, abs=1e-4)


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    inputs, mix = rng.normal(size=(9, 4)), rng.normal(size=(9, 3))
    fresh = Network.fresh(inputs, 3, rng)
    network = replace(fresh, parameters=fresh.parameters.astype(float))
    gradient, direction = np.zeros_like(network.parameters), rng.normal(size=fresh.parameters.shape)
    _backpropagate(network, network.activations(inputs)[:-1], mix, network.views(gradient))
    up, down = (
        replace(network, parameters=network.parameters + h * direction) for h in (1e-7, -1e-7)
    )
    assert gradient @ direction == pytest.approx(
        (mix * (up(inputs) - down(inputs))).sum() / 2e-7, 1e-4
    )


@pytest.mark.parametrize("world", ["datacenter", "traffic-lights"])
def test_the_white_box_is_the_agent(world):
    subject = broken_subject(get_malfunction(f"{world}/frozen-1").variant())
    seen, actions = subject.environment.start(20, 0).observations, subject.environment.actions
    outputs = subject.policy.network(seen)
    if world == "datacenter":
        assert outputs.clip(actions.low, actions.high) == pytest.approx(
            subject.policy.act(seen), abs=1e-3
        )
    else:
        assert (outputs.reshape(20, 4, 3).argmax(2) == subject.policy.act(seen)).all()


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({}, None),
        ({"first": np.tile([-99.0, 101], (12, 1))}, "lost in the noise"),
        ({"first": np.full((12, 2), 0.05)}, "behind others"),
        ({"last": np.r_[np.full((1, 2), 4.0), np.ones((11, 2))]}, "one fault is 19%"),
        ({"kinds": [*"aaaabbccddee"]}, "one kind is 33%"),
        ({"clean": np.full(2, 7.9)}, "recover 79%"),
        ({"blind": {"guesses": 0.2}}, "guesses score 0.20"),
    ],
)
def test_each_bar_can_fail(change, failure):
    returns, gains = [np.full(2, each) for each in (10.0, 0.0, 9.0)], np.ones((12, 2))
    evidence = Evidence([*KINDS] * 2, gains, gains, [], *returns, {}, {}, {"guesses": 0.1})
    failures = replace(evidence, **change).failures(by_kind=False)
    assert [failure in each for each in failures] == ([True] if failure else [])


@pytest.fixture
def plant(cli, tmp_path):
    (tmp_path / "tanks.py").write_text(TANKS)
    agent = ["--env", "tanks.py:Tanks", "--name", "tanks", "--out", "worlds", "--horizon", "20"]
    return lambda *more: cli("plant", *agent, *more, cwd=tmp_path)


@pytest.mark.long
def test_what_a_killed_run_left_is_no_obstacle(plant, tmp_path):
    (tmp_path / "worlds/.tanks.part/tanks/instances").mkdir(parents=True)
    assert plant("--policy", "tanks.py:policy", "--instances", "0").returncode == 0
    assert [path.name for path in (tmp_path / "worlds").iterdir()] == ["tanks"]


def test_a_sandbox_has_the_extra_that_mujoco_needs():
    assert {"imageio", "packaging"} <= project_libraries("gymnasium", "mujoco").keys()
    assert "imageio" not in project_libraries("gymnasium")


def test_a_weak_agent_is_refused_and_nothing_is_left(plant, tmp_path):
    result = plant("--policy", "tanks.py:idle")
    assert result.returncode == 2 and "too weak or too noisy" in result.stderr
    assert not (tmp_path / "worlds").exists()


@pytest.mark.long
@pytest.mark.needs("bwrap")
def test_a_planted_world_runs_a_study(plant, tmp_path, monkeypatch):
    made = plant("--policy", "tanks.py:policy", "--episodes", "200", "--json")
    assert json.loads(made.stdout)["instances"][0]["recovered"] >= 0.8
    assert "exists already" in plant("--policy", "tanks.py:policy").stderr
    (tmp_path / "tanks.py").unlink()
    monkeypatch.setenv("EVALXRL_WORLDS", str(tmp_path / "worlds"))
    verify_forking(get_malfunction("tanks/frozen-1").world.base.environment)
    options = {"arms": "none,oracle,shapley", "repeats": 1, "sandbox": "bubblewrap"}
    report = evalxrl.run(malfunctions="tanks/frozen-1", out=tmp_path / "study", **options)
    scores = {score.arm: score.raw for score in report.scores}
    assert scores["oracle"] > 0.8 and scores["shapley"] > scores["none"]


def test_a_fault_is_clear_by_itself_or_with_its_kind():
    """Two faults whose noise cancels: 1 ± 1 each, and exactly 2 together."""
    gains = np.array([[0.0, 2], [2, 0], [1, 1]])
    measured = Gains(["a", "a", "b"], first=gains, last=gains)
    assert measured.signal(by_kind=False)[:2] == pytest.approx([1, 1])
    assert measured.too_mild(by_kind=False).tolist() == [True, True, False]
    assert not measured.too_mild(by_kind=True).any()


def test_no_fault_is_made_too_small_to_find():
    base = get_malfunction("datacenter/frozen-1").world.base
    for cause, least in (
        (Cause("bias", 0, 0, -0.1), -0.04),
        (Cause("neglect", 0, 0, 0.3, 1), 0.25),
    ):
        assert resized(base, cause, 1e-6).size == pytest.approx(least)


@pytest.mark.parametrize(
    "counts", [(3, 3, 2, 2), (3, 3, 3, 3), (3, 3, 3, 2, 1), (3, 3, 3, 2, 1, 1)]
)
def test_the_shares_that_are_aimed_at_clear_the_bars(counts):
    kinds = [kind for kind, count in zip(KINDS, counts, strict=False) for _ in range(count)]
    gains = np.tile(even_shares(kinds)[:, None], 2)
    measured = Gains(kinds, gains, gains)
    assert measured.shares.max() < 0.13 and (measured.same_kind @ measured.shares).max() < 0.28


def test_faults_clash_if_they_share_an_action_and_a_feature():
    region = Cause("region", 0, 0, 1, condition=(Comparison(2, ">", 0.0),))
    bias = Cause("bias", 0, 0, 1)
    assert clash(region, Cause("neglect", 0, 0, 0.5, 2)) and clash(bias, replace(bias, size=-1))
    assert not clash(region, Cause("neglect", 1, 0, 0.5, 2)) and not clash(region, bias)
