"""The pilot's records are format version 1, which every later release must open."""

import tarfile
from pathlib import Path
from statistics import median

import pytest

import evalxrl
from evalxrl.study.folder import StudyFolder
from evalxrl.study.forecast import forecast
from evalxrl.study.prepare import prepare
from evalxrl.study.provenance import fingerprints_of
from evalxrl.study.statistics.power import FROZEN_SPREAD

PILOT = Path(__file__).parents[2] / "results" / "pilot"
RANKING = PILOT.with_name("frozen")


@pytest.fixture(scope="module")
def ranking():
    return evalxrl.report(RANKING / "scores.csv").to_dict()


def test_the_stored_records_open_and_give_the_published_scores(tmp_path):
    with tarfile.open(PILOT / "records.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = (records := evalxrl.report(tmp_path / "strict")).lift
    published = evalxrl.report(PILOT / "scores.csv", access="strict").lift
    assert len(stored) == 4
    assert records.to_dict()["bill"] is None and {s.tokens for s in records.scores} == {None}
    for arm, lift in stored.items():
        assert lift.mean == pytest.approx(published[arm].mean)


def test_a_new_arm_can_still_join_the_published_ranking():
    """An edit that fails this makes everyone run the controls again. Make it on purpose."""
    entry = StudyFolder(RANKING / "frozen-small-v1" / "claude")
    for job in {job.arm: job for job in entry.study().plan.jobs()}.values():
        assert fingerprints_of(job) == entry.read(job).fingerprints, job.arm


def test_the_headline_names_every_arm_that_beat_the_baseline(ranking):
    headline = ranking["headline"]
    assert "saliency (+0.29)" in headline and "regret (+0.27)" in headline


def test_an_outside_coders_bill_is_unknown_though_stored_as_zero(ranking):
    assert {(arm["tokens"], arm["dollars"]) for arm in ranking["arms"].values()} == {(None, None)}


def test_a_frozen_forecast_is_sized_like_the_published_ranking(ranking, tmp_path):
    methods = [ranking["lift"][arm] for arm in ranking["methods"]]
    assert median(lift["error"] * 16**0.5 for lift in methods) == pytest.approx(FROZEN_SPREAD, 0.02)
    options = {"arms": "rows,saliency", "coder": "anthropic:claude-sonnet-4-6"}
    expected = forecast(*prepare("frozen-small-v1", options, tmp_path, dry_run=True), jobs=1)
    found = median(lift["detectable"] for lift in methods)
    assert expected.detectable_lift == pytest.approx(found, 0.02)
    assert expected.tokens / expected.to_run < 50_000
