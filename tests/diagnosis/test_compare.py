import json
from functools import partial

import gymnasium
import numpy as np
import pytest

import evalxrl
from evalxrl.core.errors import InputError


def kinds(report):
    return {each.kind: each.severity for each in report.findings}


def test_equal_sides_have_no_finding(agents):
    report = evalxrl.compare(
        agents.cartpole,
        agents.balance,
        other_env=agents.cartpole,
        other_policy=agents.balance,
        episodes=4,
    )
    assert (report.findings, report.change.gain) == ([], 0)


@pytest.mark.parametrize(
    ("other", "kind", "words"),
    [
        ("flipped_angle", "sensor-mismatch", "pole_angle is -1 × the first side's"),
        ("reversed_motor", "action-mismatch", "backwards makes them agree"),
    ],
)
def test_a_second_simulator(agents, other, kind, words):
    report = evalxrl.compare(
        agents.cartpole, agents.balance, other_env=getattr(agents, other), episodes=8
    )
    assert kinds(report) == {"return-change": "error", kind: "error"}
    assert words in report.findings[0].message


def test_other_physics_shows_the_first_step_that_differs(agents):
    report = evalxrl.compare("Pendulum-v1", agents.swing, other_env_kwargs={"g": 9.0}, episodes=4)
    (found,) = [each for each in report.findings if each.kind == "divergence"]
    assert found.evidence == {"seed": 0, "step": 1}


def test_sides_with_room_for_different_numbers_of_episodes(monkeypatch):
    monkeypatch.setattr("evalxrl.diagnosis.case.MAX_NUMBERS", 150)  # As with large images.
    limits = {"env_kwargs": {"max_episode_steps": 5}, "other_env_kwargs": {"max_episode_steps": 10}}
    report = evalxrl.compare("Pendulum-v1", **limits)
    assert (report.change.episodes, kinds(report)) == (5, {"time-limit": "warning"})


def test_an_export_that_lost_its_scaling(agents):
    report = evalxrl.compare(
        "Pendulum-v1", agents.swing, other_policy=agents.swing_unscaled, episodes=4
    )
    assert "action-scale" in kinds(report)


@pytest.mark.parametrize(
    ("task", "fault", "kind", "words"),
    [
        ("Reach", "stale", "stale-observation", "x comes 1 step late"),
        ("Reach", "whole numbers", "quantized-observation", "cut to a whole number"),
        ("Market", "paid a step late", "late-reward", "the reward comes 1 step late"),
        ("Corridor", "late ending", "late-termination", "ends a step later"),
    ],
)
def test_two_environments_need_no_policy(faults, task, fault, kind, words):
    sound = getattr(faults, task)
    found = evalxrl.compare(sound, other_env=partial(sound, fault), episodes=6).findings[0]
    assert (found.kind, found.is_alarm) == (kind, True)
    assert words in found.message


def test_observations_of_different_sizes_are_aligned(agents):
    def shorter():
        space = gymnasium.spaces.Box(-9, 9, (3,))
        return gymnasium.wrappers.TransformObservation(agents.cartpole(), lambda o: o[1:], space)

    (found,) = evalxrl.compare(agents.cartpole, other_env=shorter, episodes=4).findings
    assert found.evidence == {"lacking": ["cart_position"], "extra": []}


def test_tables_differ_in_a_state_that_play_does_not_reach():
    def altered():
        env = gymnasium.make("FrozenLake-v1", is_slippery=False)
        env.unwrapped.P[14][0] = [(1.0, 10, 0.0, False)]
        return env

    sound = partial(gymnasium.make, "FrozenLake-v1", is_slippery=False)
    (found,) = evalxrl.compare(sound, other_env=altered, episodes=4).findings
    assert found.evidence == {"pairs": 1, "state": [3, 2], "action": 0}


def test_an_export_that_lost_its_tanh(faults):
    report = evalxrl.compare(
        faults.Track, faults.track, other_policy=faults.before_tanh, episodes=4
    )
    assert report.findings[0].kind == "lost-squashing"


@pytest.mark.parametrize("side", ["normalizer", "other_normalizer"])
def test_one_side_lacks_the_normalizer(agents, tmp_path, side):
    np.savez(path := tmp_path / "statistics.npz", mean=np.zeros(4), var=[1, 1, 0.0003, 1])
    options = {side: path, "other_policy": agents.balance, "episodes": 4}
    assert "missing-normalizer" in kinds(
        evalxrl.compare(agents.cartpole, agents.balance, **options)
    )


def test_policies_that_differ_only_where_the_first_never_goes(agents):
    def other(seen):
        return agents.balance(seen) if abs(seen[2]) < 0.1 else agents.backwards(seen)

    report = evalxrl.compare(agents.cartpole, agents.balance, other_policy=other, episodes=4)
    assert "observations of random play" in report.findings[0].message


def test_the_page_names_and_draws_both_sides(faults, tmp_path, page):
    other = partial(faults.Reach, "late reward")
    evalxrl.compare(faults.Reach, faults.reach, other_env=other, episodes=4).save(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    for words in ("--other-env", "Reach (a live object)", "the first side", "the other side"):
        assert words in page.inner_text("body")
    assert page.evaluate("document.images[0].naturalWidth") > 0


def test_a_fix_raises_no_alarm(agents):
    report = evalxrl.compare(agents.cartpole, agents.backwards, other_policy=agents.balance)
    assert set(kinds(report).values()) == {"note"}
    assert report.change.low > 80


def test_bad_input(agents):
    with pytest.raises(InputError, match="--other-env or --other-policy"):
        evalxrl.compare(agents.cartpole, agents.balance)
    with pytest.raises(InputError, match="differ in shape"):
        evalxrl.compare(agents.cartpole, agents.always_left, other_env="MountainCar-v0")


def test_its_witness_replays(cli, named, tmp_path):
    sides = ["--env", named("cartpole"), "--policy", named("balance")]
    result = cli("compare", *sides, "--other-policy", named("backwards"), "--json", cwd=tmp_path)
    witness = tmp_path / json.loads(result.stdout)["witnesses"][0]
    assert evalxrl.replay(witness).holds
    assert not evalxrl.replay(witness, other_policy=named("balance")).holds
