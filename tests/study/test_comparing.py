"""Several inputs, fingerprints, extending a study, and the leaderboard."""

import json
import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import evalxrl
from evalxrl.core.errors import InputError
from evalxrl.core.fingerprints import imports_fingerprint
from evalxrl.study.leaderboard import verify_entries
from evalxrl.study.prepare import prepare
from evalxrl.study.provenance import fingerprints_of
from evalxrl.study.scores import Score, write_scores

PROTOCOL = """
malfunctions = ["treasure-grid/myopia", "checkpoints/repeat-credit"]
arms = ["none"]
repeats = 1
budgets.evaluate = 1
"""
METHOD = {
    "busiest-1.dist-info/METADATA": "Name: busiest\nVersion: 1\n",
    "busiest-1.dist-info/entry_points.txt": "[evalxrl.methods]\nbusiest = busiest",
    "busiest/__init__.py": "",
    "busiest/method.toml": 'summary = "Says one word."',
    "busiest/README.md": "It says one word.",
    "busiest/words.py": "WORD = 'discount'\n",
    "busiest/method.py": """
from busiest.words import WORD
from evalxrl.analysis.aim import Aim
from evalxrl.core.explanation import Explanation
from evalxrl.core.method import Method

METHOD = Method(Aim, lambda subject, settings, seed: Explanation(text=WORD))
""",
}


def saved(path, arms, **fields):
    rows = [
        Score(f"w/m{m}", "f", arm, 0, raw, **fields)
        for arm, values in arms.items()
        for m, raw in enumerate(values.tolist())
    ]
    write_scores(path, rows)
    return path


def test_inputs_are_paired_on_equal_seeds_only(tmp_path):
    none, rows, a, b = np.random.default_rng(0).random((4, 8))
    first = saved(tmp_path / "1.csv", {"none": none, "rows": rows}, seed=1)
    second = saved(tmp_path / "2.csv", {"a": a, "none": 1 - none}, seed=1)
    third = saved(tmp_path / "3.csv", {"b": b}, seed=2)
    report = evalxrl.report(first, second, third)
    assert report.lift["a"].p == pytest.approx(stats.ttest_rel(a, rows).pvalue)
    assert report.analysis.pairwise["a"]["none"].mean == pytest.approx((a - none).mean())
    assert (report.lift["b"].mean, report.analysis.unpaired) == (None, 8)
    text = " ".join(repr(report).split())
    assert "Not paired: 8 trials" in text and "In more than one input: 8 trials" in text
    other = evalxrl.report(first, second, baseline="a")
    assert other.lift["rows"].mean == pytest.approx((rows - a).mean())
    with pytest.raises(InputError, match=r"Unknown baseline 'row'\. Did you mean rows"):
        evalxrl.report(first, baseline="row")


@pytest.mark.parametrize("part", ["arm", "world", "prompt"])
def test_two_versions_are_not_pooled(tmp_path, part):
    arms, column = {"a": np.zeros(2)}, f"{part}_fingerprint"
    old, one, two = (
        saved(tmp_path / f"{seed}.csv", arms, seed=seed, **{column: version})
        for seed, version in enumerate(["", "1", "2"])
    )
    assert evalxrl.report(old, one).analysis.trials == 4
    with pytest.raises(InputError, match=f"two versions of .* {column} is 1 or 2"):
        evalxrl.report(one, two)


def test_a_fingerprint_follows_imports_and_ignores_comments_and_unused_modules(tmp_path):
    def after(name, text):
        (tmp_path / name).write_text(text)
        return imports_fingerprint([tmp_path / "main.py"], {"mine": tmp_path})

    after("main.py", "from . import near")
    after("near.py", "def f():\n    import mine.far")
    before = after("far.py", "X = 1")
    assert before == after("far.py", '"""Why."""\nX = 1  # One.') == after("unused.py", "Y = 1")
    assert before != after("far.py", "X = 2")


def test_budgets_change_the_prompts_fingerprint_alone():
    options = {"malfunctions": "treasure-grid/myopia", "arms": "highlights"}
    one, other = (
        fingerprints_of(next(prepare(None, options | {"budgets": b}, None)[0].plan.jobs()))
        for b in ({"explain": 1}, {"explain": 2})
    )
    assert [part for part in one if one[part] != other[part]] == ["prompt"]


def test_one_method_has_power_too(cli):
    options = "--methods=1", "--malfunctions=8", "--repeats=2", "--sizes=0.5", "--studies=5"
    rows = json.loads(cli("power", *options, "--json").stdout)
    assert [row["effect"] for row in rows] == ["lift", "harm"]


@pytest.fixture(scope="module")
def published(cli, tmp_path_factory):
    """The steps of CONTRIBUTING.md, on a protocol of two small malfunctions."""
    root = tmp_path_factory.mktemp("published")
    for name, text in {**METHOD, "results/small-v1.toml": PROTOCOL}.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    manual = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")
    steps = re.findall(r"```sh\n(.*?)```", manual.partition("## Submitting")[2], re.DOTALL)[0]
    steps = steps.replace("run frozen-v1", "run results/small-v1.toml").replace("frozen", "small")
    path = os.pathsep.join([str(root), os.environ.get("PYTHONPATH", "")])

    def run(*words):
        return cli(*words, cwd=root, env={**os.environ, "PYTHONPATH": path})

    for program, *words in (shlex.split(line, comments=True) for line in steps.splitlines()):
        if program == "cp":
            shutil.copytree(root / words[1], root / words[2])
        else:
            assert (done := run(*words)).returncode == 0, done.stdout + done.stderr
    return root, run


@pytest.mark.needs("bwrap")
def test_a_new_method_joins_a_published_study_and_the_leaderboard(published, page):
    results = published[0] / "results"
    old, new = (
        {path.name: path.read_bytes() for path in results.glob(f"small-v1/{entry}/trials/*")}
        for entry in ("search", "busiest")
    )
    assert old.items() < new.items() and (len(old), len(new)) == (2, 4)
    page.goto((results / "leaderboard.html").as_uri())
    assert page.inner_text("h2") == "small-v1: coder search, open access"
    assert sorted(page.locator("tbody th").all_inner_texts()) == ["busiest", "none (control)"]
    assert page.inner_text("tr:has(th:has-text('none')) td:last-child") == "search"
    score = evalxrl.report(results / "small-v1/busiest").analysis.arms["busiest"].score.mean
    assert page.inner_text("tr:has(th:text('busiest')) td").startswith(f"{score:.2f}")


@pytest.mark.needs("bwrap")
def test_a_changed_method_cannot_go_on_but_a_commented_one_can(published):
    root, run = published
    more = "run", "results/small-v1/busiest", "--repeats=2", "--dry-run", "--json"
    (root / "busiest/words.py").write_text("WORD = 'reward'\n")
    refused = run(*more)
    assert (refused.returncode, "a change to the arm 'busiest'" in refused.stderr) == (2, True)
    (root / "busiest/words.py").write_text("WORD = 'discount'  # As before.\n")
    assert json.loads(run(*more).stdout)["to_run"] == 4


@pytest.mark.needs("bwrap")
def test_entries_that_do_not_match_are_refused(published, tmp_path):
    def entry(name):
        return shutil.copytree(published[0] / "results/small-v1/search", tmp_path / name)

    (tmp_path / "small-v1.toml").write_text(PROTOCOL)
    (tmp_path / "small-v2.toml").write_text(PROTOCOL + "seed = 1")
    entry("small-v2/seed"), entry("smal-v1/place")
    next(entry("small-v1/gap").glob("trials/*")).unlink()
    scores = evalxrl.report(table := entry("small-v1/table")).scores
    write_scores(table / "scores.csv", [replace(score, raw=0.987) for score in scores])
    (entry("small-v1/record") / "scores.csv").unlink()
    record = json.loads((path := next(tmp_path.glob("*/record/trials/*"))).read_text())
    record["attempt"]["verdict"]["raw"] = 0.987
    path.write_text(json.dumps(record))
    board = verify_entries(tmp_path, "process", 1, lambda *_: None)
    reasons = {
        "smal-v1/place": "Did you mean small-v1",
        "small-v1/gap": "1 of its trials have no score",
        "small-v1/record": "which says 0.987",
        "small-v1/table": "scores.csv does not match",
        "small-v2/seed": "seed was 1 and is now 0",
    }
    assert (board.standings, board.refused.keys()) == ([], reasons.keys())
    assert all(reason in board.refused[name] for name, reason in reasons.items()), board.refused


def test_a_misspelt_ready_study_gets_its_name():
    with pytest.raises(InputError, match="Did you mean frozen-small-v1"):
        prepare("frozen-small", {}, None)
