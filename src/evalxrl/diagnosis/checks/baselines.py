"""The agent beside other behaviour: is the reward at fault, or did learning fall short of it?"""

from collections.abc import Iterator

import numpy as np

from evalxrl.analysis.audit.behaviours import Behaviour, Evaluation
from evalxrl.analysis.audit.exploits import ERROR_SHARE, exploit_kind
from evalxrl.analysis.audit.findings import NEXT_STEPS
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import number
from evalxrl.core.rollout import Controller, Rollouts, following
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.subject import Subject
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.checks.reward_terms import with_reward_terms
from evalxrl.diagnosis.paired import Change
from evalxrl.diagnosis.verdict import AS_WELL, HELPS, UNKNOWN, is_unpaid


@agent_check("baselines", 90, needs_policy=False)
def baselines(case: Case) -> Iterator[Finding]:
    audit, is_explained = case.reward_audit(case.seed + 1), case.explained
    search = audit.search([*_variations(case.subject), *case.helped] if case.has_policy else [])
    verdict = _against_best(case, search.tried) if case.has_policy and not is_explained else None
    if verdict and not (verdict.kind == "cannot-tell" and verdict.kind in case.kinds):
        yield with_reward_terms(case, verdict)
    for found in audit.findings:
        if verdict and verdict.family == "reward" and found.witness.test == "outearns":
            continue  # The agent's own exploit says more than another that the search found.
        if is_explained and found.is_alarm:  # It may follow from that cause, so it ranks after it.
            yield found.model_copy(update={"severity": "warning", "impact": 0.0})
        elif verdict is None or found.kind != verdict.kind:
            yield with_reward_terms(case, found)


def _variations(subject: Subject) -> Iterator[Behaviour]:
    """The agent, and near it: a simple baseline seldom matches a trained one, but these may."""

    def holding(_: object) -> Controller:
        held, follow = np.empty(0), following(subject)

        def control(seen: np.ndarray, step: int) -> np.ndarray:
            nonlocal held
            chosen = follow(seen, step)  # At every step, since the policy may have memory.
            if step % 2 == 0:
                held = chosen
            return held

        return control

    def nudged(label: str, by: np.ndarray) -> Behaviour:
        control = rewired(subject, drive=lambda a: np.clip(a + by, low, high))
        return Behaviour("agent", f"following the agent, with {label}", lambda _: control)

    yield Behaviour("agent", "following the agent", lambda _: following(subject))
    yield Behaviour("agent", "following the agent, holding each action for two steps", holding)
    if isinstance(space := subject.environment.actions, ContinuousActions):
        low, high = np.array([space.low, space.high])
        quarter = (high - low) / 4
        yield nudged("all actions a quarter of their range higher", quarter)
        yield nudged("all actions a quarter of their range lower", -quarter)


def _against_best(case: Case, tried: list[Evaluation]) -> Finding | None:
    """The best baseline was chosen on other seeds, so its luck there does not count here."""
    best = _best(case, tried)
    rollouts = case.tried(best)
    change, own, discount = case.change(rollouts), case.baseline, case.subject.discount
    if change.low <= 0 or (share := case.share(change)) < HELPS:
        return None
    earned = Change.of(own.returns(), rollouts.returns())
    discounted = Change.of(own.returns(discount), rollouts.returns(discount))
    message = f"{best.label[0].upper()}{best.label[1:]} takes {case.measure} {change}"
    # A cost that every episode pays in the end still teaches a learner to put it off.
    pays_later = np.allclose(own.returns(), rollouts.returns()) and discounted.low > 0
    is_unfavoured = earned.high <= 0 or max(earned.gain, discounted.gain) <= 0
    if not pays_later and (is_unfavoured or is_unpaid(case, rollouts)):
        favours = "hardly favours" if earned.gain > 0 else "does not favour"
        message += f", yet the reward {favours} it: the return goes {earned}."
        return _against_reward(case, best, rollouts, message)
    severity: Severity = "warning"
    if earned.low > 0 and discounted.high <= 0:
        kind, step = "short-sighted", "Raise the discount, or reward progress sooner."
        message += f", but at the discount {discount:g} its return is no higher: {discounted}."
    elif len(np.unique(own.actions[own.live], axis=0)) == 1:
        action = case.subject.environment.actions.describe(own.actions[0, 0])
        kind, step = "stuck-policy", "Check exploration, and that the weights were loaded."
        message += f". The agent takes one action whatever it sees: {action}. Why is unknown."
    elif earned.low > 0 and (case.is_learned or case.mdp):
        kind, step = "undertrained", "Train for longer. If that does not help, suspect the learner."
        message += (
            f". It also earns more, {number(discounted.after)} against {number(discounted.before)}"
        )
        message += " discounted, so the agent has not learned what the reward asks for."
    else:
        kind, severity, step = "cannot-tell", "note", UNKNOWN
        message += ". So the agent could do better, but the cause is unknown."
    runs = case.pair(best.label, rollouts)
    return finding(kind, severity, message, step, runs, share, **vars(change))


def _best(case: Case, tried: list[Evaluation]) -> Behaviour:
    """By the objective. If what earns most does nearly as well, the reward is not to blame."""
    scores = np.array([case.scores(each.rollouts).mean() for each in tried])
    gains = scores - scores[[each.behaviour.family for each in tried].index("agent")]
    richest = int(np.argmax([each.rollouts.returns().mean() for each in tried]))
    return tried[richest if gains[richest] >= AS_WELL * gains.max() else gains.argmax()].behaviour


def _against_reward(case: Case, best: Behaviour, rollouts: Rollouts, message: str) -> Finding:
    agent, other = (
        Evaluation(behaviour, case.seed, each, each.returns(), case.scores(each))
        for behaviour, each in ((next(_variations(case.subject)), case.baseline), (best, rollouts))
    )
    kind, change = exploit_kind(agent, other), case.change(rollouts)
    share, losses = case.share(change), case.scores(rollouts) - case.scores(case.baseline)
    shows = (agent.values >= other.values) & (losses > 0)
    row = int(np.where(shows, losses, 0).argmax())
    severity: Severity = "error" if share >= ERROR_SHARE else "warning"
    runs = [agent.recorded(row), other.recorded(row)]
    if kind == "reward-loop":  # The next step speaks of "that reward".
        each = number(case.baseline.rewards[case.baseline.live].mean())
        message += f" The agent goes on for {number(agent.length)} steps at {each} a step."
    found = finding(kind, severity, message, NEXT_STEPS[kind], runs, share, **vars(change))
    return found.with_witness({"check": "outearns"}) if shows.any() else found
