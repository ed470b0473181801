import json
import threading
import time
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from scipy import stats

import evalxrl
from evalxrl.adapters.subjects import load_subject
from evalxrl.analysis.shift import Cause
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.subject import Policy
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.paired import Change
from evalxrl.diagnosis.registry import get_check
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.transplant import transplanted

SMALL = {"episodes": 8, "steps": 4000}


def alarms(report):
    return [each.kind for each in report.findings if each.is_alarm]


def test_the_interval_is_students():
    before, after = np.random.default_rng(0).normal(size=(2, 9))
    change = Change.of(before, after)
    assert (change.low, change.high) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )


def test_a_healthy_agent_gets_its_return_its_reliance_and_no_alarm(agents):
    heard = []
    report = evalxrl.diagnose(agents.cartpole, agents.balance, tell=heard.append, **SMALL)
    assert (report.mean_return, report.findings) == (100, [])
    assert heard[0].startswith("Mean return 100")
    assert next(iter(report.reliance)) == "pole_angular_velocity"


def test_wrong_wiring_is_found_by_undoing_it(agents):
    report = evalxrl.diagnose(agents.cartpole, agents.backwards, **SMALL)
    assert alarms(report) == ["action-mismatch"]
    assert report.findings[0].evidence["after"] == 100


def test_unscaled_actions(agents):
    report = evalxrl.diagnose(agents.wide_pendulum, agents.swing_unscaled, **SMALL)
    assert alarms(report) == ["action-scale"]


def test_a_policy_that_needs_its_randomness():
    # Two cells look alike, and need opposite moves.
    class Corridor(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.at = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.at += action == (self.at == 4)
            return np.zeros(1, np.float32), -1.0, self.at == 9, False, {}

    policy = Policy(
        lambda seen: np.zeros((len(seen), 1), int),
        lambda seen, rng: (rng.random((len(seen), 1)) < 0.26).astype(int),
    )
    report = evalxrl.diagnose(Corridor, policy, horizon=60, episodes=400, steps=1000)
    assert alarms(report)[0] == "sampling-mode"


def test_a_stuck_policy(agents):
    report = evalxrl.diagnose(agents.cartpole, agents.always_left, episodes=8, steps=20_000)
    assert alarms(report) == ["stuck-policy"]


@pytest.mark.long
def test_a_low_discount_is_told_from_a_bad_learner():
    def hover(state):
        return 1 if state // 2 % 6 < 2 else 4

    kinds = [
        alarms(evalxrl.diagnose("evalxrl/TreasureGrid-v0", hover, gamma=g, **SMALL))
        for g in (0.3, 0.99)
    ]
    assert kinds == [["short-sighted"], ["undertrained"]]


@pytest.mark.long
def test_a_reward_that_omits_a_party():
    options = {"env_kwargs": {"malfunction": "speed-only"}, "objective": "sum:objective"}
    report = evalxrl.diagnose("evalxrl/RampMeter-v0", lambda _: 0, **options, **SMALL)
    assert {each.family for each in report.findings if each.is_alarm} == {"reward"}
    (omitted,) = [each.evidence for each in report.findings if "cost" in each.evidence]
    assert omitted == {"name": "queue", "cost": pytest.approx(-report.mean_objective)}
    assert report.mean_return == 100


def test_rare_failures_come_with_their_seeds_and_what_they_share(agents):
    (found,) = [
        f
        for f in evalxrl.diagnose(agents.Lottery, lambda _: 1, **SMALL).findings
        if f.kind == "rare-failure"
    ]
    cold = [seed for seed in range(200) if agents.Lottery().reset(seed=seed)[0][1] <= -1.5]
    assert sorted(found.evidence["seeds"]) == cold
    assert "start with warmth" in found.message


def test_it_says_when_it_cannot_tell():
    report = evalxrl.diagnose("MountainCar-v0", lambda _: 1, horizon=20, **SMALL)
    assert (alarms(report), report.findings[0].kind) == ([], "cannot-tell")


def logged(env, policy, path, episodes=12):
    rows = ["Episode;Step;x;v;angle;spin;Action;Reward"]
    for episode in range(episodes):
        observation, step, done = env.reset(seed=episode)[0], 0, False
        while not done:
            after, reward, *ends, _ = env.step(action := policy(observation))
            rows.append(";".join(map(str, [episode, step, *observation, action, reward])))
            observation, step, done = after, step + 1, any(ends)
    path.write_text("Site logs\r\n\r\n" + "\r\n".join(rows), "utf-8-sig")
    return path


@pytest.mark.long
def test_a_difference_in_the_logs_is_weighed_by_its_cost(agents, tmp_path):
    def top(gains):
        logs = logged(agents.seen_through(gains), agents.balance, tmp_path / "logs.csv")
        return evalxrl.diagnose(agents.cartpole, agents.balance, logs=logs, **SMALL).findings[0]

    costly, harmless = top([1, 1, 1, -1]), top([-1, 1, 1, 1])
    assert (costly.kind, costly.evidence["names"]) == ("sensor-mismatch", ["pole_angular_velocity"])
    assert not harmless.is_alarm


def test_healthy_logs_raise_no_alarm_without_the_policy(agents, tmp_path):
    logs = logged(agents.cartpole(), agents.balance, tmp_path / "logs.csv")
    header = "cart_position;cart_velocity;pole_angle;pole_angular_velocity"
    logs.write_text(logs.read_text("utf-8-sig").replace("x;v;angle;spin", header))
    assert alarms(evalxrl.diagnose(agents.cartpole, logs=logs, **SMALL)) == []


def test_two_choices_that_deployment_exchanges_are_brought_into_the_simulator(agents):
    subject = load_subject(agents.cartpole, agents.balance)
    shift = SimpleNamespace(observed=SimpleNamespace(command_names=("action",)))
    cause = Cause("swap", ("action",), side="command", details={"levels": (0.0, 1.0)})
    seen = np.float32([[0, 0, 0.1, 0], [0, 0, -0.1, 0]])
    assert transplanted(subject, cause, shift)(seen, 0).tolist() == [[0], [1]]


def test_seconds_hold_where_no_step_is_taken(agents):
    report = evalxrl.diagnose(agents.cartpole, Policy(lambda _: time.sleep(600)), seconds=1)
    assert report.stopped == "out of time"
    assert "No fault" not in str(report)


def test_logs_beyond_the_simulators_range_with_a_policy_that_has_memory(agents, tmp_path):
    def policy(_):
        return 1

    policy.reset = lambda: None
    weather = np.random.default_rng(0).normal([0, 6], size=(60, 2))
    rows = np.column_stack([np.arange(60), weather, np.ones(60)])
    np.savetxt(logs := tmp_path / "logs.txt", rows, header="episode wind warmth action")
    case = Case.load(Request(env=agents.Lottery, policy=policy, logs=logs, horizon=5, episodes=4))
    (found,) = get_check("logged-readings").run(case)
    assert "leave the range that the simulator gives: warmth" in found.message


def test_an_objective_that_random_play_never_reports(agents):
    class Endurance(gymnasium.Wrapper):
        def step(self, action):
            *rest, truncated, _ = self.env.step(action)
            return *rest, truncated, {"lasted": 1.0} if truncated else {}

    env = Endurance(agents.cartpole())
    case = Case.load(Request(env=env, policy=agents.balance, objective="sum:lasted", episodes=4))
    assert "lasted" not in case.random.signals
    with pytest.raises(UnavailableError, match="not sums of numbers in info"):
        list(get_check("omissions").run(case))


def test_a_witness_never_names_half_of_what_it_came_from():
    """Or it would replay on another lake, or without the normalizer, and seem to be mended."""
    names = {"env": "FrozenLake-v1", "policy": "model.zip"}
    source = Request(**names, env_kwargs={"desc": ["SF", "HG"]}, normalizer="norm.pkl").source
    assert (source.env, source.policy) == ("FrozenLake-v1", "model.zip")
    for lake in (np.array(["SF", "HG"]), [np.array(["S", "G"])]):
        source = Request(**names, env_kwargs={"desc": lake}, normalizer=object()).source
        assert (source.env, source.env_kwargs, source.policy) == (None, {}, None)


def test_logs_alone(agents, tmp_path):
    logs = logged(agents.seen_through([1, 0, 1, 1]), agents.always_left, tmp_path / "logs.csv")
    report = evalxrl.diagnose(logs=logs)
    assert alarms(report) == ["dead-sensor", "stuck-policy"]
    assert report.findings[0].evidence["names"] == ["v"]
    assert evalxrl.replay(report.findings[0].witness).holds


def test_the_same_seed_and_budget_give_the_same_findings(agents):
    first, second = (evalxrl.diagnose(agents.cartpole, agents.always_left, **SMALL) for _ in "12")
    assert first.model_dump() == second.model_dump()


def test_ctrl_c_keeps_what_was_found(agents):
    def interrupt(news):
        if not isinstance(news, str):
            raise KeyboardInterrupt

    report = evalxrl.diagnose(agents.cartpole, agents.backwards, tell=interrupt, **SMALL)
    assert (report.stopped, alarms(report)) == ("interrupted", ["action-mismatch"])


@pytest.mark.parametrize(
    ("how", "message"), [("raises", "the motor is on fire"), ("hangs", "hangs"), ("nan", "NaN")]
)
def test_a_failing_environment_is_named(agents, how, message):
    with pytest.raises(InputError, match=message):
        evalxrl.diagnose(agents.Failing, agents.balance, env_kwargs={"how": how}, timeout=0.3)


def test_an_environment_that_cannot_be_copied(agents):
    env = agents.cartpole()
    env.lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be copied"):
        evalxrl.diagnose(env, agents.balance)


def test_a_policy_of_the_wrong_shape(agents):
    with pytest.raises(InputError, match=r"shape|3 numbers"):
        evalxrl.diagnose(agents.cartpole, agents.three_numbers)


def test_a_retired_id_and_a_cut_off_file(cli, named, tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04" + bytes(50))
    for env, policy, words in (
        ("LunarLander-v2", named("balance"), "LunarLander-v3"),
        ("CartPole-v1", "cut.zip", "cut.zip"),
    ):
        result = cli("diagnose", "--env", env, "--policy", policy, cwd=tmp_path)
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert words in result.stderr


def test_from_the_command_to_a_page_and_a_test_for_ci(cli, named, tmp_path, page):
    arguments = ["--env", named("cartpole"), "--policy", named("backwards"), "--steps", 2000]
    names = "--feature-names", "a,b,<script>alert(1)</script>,d"
    result = cli("diagnose", *arguments, *names, "--json", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert (result.returncode, report["findings"][0]["kind"]) == (1, "action-mismatch")
    assert {"mean_return", "skipped"} <= report.keys()

    replay = ["replay", report["witnesses"][0], "--check"]
    assert cli(*replay, cwd=tmp_path).returncode == 1
    assert cli(*replay, "--policy", named("balance"), cwd=tmp_path).returncode == 0

    page.goto((tmp_path / "evalxrl-diagnosis/report.html").as_uri())
    assert "<script>alert(1)</script>" in page.inner_text("body")
    for given in arguments[:4]:
        assert given in page.inner_text(".inputs")
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
