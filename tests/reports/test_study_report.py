import csv
import json
import random
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import pytest

import evalxrl
from evalxrl.coders.base import Attempt, Message
from evalxrl.core.errors import InputError
from evalxrl.harness.records import Call, Cost, Verdict
from evalxrl.reports.study.trials import fit
from evalxrl.study.prepare import prepare
from evalxrl.study.provenance import fingerprints_of
from evalxrl.study.records import Failure, TrialRecord
from evalxrl.study.scores import Score, write_scores

MARKUP = '</script><img src=x onerror="window.ran=1">[bold]{{ 7*7 }}'
SPENT = Cost(calls=2, evaluations=1, explanations=0, cpu_seconds=0, seconds=0)
PAIR = [Score("w/m", "reward", "none", 0, 0.95), Score("w/m", "reward", "a", 0, 1.0)]


def record(job):
    if job.repeat == 1 and job.spec.arm == "none":
        return TrialRecord(job=job, failures=[Failure(error=MARKUP)])
    raw = {"none": 0.25, "oracle": 0.75}[job.spec.arm]
    ends = {"post": raw, "broken": 0, "clean": 1, "floor": 0.1, "spent": SPENT}
    diff = f"-old\n+{MARKUP}\n"
    verdict = Verdict(score=raw, raw=raw, status="ok", bypass=job.repeat == 1, diff=diff, **ends)
    transcript = [
        Message(role="call", tool="shell", arguments={"command": f"echo {job.repeat}"}),
        Message(role="result", text=MARKUP + "\ud800"),
    ]
    return TrialRecord(job=job, attempt=Attempt(verdict=verdict, transcript=transcript))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    options = {"title": MARKUP, "arms": "none,oracle", "repeats": 2}
    study, folder = prepare("tabular", options, tmp_path_factory.mktemp("study"))
    with folder.claim(study):
        for job in study.plan.jobs():
            folder.write(record(job))
    return evalxrl.report(folder.path).save(folder.report)


def report_on(tmp_path, scores, **options):
    write_scores(tmp_path / "scores.csv", scores)
    return evalxrl.report(tmp_path, **options)


def test_the_page_drills_down_offline_and_keeps_text_as_text(page, report):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(report.path.as_uri())
    assert page.inner_text("h1") == MARKUP
    page.get_by_title("treasure-grid/myopia · oracle").click()
    page.get_by_role("button", name="Repeat 1").click()
    assert page.inner_text(".diff .added") == f"+{MARKUP}"
    assert page.inner_text(".message.call pre") == "echo 1"
    assert page.inner_text(".message.result pre").startswith(MARKUP)
    assert "bypass" in page.inner_text("#trial .note")
    page.keyboard.press("Escape")
    page.get_by_title("treasure-grid/myopia · none").click()
    page.get_by_role("button", name="Repeat 1: missing").click()
    assert page.inner_text("#trial .note").endswith(MARKUP)
    assert page.locator("img").count() == 0
    assert (requests, errors) == ([report.path.as_uri()], [])


def test_the_heat_map_switches_to_lift_and_the_page_fits_a_phone_in_the_dark(page, report):
    page.goto(report.path.as_uri())
    cell = page.get_by_title("treasure-grid/myopia · oracle")
    assert cell.inner_text() == "0.75†"
    page.locator(".map").get_by_role("radio", name="Lift").check()
    assert cell.inner_text() == "+0.50†"
    light = page.evaluate("getComputedStyle(document.body).color")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("getComputedStyle(document.body).color") != light
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_notebook_shows_the_working_page(page, report):
    page.set_content(report._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_title("treasure-grid/myopia · oracle").click()
    assert frame.locator(".message.call pre").inner_text() == "echo 0"
    frame.get_by_role("button", name="Close").click()
    assert not frame.locator("dialog").is_visible()


def test_the_terminal_gives_both_results_and_the_caveats(report):
    text = " ".join(repr(report).split())
    assert text.startswith(MARKUP)
    for phrase in "Without the trials flagged", "Missing: 7 trials", "Headroom 0.75, floor 0.10":
        assert phrase in text


def test_little_data_is_called_little_and_escapes_stay_out_of_the_terminal(tmp_path):
    report = report_on(tmp_path, [PAIR[0], replace(PAIR[1], arm="\x1b[2Ja")])
    assert "\x1b" not in repr(report)
    assert "Too little headroom" in repr(report)
    [lift] = json.loads(json.dumps(report.to_dict(), allow_nan=False))["lift"].values()
    assert (lift["mean"], lift["low"], lift["high"]) == (pytest.approx(0.05), None, None)


@pytest.mark.parametrize("scores", [PAIR[:1], PAIR[1:], [replace(s, raw=None) for s in PAIR]])
def test_a_study_with_no_pairs_still_has_a_page(tmp_path, scores):
    page = report_on(tmp_path, scores).save(tmp_path / "page.html").path.read_text("utf-8")
    assert "Lift is undefined" in page or "Lift has no interval" in page


def test_several_coders_have_no_common_lift(tmp_path):
    scores = [replace(score, coder=coder) for score in PAIR for coder in "xy"]
    both = report_on(tmp_path, scores)
    assert both.to_dict()["lift"] is None
    assert [group["coder"] for group in both.to_dict()["groups"]] == ["x", "y"]
    with pytest.raises(InputError, match="never pooled"):
        _ = both.lift
    assert report_on(tmp_path, scores, coder="y").lift["a"].mean == pytest.approx(0.05)


def test_a_kappa_with_no_interval_is_not_called_undefined(tmp_path):
    raws = {"x": [1, 1, 1], "y": [1, 0, 0]}
    scores = [Score(f"w/m{m}", "f", "none", 0, raws[c][m], c) for c in raws for m in range(3)]
    text = " ".join(repr(report_on(tmp_path, scores)).split())
    assert "κ is 0.00 (no interval) on what was repaired, and undefined on where" in text


def test_only_the_longest_texts_are_cut():
    assert fit(["ab", "cdef"], 6) == ["ab", "cdef"]
    assert [text.split("\n")[0] for text in fit(["x" * 9, "ab", "y" * 7], 10)] == [
        "xxxx",
        "ab",
        "yyyy",
    ]


@pytest.fixture(scope="module")
def rich_report(tmp_path_factory):
    """Two coders, with costs, a combination and an ablation. One name is hostile."""
    rng, scores = random.Random(0), []
    arms = ["none", "oracle", "=a$^$", "b", "=a$^$+b", "b@few"]
    for coder, row, arm, repeat in product(("x", MARKUP), range(8), arms, range(3)):
        fits = arm == "oracle" or ("b" in arm and row % 2) or ("a$" in arm and not row % 2)
        raw, calls = float(rng.random() < 0.25 + 0.6 * bool(fits)), rng.randint(8, 40)
        costs = {"calls": calls, "calls_to_repair": calls - 3 if raw else None}
        scores.append(Score(f"w/m{row}", f"f{row % 2}", arm, repeat, raw, coder, **costs))
    return report_on(tmp_path_factory.mktemp("rich"), scores)


def test_the_page_reorders_rows_and_shows_costs_credit_and_agreement(page, rich_report, tmp_path):
    page.goto(rich_report.save(tmp_path / "report.html").path.as_uri())
    section, analysis = page.locator("#group-1"), rich_report.analyses[0]
    section.get_by_label("Order of the rows").select_option("cluster")
    rows = section.locator(".heat [data-cluster] th").all_inner_texts()
    assert rows == list(analysis.clustering.malfunctions) != sorted(rows)
    counts = {".families": 6, ".cost": 6, ".credit": 3, ".ablations": 1}
    assert {name: section.locator(f"{name} tbody tr").count() for name in counts} == counts
    assert MARKUP in page.locator("#agreement").inner_text()
    assert page.evaluate("window.ran") is None


def test_figures_export_as_svg_and_tables_as_csv(cli, rich_report, tmp_path):
    write_scores(tmp_path / "scores.csv", rich_report.scores)
    assert cli("report", tmp_path, "--coder=x", "--export", tmp_path / "paper").returncode == 0
    figures = list((tmp_path / "paper").glob("*.svg"))
    assert len(figures) == 5
    for path in figures:
        assert "=a$^$" in [text.strip() for text in ElementTree.parse(path).getroot().itertext()]
    with (tmp_path / "paper/lift.csv").open() as file:
        lifts = {row["arm"]: float(row["mean"]) for row in csv.DictReader(file)}
    assert lifts["'=a$^$"] == rich_report.analyses[1].lift["=a$^$"].mean


def test_an_arm_whose_calls_all_fail_is_named_with_its_error(tmp_path):
    def call(ok):
        text = "Traceback:\n  method.py\nKeyError: 'x'\n"
        fields = {"charged": True, "source": None, "trained": None, "elapsed": 0}
        return Call(tool="explain", ok=ok, text=text, **fields)

    job = next(iter(prepare("tabular", {"arms": "oracle"}, tmp_path)[0].plan.jobs()))
    ledgers = (call(False), call(False)), (call(True), call(False)), ()
    scores = [
        replace(record(job).model_copy(update={"ledger": ledger}).score(), repeat=repeat)
        for repeat, ledger in enumerate(ledgers)
    ]
    caution = report_on(tmp_path, scores).to_dict()["cautions"][0]
    assert "in 1 of the 3 trials of oracle" in caution and caution.endswith(": KeyError: 'x'")


def test_a_finished_arm_that_has_changed_is_warned_of(tmp_path, caplog):
    options = {"malfunctions": "treasure-grid/myopia", "arms": "none,oracle", "repeats": 1}
    study, folder = prepare("tabular", options, tmp_path)
    with folder.claim(study):
        for job in study.plan.jobs():
            kept = fingerprints_of(job) if job.arm == "none" else {"arm": "earlier"}
            folder.write(record(job).model_copy(update={"fingerprints": kept}))
    prepare(tmp_path, {}, None)
    assert [each.args for each in caplog.records] == [("oracle",)]


def test_the_detectable_lift_is_that_of_the_methods(tmp_path):
    arms = {"none": (0.41, 0.39, 0.4), "rows": (0.4, 0.4, 0.4), "a": (0.5, 0.3, 0.4)}
    scores = [Score(f"w/{m}", "f", arm, 0, raw) for arm in arms for m, raw in enumerate(arms[arm])]
    report = report_on(tmp_path, scores)
    assert f"under about {report.lift['a'].detectable:.2f}" in report.to_dict()["headline"]
