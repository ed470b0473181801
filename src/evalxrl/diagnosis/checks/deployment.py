"""What the deployment logs show that the simulator does not, and whether it matters."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalxrl.analysis.reliance import action_gap
from evalxrl.analysis.shift import Cause, Shift, compare_with_simulator
from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import listed, number
from evalxrl.core.rollout import Controller, actions_along
from evalxrl.core.subject import Policy, Trace
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.transplant import shifted, transplanted
from evalxrl.methods.shared.shift import describe

COSTLY, SEVERE = 0.02, 0.1
"""Shares of the agent's lead on random play: for a warning, and for an error."""
IMITATED_STEPS = 20_000
RELIED = 0.2
"""Of the reliance on the feature that matters most."""
NEXT_STEPS = {
    "sensor-mismatch": "Correct that reading in deployment, or make the simulator match it.",
    "dead-sensor": "Fix that sensor, or train without it.",
    "action-mismatch": "Correct that command in deployment, or make the simulator match it.",
    "distribution-shift": "Make the simulator's conditions and data match those in deployment.",
}


def _logs(case: Case) -> Trace:
    if case.subject.logs is None:
        raise UnavailableError("no deployment logs were given.")
    return case.subject.logs


@agent_check("logged-readings", 40, needs_policy=False)
def readings(case: Case) -> Iterator[Finding]:
    logs = _logs(case)
    subject = case.subject if case.has_policy else replace(case.subject, policy=_imitation(logs))
    shift = compare_with_simulator(subject, logs, case.seed)
    weighed = [_weighed(case, cause, shift) for cause in shift.causes]
    if shift.extrapolated or not any(each.is_alarm for each in weighed):
        weighed += _unseen_range(case, shift)
    yield from (each for each in weighed if each.is_alarm)
    kind = "distribution-shift"
    if harmless := [each for each in weighed if not each.is_alarm]:
        names = [name for each in harmless for name in each.evidence["names"]]
        message = "These differ too, but seem to matter little. "
        message += " ".join(each.message for each in harmless)
        yield finding(kind, "note", message, "Nothing, unless the agent changes.", names=names)


def _imitation(logs: Trace) -> Policy:
    """The action of the nearest logged step, so that the simulator goes where the logs went."""
    from scipy.spatial import KDTree  # It is slow to import.

    every = 1 + int(logs.lengths.sum()) // IMITATED_STEPS
    seen, taken = logs.observations[logs.live][::every], logs.actions[logs.live][::every]
    spread = seen.std(0) + 1e-9
    tree = KDTree(seen / spread)
    return Policy(lambda observations: taken[tree.query(observations / spread)[1]])


def _unseen_range(case: Case, shift: Shift) -> Iterator[Finding]:
    outside = [d for d in shift.differences if d.side == "reading" and d.outside > 0.25]
    if not outside:
        return
    outside.sort(key=lambda each: -_reliance(case, each.name))
    told = listed([describe(each) for each in outside], 4, "; ")
    message = f"The logs often leave the range that the simulator gives: {told}."
    kind, names = "distribution-shift", [each.name for each in outside]
    if case.has_policy:
        yield _costed(case, kind, message, shifted(case.subject, names, shift), {"names": names})
    else:  # Where actions move a reading, the unknown policy may just take it elsewhere.
        severity: Severity = "warning" if any(each.exogenous for each in outside) else "note"
        yield finding(kind, severity, message, NEXT_STEPS[kind], names=names)


def _reliance(case: Case, name: str) -> float:
    """As a share of the greatest. With no policy, or one that has memory, any may matter."""
    if not (case.has_policy and case.reliance):
        return 1.0
    return case.reliance.get(name, 0.0) / (max(case.reliance.values()) or 1.0)


def _weighed(case: Case, cause: Cause, shift: Shift) -> Finding:
    kind = _kind(cause)
    message = describe(cause)
    if cause.alternative:
        message += f" Another explanation: {describe(cause.alternative)}"
    named = {"names": list(cause.names), "fault": cause.kind}
    control = transplanted(case.subject, cause, shift) if case.has_policy else None
    if control is None:
        is_read = cause.side == "reading" and cause.names[0] in case.reliance
        relied = _reliance(case, cause.names[0]) if is_read else 1.0
        if is_read and case.has_policy:
            message += f" The agent relies on it {relied:.0%} as much as on its main feature."
        impact = COSTLY * (1 + relied * cause.strength)
        if relied < RELIED or (cause.kind == "unexplained" and not case.has_policy):
            return finding(kind, "note", message, NEXT_STEPS[kind], names=named["names"])
        return finding(kind, "warning", message, NEXT_STEPS[kind], (), impact, **named)
    return _costed(case, kind, message, control, named)


def _costed(case: Case, kind: str, message: str, control: Controller, named: dict) -> Finding:
    """`control` is the agent with the difference in the logs, in the simulator."""
    rollouts = case.play(control)
    change = case.change(rollouts)
    share = case.share(change) if change.high < 0 else 0.0
    if share < COSTLY:
        message += f" In the simulator that changes {case.measure} by {number(change.gain, '+')}."
        return finding(kind, "note", message, NEXT_STEPS[kind], names=named["names"])
    message += f" Doing the same in the simulator takes {case.measure} {change}."
    runs, evidence = case.pair("with the fault in the logs", rollouts), named | vars(change)
    severity: Severity = "warning" if share < SEVERE else "error"
    return finding(kind, severity, message, NEXT_STEPS[kind], runs, share, **evidence)


def _kind(cause: Cause) -> str:
    if cause.side == "command":
        return "action-mismatch"
    if cause.kind in ("response", "unexplained"):
        return "distribution-shift"
    return "dead-sensor" if cause.kind == "frozen" else "sensor-mismatch"


@agent_check("logged-actions", 50)
def actions(case: Case) -> Iterator[Finding]:
    logs, space = _logs(case), case.subject.environment.actions
    chosen = actions_along(case.subject.policy, logs)
    differs = float((action_gap(space, chosen, logs.actions[logs.live]).max(1) > 0.05).mean())
    if differs > 0.1:
        message = f"On {differs:.0%} of the logged steps, this policy would act differently."
        step = (
            "Check that deployment runs these weights, with the same normalizer and sampling mode."
        )
        yield finding(
            "action-mismatch", "warning", message, step, impact=differs / 2, share=differs
        )


@agent_check("logged-lengths", 60)
def lengths(case: Case) -> Iterator[Finding]:
    logged, simulated = float(np.median(_logs(case).lengths)), case.baseline
    if logged < 2 * simulated.lengths.max():
        return
    message = (
        f"Deployed episodes last about {number(logged)} steps, but none in the simulator lasts "
        f"more than {simulated.lengths.max()}. Training never sees the rest."
    )
    runs, sizes = [case.recorded("as it is", simulated, 0)], {"logged_steps": logged}
    if simulated.terminated.mean() > 0.5:
        step = "Check that the simulator ends an episode only when the real one ends."
        yield finding("termination-flag", "warning", message, step, runs, 0.6, **sizes)
    else:
        step = "Lengthen the training episodes, or start some of them later in the task."
        yield finding("time-limit", "warning", message, step, runs, 0.6, **sizes)
