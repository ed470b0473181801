"""Whole studies with a model: caps that all workers share, and cores that they take turns at."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client

import evalxrl
from evalxrl.core.errors import InputError
from evalxrl.llm.retries import Backoff
from evalxrl.study import worker

pytestmark = pytest.mark.needs("bwrap")

STUDY = {"malfunctions": "treasure-grid/myopia", "arms": "none,oracle", "coder": "compatible:m"}
STUDY |= {"repeats": 2, "limits": {"reply_tokens": 1000}}
REQUEST = 3000, 1000


def run_on_threads(out, jobs=1, **options):
    with ThreadPoolExecutor(jobs) as executor:
        return evalxrl.run(**{**STUDY, **options}, out=out, jobs=jobs, executor=executor)


def submits(provider, times):
    for _ in range(times):
        provider.calls("submit", used=REQUEST)


def test_a_study_stops_under_its_cap_with_no_false_zero_and_goes_on_when_raised(provider, tmp_path):
    submits(provider, 4)
    with pytest.raises(InputError, match=r"cap on tokens.*--max-tokens"):
        evalxrl.run(**STUDY, caps={"tokens": 14_000}, out=tmp_path, jobs=2)
    paid = len(provider.requests)
    assert 0 < paid * sum(REQUEST) <= 14_000
    assert sum(score.raw is not None for score in evalxrl.report(tmp_path).scores) == paid
    with pytest.raises(InputError, match="cap on tokens"):
        run_on_threads(tmp_path)  # Leaving the option out lifts nothing.
    report = run_on_threads(tmp_path, caps={"tokens": 30_000})
    assert (report.analysis.trials, len(provider.requests)) == (4, 4)
    assert report.to_dict()["bill"]["tokens"] == 4 * sum(REQUEST)
    copy = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy"))
    assert evalxrl.report(tmp_path, copy).to_dict()["bill"] == report.to_dict()["bill"]


def test_money_is_capped_and_a_model_with_no_price_is_refused(provider, tmp_path):
    with pytest.raises(InputError, match="No price is known"):
        run_on_threads(tmp_path, caps={"dollars": 5})
    submits(provider, 4)
    with pytest.raises(InputError, match="cap on dollars"):
        run_on_threads(tmp_path, coder="anthropic:claude-sonnet-4-6", caps={"dollars": 0.08})
    bill = evalxrl.report(tmp_path).to_dict()["bill"]["dollars"]
    assert 0 < bill == pytest.approx(len(provider.requests) * (3000 * 3 + 1000 * 15) / 1e6)
    assert bill <= 0.08


def test_a_refusal_is_free_and_a_time_out_counts_in_full(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(Backoff, "wait", lambda *_: 0)
    provider.fails(429)
    provider.script.append("hang")
    submits(provider, 1)
    limits = {"reply_tokens": 1000, "request_seconds": 1.5}
    run_on_threads(tmp_path, arms="none", repeats=1, limits=limits)
    lines = (tmp_path / "spending.jsonl").read_text().splitlines()
    most, refused, _, lost, _, used = (json.loads(line)["tokens"] for line in lines)
    assert (refused, lost, used) == (0, most, sum(REQUEST))


def test_all_trials_wait_at_once_while_one_computes(provider, tmp_path, monkeypatch):
    together, computing, most = threading.Barrier(4, timeout=120), set(), []

    def reply(shape):
        together.wait()
        return shape(("submit", {}), REQUEST)

    def require_room(*_):  # Called just before a trial starts, and just after it ends.
        computing.add(threading.get_ident())
        time.sleep(0.05)
        most.append(len(computing))
        computing.remove(threading.get_ident())

    provider.script += [(200, {}, reply)] * 4
    monkeypatch.setattr("evalxrl.study.cores.cpu_count", lambda: 1)
    monkeypatch.setattr(worker, "require_room", require_room)
    assert run_on_threads(tmp_path, jobs=4).analysis.trials == 4
    assert most == [1] * 8


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A real scheduler and two workers on loopback. Each worker has a home of its own, and
    the scheduler cannot import evalxrl."""
    contact = tmp_path / "scheduler.json"
    common = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", contact
    common += "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def launch(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *common, *options]
            process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        (shadow := tmp_path / "shadow").mkdir()
        (shadow / "evalxrl.py").write_text("raise ImportError('Not installed here.')")
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(shadow))
            scheduler, workers = launch("scheduler", "--port", "0"), []
        for number in range(2):
            with monkeypatch.context() as patch:
                patch.setenv("EVALXRL_HOME", str(tmp_path / f"home-{number}"))
                workers.append(launch("worker", "--nthreads", "1", "--no-nanny"))
        with Client(scheduler_file=contact, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, scheduler, workers


@pytest.mark.long
def test_a_cluster_that_loses_a_worker_gives_the_local_scores(cluster, tmp_path):
    address, _, workers = cluster
    options = {"malfunctions": "treasure-grid/myopia", "arms": "none,oracle", "repeats": 2}
    options["budgets"] = {"evaluate": 2}
    with ThreadPoolExecutor(1) as runner:
        running = runner.submit(evalxrl.run, **options, out=tmp_path / "far", scheduler=address)
        while not (running.done() or any(tmp_path.glob("home-0/data/in-flight/*/*/trial.json"))):
            time.sleep(0.05)
        assert not running.done()
        psutil.Process(workers[0].pid).kill()
        far = running.result(timeout=300)
    assert far.analysis.trials == 4
    assert far.scores == evalxrl.run(**options, out=tmp_path / "near", jobs=1).scores


@pytest.mark.long
def test_caps_hold_on_a_cluster_and_a_lost_scheduler_is_named(provider, cluster, tmp_path):
    address, scheduler, _ = cluster
    submits(provider, 4)
    where = {"out": tmp_path / "study", "scheduler": address}
    with pytest.raises(InputError, match="cap on tokens"):
        evalxrl.run(**STUDY, **where, caps={"tokens": 14_000})
    assert 0 < len(provider.requests) * sum(REQUEST) <= 14_000
    assert evalxrl.run(**STUDY, **where, caps={"tokens": 30_000}).analysis.trials == 4
    with pytest.raises(InputError, match="Lost the Dask scheduler"):
        evalxrl.run(out=tmp_path / "other", scheduler=address, progress=lambda *_: scheduler.kill())
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        evalxrl.run(out=tmp_path / "other", scheduler=address)


@pytest.mark.long
def test_a_dry_run_prices_the_study_and_then_uses_what_was_measured(provider, cli, tmp_path):
    def plan(*options):
        return json.loads(cli("run", *options, "--dry-run", "--json").stdout)

    model = "anthropic:claude-sonnet-4-6"
    guessed = plan("calls", "--coder", model, "--max-dollars", 50, "--out", tmp_path)
    assert 0.1 < guessed["dollars"] / guessed["trials"] < 2
    assert (guessed["most_dollars"], provider.requests) == (50, [])
    assert 0.1 < guessed["detectable_lift"] < 0.5
    submits(provider, 1)
    provider.fails(401)
    with pytest.raises(InputError, match="Finished trials are kept"):
        run_on_threads(tmp_path, coder=model)
    measured = plan(tmp_path)
    assert (measured["measured_on"], measured["tokens"]) == (1, 3 * sum(REQUEST))


def test_a_dry_run_needs_no_key_and_a_run_does(cli, tmp_path, monkeypatch):
    models = "anthropic:claude-sonnet-4-6,openai:gpt-5.5,google:gemini-2.5-pro"
    command = "run", "--coder", models, "--narrator", "openai:gpt-5.5", "--max-dollars", 50
    command += "--out", tmp_path / "study", "--json"
    with_keys = json.loads(cli(*command, "--dry-run").stdout)
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.delenv(name)
    assert json.loads(cli(*command, "--dry-run").stdout)["dollars"] == with_keys["dollars"] > 0
    with pytest.raises(InputError, match="Set ANTHROPIC_API_KEY"):
        run_on_threads(tmp_path / "study", coder=models)
    assert not (tmp_path / "study").exists()


def test_sampling_and_the_model_that_answered_are_recorded(provider, cli, tmp_path):
    (file := tmp_path / "study.toml").write_text('[sampling]\nreasoning_effort = "low"\n')
    study = {"malfunctions": STUDY["malfunctions"], "arms": "none", "coder": "compatible:alias"}
    options = [f"--{name}={value}" for name, value in study.items()]
    submits(provider, 1)
    done = cli("run", file, *options, "--repeats=1", "--temperature=0", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    attempt = json.loads(next(tmp_path.glob("trials/*.json")).read_text())["attempt"]
    sampling = {"temperature": 0, "reasoning_effort": "low"}
    assert (attempt["served_by"], attempt["sampling"]) == (["m"], sampling)
    assert sampling.items() <= provider.requests[0].items()
    with pytest.raises(InputError, match=r"sampling\.temperature was 0\.0 and is now 1"):
        evalxrl.run(file, **study, repeats=1, sampling={"temperature": 1}, out=tmp_path)


@pytest.mark.long
def test_the_probe_asks_freely_then_offers_a_choice_and_resumes(provider, cli, tmp_path):
    def says(text):
        def reply(shape):
            body = shape(None, REQUEST)
            body["choices"][0]["message"]["content"] = text
            return body

        provider.script.append((200, {}, reply))

    for text in ("The discount.", "Not 1 but **2**.", "No idea.", "I cannot tell."):
        says(text)
    command = "probe", "--coder=compatible:m", "--malfunctions=treasure-grid/myopia", "--repeats=2"
    command += "--jobs=1", "--out", tmp_path
    found = json.loads(cli(*command, "--json").stdout)["compatible:m"]
    guess = json.loads(next(tmp_path.glob("*.0.*.json")).read_text())
    assert (found["answered"], found["unanswered"]) == (1, 1)
    assert found["accuracy"] == (guess["options"][1] == "treasure-grid/myopia")
    assert (found["chance"], guess["recalled"]) == (1 / len(guess["options"]), "The discount.")
    first = json.dumps(provider.requests[0])
    assert "How performance is judged" in first and "one of these" not in first
    assert "myopia" not in json.dumps(provider.requests)
    assert "Replies with no choice: 1" in cli(*command).stdout
    assert len(provider.requests) == 4
