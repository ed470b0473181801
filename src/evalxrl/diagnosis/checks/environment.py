"""The environment checks, on the agent's episodes as well as random ones."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding
from evalxrl.core.rollout import following
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.environment import CHECKS
from evalxrl.diagnosis.environment.sample import AFTER_SEARCH, CIRCUMSTANTIAL, Sample

PROBED = 30
"""Steps on which a new copy of the policy is asked."""


@lru_cache(maxsize=1)
def _sample(case: Case) -> Sample:
    if case.gymnasium is None:
        raise UnavailableError("it needs a Gymnasium environment.")
    control = following(case.subject) if case.has_policy else None
    return Sample.drawn(case.gymnasium, case.seed, control, lambda: case.mdp)


def _run(sample: Sample, start: int, end: float) -> Iterator[Finding]:
    return (f for check in CHECKS if start <= check.order < end for f in check.run(sample))


def _with_witnesses(case: Case) -> Sample:
    """A mended agent may get where nothing else did."""
    return _sample(case).joined([run for each in case.found for run in each.witness.runs[:2]])


@agent_check("environment", 20, needs_policy=False)
def environment(case: Case) -> Iterator[Finding]:
    return _run(_sample(case), 0, AFTER_SEARCH)


@agent_check("dead-signals", 70, needs_policy=False)
def dead_signals(case: Case) -> Iterator[Finding]:
    return _run(_with_witnesses(case), AFTER_SEARCH, CIRCUMSTANTIAL)


@agent_check("circumstances", 108, needs_policy=False)
def circumstances(case: Case) -> Iterator[Finding]:
    """Last, since what they mean depends on how the agent does and on what else was found."""
    findings = list(_run(_with_witnesses(case), CIRCUMSTANTIAL, math.inf))
    return iter([_weighed(case, each) for each in findings] if case.has_policy else findings)


def _weighed(case: Case, found: Finding) -> Finding:
    """An alarm only if the agent falls short, this could be why, and no cause is known."""

    def as_note(why: str, impact: float) -> Finding:
        update = {"severity": "note", "message": f"{found.message} {why}", "impact": impact}
        return found.model_copy(update=update)

    alarms = [each for each in case.found if each.is_alarm]
    if not found.is_alarm and found.kind != "dead-action":  # That may well be why an agent fails.
        return found
    if any(each.family not in (None, "learner") for each in alarms):
        return as_note("It is not shown to harm this agent.", 0)
    if found.kind == "termination-flag" and case.change(case.random).high >= 0:
        return as_note("That would hardly leave an agent no better than random play.", 0)
    if found.kind == "missing-state" and _has_remedy(case):
        return as_note("Memory or sampling, which this policy has, is the usual remedy.", 0)
    if not (alarms or case.fails):
        return as_note("It is not shown to harm this agent." + _forgets(found), 1)
    message = f"{found.message} Nothing else explains why the agent falls short.{_forgets(found)}"
    return found.model_copy(update={"severity": "warning", "message": message, "impact": 1.0})


def _has_remedy(case: Case) -> bool:
    """A policy that has a `reset` may still never use what it was shown before."""
    policy, own = case.subject.policy, case.baseline
    if "random-policy" in case.kinds:
        return True
    if (new_actor := policy.new_actor) is None:
        return False
    steps = min(own.lengths.max(), PROBED)
    seen, taken = (each[own.lengths.argmax(), :steps] for each in (own.observations, own.actions))
    return not np.allclose(np.vstack([new_actor().act(row[None]) for row in seen]), taken)


def _forgets(found: Finding) -> str:
    if found.kind != "missing-state":
        return ""
    return (
        " The policy uses no memory: if it is recurrent, its state is not fed back between steps."
    )
