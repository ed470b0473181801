"""A diagnosis from start to end: the return, each check in turn, and a few ranked findings."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pydantic import Field

from evalxrl.adapters.logs import Logs, load_logs
from evalxrl.core.errors import InputError
from evalxrl.core.explanation import Bars, Series
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import amounts, counted, number
from evalxrl.core.rollout import following
from evalxrl.diagnosis import checks, log_checks
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import Rerun, discover
from evalxrl.diagnosis.meter import Meter
from evalxrl.diagnosis.objectives import SUCCESS_KEYS, LastInfo
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.result import Result, Runner, Tell

CHECKS = discover(checks.__name__)
PREVIEWED_STEPS = 20_000


class Diagnosis(Result):
    mean_return: float | None = None
    """None without a policy, or logs that hold rewards."""
    returns: list[float] = Field(default_factory=list)
    random_return: float | None = None
    mean_objective: float | None = None
    training_return: float | None = None
    """Of the last training episodes, exploration included, where the policy's file holds it."""
    reliance: dict[str, float] = Field(default_factory=dict)

    @property
    def opening(self) -> str:
        if self.mean_return is None:
            return "No return was measured."
        spread = f"{number(self.mean_return)} ± {number(float(np.std(self.returns)))}"
        episodes = counted(len(self.returns), "episode")
        text = f"Mean return {spread} (standard deviation) over {episodes}."
        for words, value in (
            ("Random play earns", self.random_return),
            ("At the end of training it earned", self.training_return),
            ("On the objective it scores", self.mean_objective),
        ):
            text += "" if value is None else f" {words} {number(value)}."
        return text

    @property
    def details(self) -> list[str]:
        if not (relied := amounts(self.reliance, sign="")):
            return []
        return [f"Relies on (how far replacing a feature moves the action): {relied}."]

    def reliance_bars(self) -> Bars:
        relied = dict(list(self.reliance.items())[:12])
        return Bars(
            title="What the agent relies on",
            axis="how far replacing the feature moves the action",
            labels=list(relied),
            series=[Series(name="reliance", values=list(relied.values()))],
        )


def diagnose(request: Request, tell: Tell) -> Diagnosis:
    if request.env is not None:
        meter = Meter(request.time_limit)
        return diagnose_case(Case.load(request, meter), request, tell, meter)
    if request.logs is None or request.policy is not None or request.objective is not None:
        raise InputError(
            "Name an environment with --env. Only --logs can be diagnosed without one."
        )
    return _diagnose_logs(load_logs(request.logs, columns=request.columns), request, tell)


def diagnose_case(
    case: Case,
    request: Request | None = None,
    tell: Tell = lambda _: None,
    meter: Meter | None = None,
) -> Diagnosis:
    """`request` is where the case came from, for the witnesses."""
    result = Diagnosis()
    case.found, meter = result.findings, meter or Meter(None)
    with Runner(result, request or Request(), tell) as runner, meter.deadline():
        if case.has_policy:
            _preview(case, tell)
            if key := _unnamed_success(case):
                case.objective = LastInfo(key)
                runner.request = replace(runner.request, objective=f"info:{key}")
                result.inputs["objective"] = f"info:{key}"
                tell(f"Using --objective info:{key}")
            _measure(case, result)
            tell(result.opening)
            result.reliance = case.reliance
        else:
            case.require_objective(case.random.signals)
        runner.run(CHECKS, case)
        if case.has_policy and not any(
            f.is_alarm or f.kind == CANNOT_TELL.name for f in case.found
        ):
            runner.keep(_cannot_tell(case))
    return result


def _diagnose_logs(logs: Logs, request: Request, tell: Tell) -> Diagnosis:
    result = Diagnosis(skipped={"interventions": "no environment was given."})
    if logs.rewards is not None:
        result.returns = logs.rewards.sum(1).tolist()
        result.mean_return = float(np.mean(result.returns))
    tell(result.opening)
    with Runner(result, request, tell) as runner, Meter(request.time_limit).deadline():
        runner.run(log_checks.CHECKS, logs)
    return result


def _preview(case: Case, tell: Tell) -> None:
    """Where episodes may be long, the first few say something before all have been played."""
    if case.episodes * case.subject.environment.horizon >= PREVIEWED_STEPS:
        returns = case.play(following(case.subject), 2).returns()
        tell(f"Mean return {number(returns.mean())} over the first 2 episodes.")


def _unnamed_success(case: Case) -> str | None:
    """Without an objective, a conventional flag in `info` serves if the agent often fails."""
    for key in () if case.objective else SUCCESS_KEYS:
        if key in case.baseline.signals:
            flags = LastInfo(key).scores(case.baseline)
            # A flag that was up and is down at the end may mark an event, and not the outcome.
            ever = case.baseline.signals[key].max(1)
            if np.isin(flags, (0, 1)).all() and ever.mean() < 0.9:
                return key
    return None


def _measure(case: Case, result: Diagnosis) -> None:
    result.returns = case.baseline.returns().tolist()
    result.mean_return = float(np.mean(result.returns))
    if case.training.returns:
        result.training_return = float(np.mean(case.training.returns))
    if case.objective:
        case.require_objective({*case.baseline.signals, *case.random.signals})
        result.mean_objective = float(case.scores(case.baseline).mean())
    result.random_return = float(case.random.returns().mean())


def _cannot_tell(case: Case) -> Iterable[Finding]:
    if (change := case.change(case.random)).high >= 0:
        message = (
            f"The agent does not clearly beat random play: that takes {case.measure} {change}. "
            "Nothing that was tried explains that, or does much better."
        )
        step = "Give --objective or --logs, raise --steps, or compare with a policy that works."
        runs = case.pair("random play", case.random)
        found = finding("cannot-tell", "note", message, step, runs, 0.5)
        yield found.with_witness({"check": CANNOT_TELL.name})


def _all_findings(case: Case) -> list[Finding]:
    if (result := diagnose_case(case)).stopped:
        raise KeyboardInterrupt  # A part of the checks cannot say that nothing explains it.
    return result.findings


CANNOT_TELL = Rerun("cannot-tell", _all_findings, lambda replay: replay.case)
