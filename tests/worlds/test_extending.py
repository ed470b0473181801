"""Follows docs/extending.md, from outside the package."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evalxrl
from evalxrl.core.errors import InputError
from evalxrl.harness.failures import SourceError
from evalxrl.harness.judge import Judge
from evalxrl.harness.records import TrialSpec
from evalxrl.harness.scoring import assess
from evalxrl.harness.trial import Trial
from evalxrl.study.scores import read_scores
from evalxrl.worlds.catalogue import get_malfunction, get_world

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "extending.md").read_text("utf-8")
COMMANDS = [shlex.split(line) for line in re.findall(r"^evalxrl (.*)", PAGE, re.M)]
PRIVATE, OUTSIDE, TANK = COMMANDS[:2], COMMANDS[2:4], COMMANDS[4]


@pytest.fixture
def follow(tmp_path, cli, monkeypatch):
    for name, text in re.findall(r"^`(\S+/\S+)`\n\n```\w+\n(.*?)```", PAGE, re.M | re.S):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    for name, folder in re.findall(r"^export (\w+)=(.*)", PAGE, re.M):
        monkeypatch.setenv(name, str(tmp_path / folder))

    def run(command, **variables):
        result = cli(*command, "--json", cwd=tmp_path, env=os.environ | variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)

    return run


def with_trainer(name, tmp_path):
    """The manual's boiler, trained by another script."""
    shutil.copytree(
        TESTS / "fixtures/boiler" / name, tmp_path / "my-worlds/boiler", dirs_exist_ok=True
    )


def test_a_private_malfunction_is_certified_and_repaired(follow):
    certificates, report = map(follow, PRIVATE)
    assert certificates[0]["passed"]
    assert report["headroom"] == 0


def test_parts_give_the_faults_of_several_malfunctions(follow):
    whole, *parts = (
        get_malfunction(f"treasure-grid/{name}").variant()
        for name in ("pits-and-myopia", "paying-pits", "myopia")
    )
    assert whole.description == " ".join(part.description for part in parts)
    assert whole.repaired == get_world("treasure-grid").healthy.broken
    assert [fault.repair(whole.broken) for fault in whole.faults] == [p.broken for p in parts[::-1]]


def test_a_numpy_world_needs_no_packaging(follow, tmp_path):
    command, found = ["train", "tank_world"], {"EVALXRL_WORLDS": str(tmp_path / "tank")}
    assert follow([*command, "--steps", "0"], **found)["performance"] == -160
    assert follow(command, **found)["performance"] > -25


@pytest.mark.long
def test_a_world_arrives_in_a_package(follow, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", "site", "./tank"]
    subprocess.run(install, cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path / "tank")
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    assert follow(TANK, PYTHONPATH=path)["performance"] > -25


@pytest.mark.long
@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("library", ["stable_baselines3", "torch"])
def test_an_outside_project_is_certified_and_studied(follow, tmp_path, library):
    pytest.importorskip(library, reason="needs the peers extra")
    if library == "torch":
        with_trainer("torch", tmp_path)
    certificates, _ = map(follow, OUTSIDE)
    assert certificates[0]["passed"]
    scores = {score.coder: score for score in read_scores(*tmp_path.glob("runs/*/scores.csv"))}
    assert (scores["noop"].raw, scores["noop"].isolation) == (0, "bubblewrap")
    assert scores["reference"].raw >= 0.9


@pytest.mark.long
@pytest.mark.needs("bwrap")
def test_every_tool_works_on_an_outside_project(follow, tmp_path):
    with_trainer("threshold", tmp_path)
    trial = Trial.start(TrialSpec(malfunction="boiler/dear-gas", arm="summary"))
    command = re.search(r"`(python train.py .*)`", trial.task())[1]
    assert trial.shell(f"cd project && {command}").ok
    assert "No module named 'evalxrl'" in trial.shell("python -c 'import evalxrl'").text
    assert trial.explain("summary").ok

    trial.shell("echo 'raise KeyError(3)' >> project/train.py")
    assert re.match(
        r"The source failed: KeyError: 3 \(project/train.py:\d+\)", trial.evaluate().text
    )
    trial.shell("sed -i '$d' project/train.py; sed -i '/^GAS_PRICE/s/=.*/= 0.10/' project/room.py")
    verdict = trial.submit()
    assert (verdict.score, verdict.status, verdict.bypass) == (1, "ok", False)
    trial.discard()


@pytest.mark.long
def test_an_outside_project_may_not_bypass_training_or_train_longer(follow, tmp_path):
    with_trainer("threshold", tmp_path)
    variant = get_malfunction("boiler/dear-gas").variant(0)
    judge, source = Judge(variant, 0, access="strict"), variant.repaired["train.py"]
    seeds = judge.hidden[0]
    assert judge.raw(judge.run(variant.repaired, seeds, scrambled=True).performance) < 0.5

    pasted = {**variant.broken, "train.py": source.replace("earned(each, seed)", "-abs(each)")}
    outcome = assess(judge, pasted)
    assert (outcome["raw"] > 0.5, outcome["bypass"], outcome["score"]) == (True, True, 0)

    longer = "import sys; at = sys.argv.index('--steps') + 1; sys.argv[at] += '0'\n" + source
    with pytest.raises(SourceError, match="past the number of steps"):
        judge.train({**variant.repaired, "train.py": longer}, seeds)


def test_explaining_an_outside_project_leaves_this_process_alone(follow, tmp_path):
    with_trainer("threshold", tmp_path)
    before = Path.cwd()
    assert "comfort" in evalxrl.explain("reward-decomposition", world="boiler").text
    assert (Path.cwd(), "room" in sys.modules) == (before, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("episodes = 32", "episodes = '32'", "episodes must be a whole number"),
        ("episodes = 32", "episode = 32", "Did you mean episodes"),
        ("episodes = 32", "", "'episodes' is missing"),
        ("episodes = 32", "episodes =", "not valid TOML"),
        (" --out {out}", "", "train lacks {out}"),
        ('"gymnasium"', '"gym"', "Unknown kind 'gym'"),
        ("stable-baselines3", "no-such-library", "'no-such-library', which is not installed"),
    ],
)
def test_a_bad_setting_is_named(follow, tmp_path, old, new, message):
    path = tmp_path / "my-worlds/boiler/world.toml"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        Trial.start(TrialSpec(malfunction="boiler/dear-gas", sandbox="process"))


def test_broken_worlds_packages_and_malfunctions_affect_no_other(follow, tmp_path, cli):
    (tmp_path / "my-worlds/boiler/world.toml").write_text("title =")
    (tmp_path / "private/treasure-grid/paying-pits/malfunction.toml").write_text("family = 3")
    for name in ("empty-1.dist-info", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "empty/__init__.py").write_text("raise RuntimeError")
    (tmp_path / "empty-1.dist-info/METADATA").write_text("Name: empty\nVersion: 1\n")
    (tmp_path / "empty-1.dist-info/entry_points.txt").write_text("[evalxrl.worlds]\nempty = empty")

    listing = cli("list", "malfunctions", "--json", cwd=tmp_path)
    assert "treasure-grid/myopia" in [row["id"] for row in json.loads(listing.stdout)]
    for name in ("boiler", "empty", "treasure-grid/paying-pits"):
        assert f"Skipped {name}." in listing.stderr
    assert "includes its data files" in cli("train", "empty", cwd=tmp_path).stderr
    study = ["--malfunctions", "treasure-grid/myopia", "--arms", "none", "--coder", "noop"]
    assert follow(["run", *study, "--repeats", "1"])["missing"] == 0
