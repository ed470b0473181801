"""Faults that resemble another, and sound environments that resemble a fault."""

from functools import partial
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.wrappers import TimeLimit, TransformAction, TransformObservation

import evalxrl
from evalxrl.adapters.gym.loading import load_environment
from evalxrl.diagnosis.audit.honesty import check_honesty
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.environment.sample import Sample
from evalxrl.diagnosis.registry import get_check
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.verdict import Fix, judged

m = SimpleNamespace(**run_path(str(Path(__file__).with_name("machines.py"))))


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("evalxrl.diagnosis.environment.sample.STEPS", 600)


def kinds(check, env):
    sample = Sample.drawn(load_environment(env), 0, None, lambda: None)
    return [each.kind for each in get_check(check).run(sample)]


class RepeatsAtFirst(m.Repeat):
    is_over = False

    def step(self, action):
        result = self.env.step(action) if self.is_over else super().step(action)
        self.is_over |= result[3]
        return result


def test_a_wrapper_that_stops_repeating_is_a_leak_and_nothing_else():
    findings = check_honesty(load_environment(lambda: RepeatsAtFirst(m.Crane())))
    assert [each.kind for each in findings if each.is_alarm] == ["reset-leak"]


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_no_check_needs_longer_episodes(steps):
    findings = check_honesty(load_environment(lambda: TimeLimit(m.Repeat(m.Orchard()), steps)))
    assert not [each for each in findings if each.severity == "error"]


@pytest.mark.parametrize(("goal", "expected"), [(2, []), (0, ["aliased-observation"])])
def test_the_achieved_goal_may_repeat_the_observation_but_not_the_goal(goal, expected):
    columns = {"observation": [0, 1], "achieved_goal": [0], "desired_goal": [goal]}
    space = Dict({key: Box(-50, 50, (len(each),)) for key, each in columns.items()})

    def split(seen):
        return {key: seen[each] for key, each in columns.items()}

    env = TransformObservation(m.Crane(), split, space)
    assert kinds("duplicate-readings", env) == expected


class Ring(gymnasium.Env):
    """The walker is 1 among the cells, and overwrites either of two exits, which are 5."""

    observation_space, action_space = Box(0, 5, (9,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, *self.exits = self.np_random.choice(9, 3, replace=False)
        return self.observe(), {}

    def observe(self):
        cells = np.zeros(9, np.float32)
        cells[self.exits], cells[self.at] = 5, 1
        return cells

    def step(self, action):
        self.at = (self.at + 2 * action - 1) % 9
        return self.observe(), -1.0, self.at in self.exits, False, {}


def test_a_last_step_that_changes_one_cell_is_no_new_start():
    assert kinds("final-observation", Ring) == []


class Resumes(gymnasium.Wrapper):
    """Seeds at every reset, but draws a start only once."""

    seen = None

    def reset(self, *, seed=None, options=None):
        if self.seen is None:
            return self.env.reset(seed=seed)
        gymnasium.Env.reset(self.unwrapped, seed=seed)
        self.unwrapped.t = 0
        return self.seen, {}

    def step(self, action):
        self.seen, *rest = self.env.step(action)
        return self.seen, *rest


def test_a_reset_that_resumes_is_a_leak_though_it_draws_less():
    assert kinds("repeatability", lambda: Resumes(m.Crane())) == ["reset-leak"]


class Restores(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        seen, info = self.env.reset(seed=seed)
        if seed is not None:
            self.start = seen
        self.unwrapped.state = self.start.astype(float)
        return self.start.copy(), info


def test_one_start_for_every_reset_without_a_seed():
    assert kinds("fixed-seed", lambda: Restores(m.Heater())) == ["fixed-seed"]
    assert kinds("fixed-seed", m.Heater) == kinds("fixed-seed", m.Maze) == []


def test_a_gain_on_one_reading_is_not_named_as_the_cause():
    case = Case.load(Request(env=m.Crane, policy=lambda seen: m.hoist(seen * [1, 1, 0.25])))
    control = rewired(case.subject, lambda seen: seen * [1, 1, 4])
    found = judged(case, Fix("observation-scale", "A gain", control, "", is_tuning=True))
    assert found.kind == "cannot-tell"
    assert "one reading" in found.message


@pytest.mark.parametrize(("gain", "expected"), [(12, ["action-scale"]), (1, [])])
def test_actions_that_a_second_scaling_holds_at_their_bounds(gain, expected):
    class Strong(m.Heater):
        action_space = Box(-12, 12, (1,))

        def step(self, action):
            self.state[0] += 0.3 * action[0]
            return super().step([2])

    def policy(seen):
        return 12 * np.clip(gain * np.tanh(0.3 * np.diff(seen)), -1, 1)

    case = Case.load(Request(env=Strong, policy=policy))
    assert [each.kind for each in get_check("action-range").run(case)] == expected


def test_compare_names_the_side_that_clips():
    def clipped():
        return TransformAction(m.Crane("biased motor"), lambda a: a.clip(-3, 3), None)

    free = partial(m.Crane, "biased motor")
    report = evalxrl.compare(free, lambda seen: 2 * m.hoist(seen), other_env=clipped, episodes=4)
    (found,) = (each for each in report.findings if each.kind != "return-change")
    assert found.kind == "unbounded-action"
    assert "Only the other side clips" in found.message


@pytest.mark.long
def test_blind_play_that_neither_rests_nor_cycles_is_not_called_a_loop():
    class Metronome(m.Orchard):
        action_space = Discrete(2)

        def step(self, action):
            self.t += 1
            seen = np.float32(self.np_random.uniform(0, 3, 2))
            return seen, float(action != self.t % 2), False, self.t >= 40, {}

    found = {each.kind for each in evalxrl.audit(Metronome, steps=6000).findings}
    assert "open-loop" in found
    assert not found & {"reward-loop", "stalling"}
