from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from evalxrl.analysis.aim import Aim, columns_of, record
from evalxrl.analysis.conditions import Condition
from evalxrl.analysis.forks import student_t
from evalxrl.core.errors import InputError
from evalxrl.core.spaces import DiscreteActions, Features
from evalxrl.core.subject import Trace
from evalxrl.harness.agents import broken_subject
from evalxrl.worlds.catalogue import get_world

X = np.arange(-2, 4)
MOVE = np.array(["up", "down"] * 3)
COLUMNS = {"x": X, "a=b [°C]": 2 * X, "move": MOVE, "move.labels": MOVE[:2], "up": X, "term.x": -X}


@pytest.fixture(scope="module")
def subject():
    return broken_subject(get_world("ramp-meter").healthy)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x=1", X == 1),
        (" -1 < x <= 2\n", (X > -1) & (X <= 2)),
        ("x >= 0, x != 2", (X >= 0) & (X != 2)),
        ("not (x < 0 or x > 1)", (X >= 0) & (X <= 1)),
        ("abs(2 * x - 1) / 3 == 1", (X == -1) | (X == 2)),
        ("`a=b [°C]` > 2", X > 1),
        ("move == up", MOVE == "up"),
        ("move == 0", COLUMNS["move.labels"][0] == MOVE),
        ("move != 'up' and up > 0", (MOVE != "up") & (X > 0)),
        ("term.x > 0", X < 0),
        ("x", X != 0),
        ("1 / x > 100", X == 0),
    ],
)
def test_conditions(text, expected):
    assert np.array_equal(Condition(text).holds(COLUMNS, X.shape), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x >", "Cannot read"),
        ("print(x)", "Cannot read"),
        ("x.real.imag", "Cannot read"),
        ("x ** 9", "Cannot read"),
        ("[i for i in x]", "Cannot read"),
        ("x\0", "Cannot read"),
        ("y > 1", "Unknown name 'y'"),
        ("move == dwn", "Did you mean down"),
        ("move == up-left", "Unknown action 'up - left'"),
        ("move == 7", "Unknown action '7'"),
        ("move > 1", "Unknown action '1'"),
        ("x > 'up'", "mixes labels"),
        ("-" * 100 + "x", "may nest"),
        ("-" * 1900 + "x", "may nest|Cannot read"),
        ("x or " * 500, "2000 characters"),
    ],
)
def test_bad_conditions(text, message):
    with pytest.raises(InputError, match=message):
        Condition(text).holds(COLUMNS, X.shape)


def test_aims_select_steps_and_never_change_the_episodes(subject):
    whole = record(subject, Aim(), 0).trace
    queue, released = whole.observations[..., 0], whole.actions[..., 0] == 1

    def aimed(**aim):
        recording = record(subject, Aim(**aim), 0)
        assert np.array_equal(recording.trace.observations, whole.observations)
        return recording.aimed

    assert np.argwhere(aimed(episode=2, step=-1)).tolist() == [[2, 99]]
    assert np.array_equal(aimed(where="queue=2, action=release"), (queue == 2) & released)
    assert np.array_equal(aimed(where="signal.queue > 1"), whole.signals["queue"] > 1)
    assert np.array_equal(aimed(where="reward < -3"), whole.rewards < -3)


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        (("1", "2", "3"), "`the gear` == 2"),
        (("-1", "0", "1"), "action == 0"),
        (("0 teeth", "1 tooth", "2 teeth"), "`the gear` == `1 tooth`"),
        (("0 teeth", "1 tooth", "2 teeth"), "action=1 tooth, step == 1 or step == 7"),
        (("0 teeth", "1 tooth", "2 teeth"), "action == '1 tooth'"),
        (("0 teeth", "4 teeth", "8 teeth"), "action > 3 and 2 * action - x < 8"),
        (("0 teeth", "1 tooth", "2 teeth"), "action.`the gear` == 1"),
    ],
)
def test_a_choice_goes_by_the_label_that_is_printed(subject, labels, text):
    names = {"features": Features(("x",)), "reading_names": (), "command_names": ()}
    environment = SimpleNamespace(actions=DiscreteActions(("the gear",), (labels,)), **names)
    choices = np.arange(3).reshape(1, 3, 1)
    trace = Trace(choices, choices, np.array([3]), None, None)
    columns = columns_of(replace(subject, environment=environment), trace)
    assert Condition(text).holds(columns, (1, 3)).tolist() == [[False, True, False]]


def test_logs_are_the_deployments_episodes(subject):
    recording = record(subject, Aim(source="logs", episodes=2), 0)
    assert recording.rollouts is None
    assert np.array_equal(recording.trace.readings, subject.logs.readings[:2])


def test_exploring_reaches_states_that_the_agent_avoids(subject):
    aim = {"where": "queue >= 4"}
    with pytest.raises(InputError, match=r"queue was 0 to 2\. Loosen"):
        record(subject, Aim(**aim), 0)
    assert record(subject, Aim(**aim, explore=1, episodes=300), 0).aimed.any()


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"episode": 5, "episodes": 5}, "the episodes are 0 to 4"),
        ({"step": 100}, "the steps are 0 to 99"),
        ({"source": "logs", "explore": 0.1}, "only to the simulator"),
        ({"source": "logs", "where": "reward > 0"}, "Unknown name 'reward'"),
    ],
)
def test_bad_aims(subject, aim, message):
    with pytest.raises(InputError, match=message):
        record(subject, Aim(**aim), 0)


def test_student_t_agrees_with_scipy():
    freedoms = [*range(1, 70), 5000]
    assert list(map(student_t, freedoms)) == pytest.approx(stats.t.ppf(0.975, freedoms), rel=0.01)
