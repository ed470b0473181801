"""Readings or actions in the wrong order, sign, scale or mode: try each, and keep the best."""

from collections.abc import Iterator

import numpy as np

from evalxrl.core.finding import Finding
from evalxrl.diagnosis import rewirings
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.checks.normalizer import scalings
from evalxrl.diagnosis.checks.sampling import loosenings
from evalxrl.diagnosis.verdict import (
    AS_WELL,
    SCREENED,
    Fix,
    judged,
    require_shortfall,
    screened,
    trial,
)

FINALISTS = 3
"""The best of each kind joins them."""
TIE = 0.95
NEXT_STEP = "Compare the order, signs and units with those that the policy was trained on."


@agent_check("wiring", 36)
def wiring(case: Case) -> Iterator[Finding]:
    """All guesses compete, since a wrong one often helps a little too."""
    if case.explained:
        return
    require_shortfall(case)
    fixes = list(_fixes(case))
    scores = screened(case, (each.control for each in fixes))
    usual = case.scores(case.play(rewired(case.subject), SCREENED, offset=1)).mean()
    best = [i for i in np.argsort(np.negative(scores), kind="stable") if scores[i] >= usual]
    of_each_kind = {fixes[i].kind: i for i in reversed(best) if scores[i] > usual}
    finalists = sorted({*best[:FINALISTS], *of_each_kind.values()})
    gains = {i: case.change(trial(case, fixes[i].control)).gain for i in finalists}
    if (most := max(gains.values(), default=0)) <= 0:
        return
    # Another gain is the least telling account, since it makes up for many faults. Of such
    # accounts, the simplest is taken unless another does clearly better.
    bar = most * (AS_WELL if fixes[max(gains, key=gains.__getitem__)].is_tuning else TIE)
    tied = [fixes[i] for i in finalists if gains[i] >= bar]
    first, *others = sorted(tied, key=lambda each: each.is_tuning)
    if found := judged(case, first):
        others = [] if found.kind == "stalling" else others
        also = [
            f"{each.label} does about as well."
            for each in others
            if each.kind != first.kind or not each.is_tuning
        ]
        yield found.model_copy(update={"message": " ".join([found.message, *also[:2]])})


def _fixes(case: Case) -> Iterator[Fix]:
    """The general ones first, since the budget may not reach the last."""
    subject, environment = case.subject, case.subject.environment

    def fix(each: rewirings.Rewiring, side: str) -> Fix:
        rivals = {label: rewired(subject, apply) for label, apply in each.controls.items()}
        control = rewired(subject, **{side: each.apply})
        return Fix(each.kind, each.label, control, NEXT_STEP, None, rivals, each.is_tuning)

    seen = case.baseline.observations[case.baseline.live]
    yield from (fix(each, "drive") for each in rewirings.of_actions(environment.actions))
    yield from (fix(each, "drive") for each in rewirings.action_gains(environment.actions))
    yield from scalings(case)
    yield from loosenings(case)
    for label, control in rewirings.action_modes(subject):
        yield Fix("action-mismatch", label, control, NEXT_STEP, is_tuning=True)
    yield from (fix(each, "sense") for each in rewirings.of_observations(environment, seen))
