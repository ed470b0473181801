import os
from pathlib import Path

import pytest

import evalxrl
from evalxrl.adapters.gym.loading import load_environment
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.diagnose import diagnose_case
from evalxrl.harness.agents import broken_subject
from evalxrl.worlds.catalogue import worlds
from evalxrl.worlds.variant import with_decoys

PUBLISHED = [  # folder, environment, published mean and deviation, findings without the normaliser
    ("ppo-CartPole-v1", "CartPole-v1", 500, 0, None),
    ("dqn-CartPole-v1", "CartPole-v1", 500, 0, None),
    ("ppo-MountainCar-v0", "MountainCar-v0", -110, 19, "error"),
    ("a2c-Pendulum-v1", "Pendulum-v1", -163, 103, "error"),
    ("ppo-Acrobot-v1", "Acrobot-v1", -74, 18, "note"),
    ("sac-Pendulum-v1", "Pendulum-v1", -157, 89, None),
    ("ppo-LunarLander-v2", "LunarLander-v3", 242, 32, None),
]


OTHERS = [  # folder, environment, mean and deviation in the zoo's benchmark.md
    ("ars-CartPole-v1", "CartPole-v1", (500, 0)),
    ("qrdqn-CartPole-v1", "CartPole-v1", (500, 0)),
    ("tqc-Pendulum-v1", "Pendulum-v1", (-151, 88)),  # Published for Pendulum-v0.
    ("ppo-BipedalWalker-v3", "BipedalWalker-v3", (213, 129)),
    ("ppo-LunarLanderContinuous-v2", "LunarLanderContinuous-v3", (271, 32)),
    ("ppo-Swimmer-v3", "Swimmer-v4", None),  # It earns 269 here, and 282 ± 10 on Swimmer-v3.
    ("ppo-Walker2d-v3", "Walker2d-v4", (3479, 822)),
    ("trpo-Hopper-v3", "Hopper-v4", (3618, 357)),
]


def files(name):
    if not (root := os.environ.get("EVALXRL_TEST_POLICIES")):
        pytest.skip("set EVALXRL_TEST_POLICIES to a folder with zoo/NAME/ from rl-trained-agents")
    folder = Path(root, "zoo", name)
    return next(folder.glob("*.zip")), next(folder.glob("*.pkl"), None)


@pytest.mark.long
@pytest.mark.parametrize(("name", "env", "published"), OTHERS)
def test_no_alarm_on_the_other_policies_from_the_zoo(name, env, published):
    policy, normalizer = files(name)
    report = evalxrl.diagnose(env, policy, normalizer=normalizer, steps=10_000)
    if published:
        mean, deviation = published
        assert abs(report.mean_return - mean) <= 3 * deviation / 20**0.5
    assert not [each for each in report.findings if each.is_alarm]


@pytest.mark.long
@pytest.mark.parametrize("name", worlds())
def test_no_alarm_on_the_healthy_agents_of_the_catalogue(name):
    world = worlds()[name]
    subject = broken_subject(with_decoys(world, world.healthy, 0), 0)
    case = Case(subject, episodes=8, steps=4000, gymnasium=load_environment(world.env_id))
    assert not [each for each in diagnose_case(case).findings if each.is_alarm]


@pytest.mark.long
@pytest.mark.parametrize(("name", "env", "mean", "deviation", "severity"), PUBLISHED)
def test_policies_from_the_rl_zoo(name, env, mean, deviation, severity):
    policy, normalizer = files(name)
    report = evalxrl.diagnose(env, policy, normalizer=normalizer)
    assert abs(report.mean_return - mean) <= 3 * deviation / 20**0.5
    assert not [each for each in report.findings if each.is_alarm]
    if severity:
        top = evalxrl.diagnose(env, policy).findings[0]
        assert (top.kind, top.severity) == ("missing-normalizer", severity)
