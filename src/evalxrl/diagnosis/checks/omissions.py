"""A cost that the objective counts and the reward leaves out, found from what `info` reports."""

from collections.abc import Iterator

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import number
from evalxrl.core.rollout import Rollouts
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.objectives import SummedInfo

EXACT = 0.01
"""The share of its variance that a fit may leave unexplained."""
UNDERWEIGHTED = 0.25
"""The reward's weight on a signal, as a share of the objective's, on a common scale."""
MATERIAL = 0.1
"""Of the size of the agent's objective."""


@agent_check("omissions", 80)
def omissions(case: Case) -> Iterator[Finding]:
    if not isinstance(objective := case.objective, SummedInfo):
        raise UnavailableError("it needs an objective of the form sum:KEY.")
    own = case.baseline
    names = [name for name in own.signals if name != objective.key and name in case.random.signals]

    def table(each: Rollouts) -> np.ndarray:
        columns = [objective.per_step(each), each.rewards, *(each.signals[n] for n in names)]
        return np.stack(columns, -1)[each.live]

    steps = np.vstack([table(own), table(case.random)])
    steps -= steps.mean(0)
    targets, signals = steps[:, :2], steps[:, 2:]
    weights = np.linalg.lstsq(signals, targets, rcond=None)[0]
    if ((targets - signals @ weights).var(0) >= EXACT * targets.var(0)).any():
        raise UnavailableError("the reward and the objective are not sums of numbers in info.")
    wanted, rewarded = weights.T
    counts = np.abs(wanted) * signals.std(0) > EXACT * targets[:, 0].std()
    # The reward's units are free, so the signal that it weights most sets the scale.
    if not counts.any() or (scale := (rewarded[counts] / wanted[counts]).max()) <= 0:
        return
    size = abs(case.scores(own).mean())
    for i in np.flatnonzero(counts):
        cost = -wanted[i] * own.signals[names[i]].sum(1).mean()
        if rewarded[i] / scale / wanted[i] < UNDERWEIGHTED and cost > MATERIAL * size:
            message = (
                f"The objective charges {number(-wanted[i])} for each unit of {names[i]}, but the "
                f"reward, on the same scale, {number(round(-rewarded[i] / scale, 4))}. The agent "
                f"loses {number(cost)} an episode to it."
            )
            step = f"Charge for {names[i]} in the reward."
            runs = [case.recorded("as it is", own, 0)]
            share = min(cost / size, 1.0) if size else 1.0
            evidence = {"name": names[i], "cost": cost}
            yield finding("objective-mismatch", "warning", message, step, runs, share, **evidence)
