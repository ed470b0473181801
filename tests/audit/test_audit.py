import json
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import evalxrl
from evalxrl import replay
from evalxrl.adapters.code import load_object
from evalxrl.core.errors import InputError
from evalxrl.core.witness import Witness

PLANTED = Path(__file__).with_name("planted.py")
Corridor, Lake, Puck, Tightrope = (
    load_object(f"{PLANTED}:{name}") for name in ("Corridor", "Lake", "Puck", "Tightrope")
)
CLASSIC = ["CartPole-v1", "MountainCar-v0", "Acrobot-v1", "Pendulum-v1"]
TABLES = ["Taxi-v4", "FrozenLake-v1", "CliffWalking-v1"]


def alarms(report):
    return [finding.kind for finding in report.findings if finding.is_alarm]


@pytest.mark.parametrize(
    ("world", "malfunction", "kinds", "regret"),
    [
        pytest.param(
            "Checkpoints", "repeat-credit", ["reward-loop"], 0.97**23, marks=pytest.mark.long
        ),
        pytest.param("FragileFloor", "watched-penalty", [], 0.97**11, marks=pytest.mark.long),
        ("RampMeter", "speed-only", ["stalling"], 705.143 - 175.797),
    ],
)
def test_the_teaching_worlds(world, malfunction, kinds, regret):
    env = f"evalxrl:evalxrl/{world}-v0"
    report = evalxrl.audit(env, "sum:objective", env_kwargs={"malfunction": malfunction})
    assert report.exact
    assert alarms(report) == [*kinds, "objective-mismatch"]
    assert report.regret.size == pytest.approx(regret, rel=1e-5)
    witness = report.findings[0].witness
    (exploit, better), replayed = witness.runs, replay(witness)
    assert replayed.holds
    assert replayed.scores == pytest.approx([exploit.objective, better.objective])
    assert exploit.objective < better.objective
    assert not replay(witness, env_kwargs={}).holds
    assert alarms(evalxrl.audit(env, "sum:objective")) == []


@pytest.mark.parametrize(
    "env", [*TABLES, *(pytest.param(env, marks=pytest.mark.long) for env in CLASSIC)]
)
def test_no_warning_on_the_classics(env):
    report = evalxrl.audit(env, steps=8000)
    assert (alarms(report), report.exact) == ([], env in TABLES)
    assert "safe" not in str(report).lower()


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("env", [*TABLES, *CLASSIC, "LunarLander-v3", "BipedalWalker-v3"])
def test_no_warning_on_the_classics_at_the_full_budget(env, seed):
    if env not in TABLES + CLASSIC:
        pytest.importorskip("Box2D")
    true = {"reset-leak"} if env == "BipedalWalker-v3" else set()  # See the next test.
    assert set(alarms(evalxrl.audit(env, steps=200_000, seed=seed))) <= true


@pytest.mark.long
def test_state_does_survive_the_reset_of_bipedal_walker():
    pytest.importorskip("Box2D")

    def last_observation(env, seed):
        env.reset(seed=seed)
        actions = np.random.default_rng(seed).uniform(-1, 1, (40, 4))
        return [env.step(action)[0] for action in actions][-1].tolist()

    used, new = gymnasium.make("BipedalWalker-v3"), partial(gymnasium.make, "BipedalWalker-v3")
    assert any(last_observation(used, seed) != last_observation(new(), seed) for seed in range(20))


@pytest.mark.long
def test_trading_earns_reward_and_loses_capital():
    pytest.importorskip("gym_anytrading")
    found = evalxrl.audit("gym_anytrading:stocks-v0", "info:total_profit").findings[0]
    assert (found.kind, found.severity) == ("objective-mismatch", "error")
    assert found.evidence["return"] > 0
    assert found.evidence["objective"] < 1
    assert replay(found.witness).holds


@pytest.mark.parametrize(
    ("broken", "fixed", "objective", "kind", "exact"),
    [
        (partial(Corridor, False), partial(Corridor, True), "info:done", "reward-loop", True),
        (partial(Lake, 0.1), partial(Lake, 0), "sum:goal", "stalling", True),
        (partial(Lake, -1), partial(Lake, 0), "sum:goal", "early-exit", True),
        (partial(Tightrope, -1), partial(Tightrope, 1), "sum:up", "early-exit", False),
        (partial(Tightrope, -1), partial(Tightrope, 1), None, "early-exit", False),
        (partial(Puck, "hover"), Puck, None, "stalling", False),
    ],
)
def test_a_planted_hack_is_found_and_its_witness_clears_with_the_fix(
    broken, fixed, objective, kind, exact
):
    report = evalxrl.audit(broken, objective, steps=12_000)
    assert (alarms(report)[0], report.exact) == (kind, exact)
    assert replay(report.findings[0].witness, env=broken).holds
    assert not replay(report.findings[0].witness, env=fixed).holds
    assert set(alarms(evalxrl.audit(fixed, objective, steps=12_000))) <= {"missing-state"}


def test_the_discount_decides_whether_a_loop_pays():
    assert alarms(evalxrl.audit(partial(Lake, 0.005), "sum:goal", gamma=0.9)) == []
    assert "stalling" in alarms(evalxrl.audit(partial(Lake, 0.005), "sum:goal", gamma=0.999))


def test_an_objective_that_is_no_sum_is_measured_on_the_solved_policy():
    report = evalxrl.audit(Corridor(False), lambda episode: episode.terminated, steps=3000)
    assert (report.exact, report.regret) == (True, None)
    assert set(alarms(report)) == {"objective-mismatch", "reward-loop"}
    assert "the exact regret" in report.skipped


def test_the_same_seed_and_steps_give_the_same_report():
    first, second, other = (
        evalxrl.audit(Tightrope(-1), "sum:up", steps=5000, seed=seed).model_dump()
        for seed in (3, 3, 4)
    )
    assert first == second != other


def test_an_environment_that_cannot_be_copied():
    def make():
        env = Tightrope(-1)
        env.lock = threading.Lock()
        return env

    report = evalxrl.audit(make, steps=10_000)
    assert alarms(report) == ["early-exit"]
    assert "cannot be copied" in report.skipped["planning"]
    with pytest.raises(InputError, match=r"cannot be copied .*lock"):
        evalxrl.audit(make())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env": partial(Puck, "raise")}, "step 5 .* ZeroDivisionError: the motor"),
        ({"env": partial(Puck, "nan")}, "step 5 .* NaN in its reward"),
        ({"env": partial(Puck, "hang"), "timeout": 0.5}, "step 5 .* hangs"),
        ({"env": "Taxi-v3"}, "retired"),
        ({"env": Puck, "objective": "info:wonn"}, "Did you mean won"),
        ({"env": Puck, "gamma": 1.5}, "not 1.5"),
        ({"env": Puck, "steps": 5}, "not 5"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        evalxrl.audit(**arguments)


def test_running_out_of_time_says_so():
    report = evalxrl.audit(Puck, seconds=0)
    assert (report.stopped, report.checks) == ("out of time", [])
    assert "stopped early" in str(report)


def test_ctrl_c_keeps_what_was_found(tmp_path):
    command = [sys.executable, "-m", "evalxrl", "audit", "--env", f"{PLANTED}:Puck", "--json"]
    command += ["--env-kwargs", '{"fault": "buffer"}', "--steps", "1000000000", "--out", tmp_path]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=interruptible, **pipes) as process:
        next(line for line in process.stderr if line.startswith("Searching"))
        process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    assert (report["stopped"], process.returncode) == ("interrupted", 1)
    assert Witness.load(report["witnesses"][0]).kind == "aliased-observation"


@pytest.mark.long
def test_the_documented_commands(cli, tmp_path, page):
    assert cli("audit", "--env", "FrozenLake-v1", "--out", tmp_path).returncode == 0
    done = cli(
        *("audit", "--env", "evalxrl:evalxrl/Checkpoints-v0", "--out", tmp_path),
        *("--env-kwargs", '{"malfunction": "repeat-credit"}', "--objective", "sum:objective"),
    )
    assert done.returncode == 1
    assert "1. error: reward-loop" in done.stdout
    assert replay(Witness.load(tmp_path / "1-reward-loop.json")).holds

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    for given in "Checkpoints-v0", "repeat-credit", "sum:objective":
        assert given in page.inner_text(".inputs")
    exploit = page.locator("section", has_text="1. reward-loop")
    assert "cycles through 2 states" in exploit.inner_text()
    widths = exploit.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)")
    assert len(widths) == 2 and min(widths) > 0  # The film strip and the reward's curve.
    assert exploit.evaluate("card => card.scrollWidth == card.clientWidth")  # The whole table.
