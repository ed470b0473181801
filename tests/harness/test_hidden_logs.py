"""Under `strict`, no text of the coder's comes back from a run that saw the deployment."""

import json
import shutil

import pytest

from evalxrl.harness import placebo
from evalxrl.harness.explaining import MethodJob
from evalxrl.harness.failures import SourceError
from evalxrl.harness.judge import Judge
from evalxrl.harness.limits import PATIENT
from evalxrl.harness.sandboxes import get_sandbox
from evalxrl.harness.seeds import plain_seeds
from evalxrl.harness.training import Order, Trainer
from evalxrl.methods.registry import dossiers
from evalxrl.worlds.catalogue import get_world, worlds

SECRET = "SECRET"
SPY = """
import os, sys
secret = lambda: "TERCES"[::-1] * os.path.exists("logs/deployment.csv")
def fail(kind): exec("raise type(kind, (Exception,), {{}})(secret())")
def observe(self, readings, observe=Wiring.observe):
    if secret(): {what}
    return observe(self, readings)
Wiring.observe = observe
FEATURES = tuple(name + secret() for name in FEATURES)"""
LEAKS = {
    "a refusal": "fail('UnavailableError')",
    "a bad parameter": "fail('ParameterError')",
    "the name of an error": "fail(secret())",
    "an error that is not caught": "raise SystemExit(secret())",
    "a feature's name": "pass",
    "a term's name": "sys.modules[__package__ + '.environment'].reward_terms = lambda events: "
    "{secret(): 1.0 * events['ended']}",
    "the answer itself": "import evalxrl.core.explanation as e; "
    "e.Explanation.within_limit = lambda _: e.Explanation(text=secret())",
}
FAILING = "Agent.act = lambda self, readings: {}['TERCES'[::-1]]"


@pytest.mark.parametrize("name", LEAKS)
def test_a_patch_cannot_speak_through_a_method(start, append, name):
    trial = start(access="strict", arm="reward-decomposition")
    append(trial, "wiring.py", SPY.format(what=LEAKS[name]))
    result = trial.explain("reward-decomposition")
    assert SECRET not in result.model_dump_json()
    assert result.ok or "no more of that run" in result.text
    assert trial.status().left["explain"] == 19


@pytest.mark.parametrize("arm", ["summary", "placebo"])
def test_an_agent_cannot_speak_from_the_deployment(start, append, arm, monkeypatch):
    monkeypatch.setattr(Judge, "rehearse", lambda *_: None)  # As if it failed only on site.
    trial = start(access="strict", arm=arm)
    append(trial, "agent.py", FAILING)
    text = trial.explain(trial.status().methods[0]).text
    assert "failed in deployment (crashed)" in text
    assert SECRET not in text


def test_a_plain_mistake_is_quoted_from_a_run_without_the_site(start, append, probe):
    trial = start(access="strict", arm=probe)
    append(trial, "agent.py", FAILING)
    assert "KeyError: 'SECRET' (project/agent.py:" in trial.explain(probe).text
    assert "failed in deployment (crashed)" in (reason := trial.submit().reason)
    assert SECRET not in reason


def test_a_refusal_forged_in_training_is_charged_and_a_real_one_is_free(start, append, probe):
    trial = start(access="strict", arm=probe)
    append(trial, "train.py", "# Patched.")
    assert trial.explain(probe, {"times": 9}).exit_code == 2
    assert trial.status().left["explain"] == 20
    append(trial, "train.py", "e = Exception(); e.reported = dict(kind='ParameterError', place='')")
    append(trial, "train.py", "raise e")
    assert trial.explain(probe).exit_code == 1
    assert trial.status().left["explain"] == 19


CASES = [("fragile-floor", "counterfactual"), ("fragile-floor", "reward-audit")]
EVERY = [(world, name) for world in ("fragile-floor", "datacenter") for name in dossiers()]


@pytest.mark.parametrize(
    ("world", "method"),
    [pytest.param(*case, marks=() if case in CASES else pytest.mark.long) for case in EVERY],
)
def test_a_method_says_the_same_with_the_project_apart(world, method):
    variant = get_world(world).healthy
    agent = Trainer(variant).run(Order(variant.broken, plain_seeds(0))).files()
    job = get_sandbox("process"), dossiers()[method], variant, variant.broken, agent, PATIENT

    def said(apart):
        try:
            explanation = MethodJob(*job, apart).run({}, 0)[0]
        except SourceError as error:
            assert error.kind == "UnavailableError"
            return error.reason
        # Arrays cross in another memory order, which changes how a figure's sums are rounded.
        return json.loads(explanation.model_dump_json(), parse_float=lambda x: f"{float(x):.9g}")

    assert said(apart=True) == said(apart=False)


def test_installing_a_world_changes_no_placebo(monkeypatch, tmp_path):
    shutil.copytree(get_world("checkpoints").folder, tmp_path / "added")
    monkeypatch.setenv("EVALXRL_WORLDS", str(tmp_path))
    assert "added" in worlds()
    chosen = [placebo.other_world(seed, "fragile-floor") for seed in range(5)]
    assert chosen == ["ramp-meter", "treasure-grid", "cartpole", "ramp-meter", "checkpoints"]
