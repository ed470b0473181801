"""A policy that relies on sampling, and is run greedily."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding
from evalxrl.core.spaces import DiscreteActions
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.verdict import OFTEN, Fix, judged, require_shortfall

NEXT_STEP = "Sample in deployment too, or add what the observation lacks: it may hide some state."
CHANCES = (0.15, 0.5)


@agent_check("sampling", 32)
def sampling(case: Case) -> Iterator[Finding]:
    if (sample := case.subject.policy.sample) is None:
        raise UnavailableError("the policy gives no distribution to sample from.")
    if case.explained:
        return
    require_shortfall(case)
    rng = np.random.default_rng(case.seed)
    label = "Sampling the actions, instead of taking the likeliest,"
    fix = Fix("sampling-mode", label, lambda seen, _: sample(seen, rng), NEXT_STEP, sign="")
    if found := judged(case, fix):
        yield found


def loosenings(case: Case) -> Iterator[Fix]:
    """Guesses for `wiring`, if the policy gives no distribution and goes round in circles."""
    space, own = case.subject.environment.actions, case.baseline
    if case.subject.policy.sample or not isinstance(space, DiscreteActions):
        return
    episodes = (seen[:length] for seen, length in zip(own.observations, own.lengths, strict=True))
    circling = np.mean([len({row.tobytes() for row in seen}) < len(seen) / 3 for seen in episodes])
    rng = np.random.default_rng(case.seed)

    def loosened(chance: float, actions: np.ndarray) -> np.ndarray:
        is_redrawn = rng.random((len(actions), 1)) < chance
        return np.where(is_redrawn, space.sample(len(actions), rng), actions)

    sign = (
        f"The policy repeats itself in {circling:.0%} of episodes, as one does that relies on "
        "sampling and is run greedily."
    )
    for chance in CHANCES if circling >= OFTEN else ():
        control = rewired(case.subject, drive=partial(loosened, chance))
        label = f"Drawing {chance:.0%} of its actions at random"
        yield Fix("sampling-mode", label, control, NEXT_STEP, sign, is_tuning=True)
