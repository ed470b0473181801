"""Real studies through the real command."""

import json
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import evalxrl

SMALL = "--malfunctions", "treasure-grid/myopia,checkpoints/repeat-credit", "--arms", "none,oracle"
SMALL += "--repeats", "1"


@pytest.fixture(scope="module")
def unbroken(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("study")
    done = cli("run", *SMALL, "--jobs", 1, "--out", out)
    assert done.returncode == 0, done.stderr
    return out, done.stdout


@pytest.fixture
def cold(monkeypatch, tmp_path):
    """An empty cache, so that equal scores come from equal training and not from a shared one."""
    monkeypatch.setenv("EVALXRL_HOME", str(tmp_path / "home"))


def start(out, *options):
    command = [sys.executable, "-m", "evalxrl", "run", *options, "--out", out]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def records(out):
    return {path: path.read_bytes() for path in out.glob("trials/*.json")}


def stop(runner, how):
    """Returns once the runner has gone, and its workers with it."""
    workers = psutil.Process(runner.pid).children()
    runner.send_signal(how)
    errors = runner.communicate(timeout=60)[1]
    alive = psutil.wait_procs(workers, timeout=0.1)[1]
    assert [w for w in alive if w.status() != psutil.STATUS_ZOMBIE] == []
    return errors


def await_record(out, runner):
    known = len(records(out))
    while len(records(out)) == known and runner.poll() is None:
        time.sleep(0.05)


def test_run_prints_the_table_and_the_path(cli, unbroken):
    out, printed = unbroken
    assert "95% interval" in printed
    assert "no evidence about LLMs or people" in " ".join(printed.split())
    assert "fewer than 6 malfunctions" in printed
    assert printed.endswith(f"Report: {out / 'report.html'}\n")
    from_csv = json.loads(cli("report", out / "scores.csv", "--json").stdout)
    assert (from_csv["trials"], from_csv["missing"]) == (4, 0)
    assert from_csv["groups"] == evalxrl.report(out).to_dict()["groups"]
    assert from_csv["report"] == str(out / "report-extract.html")


@pytest.mark.long
def test_two_jobs_killed_and_resumed_give_the_scores_of_one(cli, unbroken, tmp_path, cold):
    runner = start(out := tmp_path / "study", *SMALL, "--jobs", "2")
    await_record(out, runner)
    stop(runner, signal.SIGKILL)
    kept = records(out)
    assert 0 < len(kept) < 4
    assert cli("run", out, "--jobs", 2).returncode == 0
    assert kept.items() <= records(out).items()
    assert (out / "scores.csv").read_text() == (unbroken[0] / "scores.csv").read_text()


def test_ctrl_c_ends_quietly(tmp_path):
    runner = start(tmp_path, "tabular", "--coder", "noop", "--repeats", "50", "--jobs", "1")
    await_record(tmp_path, runner)
    errors = stop(runner, signal.SIGINT)
    assert runner.returncode == 130
    assert "the same command resumes" in errors
    assert "Traceback" not in errors


def test_a_dry_run_writes_nothing_and_bad_input_is_one_line(cli, tmp_path):
    shown = cli("run", *SMALL[:4], "--repeats", 3, "--dry-run", "--json", cwd=tmp_path)
    assert json.loads(shown.stdout)["trials"] == 12
    refused = cli("run", "--arms", "orakle", cwd=tmp_path)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
def test_a_study_survives_twenty_kills(cli, tmp_path, cold, monkeypatch):
    (study := tmp_path / "study.toml").write_text("repeats = 6\nbudgets.evaluate = 1")
    options = study, *SMALL[:4]
    assert cli("run", *options, "--jobs", 1, "--out", tmp_path / "whole").returncode == 0
    monkeypatch.setenv("EVALXRL_HOME", str(tmp_path / "other-home"))
    out, kept, moments = tmp_path / "killed", {}, random.Random(0)
    for kill in range(20):
        runner = start(out, *options, "--jobs", "2")
        if kill % 4 == 3:  # However slow the machine, some kills must fall among running trials.
            await_record(out, runner)
        time.sleep(moments.uniform(0, 0.5 if kill % 4 == 3 else 3))
        if runner.poll() is None:
            stop(runner, signal.SIGKILL)
        assert kept.items() <= (kept := records(out)).items()
    assert json.loads(cli("run", out, "--json").stdout)["missing"] == 0
    assert (out / "scores.csv").read_text() == (tmp_path / "whole/scores.csv").read_text()
    assert not list(tmp_path.glob("other-home/data/in-flight/*/*"))


def test_records_alone_give_the_same_scores_and_a_changed_one_is_caught(cli, unbroken, tmp_path):
    out = shutil.copytree(unbroken[0], tmp_path / "copy")
    path, record = next(
        (path, record)
        for path, text in records(out).items()
        if (record := json.loads(text))["submission"]
    )
    again = cli("rescore", out, "--sandbox=process", "--jobs=1", "--json")
    assert (again.returncode, json.loads(again.stdout)["trials"]) == (0, 4)
    assert (out / "rescored.csv").read_text() == (out / "scores.csv").read_text()
    record["submission"]["../outside.py"] = ""
    path.write_text(json.dumps(record))
    again = cli("rescore", out, "--sandbox=process", "--jobs=1")
    assert (again.returncode, "outside the project" in " ".join(again.stdout.split())) == (1, True)


@pytest.mark.long
@pytest.mark.needs("bwrap")
def test_a_full_disk_is_named_and_damages_nothing(unbroken, tmp_path):
    """On a real file system of 24 MB, which only this test's own processes can see."""
    whole, out = unbroken[0], tmp_path / "disk/study"
    out.parent.mkdir()
    script = f"""
        cp -r {whole} {out}; rm $(ls {out}/trials/*.json | head -1)
        cat /dev/zero > {out.parent}/filler
        run() {{ {sys.executable} -m evalxrl run {out} --jobs 1 >/dev/null; echo $?; }}
        run; truncate -s -1M {out.parent}/filler; run; rm {out.parent}/filler; run
        cmp {out}/scores.csv {whole}/scores.csv && ls -A {out} {out}/trials | grep -c part
    """
    disk = "--dev-bind", "/", "/", "--size", str(24 * 2**20), "--tmpfs", out.parent
    done = subprocess.run(["bwrap", *disk, "bash", "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["3", "2", "0", "0"], done.stderr
    assert "study.json: No space left on device" in done.stderr
    assert "is full: 1 MB are free" in done.stderr
    assert "Traceback" not in done.stderr
