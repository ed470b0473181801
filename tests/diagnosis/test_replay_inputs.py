"""What a replay takes from its witness, and what from the caller."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import evalxrl
from evalxrl.core.errors import InputError
from evalxrl.diagnosis.request import Request

FILE = Path(__file__).with_name("dock.py")
Dock, mended, shuttle = map(runpy.run_path(str(FILE)).get, ("Dock", "mended", "shuttle"))
FAULTY = {"env": f"{FILE}:Dock", "env_kwargs": {"length": 3, "faulty": True}}


def docks(episode):
    return episode.terminated


@pytest.fixture(scope="module")
def witness():
    findings = evalxrl.audit(**FAULTY, objective=docks, steps=1000).findings
    return next(each.witness for each in findings if each.is_alarm)


@pytest.mark.parametrize(
    "env",
    [mended, mended(), f"{FILE}:mended", partial(Dock, faulty=False), partial(Dock, 3, False)],
)
def test_an_environment_that_brings_its_own_arguments_gets_no_stored_ones(witness, env):
    assert not evalxrl.replay(witness, env=env, objective=docks).holds


@pytest.mark.parametrize("env", [Dock, f"{FILE}:Dock", lambda **kwargs: Dock(**kwargs)])
def test_one_that_takes_the_stored_arguments_gets_them(witness, env):
    assert evalxrl.replay(witness, env=env, objective=docks).holds


def test_a_live_objective_must_be_given_again(witness, tmp_path):
    with pytest.raises(InputError, match=r"live objective\. Give it again.*objective=\.\.\."):
        evalxrl.replay(witness.save(tmp_path / "witness.json"))


def test_a_comparison_asks_for_its_live_policy_and_other_side():
    report = evalxrl.compare(**FAULTY, policy=shuttle, other_env=mended, episodes=4)
    witness = next(each.witness for each in report.findings if each.kind == "return-change")
    with pytest.raises(InputError, match="live other_env"):
        evalxrl.replay(witness, policy=shuttle)
    with pytest.raises(InputError, match="live policy"):
        evalxrl.replay(witness, other_env=mended)
    assert evalxrl.replay(witness, policy=shuttle, other_env=mended).holds
    witness = witness.model_copy(update={"arguments": {"live": ["normalizer"]}})
    with pytest.raises(InputError, match="live normalizer"):
        evalxrl.replay(witness, policy=shuttle, other_env=mended)


def test_numpy_numbers_are_stored():
    request = Request(env="A-v0", env_kwargs={"size": np.int64(3)}, horizon=np.int64(9))
    source = request.source
    assert (source.env, source.env_kwargs, source.horizon) == ("A-v0", {"size": 3}, 9)
