"""A newcomer's mistakes get a message that names the way out."""

import runpy
from pathlib import Path

import pytest

import evalxrl
from evalxrl.core.errors import InputError

FILE = Path(__file__).with_name("dock.py")
Dock, mended, shuttle = map(runpy.run_path(str(FILE)).get, ("Dock", "mended", "shuttle"))


class Model:
    def predict(self, observation):
        return 0, None


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: evalxrl.audit(Dock), r"'length'\. Give its arguments as JSON with --env-kwargs"),
        (
            lambda: evalxrl.compare(Dock, env_kwargs={"length": 3}, other_env=Dock),
            "On the other side: .* --other-env-kwargs",
        ),
        (lambda: evalxrl.audit(mended, Model()), "must be info:KEY"),
        (
            lambda: evalxrl.audit(mended, lambda info: info["is_success"], steps=1000),
            r"is_success is not in an episode, which has .*infos.*\(test_mistakes.py, line",
        ),
        (lambda: evalxrl.diagnose(mended, Model().predict), "give the model"),
        (lambda: evalxrl.explain(mended(), shuttle), "Name the method first"),
    ],
)
def test_the_message_names_the_way_out(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_folder_is_answered_with_its_witnesses(tmp_path):
    (tmp_path / "1-stalling.json").touch()
    with pytest.raises(InputError, match=r"Give one witness: .*1-stalling\.json"):
        evalxrl.replay(tmp_path)


def test_a_diagnosis_names_the_objective_that_it_chose_and_the_loop():
    env = Dock(3, faulty=True)
    report = evalxrl.diagnose(env, shuttle, episodes=4, steps=1000)
    assert report.inputs["objective"] == "info:is_success"
    assert "goes on for 12 steps at 0.5 a step" in report.findings[0].message
    assert evalxrl.replay(report.findings[0], env=env).holds
