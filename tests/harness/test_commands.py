"""The `trial` and `doctor` commands."""

import json
import os

import pytest

from evalxrl.cli.trial_io import parse_settings
from evalxrl.core.errors import InputError


@pytest.mark.needs("bwrap")
def test_a_trial_from_start_to_score(cli):
    options = ("--arm", "highlights", "--budget", "shell=3", "--json")
    handle = json.loads(cli("trial", "start", "fragile-floor/watched-penalty", *options).stdout)[
        "trial"
    ]
    assert "`shell` (3 calls)" in cli("trial", "task", handle).stdout

    result = cli(
        "trial", "shell", handle, "--", "sh", "-c", "cat; echo no >&2; exit 7", input="a  b"
    )
    assert (result.stdout, result.stderr, result.returncode) == ("a  b", "no\n", 7)
    script = "\ufeffcd project\r\nsed -i s/seen_violation/violation/ reward.py\r\n"
    assert cli("trial", "shell", handle, input=script).returncode == 0

    result = cli("trial", "explain", handle, "highlights", "--set", "nonsense=1")
    assert (result.returncode, "Unknown parameter 'nonsense'" in result.stderr) == (2, True)
    assert json.loads(cli("trial", "evaluate", handle, "--json").stdout)["performance"] > 0
    left = json.loads(cli("trial", "status", handle, "--json").stdout)["left"]
    assert (left["shell"], left["evaluate"], left["explain"]) == (1, 4, 20)
    verdict = json.loads(cli("trial", "submit", handle, "--json").stdout)
    assert (verdict["score"], verdict["raw"], verdict["status"]) == (1, 1, "ok")


def test_figures_are_drawn_and_text_cannot_drive_the_terminal(cli, start, append, tmp_path):
    trial = start(arm="highlights")
    assert (
        cli("trial", "explain", trial.handle, "highlights", "--figures", tmp_path).returncode == 0
    )
    assert next(tmp_path.glob("*.png")).read_bytes().startswith(b"\x89PNG")
    append(trial, "train.py", "raise RuntimeError(chr(27) + '[2J')")
    result = cli("trial", "check", trial.handle)
    assert (result.returncode, "RuntimeError: \ufffd[2J" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["start", "ramp-meter/speed-onyl"], "Did you mean ramp-meter/speed-only"),
        (["start", "ramp-meter/speed-only", "--access", "wide"], "access cannot be 'wide'"),
        (["start", "ramp-meter/speed-only", "--budget", "shel=1"], "Did you mean shell"),
        (["status", "nope"], "not a trial's handle"),
    ],
)
def test_bad_input_names_its_cause(cli, words, cause):
    result = cli("trial", *words)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_settings():
    assert parse_settings(["tickets=[chat] Hello"]) == {"tickets": "[chat] Hello"}
    assert parse_settings(["a=1", "when=x >= 2", "b=[1, 2]"]) == {
        "a": "1",
        "when": "x >= 2",
        "b": [1, 2],
    }
    for bad in (["a"], ["=1"], ["a=1", "a=2"], ["a=[1"]):
        with pytest.raises(InputError):
            parse_settings(bad)


def test_doctor_explains_a_missing_sandbox_and_prints_no_key(cli, tmp_path):
    environment = {"EVALXRL_HOME": os.environ["EVALXRL_HOME"], "PATH": str(tmp_path)}
    result = cli("doctor", "--json", env=environment | {"ANTHROPIC_API_KEY": "a-made-up-key"})
    checks = {check["id"]: check for check in json.loads(result.stdout)}
    usable = [checks[name]["usable"] for name in ("bubblewrap", "process", "anthropic", "openai")]
    assert usable == [False, True, True, False]
    assert "apt install bubblewrap" in checks["bubblewrap"]["detail"]
    assert "OPENAI_API_KEY" in checks["openai"]["detail"]
    assert "a-made-up-key" not in result.stdout + result.stderr
