"""The runner's bookkeeping, with stand-ins for the trials."""

import errno
import json
import os
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import evalxrl
from evalxrl.coders.base import Attempt
from evalxrl.core.errors import InputError
from evalxrl.core.pool import LocalPool
from evalxrl.harness.records import Cost, HarnessError, Verdict
from evalxrl.llm.errors import ProviderError
from evalxrl.llm.usage import Usage
from evalxrl.study.prepare import prepare
from evalxrl.study.scratch import scratch_folder
from evalxrl.study.settings import SHIPPED
from evalxrl.study.spending import Caps, Journal

OPTIONS = {"malfunctions": "treasure-grid/myopia", "arms": "none,oracle", "repeats": 2}
SPENT = Cost(calls=1, evaluations=0, explanations=0, cpu_seconds=0, seconds=0)
VERDICT = Verdict(score=0.5, raw=0.5, status="ok", post=1, broken=0, clean=2, floor=0, spent=SPENT)


class Bench:
    """Plays both the harness and the coder. Each try takes the next of `errors`, if any."""

    needs_sandbox = False

    def __init__(self, out):
        self.out, self.errors, self.started, self.roots = out, [], [], []

    def start(self, spec, root):
        self.roots.append(root)
        self.started.append(spec)
        return self

    def repair(self, trial, seed):
        if self.errors and (error := self.errors.pop(0)):
            raise error
        return Attempt(verdict=VERDICT, usage=Usage(dollars=1))

    def ledger(self):
        return []

    def status(self):
        return SimpleNamespace(paragraph="")

    def submission(self):
        return {}

    def run(self, *study, **options):
        with ThreadPoolExecutor(1) as executor:
            options = options if study else {**OPTIONS, "out": self.out, **options}
            return evalxrl.run(*study, **options, jobs=1, executor=executor)

    def files(self):
        return {path: path.read_bytes() for path in self.out.rglob("*.json")}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path / "study")
    monkeypatch.setattr("evalxrl.harness.trial.Trial", bench)
    monkeypatch.setattr("evalxrl.study.worker.get_coder", lambda *_: bench)
    return bench


def test_a_failure_is_retried_and_stays_on_the_bill(bench):
    bench.errors = [ProviderError("overloaded", usage=Usage(dollars=0.25))]
    scores = bench.run().scores
    assert [(s.raw, s.dollars) for s in scores] == [(0.5, 1.25), (0.5, 1), (0.5, 1), (0.5, 1)]
    assert [root.exists() for root in bench.roots] == [False] * 5


def test_a_trial_that_keeps_failing_is_missing_and_a_resume_runs_only_it(bench):
    failure = HarnessError("no\nluck")
    bench.errors = [failure, None, None, None, failure, failure]
    report = bench.run()
    assert [(s.score, s.status) for s in report.scores] == [(None, "missing")] + [(0.5, "ok")] * 3
    assert "Lost 1 trial to: HarnessError: no luck" in repr(report)
    assert [s.raw for s in bench.run(bench.out).scores] == [0.5] * 4
    assert bench.started[6:] == bench.started[:1]


def test_a_refused_key_stops_the_study_at_once(bench):
    bench.errors = [None, ProviderError("The key was refused.", retryable=False)]
    with pytest.raises(InputError, match=r"The key was refused\.\nFinished trials are kept"):
        bench.run()
    statuses = [score.status for score in evalxrl.report(bench.out).scores]
    assert statuses == ["ok", "missing", "not-run", "not-run"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 5}, "seed was 0 and is now 5"),
        ({"arms": "none"}, r"arms was \[none, oracle\] and is now \[none\]"),
        ({"coder": "noop"}, r"coders was \[search\] and is now \[noop\]"),
        ({"budgets": {"explain": 1}}, "budgets.explain was 20 and is now 1"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(bench, options, message):
    bench.run()
    before = bench.files()
    with pytest.raises(InputError, match=message):
        bench.run(**options)
    assert bench.files() == before


def test_a_second_runner_is_refused(bench):
    study, folder = prepare(None, OPTIONS, bench.out)
    with folder.claim(study), pytest.raises(InputError, match="Another runner"):
        bench.run()
    assert bench.started == []


def test_scores_from_elsewhere_are_not_overwritten(bench):
    bench.out.mkdir()
    (bench.out / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match="but no study"):
        bench.run()
    assert [path.read_text() for path in bench.out.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("text", "message"), [("{", "is damaged"), (json.dumps({"format": 99}), "has format 99")]
)
def test_an_unreadable_record_is_named(bench, text, message):
    bench.run()
    (record := next((bench.out / "trials").iterdir())).write_text(text)
    with pytest.raises(InputError, match=f"{record.name} {message}"):
        bench.run()


def test_a_worker_that_dies_takes_no_other_task_with_it():
    with LocalPool() as pool:
        dying, healthy = pool.submit(os._exit, 1), pool.submit(os.getpid)
        assert isinstance(dying.exception(), BrokenExecutor)
        worker = healthy.result()
        assert pool.submit(os.getpid).result() == worker != os.getpid()


def test_a_killed_workers_trial_is_cleared_and_a_live_one_is_not():
    with LocalPool() as pool, scratch_folder() as live:
        program = (
            "import os\nfrom evalxrl.study.scratch import *\nwith scratch_folder(): os._exit(1)"
        )
        pool.submit(exec, program, {}).exception()
        assert len([path for path in live.parent.iterdir() if path.is_dir()]) >= 2
        orphans = [path for path in live.parent.iterdir() if path.is_dir() and path != live]
        with scratch_folder():
            assert live.exists() and not all(path.exists() for path in orphans)


def test_a_disk_that_fills_during_a_trial_gives_no_score_and_keeps_the_bill(bench, monkeypatch):
    def repair(*_):
        monkeypatch.setattr("evalxrl.harness.cache.LEAST_ROOM", 2**60)
        return Attempt(verdict=VERDICT, usage=Usage(dollars=1))

    bench.repair = repair
    with pytest.raises(InputError, match="is full"):
        bench.run()
    first = evalxrl.report(bench.out).scores[0]
    assert (first.raw, first.dollars, len(bench.started)) == (None, 1, 1)


def test_a_condition_changes_only_its_own_arm(bench, tmp_path):
    (path := tmp_path / "s.toml").write_text("[conditions.few]\nbudgets.explain = 1\nimages = true")
    bench.run(path, **{**OPTIONS, "arms": "oracle,oracle@few", "repeats": 1}, out=bench.out)
    plain, changed = bench.started
    budgets = plain.budgets.model_copy(update={"explain": 1})
    assert changed == plain.model_copy(update={"budgets": budgets, "images": True})
    assert list(bench.run(bench.out).analysis.ablations) == ["oracle@few"]
    with pytest.raises(InputError, match="Unknown condition 'many'"):
        bench.run(arms="oracle@many")


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.toml")))
def test_every_ready_study_can_be_planned(name, tmp_path):
    study, _ = prepare(name, {"coder": "noop"}, tmp_path)
    assert "none" in study.plan.arms and len(list(study.plan.jobs())) == study.plan.size > 30


def test_the_journal_survives_a_torn_line_and_counts_a_killed_run_in_full(tmp_path):
    def journal():
        return Journal(tmp_path / "spending.jsonl", Caps(tokens=100))

    sixty = Usage(input_tokens=60)
    assert [journal().reserve(ticket, sixty, 60) for ticket in "ab"] == ["granted", "wait"]
    journal().settle("a", Usage(input_tokens=10))
    assert journal().reserve("b", sixty, 60) == "granted"
    with (tmp_path / "spending.jsonl").open("a") as file:
        file.write('{"ticket": "b", "tok')
    journal().write_off()
    assert (journal().reserve("c", sixty, 60), journal().total()) == ("tokens", (70, 0))


def test_more_arms_or_repeats_run_only_the_new_trials(bench):
    bench.run()
    kept = {path: text for path, text in bench.files().items() if path.name != "study.json"}
    bench.run(arms="none,oracle,checklist", repeats=3)
    report = bench.run(bench.out, arms="summary")
    assert len(bench.started) == report.analysis.trials == 4 * 3
    assert kept.items() < bench.files().items()
    with pytest.raises(InputError, match="repeats was 3 and is now 2"):
        bench.run(bench.out, repeats=2)


@pytest.mark.parametrize("writes", [0, 2, 5, 6])  # The settings, a trial, the scores, the page.
def test_after_a_full_disk_a_rerun_writes_the_scores(bench, monkeypatch, writes):
    room = iter(range(writes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("os.fsync", fsync)
        with pytest.raises(InputError, match=r"Cannot write .*: No space left"):
            bench.run()
    assert bench.run().path.exists()
    assert [score.raw for score in evalxrl.report(bench.out / "scores.csv").scores] == [0.5] * 4
