"""Whether a change that helps the agent has found the cause, or only helps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from evalxrl.analysis.audit.behaviours import OPEN_LOOP, Behaviour
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import number
from evalxrl.core.rollout import Controller, Rollouts, following
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.objectives import SUCCESS_KEYS
from evalxrl.diagnosis.paired import Change

HELPS, MENDS = 0.25, 0.5
"""Shares of the lead on random play: to be worth telling, and for a tuning to be the cause."""
AS_WELL = 0.8
"""Of a fix's gain. A control that gains this much explains it as well."""
UNPAID = 0.25
"""A gain in return over the gain in the objective, both as shares of the lead on random play."""
MATCHES = 0.7
"""Of the gain of the best simple behaviour. A mended agent should not fall far short of that."""
OFTEN = 0.25
"""Of the episodes."""
SCREENED = 3
"""Episodes for each of many guesses. The best are then measured on other seeds."""
UNKNOWN = "Give --objective or --logs, or compare with a policy or an environment that works."


@dataclass(frozen=True)
class Fix:
    """A change that would undo one kind of fault."""

    kind: str
    label: str
    control: Controller
    next_step: str
    sign: str | None = None
    """What points to it besides its gain: empty if the label says so, and None for a guess."""
    controls: Mapping[str, Controller] = field(default_factory=dict)
    """Similar changes that would not undo that fault, by their labels."""
    is_tuning: bool = False
    """Whether it only changes a gain or a pace, which many a sound agent would profit from."""


def require_shortfall(case: Case) -> None:
    """An agent that does as well as in training was loaded rightly, and needs no fix."""
    own, chance = case.baseline.returns().mean(), case.random.returns().mean()
    trained = np.mean(case.training.returns or np.nan)
    if own - chance >= (1 - HELPS) * (trained - chance) > 0:
        raise UnavailableError("the agent earns about what it did in training.")


def trial(case: Case, control: Controller, n: int | None = None, offset: int = 0) -> Rollouts:
    """A change may break code that never expected it. It then counts as no change."""
    try:
        return case.play(control, n, offset)
    except InputError:
        return case.play(following(case.subject), n, offset)


def judged(case: Case, fix: Fix, least: float = HELPS) -> Finding | None:
    """The fix's kind if it fits better than its rivals, `cannot-tell` if it only helps."""
    rollouts = trial(case, fix.control)
    change = case.change(rollouts)
    if change.low <= 0 or (share := case.share(change)) < least:
        return None
    if Change.of(case.baseline.returns(), rollouts.returns()).low <= 0 or is_unpaid(case, rollouts):
        # No learner would have found it, which is evidence against the reward: see `baselines`.
        label = f"following the agent after {fix.label[0].lower()}{fix.label[1:].rstrip(',')}"
        case.helped.append(Behaviour("agent", label, lambda _: fix.control))
        return None
    if not _beats_random(case, fix, rollouts):
        return None
    message, runs = f"{fix.label} takes {case.measure} {change}.", case.pair("changed", rollouts)
    if fix.is_tuning and _only_lingers(case, rollouts):
        own = case.baseline
        message = (
            f"The reward pays for putting off an ending that random play seldom reaches. {message} "
            f"Episodes then last {number(rollouts.lengths.mean())} steps, not "
            f"{number(own.lengths.mean())}."
        )
        is_goal = any(own.signals[key].any() for key in SUCCESS_KEYS if key in own.signals)
        step = "If that ending is the goal, pay more for it than staying near it earns."
        return finding("stalling", "warning" if is_goal else "note", message, step, runs, share)
    if fix.sign:
        message = f"{fix.sign} {message}"
    if (fix.sign is None or fix.is_tuning) and (doubt := _doubt(case, fix, rollouts)):
        message += f" {doubt}, so the cause is unknown."
        return finding("cannot-tell", "note", message, UNKNOWN, runs, share, **vars(change))
    return finding(fix.kind, "error", message, fix.next_step, runs, share, **vars(change))


def is_unpaid(case: Case, rollouts: Rollouts) -> bool:
    """Whether these episodes achieve far more than the agent, and earn next to nothing for it."""
    own, earned, chance = (each.returns().mean() for each in (case.baseline, rollouts, case.random))
    share = case.share(case.change(rollouts))
    return share >= MENDS and earned - own <= UNPAID * share * (earned - chance)


def _beats_random(case: Case, fix: Fix, rollouts: Rollouts) -> bool:
    """A lead that is unclear is measured again, on more episodes and other seeds."""
    lead = Change.of(case.scores(case.random), case.scores(rollouts))
    if lead.low <= 0 < lead.gain:
        sides = (
            trial(case, c, 5 * case.episodes, offset=2) for c in (case.at_random(), fix.control)
        )
        lead = Change.of(*map(case.scores, sides))
    return lead.low > 0


def _ends_failures(case: Case, rollouts: Rollouts) -> bool:
    """Whether the agent often fails, by success or by an ending, and these episodes hardly do."""
    before, after = (
        np.mean(case.scores(each) == 0 if case.success_key else each.terminated)
        for each in (case.baseline, rollouts)
    )
    return bool(before >= OFTEN and after <= before / 10)


def _only_lingers(case: Case, rollouts: Rollouts) -> bool:
    """Whether it earns more by putting off an ending that takes skill, and so may be the goal."""
    own = case.baseline
    is_goal = own.terminated.mean() > case.random.terminated.mean() + OFTEN
    last = own.rewards[np.arange(len(own.lengths)), own.lengths - 1]
    is_goal &= last.mean() >= own.rewards[own.live].mean()  # A crash pays less than most steps.
    return bool(
        not case.objective and is_goal and rollouts.lengths.mean() > 1.5 * own.lengths.mean()
    )


def _doubt(case: Case, fix: Fix, rollouts: Rollouts) -> str | None:
    change = case.change(rollouts)
    if fix.is_tuning and not _ends_failures(case, rollouts):
        if case.share(change) < MENDS:
            return "But a sound agent can often be tuned by that much"
        if fix.kind == "observation-scale":
            return "But a gain on one reading makes up for many faults, such as a lost memory"
    if case.explained:
        return "But that may only work around another finding"
    tried = case.reward_audit(case.seed + 1).search().tried
    tried.sort(key=lambda each: -case.scores(each.rollouts).mean())
    blind = next(each for each in tried if each.behaviour.family in OPEN_LOOP)
    rivals = {label: trial(case, control) for label, control in fix.controls.items()}
    if fix.sign is None:
        rivals[blind.label] = case.tried(blind.behaviour)
    # Nearly anything helps an agent that is worse than random play, so leads count from there.
    floor = max(change.before, case.scores(case.random).mean())
    for label, rival in rivals.items():
        if case.scores(rival).mean() - floor >= AS_WELL * (change.after - floor):
            return f"But {label} does about as well"
    best = case.change(case.tried(tried[0].behaviour))
    if change.gain < MATCHES * best.gain or change.after - floor < MENDS * (best.after - floor):
        return f"But {tried[0].label} does far better"
    return None


def screened(case: Case, controls: Iterable[Controller]) -> list[float]:
    """The mean score of each on a few episodes, until the budget of steps is spent."""
    spent, scores = 0, []
    for control in controls:
        rollouts = trial(case, control, SCREENED, offset=1)
        scores.append(float(case.scores(rollouts).mean()))
        if (spent := spent + rollouts.lengths.sum()) > case.steps:
            break
    return scores
