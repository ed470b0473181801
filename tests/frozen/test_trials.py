"""Frozen trials: what they pay, and what they keep from the coder."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from evalxrl.coders.registry import get_coder
from evalxrl.coders.search.frozen import search
from evalxrl.coders.tools import Toolbox
from evalxrl.core.errors import InputError
from evalxrl.core.spaces import DiscreteActions
from evalxrl.harness.records import Budgets, TrialSpec
from evalxrl.harness.trial import Trial
from evalxrl.methods.registry import Dossier, dossiers
from evalxrl.worlds.catalogue import get_malfunction
from evalxrl.worlds.frozen.repairs import Language, Offset, Override, Scale
from evalxrl.worlds.tree import write_tree

INSTANCE = "datacenter/frozen-1"
SPY = """
import gc, hashlib, importlib.util, os
from pathlib import Path

import numpy as np

from evalxrl.core.explanation import Explanation, Table
from evalxrl.core.method import Method, Parameters


class Settings(Parameters):
    steps: int = 0
    forks: bool = False


def explain(subject, settings, seed):
    episodes = subject.environment.start(10, 0)
    for _ in range(settings.steps // 10):
        episodes = episodes.fork() if settings.forks else episodes
        episodes.step(subject.policy.act(episodes.observations))
    tops = [Path("/", top) for top in os.listdir("/") if top in ("workspace", "tmp")]
    files = [str(p) for top in [*tops, Path("/opt/libraries/evalxrl")] for p in top.rglob("*.npz")]
    networks = [each for each in gc.get_objects() if type(each).__name__ == "Network"]
    digests = {hashlib.sha256(each.parameters.tobytes()).hexdigest()[:32] for each in networks}
    seen = [*files, *np.load("runs/agent.npz"), *digests, Path("runs/repairs.txt").read_text()]
    text = " ".join([*seen, str(importlib.util.find_spec("evalxrl.worlds"))])
    return Explanation(text=text + "\\nmore" * 2000, tables=[Table(title="", columns=[], rows=[])])


METHOD = Method(Settings, explain)
"""


@pytest.fixture
def spy(tmp_path, monkeypatch):
    files = {"method.py": SPY, "README.md": "Looks.\n", "method.toml": 'summary = "Looks."\n'}
    write_tree(files, tmp_path / "spy")
    monkeypatch.setitem(dossiers(), "spy", Dossier.read(tmp_path / "spy"))
    return "spy"


def start(arm="none", name=INSTANCE, sandbox="process", **budgets):
    return Trial.start(
        TrialSpec(malfunction=name, arm=arm, sandbox=sandbox, budgets=Budgets(**budgets))
    )


@pytest.mark.parametrize("world", ["datacenter", "inventory", "traffic-lights"])
def test_the_controls(world):
    noop, reference, generic = (
        get_coder(coder).repair(start(name=f"{world}/frozen-1"), 0).verdict
        for coder in ("noop", "reference", "generic")
    )
    assert (noop.raw, {fault.credit for fault in noop.faults}) == (0, {0})
    assert (reference.raw, {fault.credit for fault in reference.faults}) == (1, {1})
    assert generic.score <= generic.floor < 0.2
    assert not reference.bypass and len({fault.kind for fault in reference.faults}) == 6


def test_credit_goes_to_the_faults_that_were_repaired():
    trial = start()
    faults = trial.variant().faults
    repaired = np.array([fault.kind in ("spurious", "neglect") for fault in faults])
    verdict = trial.submit("".join(f.line for f, own in zip(faults, repaired, strict=True) if own))
    credits = np.array([fault.credit for fault in verdict.faults])
    assert (credits[repaired] == 1).all() and credits[~repaired].mean() < 0.25
    assert 0.2 < verdict.score < 0.7


def test_the_search_gains_from_being_told():
    none, oracle = (get_coder("search").repair(start(arm), 0).verdict for arm in ("none", "oracle"))
    assert oracle.score > none.score + 0.3


@pytest.mark.parametrize("overrides", [1, 0])
def test_the_search_ends_in_a_world_with_fewer_repairs_than_tests(overrides):
    def play(text, *_, **__):
        returns = np.full(8, float(text.startswith("offset push=left +")))
        return SimpleNamespace(returns=returns, states=np.arange(10.0)[:, None])

    language = Language(["speed"], DiscreteActions(("push",), (("left", "right"),)))
    environment = SimpleNamespace(horizon=200)
    base = SimpleNamespace(language=language, episodes=32, environment=environment, play=play)
    quotas = {Scale: 1, Offset: 1, Override: overrides}
    found = search(SimpleNamespace(base=base, quotas=quotas, agent=str), "", 0)
    assert language.read(found) == [Offset(0, 0, 2.0)]


def test_an_override_acts_on_a_tenth_of_the_steps_at_most():
    variant = get_malfunction(INSTANCE).variant()
    states = variant.samples[-1]
    broken, healthy = variant.agent("")(states), variant.base.acting(variant.base.healthy)(states)
    actions = variant.agent("override fan_a when mains_v > 0")(states)
    changed, differs = actions[:, 0] != broken[:, 0], healthy[:, 0] != broken[:, 0]
    assert changed[differs].mean() == pytest.approx(0.1, abs=0.015)
    assert (actions[changed, 0] == healthy[changed, 0]).all()
    assert (actions[:, 1:] == broken[:, 1:]).all()


def test_masks_scales_and_offsets_by_hand():
    variant = get_malfunction(INSTANCE).variant()
    states, broken = variant.samples[-1][::50], variant.agent("")
    actions = variant.agent("mask fan_a inlet_a_c\nscale fan_b inlet_b_c 2\noffset set_point_c 1")(
        states
    )
    for column, factor in enumerate([0, 2]):
        moved, mean = states.copy(), variant.instance.network.mean[column]
        moved[:, column] = mean + factor * (states[:, column] - mean)
        assert actions[:, column] == pytest.approx(broken(moved)[:, column], abs=1e-4)
    inside = (broken(states)[:, 6] > 10) & (broken(states)[:, 6] < 17)
    assert actions[inside, 6] == pytest.approx(broken(states)[inside, 6] + 1, abs=1e-4)
    assert actions[:, 6].max() <= 18 and actions[:, 6].min() < 11  # It is added before clipping.


def test_a_malformed_list_is_refused_for_free_and_there_is_no_shell():
    trial = start("rows")
    toolbox = Toolbox(trial)
    assert (list(toolbox.tools), trial.status().left) == (["explain", "submit"], {"explain": 3})
    assert not trial.shell("ls").ok and not trial.evaluate().ok and not trial.check().ok
    assert "Did you mean" in trial.explain("rows", {"where": "mains_u > 1"}).text
    assert trial.status().left == {"explain": 3}
    assert "Line 1" in toolbox.call("submit", {"repairs": "mask fan_a"}).text
    assert not trial.status().submitted
    assert toolbox.call("submit", {"repairs": "offset fan_a 0"}).ok
    assert toolbox.verdict.raw == 0


def test_the_quotas_hold_for_a_list_that_was_written_past_the_tool():
    trial = start()
    lines = "".join(f"override fan_a when mains_v > {n}\n" for n in range(20))
    (trial.workspace / "project/repairs.txt").write_text(lines)
    verdict = trial.submit()
    assert (verdict.status, verdict.score) == ("rejected", 0)


def test_only_a_frozen_trial_takes_repairs():
    with pytest.raises(InputError, match="Only a frozen trial"):
        start(name="ramp-meter/speed-only").submit("")
    with pytest.raises(InputError, match="evalxrl plant"):
        start(name="ramp-meter/frozen-1")


def test_nothing_that_a_coder_can_reach_holds_the_faults():
    trial, other = start("rows"), start("rows", "datacenter/frozen-2")
    variant, toolbox = trial.variant(), Toolbox(trial)
    results = [
        toolbox.call("explain", {"method": "rows", "parameters": {"where": "mains_v < 0"}}),
        toolbox.call("explain", {"method": "oracle"}),
        toolbox.call("submit", {"repairs": variant.repaired["repairs.txt"] + "mask"}),
    ]
    files = [path for path in trial.workspace.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".md", ".py", ".txt"}
    seen = [trial.task(), trial.status().model_dump_json(), *(result.text for result in results)]
    seen += [path.read_text("utf-8") for path in files]
    secrets = [text for fault in variant.faults for text in (fault.line.strip(), fault.description)]
    assert not [secret for secret in [*secrets, "frozen-1"] if any(secret in text for text in seen)]
    # Apart from what is measured, two instances of a world have the same task.
    blank = [
        re.sub(r"```.*?```|is -[\d.]+", "", t.task(), count=2, flags=re.S) for t in (trial, other)
    ]
    assert blank[0] == blank[1]
    assert all(fault.description in start("oracle").task() for fault in variant.faults[:1])


@pytest.mark.needs("bwrap")
def test_a_method_has_the_broken_weights_alone_and_few_characters(spy):
    trial = start(spy, sandbox="bubblewrap", characters=300)
    result = trial.explain(spy)
    digest = trial.variant().instance.digest
    seen = ["/workspace/runs/agent.npz", "mean", "std", "parameters", digest, "None"]
    assert result.text.splitlines()[0].split() == seen
    assert len(result.text) <= 300 and result.data["tables"] == []


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("forks", [False, True])
def test_a_method_cannot_pass_its_budget_of_steps(spy, forks):
    trial = start(spy, sandbox="bubblewrap", simulator_steps=200)
    assert trial.explain(spy, {"steps": 200, "forks": forks}).ok
    assert "budget of 200" in trial.explain(spy, {"steps": 210, "forks": forks}).text
    assert trial.status().left == {"explain": 1}


def test_the_commands(cli, tmp_path):
    handle = cli("trial", "start", "inventory/frozen-1", "--budget", "explain=1").stdout.strip()
    assert "`explain` (calls: 1)" in cli("trial", "task", handle).stdout
    assert cli("trial", "submit", handle, "--repairs", "-", input="mend it").returncode == 2
    assert "--repairs FILE" in cli("trial", "submit", handle, input="").stderr
    reference = get_malfunction("inventory/frozen-1").variant().repaired["repairs.txt"]
    (tmp_path / "repairs.txt").write_text(reference, "utf-16")
    done = cli("trial", "submit", handle, "--repairs", tmp_path / "repairs.txt", "--json")
    verdict = json.loads(done.stdout)
    assert (verdict["score"], verdict["faults"][0].keys()) == (1, {"kind", "credit"})


def test_a_call_that_is_refused_for_its_form_is_free():
    trial = Trial.start(TrialSpec(malfunction=INSTANCE, arm="counterfactual", sandbox="process"))
    for parameters in ({"where": "-" * 100 + "step"}, {"versus": "damper=7"}):
        assert not trial.explain("counterfactual", parameters).ok
    assert not any(call.charged for call in trial.ledger())
