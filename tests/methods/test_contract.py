"""What every method owes, on every kind of subject. The holes are those of docs/methods.md."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.analysis.aim import simulate
from evalxrl.core.errors import UnavailableError
from evalxrl.core.explanation import Explanation
from evalxrl.core.method import load_method
from evalxrl.core.subject import Policy, Subject
from evalxrl.methods.registry import dossiers
from evalxrl.worlds.catalogue import malfunctions, worlds

OWN = [name for name, dossier in dossiers().items() if dossier.origin is None]
every_method = pytest.mark.parametrize("method", OWN)
TINY = {"episodes": 4, "samples": 2, "decisions": 1, "lookahead": 5, "rounds": 2, "steps": 100}
TINY |= {"leaves": 4, "size": 2, "budget": 1200}


def fields(method):
    return load_method(dossiers()[method].folder).parameters.model_fields


def hole(method, column):
    """Why the manual says that the method cannot run there, or None."""
    manual = (Path(__file__).parents[2] / "docs/methods.md").read_text("utf-8")
    section = manual.split("## Where they run")[1].split("\n## ")[0]
    row = re.search(rf"^\| `{method}` \| (.+?) \| .*\*\*(.+)\*\*", section, re.M)
    return row[2] if row and column in row[1].split(", ") else None


def check(explain, method, subject, column=None, settings=TINY, **aim):
    parameters = {k: v for k, v in (settings | aim).items() if k in fields(method)}
    if reason := hole(method, column):
        with pytest.raises(UnavailableError, match=reason):
            explain(method, subject, 1, **parameters)
        return
    before = simulate(subject, 2, 0, 5)
    explanation = explain(method, subject, 1, **parameters)
    assert explanation == explain(method, subject, 1, **parameters)
    assert explanation == Explanation.model_validate_json(explanation.model_dump_json())
    assert not re.search(r"Cut at the length|Failed:|\bnan\b|\binf\b|np\.float", explanation.text)
    assert any(table.rows for table in explanation.tables) and explanation.figures
    assert np.array_equal(before.rewards, simulate(subject, 2, 0, 5).rewards)


@pytest.mark.parametrize(
    "method", [pytest.param(m, marks=pytest.mark.long if m == "axis" else ()) for m in OWN]
)
@pytest.mark.parametrize("name", worlds())
def test_on_every_world(explain, trained, altered, method, name):
    subject = trained(name)
    check(explain, method, altered(subject, horizon=min(subject.environment.horizon, 24)), name)


@pytest.mark.long
@every_method
@pytest.mark.parametrize("name", worlds())
def test_on_the_logs_of_every_world(explain, trained, method, name):
    check(explain, method, trained(name), name, source="logs", budget=5000)  # For whole episodes.


@pytest.mark.long
@every_method
@pytest.mark.parametrize("name", malfunctions())
def test_on_every_malfunction(explain, trained, method, name):
    check(explain, method, trained(name), name.split("/")[0], settings={})


@every_method
def test_on_pixels(explain, logged, pixels, method):
    check(explain, method, logged(pixels), "pixels")


@pytest.mark.long
@every_method
@pytest.mark.parametrize("toy", ["continuous", "multi_discrete"])
def test_on_other_spaces(explain, logged, method, toy, request):
    check(explain, method, logged(request.getfixturevalue(toy)))


@pytest.mark.parametrize("method", [method for method in OWN if "explore" in fields(method)])
@pytest.mark.parametrize("aim", [{"step": -1}, {"episodes": 1, "step": 0}, {"explore": 1}])
def test_at_the_edges_of_an_aim(explain, ferry, altered, method, aim):
    check(explain, method, ferry, **aim)
    check(explain, method, altered(ferry, horizon=1), **aim)


GYMNASIUM = {
    "Taxi": lambda seen: (seen.sum(1, keepdims=True) % 4).astype(int),
    "LunarLander": lambda seen: np.where(seen[:, 3:4] < -0.2, 2, np.where(seen[:, 4:5] > 0, 3, 1)),
    "Pendulum": lambda seen: np.clip(-seen[:, 2:], -2, 2),
    "Hopper": lambda seen: np.clip(-seen[:, 2:5] - 0.1 * seen[:, 8:], -1, 1),
}


def gymnasium_subject(name, horizon):
    if name == "LunarLander":
        pytest.importorskip("Box2D")
    newest = max(each for each in gymnasium.registry if each.startswith(f"{name}-v"))
    policy = Policy(GYMNASIUM[name], value=lambda seen: -np.abs(seen).sum(1))
    return Subject(GymEnvironment(lambda: gymnasium.make(newest), horizon=horizon), policy, 0.9)


@every_method
@pytest.mark.parametrize(
    "name",
    ["Pendulum", *(pytest.param(n, marks=pytest.mark.long) for n in ("Taxi", "LunarLander"))],
)
def test_on_gymnasium(explain, logged, method, name):
    check(explain, method, logged(gymnasium_subject(name, 8), episodes=3), name)


@every_method
def test_on_mujoco_with_no_display(explain, logged, method, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(name, raising=False)
    check(explain, method, logged(gymnasium_subject("Hopper", 8), episodes=3), "Pendulum")


def test_a_fork_of_box2d_goes_on_as_the_episode_would():
    subject = gymnasium_subject("LunarLander", 60)
    episodes, env = subject.environment.start(1, 0), subject.environment.make()
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(4, size=50)
    for index, action in enumerate(actions):
        episodes = episodes.fork() if index == 30 else episodes
        step, (seen, reward, *_) = episodes.step(np.array([[action]])), env.step(action)
        assert np.array_equal(episodes.observations[0], seen) and step.rewards[0] == reward
