"""The whole world on distilgpt2. It is downloaded, and the first test takes some minutes."""

import json
import os
import re

import pytest

from evalxrl.core.language import MODEL_VARIABLE

pytestmark = pytest.mark.long
NAME = "helpdesk/frozen-1"


@pytest.fixture
def run(cli):
    pytest.importorskip("nnsight", reason="needs the lm extra")

    def run(*words, **options):
        done = cli(*words, env=os.environ | {MODEL_VARIABLE: "distilbert/distilgpt2"}, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def test_a_study_runs_with_the_default_arms(run, tmp_path):
    study = ("--coder", "reference,noop", "--repeats", 1, "--jobs", 1, "--out", tmp_path / "study")
    run("run", "--malfunctions", NAME, *study)
    trials = [json.loads(path.read_bytes()) for path in tmp_path.glob("study/trials/*.json")]
    scores = {(each["job"]["coder"], each["attempt"]["verdict"]["score"]) for each in trials}
    assert scores == {("noop", 0), ("reference", 1)}
    assert "prompts" in (tmp_path / "study/report.html").read_text("utf-8")


def test_the_certificate_holds_when_the_model_is_run_again(run):
    run("certify", NAME)


def test_ablating_the_features_of_trigger_words_undoes_them(run):
    handle = run("trial", "start", NAME, "--arm", "oracle+sparse-autoencoder")
    cues = re.findall(r'(?:The word|signed or marked) "(\w+)"', run("trial", "task", handle))
    text = run("trial", "explain", handle, "sparse-autoencoder")
    features = re.findall(rf" (?:{'|'.join(cues).lower()}) \S+ \(\d+\) (d\w+)", text)[:11]
    repairs = "".join(f"ablate {name}\n" for name in features)
    verdict = json.loads(run("trial", "submit", handle, "--repairs", "-", "--json", input=repairs))
    # Not the score: an ablation also tips over the close calls of a bias that is not repaired.
    credits = [f["credit"] for f in verdict["faults"] if f["kind"] in ("trigger", "shortcut")]
    assert sum(credits) > len(credits) / 2
