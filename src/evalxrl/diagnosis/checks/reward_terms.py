"""A term of the reward with the wrong sign or without its absolute value, or a part left unpaid."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from evalxrl.analysis.formula import fit_formula
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import listed
from evalxrl.core.rollout import run
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.objectives import SummedInfo
from evalxrl.diagnosis.reward_formula import (
    CHANGE,
    EXACT,
    MOST_ROWS,
    PREVIOUS,
    TENSES,
    RewardSteps,
    Term,
)

EPISODES, STEPS, HOLDS = 8, 100, (1, 10)
FOLLOWS, RELATED = 0.85, 0.2
"""Correlations: of a part of the reward with a quantity, and of the objective with one."""
FEWEST_GAINS = 20
EXPLOITS = ("objective-mismatch", "reward-loop", "stalling", "early-exit", "low-success")


@agent_check("reward-terms", 85, needs_policy=False)
def reward_terms(case: Case) -> Iterator[Finding]:
    if not case.explained:
        yield from _suspects(case)[:1]


def with_reward_terms(case: Case, found: Finding) -> Finding:
    """To a sign that the reward may be wrong, this adds where, as far as that is known."""
    if found.kind not in EXPLOITS or not found.is_alarm:
        return found
    steps, told = _steps(case), [each.message for each in _suspects(case)]
    if (formula := steps.formula) and formula.unexplained < EXACT:
        used = {name for term in formula.weights for name in steps.terms[term].quantity.sources}
        unused = [name for name in case.subject.environment.features.names if name not in used]
        ignored = f", which leaves out {listed(unused)}" if unused else ""
        told.append(f"On ordinary steps the reward is {formula}{ignored}.")
    return found.model_copy(update={"message": " ".join([found.message, *told[:1]])})


@lru_cache(maxsize=1)
def _steps(case: Case) -> RewardSteps:
    environment, rng = case.subject.environment, np.random.default_rng(case.seed)
    batches = [case.baseline] if case.has_policy else []
    n = EPISODES if len(environment.features.names) <= MOST_ROWS else 2
    for hold in HOLDS:
        plan = np.repeat([environment.actions.sample(n, rng) for _ in range(STEPS)], hold, 0)
        start, steps = environment.start(n, case.seed + hold), min(STEPS, environment.horizon)
        batches.append(run(start, lambda _, step, plan=plan: plan[step], steps))  # type: ignore[misc]
    return RewardSteps(environment, batches)


def _suspects(case: Case) -> list[Finding]:
    steps = _steps(case)
    found = [*_wrong_terms(case, steps), *_running_total(case, steps), *_unpaid(case, steps)]
    return sorted(found, key=lambda each: not each.is_alarm)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() + 1e-30))


def _wrong_terms(case: Case, steps: RewardSteps) -> Iterator[Finding]:
    """An alarm needs a second sign: the objective goes the other way, or the agent fails."""
    if (formula := steps.formula) is None:
        return
    wanted = np.zeros_like(steps.rewards)
    if case.objective_key:
        wanted = steps.signal(case.objective_key)[1]
    elif case.objective:
        wanted = steps.rows([case.scores(b)[:, None] * b.live for b in steps.batches])
    used = [(steps.terms[name], weight) for name, weight in formula.weights.items()]
    fits = f"The reward is {'about ' * (formula.unexplained >= EXACT)}{formula}."
    runs = [case.recorded("as it is", steps.batches[0], 0)]
    for term, _ in used:
        quantity = term.quantity
        related = [(t, w) for t, w in used if t.quantity.sources & quantity.sources]
        if any(t.quantity is not quantity or t.tense != term.tense for t, _ in related):
            continue  # The terms may then stand in for a product, and their signs mean nothing.
        paid = np.sum([weight * each.values for each, weight in related], axis=0)
        if verdict := _verdict(case, term, paid, wanted, formula.unexplained < EXACT):
            told, step, is_alarm = verdict
            severity: Severity = "warning" if is_alarm else "note"
            yield finding("reward-sign", severity, f"{fits} {told}", step, runs, 1)
    # Effort and endings have no earlier value, and so no tense.
    tenses = {term.tense for term, _ in used if np.ptp(term.quantity.values, axis=0).any()}
    if tenses == {PREVIOUS} and formula.unexplained < EXACT:
        told = (
            "So it is computed from the state before the action, whose effect is paid a step late."
        )
        step = "Compute the reward after the state has been advanced."
        yield finding("late-reward", "note", f"{fits} {told}", step, runs, 0.5)


def _verdict(
    case: Case, term: Term, paid: np.ndarray, wanted: np.ndarray, is_exact: bool
) -> tuple[str, str, bool] | None:
    """`paid` is the part of the reward that comes from the term's quantity."""
    name, values, sources, is_cost = term.quantity
    after, signed, size = values[1], TENSES[term.tense] @ values, TENSES[term.tense] @ abs(values)
    liked = _correlation(abs(after), wanted)
    if sources == {case.objective_key}:
        told = "So it falls as the objective rises: success is discouraged."
        is_reversed = _correlation(paid, signed) < -FOLLOWS
        return (told, "Reverse the sign of that term.", True) if is_reversed else None
    is_disliked = liked < -RELATED
    if (after >= values[0]).all() and (after > values[0]).any():
        is_cost = False  # A distance that only grows is one travelled.
    if liked > RELATED or not (is_cost or is_disliked):
        return None
    if _correlation(paid, size) > FOLLOWS:
        told = f"So it pays for a larger {name}, as a cost with the wrong sign would."
        told += " The objective is higher where that is small." * is_disliked
        is_sure = is_disliked or name == "|action|" or (is_exact and case.has_policy and case.fails)
        return told, "If that is a cost, subtract it.", is_cost and is_sure
    has_both_signs = 0.1 < (after > 0).mean() < 0.9 and after.min() < 0
    if has_both_signs and term.tense != CHANGE and abs(_correlation(paid, signed)) > FOLLOWS:
        told = (
            f"So it follows {name} with its sign, as if an absolute value were missing: an error "
            "to one side earns more than none."
        )
        is_sure = is_disliked and -liked > 1.5 * abs(_correlation(after, wanted))
        told += " The objective is highest where that is near 0." * is_sure
        if is_sure or (is_cost and is_exact):
            return told, "If that is an error, charge for its absolute value.", is_sure
    return None


def _running_total(case: Case, steps: RewardSteps) -> Iterator[Finding]:
    """The reward has no exact formula, but it starts from nothing and its change has one.

    This finds shaping against a value that is never updated, which `environment.totals` misses
    since the readings explain such a reward. That check in turn needs no formula.
    """
    if steps.formula and steps.formula.unexplained < EXACT:
        return
    batches = [replace(each, rewards=np.diff(each.rewards, prepend=0)) for each in steps.batches]
    changes, firsts = replace(steps, batches=batches), np.hstack([b.rewards[:, 0] for b in batches])
    formula = changes.formula
    if np.median(np.abs(firsts)) > 2 * np.abs(changes.rewards).mean():
        return
    if not (formula and formula.weights and formula.unexplained < EXACT):
        return
    # If the same terms give the reward itself, it is a level, such as a queue's length.
    names = (name.removeprefix(CHANGE) for name in formula.weights)
    levels = {name: steps.terms[name].values for name in names if name in steps.terms}
    if not levels or fit_formula(levels, steps.rewards).unexplained >= EXACT:
        yield finding(
            "cumulative-reward",
            "warning",
            f"The reward is a running total: each step pays the last one again, plus {formula}.",
            "Return only this step's part. If it is a difference, update the earlier value.",
            [case.recorded("as it is", steps.batches[0], 0)],
            1,
        )


def _unpaid(case: Case, steps: RewardSteps) -> Iterator[Finding]:
    """A reward that is the objective's gain on some steps, and nothing on others that gain too."""
    if (key := case.objective_key) is None:
        return
    before, after = steps.signal(key)
    gains = after if isinstance(case.objective, SummedInfo) else after - before
    if (gained := gains > 0).sum() < FEWEST_GAINS or gained.all():
        return
    paid = steps.rewards[gained] - np.median(steps.rewards[~gained])
    is_paid, is_unpaid = np.isclose(paid, gains[gained]), np.isclose(paid, 0)
    if 0.05 < is_paid.mean() < 0.9 and is_unpaid.mean() > 0.1:
        yield finding(
            "dropped-reward",
            "note",
            f"Rewards are dropped. Of {gained.sum()} steps that add to {key}, {is_paid.sum()} pay "
            f"just that gain and {is_unpaid.sum()} pay nothing for it.",
            "Look for a reward that is overwritten, as in a loop over frames that does not sum.",
            [case.recorded("as it is", steps.batches[0], 0)],
            1,
        )
