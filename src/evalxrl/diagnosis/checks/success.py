"""An agent that often fails, judged by success or by the exact optimum and not by random play."""

from collections.abc import Iterator

import numpy as np

from evalxrl.analysis.audit import FAR_SIGHTED, MAX_BASELINE_STATES
from evalxrl.analysis.audit.behaviours import tabular
from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.rollout import episode_seed, run
from evalxrl.core.solvers import solve
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.checks.failures import how_they_start
from evalxrl.diagnosis.checks.reward_terms import with_reward_terms
from evalxrl.diagnosis.paired import Change

SHORTFALL = 0.05
"""Of the episodes: by how much the optimum must clearly succeed more often."""
LOW, HIGH = 0.5, 0.9
"""Without an optimum, a rate of success below the first is a warning, below the second a note."""


@agent_check("success", 95)
def success(case: Case) -> Iterator[Finding]:
    own, mdp, environment = case.many, case.mdp, case.subject.environment
    won = case.scores(own) > 0 if case.success_key else own.terminated
    verb = "succeeds" if case.success_key else "finishes"
    told = f"The agent {verb} in {won.sum()} of {len(won)} episodes"
    shortfall = None
    if mdp and mdp.n_states <= MAX_BASELINE_STATES:
        optimum = tabular("", mdp, solve(mdp, FAR_SIGHTED).policy, environment.actions)
        start = environment.start(len(won), case.seed)
        best = run(start, optimum.control(start), environment.horizon)
        possible = case.scores(best) > 0 if case.success_key else best.terminated
        if Change.of(case.scores(own), case.scores(best)).low > 0:
            shortfall = Change.of(won * 1.0, possible * 1.0).low
        told += f", and the exact best policy for the reward in {possible.sum()}"
    elif not case.success_key:
        raise UnavailableError("it needs info:KEY that is true on success, or an exact model.")
    is_short = shortfall is not None and shortfall > SHORTFALL
    if not is_short and not (case.success_key and won.mean() < HIGH):
        return
    is_low = is_short or (mdp is None and won.mean() < LOW)
    has_cause = any(each.is_alarm and each.family != "learner" for each in case.found)
    severity: Severity = "warning" if is_low and not has_cause else "note"
    rows = np.flatnonzero(~won)
    found = finding(
        "low-success",
        severity,
        f"{told}.{how_they_start(case, own, rows)}{'' if has_cause else ' The cause is unknown.'}",
        "Replay the failures, and see what they share.",
        [case.recorded("a failure", own, row) for row in rows[:2]],
        0 if has_cause else 1 - won.mean(),
        rate=won.mean(),
        seeds=[episode_seed(case.seed, int(row)) for row in rows],
    )
    yield with_reward_terms(case, found)
