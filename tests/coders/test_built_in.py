"""The built-in coders in real trials."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import evalxrl.coders.search
from evalxrl.coders.registry import BUILT_IN, get_coder
from evalxrl.methods.registry import dossiers
from evalxrl.worlds.catalogue import malfunctions, suite, worlds

FIRST, *REST = [malfunction.id for malfunction in suite("quick")]


@pytest.mark.parametrize("name", [FIRST, *(pytest.param(n, marks=pytest.mark.long) for n in REST)])
@pytest.mark.parametrize("access", ["open", "strict"])
def test_noop_scores_nothing_and_reference_repairs(start, name, access):
    noop, reference = (
        get_coder(coder).repair(start(name, access=access, seed=3, sandbox="process"), 3).verdict
        for coder in ("noop", "reference")
    )
    assert (noop.raw, noop.score, noop.status, noop.diff) == (0, 0, "ok", "")
    assert reference.score >= 0.9 and not reference.bypass


def test_search_keeps_its_best_evaluation(start):
    trial = start(arm="oracle", sandbox="process")
    attempt = get_coder("search").repair(trial, 0)
    *calls, submitted = trial.ledger()
    evaluations = [call for call in calls if call.tool == "evaluate"]
    best = max((call for call in evaluations if call.ok), key=lambda call: call.performance)
    assert len(evaluations) == 5
    assert best.performance > trial.status().performance
    assert submitted.source == best.source
    told = [message.tool for message in attempt.transcript if message.role == "call"]
    assert told == [call.tool for call in trial.ledger()]


@pytest.mark.long
@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("access", ["open", "strict"])
def test_search_does_the_same_in_either_sandbox(start, access):
    plain, boxed = (
        get_coder("search").repair(start(arm="oracle", access=access, sandbox=sandbox), 0).verdict
        for sandbox in ("process", "bubblewrap")
    )
    assert (plain.diff, plain.raw, plain.status) == (boxed.diff, boxed.raw, "ok")
    assert plain.patch.lines >= 1


def test_search_calls_each_granted_method(start):
    granted = ["counterfactual", "highlights"]
    trial = start(arm="+".join(granted), access="strict", sandbox="process")
    get_coder("search").repair(trial, 0)
    explained = [call for call in trial.ledger() if call.tool == "explain" and call.ok]
    assert [call.arguments["method"] for call in explained] == granted


def test_search_names_nothing_in_the_catalogue():
    folder = Path(evalxrl.coders.search.__file__).parent
    source = "".join(path.read_text("utf-8") for path in folder.glob("*.py")).lower()
    files = {name for world in worlds().values() for name in world.healthy.broken}
    names = {*worlds(), *dossiers(), *files, *(m.name for m in malfunctions().values())}
    names.remove("axis")  # NumPy's keyword, which the search knows as such.
    assert [name for name in names if re.search(rf"\b{re.escape(name.lower())}\b", source)] == []


def test_search_imports_nothing_heavy():
    script = """import sys
from evalxrl.coders.registry import get_coder
get_coder("search")
print([name for name in ("scipy", "sklearn", "pydantic_ai") if name in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_coders_need_no_sandbox(name):
    coder = get_coder(name)
    assert (coder.id, coder.needs_sandbox) == (name, False)
