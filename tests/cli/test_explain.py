import json

import gymnasium
import pytest

import evalxrl
from evalxrl.core.errors import InputError


def test_a_benchmark_agent_as_json_and_as_a_page(cli, tmp_path):
    arguments = ("--malfunction", "checkpoints/repeat-credit", "--html", tmp_path / "audit.html")
    result = cli("explain", "reward-audit", *arguments, "--set", "discount=0.9", "--json")
    document = json.loads(result.stdout)
    assert "reward-loop" in document["text"] and document["parameters"] == {"discount": 0.9}
    assert "data:image/png" in (tmp_path / "audit.html").read_text("utf-8")


def test_ones_own_agent_in_the_terminal(cli, tmp_path):
    (tmp_path / "agent.py").write_text("def act(seen):\n    return int(seen[2] > 0)\n")
    agent = ("--env", "CartPole-v1", "--policy", "agent.py:act")
    result = cli("explain", "saliency", *agent, "--set", "episodes=2", cwd=tmp_path)
    assert result.returncode == 0 and "pole_angle" in result.stdout, result.stderr


def test_the_baseline_can_be_read_as_a_method_is():
    report = evalxrl.explain("rows", "CartPole-v1", lambda seen: 0, episodes=1)
    assert "pole_angle" in report.text and "raw steps" in report.html()


def test_a_benchmark_agent_is_trained_once(monkeypatch):
    first = evalxrl.explain("highlights", world="treasure-grid", episodes=2)
    monkeypatch.setattr("evalxrl.harness.training._trained", None)
    assert evalxrl.explain("highlights", world="treasure-grid", episodes=2) == first


@pytest.mark.needs("chromium")
def test_live_objects_in_a_notebook_where_names_stay_text(page):
    names = ["<b>x</b>", "v\x1b[2J", "angle", "spin"]
    env = gymnasium.make("CartPole-v1")
    report = evalxrl.explain(
        "saliency", env, lambda seen: int(seen[0] + seen[1] > 0), feature_names=names, episodes=2
    )
    assert "\x1b" not in repr(report)
    page.set_content(report._repr_html_())
    frame = page.frame_locator("iframe")
    assert "<b>x</b>" in frame.locator(".words").inner_text()
    assert frame.locator("img").first.evaluate("image => image.naturalWidth") > 0


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("salency", {"world": "cartpole"}, "Did you mean saliency"),
        ("placebo", {"world": "cartpole"}, "Unknown method 'placebo'"),
        ("saliency", {}, "Name one agent"),
        ("saliency", {"env": "CartPole-v1"}, "needs --policy"),
        ("saliency", {"world": "cartpole", "gamma": 0.5}, "--gamma goes with --env"),
        ("saliency", {"world": "cartpole", "episods": 2}, "Did you mean episode"),
        ("axis", {"world": "cartpole"}, "needs a language model"),
    ],
)
def test_bad_input_names_the_cause(method, arguments, message):
    with pytest.raises(InputError, match=message):
        evalxrl.explain(method, **arguments)
