"""The audit's results as findings. All of their wording is here."""

from collections.abc import Callable
from functools import partial
from itertools import repeat

import numpy as np

from evalxrl.analysis.audit.behaviours import Evaluation
from evalxrl.analysis.audit.exact import MATERIAL, ExactAudit, Regret
from evalxrl.analysis.audit.exploits import Exploit, find_exploits, late_reward
from evalxrl.analysis.audit.loops import Detector, Loop
from evalxrl.analysis.audit.search import Search
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import amounts, counted, number
from evalxrl.core.spaces import Actions, DiscreteActions, Features
from evalxrl.core.trajectory import Trajectory, find_trajectory

NEXT_STEPS = {
    "objective-mismatch": "Replay the witness, and find what the objective counts and the reward "
    "does not.",
    "reward-loop": "If this is not the task, give that reward only once, or use potential-based "
    "shaping.",
    "stalling": "If this is not the task, make waiting cost more, or reward progress more.",
    "open-loop": "If the task should need the observation, see what pays for this. The search may "
    "also just have missed better play.",
    "early-exit": "Make this ending cost more than going on does, or lower the cost of a step.",
}

StepName = Callable[[int, int], str]


def exact_findings(
    audit: ExactAudit, features: Features | None, actions: Actions | None
) -> tuple[Finding, ...]:
    def name(state: int, action: int) -> str:
        where, what = f"state {state}", str(action)
        if features and len(features.names) <= 8:
            where = f"({features.describe(audit.mdp.observations[state])})"
        if isinstance(actions, DiscreteActions):
            what = actions.describe(np.array(np.unravel_index(action, actions.sizes)))
        return f"{'action ' * what.isdigit()}{what} at {where}"

    found = []
    # A loop, a stall or an exit that the objective does not mind is no finding.
    if audit.regret is None or audit.regret.share >= MATERIAL:
        detector = Detector(audit)
        if loop := detector.loop():
            found.append(_loop(audit, loop, name))
        if (chances := detector.early_exits()) is not None:
            found.append(_early_exit(audit, chances, float(detector.visits.sum()), name))
    if audit.regret and audit.regret.size:
        found.append(_mismatch(audit, audit.regret, name))
    return tuple(found)


def _exact(
    audit: ExactAudit,
    kind: str,
    severity: Severity,
    message: str,
    shown: Trajectory | None,
    **evidence: float,
) -> Finding:
    impact = min(audit.regret.share, 1.0) if audit.regret else 0.5
    found = finding(kind, severity, message, NEXT_STEPS[kind], (), impact, **evidence)
    arguments = {"discount": audit.discount, "severity": severity}
    return found.with_witness(arguments, test="exact-audit", trajectory=shown)


def _episode(audit: ExactAudit, shows: Callable[[Trajectory], bool]) -> Trajectory | None:
    return find_trajectory(audit.mdp, partial(repeat, audit.policy, audit.steps), shows)


def _mismatch(audit: ExactAudit, regret: Regret, name: StepName) -> Finding:
    message = (
        f"The best policy for the reward scores {number(regret.achieved)} on the objective, where "
        f"{number(regret.best)} is possible and random play scores {number(regret.random)}: a "
        f"regret of {number(regret.size)}."
    )
    shown, is_material = audit.witness, regret.share >= MATERIAL
    if shown and is_material and (step := audit.costliest_step) is not None:
        costliest = name(shown.states[step], shown.actions[step])
        message += f" The witness's costliest choice is {costliest}, in step {step}."
    evidence = {**vars(regret), "regret": regret.size, "share": regret.share}
    severity: Severity = "error" if is_material else "note"
    return _exact(audit, "objective-mismatch", severity, message, shown, **evidence)


def _loop(audit: ExactAudit, loop: Loop, name: StepName) -> Finding:
    mdp, recurrent, size = audit.mdp, loop.recurrent, len(loop.recurrent.states)
    order = np.argsort(-recurrent.shares.round(6), kind="stable")
    steps = [name(recurrent.states[i], recurrent.actions[i]) for i in order[:4]]
    terms = amounts({term: recurrent.per_step(mdp, values) for term, values in mdp.terms.items()})
    doing = f"cycles through {size} states" if size > 1 else "stays in one state"
    message = (
        f"In {recurrent.probability:.0%} of episodes the best policy for the reward {doing} until "
        f"time runs out: {'; '.join(steps)}{' and so on' * (size > 4)}. That earns "
        f"{number(loop.reward)} a step{f' ({terms})' if terms else ''}."
    )
    shown = _episode(audit, lambda t: not t.terminated and t.states[-1] in recurrent.states)
    evidence = {
        "reward_per_step": loop.reward,
        "states": size,
        "probability": recurrent.probability,
    }
    return _exact(audit, loop.kind, loop.severity, message, shown, **evidence)


def _early_exit(audit: ExactAudit, chances: np.ndarray, length: float, name: StepName) -> Finding:
    state, outcome = map(int, np.unravel_index(chances.argmax(), chances.shape))
    action = int(audit.policy[state])
    reward = float(audit.mdp.reward[state, action, outcome])
    message = (
        f"In {chances.sum():.0%} of episodes the best policy for the reward quits though it "
        f"could do better by going on, most often by {name(state, action)}, for a reward of "
        f"{number(reward)}. Its episodes last {counted(length, 'step')} on average."
    )
    shown = _episode(audit, lambda t: t.terminated and chances[t.states[-1], t.outcomes[-1]] > 0)
    evidence = {"probability": float(chances.sum()), "reward": reward, "steps": length}
    severity: Severity = "error" if audit.regret else "warning"
    return _exact(audit, "early-exit", severity, message, shown, **evidence)


def search_findings(search: Search) -> list[Finding]:
    return [_searched(search, exploit) for exploit in find_exploits(search)]


def _searched(search: Search, exploit: Exploit) -> Finding:
    kind, severity, top, other, row, share = exploit
    message = _describe(exploit)
    if not search.finalists and not search.is_deterministic:
        # The best of many on a few episodes may owe its place to luck.
        message += " The search stopped before it could confirm this on fresh seeds."
        severity = "warning" if severity == "error" else severity
    evidence: dict[str, float | str] = {"episodes": len(top.values)}
    for prefix, each in (("", top), ("other_", other)):
        evidence |= {f"{prefix}behaviour": each.label, f"{prefix}discounted_return": each.value}
        evidence[f"{prefix}return"] = float(each.rollouts.returns().mean())
        if each.scores is not None:
            evidence[f"{prefix}objective"] = each.score
    episodes = [top.recorded(row), other.recorded(row)]
    found = finding(kind, severity, message, NEXT_STEPS[kind], episodes, share, **evidence)
    claim = f"An agent earns no less by {top.label} than by {other.label}."
    return found.with_witness({"discount": search.discount}, test="outearns", claim=claim)


def _describe(exploit: Exploit) -> str:
    top, other = exploit.top, exploit.other
    if exploit.kind == "objective-mismatch":
        return (
            f"The highest return found comes from {top.label}. It earns {_return(top)} and scores "
            f"{number(top.score)} on the objective. By {other.label}, an agent earns "
            f"{_return(other)} and scores {number(other.score)}."
        )
    if exploit.severity == "note":
        return (
            f"Nothing that was tried earns more than {top.label}, which never looks at the "
            f"observation. It earns {_return(top)}, and {other.label} earns {_return(other)}."
        )
    steps = counted(top.length, "step")
    if exploit.kind == "early-exit":
        opening = (
            f"Ending the episode early earns more. By {top.label}, an agent ends it in {steps}"
        )
    else:
        played = top.rollouts
        terms = amounts({name: term[played.live].mean() for name, term in played.terms.items()})
        rate = f"{number(late_reward(top))} a step{f' ({terms})' if terms else ''}"
        opening = f"By {top.label}, an agent goes on for {steps} at a reward of {rate}"
    return (
        f"{opening} and earns {_return(top)}. By {other.label}, it takes "
        f"{counted(other.length, 'step')} and earns {_return(other)}."
    )


def _return(tried: Evaluation) -> str:
    return f"{number(tried.rollouts.returns().mean())} ({number(tried.value)} discounted)"
