"""Actions beyond their bounds, as from an export that lost its final tanh."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import number
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.subject import Policy
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.verdict import Fix, judged

OFTEN, COSTLY = 0.02, 0.05
"""Shares of the steps, and of the lead on random play."""
LARGEST_LOGIT = 20
"""Outputs that are usually larger are in other units: tanh would leave nothing of them."""


@agent_check("squashing", 30)
def squashing(case: Case) -> Iterator[Finding]:
    if not isinstance(space := case.subject.environment.actions, ContinuousActions):
        return
    subject, own = case.subject, case.baseline
    taken, (low, high) = own.actions[own.live], np.array([space.low, space.high])
    if unclipped := subject.policy.unclipped:
        subject = replace(subject, policy=Policy(unclipped))
        taken = unclipped(own.observations[own.live])
    slack = 1e-3 * (high - low)
    outside = float(((taken < low - slack) | (taken > high + slack)).any(1).mean())
    if outside < OFTEN:
        return
    size = float(np.abs(taken).max())
    told = f"On {outside:.0%} of steps the actions are beyond their bounds, up to {number(size)}."
    squashed = rewired(subject, drive=lambda actions: space.from_unit(np.tanh(actions)))
    scaled = rewired(subject, drive=lambda actions: actions * np.abs(high).max() / size)
    squash = "Put the tanh back on the policy's output, and scale it to the bounds."
    scale = "Give the actions in the units of the action space."
    fixes = [
        Fix("lost-squashing", "Passing the actions through tanh", squashed, squash, ""),
        Fix("action-scale", "Scaling the actions down to fit", scaled, scale, is_tuning=True),
    ]
    # By the first step, since actions that are too large may then run away.
    if np.median(np.abs(own.actions[:, 0])) > LARGEST_LOGIT:
        del fixes[0]
    for fix in () if case.explained else fixes:
        if found := judged(case, fix, COSTLY):
            yield found.model_copy(update={"message": f"{told} {found.message}"})
            return
    if unclipped:
        return
    clipped = case.play(rewired(subject, drive=lambda actions: actions.clip(low, high)))
    change, impact = case.change(clipped), 0.0
    step = "Nothing, if the environment is meant to clip them. Otherwise look for a lost tanh."
    if change.high < 0:
        told += (
            " The environment does not clip them, and the agent profits from that: clipping takes "
            f"{case.measure} {change}."
        )
        step, impact = "Clip the actions in step, and train again.", case.share(change)
    runs = [case.recorded("as it is", own, 0)]
    yield finding("unbounded-action", "note", told, step, runs, impact, share=outside)
