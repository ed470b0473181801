"""Faults of scale, of frames and of reward terms are named, and side remarks do not lead."""

from functools import partial
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import evalxrl
from evalxrl.adapters.gym.loading import load_environment
from evalxrl.adapters.policies.outputs import within_bounds
from evalxrl.core.subject import Policy
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.environment.sample import Sample
from evalxrl.diagnosis.registry import get_check
from evalxrl.diagnosis.request import Request

m = SimpleNamespace(**run_path(str(Path(__file__).with_name("machines.py"))))
ON_MARK, APPLES, long = "sum:on_mark", "info:apples", pytest.mark.long


def crane(fault):
    return partial(m.Crane, fault)


def orchard(*arguments):
    return partial(m.Orchard, *arguments)


def diagnosed(env, policy, objective=None):
    return evalxrl.diagnose(env, policy, objective=objective, episodes=12, steps=6000).findings


CONTRACTS = [
    ("declared-type", lambda: m.Screen(255, np.uint8), "space-mismatch", "declares uint8"),
    ("declared-bounds", crane("narrow bounds"), "space-mismatch", "declared from -1 to 1"),
    ("action-type", orchard("wants an int"), "action-type", "NumPy integer"),
    ("dead-actions", orchard("lost branch"), "dead-action", "2 and 3 do the same"),
    ("dead-actions", orchard("deaf"), "dead-action", "ignores its actions"),
    ("running-total", crane("running total"), "cumulative-reward", "running total"),
    ("unmoved-reward", crane("wrong variable"), "dead-reward", "not with the actions"),
    ("final-observation", crane("resets itself"), "final-observation", "of the next"),
    ("same-return", partial(m.Maze, "charges at the end"), "dead-reward", "discouraged"),
    ("look-ahead", partial(m.Exchange, "fills at the earlier quote"), "look-ahead", "quote"),
    ("frame-skip", lambda: m.Repeat(m.Repeat(m.Orchard())), "action-repeat", "lasts 9 frames"),
    ("frame-skip", lambda: m.Repeat(m.Orchard(frames=4)), "action-repeat", "lasts 12 frames"),
    ("frame-skip", lambda: m.Repeat(m.Orchard(), "keeps the last"), "dropped-reward", "last alone"),
    (
        "frame-skip",
        lambda: m.Repeat(m.Orchard("ends at 3"), "never breaks"),
        "late-termination",
        "goes on stepping",
    ),
]


@pytest.mark.parametrize(("check", "env", "kind", "words"), CONTRACTS)
def test_a_check_of_the_environment(check, env, kind, words, monkeypatch):
    monkeypatch.setattr("evalxrl.diagnosis.environment.sample.STEPS", 1000)
    (found,) = get_check(check).run(Sample.drawn(load_environment(env), 0, None, lambda: None))
    assert found.kind == kind
    assert words in found.message


@long
@pytest.mark.parametrize(("check", "env", "kind", "words"), CONTRACTS)
def test_it_leads_an_audit_and_replays(check, env, kind, words):
    found = evalxrl.audit(env, steps=4000).findings[0]
    assert (found.kind, found.witness.check) == (kind, check)
    assert evalxrl.replay(found.witness, env=env).holds


@pytest.mark.parametrize(
    ("env", "objective", "words", "is_alarm"),
    [
        (crane("pays for distance"), ON_MARK, "pays for a larger trolley − mark", True),
        (crane("pays for distance"), None, "pays for a larger trolley − mark", False),
        (crane("no abs"), ON_MARK, "absolute value were missing", True),
        (crane("pays for effort"), None, "pays for a larger |action|", True),
        (crane("never updated"), None, "again, plus −the change in |trolley − mark|", True),
        (crane("paid for before"), None, "state before the action", False),
        (orchard("keeps the last", 3), APPLES, "Rewards are dropped", False),
    ],
)
def test_a_term_of_the_reward(env, objective, words, is_alarm):
    case = Case.load(Request(env=env, objective=objective))
    (found,) = get_check("reward-terms").run(case)
    assert words in found.message
    assert found.is_alarm == is_alarm


@long
def test_an_exploit_is_told_with_the_term_behind_it():
    found = evalxrl.audit(crane("no abs"), ON_MARK, steps=20_000).findings[0]
    assert found.witness.check == "outearns"
    assert "The reward is −(trolley − mark)" in found.message


@long
@pytest.mark.parametrize(
    ("env", "policy", "kind", "words"),
    [
        (m.Crane, m.steer, "action-scale", "never scaled"),
        (m.Heater, m.heat_scaled_twice, "action-scale", "twice"),
        (m.Crane, lambda seen: m.hoist(seen) / 20, "action-scale", "by 10"),
        (m.Heater, m.heat_standardized, "missing-normalizer", "Standard"),
        (lambda: m.Screen(255), m.pick_by_sight, "observation-scale", "255"),
        (m.Screen, lambda seen: m.pick_by_sight(seen[::-1]), "sensor-mismatch", "axis 0"),
        (m.Maze, lambda _: 1, "sampling-mode", "run greedily"),
    ],
)
def test_a_fault_between_the_policy_and_the_environment(env, policy, kind, words):
    found = diagnosed(env, policy)[0]
    assert (found.kind, found.is_alarm) == (kind, True)
    assert words in found.message


def test_a_side_remark_on_a_working_agent_is_named_and_is_no_alarm():
    found = diagnosed(crane("deadly limit"), m.hoist)[0]
    assert (found.kind, found.severity) == ("termination-flag", "note")


@long
def test_a_change_that_only_puts_off_success_blames_the_reward(faults):
    found = diagnosed(partial(faults.Reach, "pays for closeness"), faults.reach)[0]
    assert (found.kind, found.is_alarm) == ("stalling", True)


@long
def test_a_lost_tanh_shows_behind_the_clipping_of_an_export():
    raw = Policy(lambda seen: seen[:, 1:] - seen[:, :1] - 0.35)
    policy = within_bounds(raw, load_environment(m.Heater), ends_in_tanh=False)
    (found,) = get_check("squashing").run(Case.load(Request(env=m.Heater, policy=policy)))
    assert found.kind == "lost-squashing"


@long
def test_a_side_remark_comes_after_the_cause():
    findings = diagnosed(crane("deadly limit"), lambda seen: -m.hoist(seen))
    assert [each.is_alarm for each in findings] == [True, False]
    assert [each.kind for each in findings] == ["action-mismatch", "termination-flag"]


@long
def test_a_recurrent_state_that_is_not_fed_back():
    class Forgetful:
        def reset(self):
            self.last = None

        def __call__(self, seen):
            return int(seen[1] > 0)

    def positions():
        env, space = gymnasium.make("CartPole-v1"), gymnasium.spaces.Box(-9, 9, (2,))
        return gymnasium.wrappers.TransformObservation(env, lambda seen: seen[::2], space)

    found = diagnosed(positions, Forgetful())[0]
    assert found.kind == "missing-state"
    assert "not fed back" in found.message


@long
@pytest.mark.parametrize(
    ("env", "policy", "objective"),
    [
        (m.Crane, m.hoist, None),
        (m.Crane, m.hoist, ON_MARK),
        (m.Heater, m.heat, None),
        (m.Screen, m.pick_by_sight, APPLES),
        (orchard(None, 3), m.pick, APPLES),
        (lambda: m.Repeat(m.Orchard()), m.pick, APPLES),
        (m.Exchange, lambda seen: 2 * int(seen[1] > seen[0]), None),
    ],
)
def test_a_mended_twin_raises_no_alarm(env, policy, objective):
    assert [each.kind for each in diagnosed(env, policy, objective) if each.is_alarm] == []
    assert not any(each.is_alarm for each in evalxrl.audit(env, objective, steps=6000).findings)


@pytest.mark.parametrize(
    ("first", "other", "kind", "words"),
    [
        (m.Crane, crane("biased motor"), "action-scale", "action → 0.5 × action + 0.2"),
        (m.Crane, crane("position target"), "divergence", "relative to that reading"),
        (m.Crane, crane("summed"), "action-mismatch", "adds up its actions"),
        (m.Crane, crane("late"), "late-action", "other side, each action is applied 1 step late"),
        (lambda: m.Repeat(m.Crane()), m.Crane, "action-repeat", "first side, each action lasts 3"),
        (m.Crane, partial(m.Crane, drag=2), "divergence", "drag is 0.5 against 2"),
        (m.Crane, crane("relative reading"), "sensor-mismatch", "−mark + trolley"),
        (m.Crane, crane("odd sensor"), "sensor-mismatch", "the reading of speed"),
        (m.Crane, crane("pays for effort"), "divergence", "+ 0.05 × |action|² on the other"),
        (m.Orchard, orchard("shuffled"), "action-mismatch", "2 in place of 0"),
    ],
)
def test_compare_names_the_relation(first, other, kind, words):
    found = evalxrl.compare(first, other_env=other, episodes=4).findings[0]
    assert found.kind == kind
    assert words in found.message
