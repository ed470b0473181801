"""Actions that fill another range than their bounds: never scaled to them, or scaled twice."""

from collections.abc import Iterator

import numpy as np

from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import number
from evalxrl.core.rollout import actions_along
from evalxrl.core.spaces import ContinuousActions
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.verdict import Fix, judged, require_shortfall, trial

NEAR, OFTEN, COSTLY = 0.01, 0.02, 0.1
"""Shares of a range, of the steps, and of the lead on random play."""
SATURATED = 0.8
"""Of the steps."""
NEXT_STEP = "Scale the policy's output to the bounds exactly once: in the model or outside it."


@agent_check("action-range", 28)
def action_range(case: Case) -> Iterator[Finding]:
    """The sign is that the actions press against a limit which is not one of their bounds."""
    space = case.subject.environment.actions
    if not isinstance(space, ContinuousActions) or case.explained:
        return
    require_shortfall(case)
    own, bounds = case.baseline, np.array([space.low, space.high])
    taken = np.vstack([own.actions[own.live], actions_along(case.subject.policy, case.random)])
    unit, width = np.array([[-1.0], [1.0]]), bounds[1] - bounds[0]
    scaled = space.from_unit

    def unscaled(actions: np.ndarray) -> np.ndarray:
        return 2 * (actions - bounds[0]) / np.where(width, width, 1) - 1

    never, twice = "never scaled to the bounds", "scaled to the bounds twice"
    for limits, fault, label, undo in (
        (unit, f"a tanh that is {never}", "Scaling them to the bounds", scaled),
        (scaled(bounds), f"an output that is {twice}", "Undoing one scaling", unscaled),
        (scaled(bounds.clip(-1, 1)), f"an output that is {twice}", "Undoing one scaling", unscaled),
        (unit.clip(0), f"a sigmoid that is {never}", "Scaling them", lambda a: scaled(2 * a - 1)),
    ):
        near = NEAR * (limits[1] - limits[0])
        presses = (np.abs(taken[:, None] - limits) <= near) & (np.abs(limits - bounds) > 4 * near)
        is_within = (taken >= limits[0] - near) & (taken <= limits[1] + near)
        presses &= np.ptp(taken, axis=0) > 10 * near  # An action that never moves shows no range.
        if not is_within.all() or (share := presses.mean(0)).max() < OFTEN:
            continue
        i = int(share.max(0).argmax())
        low, high = taken[:, i].min(), taken[:, i].max()
        told = (
            f"The policy keeps {space.names[i]} from {number(low)} to {number(high)}, where its "
            f"bounds are {number(bounds[0, i])} and {number(bounds[1, i])}. That fits "
            f"{fault}."
        )
        fix = Fix("action-scale", label, rewired(case.subject, drive=undo), NEXT_STEP, told)
        if found := judged(case, fix, COSTLY):
            yield found
        elif case.change(trial(case, fix.control)).high >= 0:
            # What a second scaling has clipped cannot be brought back, so undoing it may not help.
            severity: Severity = "warning" if case.fails and twice in fault else "note"
            runs = [case.recorded("as it is", own, 0)]
            yield finding("action-scale", severity, told, NEXT_STEP, runs, 0.5)
        return
    if (sign := _saturation(space, own.actions[own.live], taken)) and (width > 2).all():
        control = rewired(case.subject, drive=lambda a: bounds.mean(0) + unscaled(a))
        fix = Fix("action-scale", "Undoing one scaling", control, NEXT_STEP, sign)
        if found := judged(case, fix, COSTLY):
            yield found


def _saturation(space: ContinuousActions, own: np.ndarray, taken: np.ndarray) -> str | None:
    """Nearly always at either bound. A policy that is meant to switch is never between them."""
    low, high = np.array([space.low, space.high])
    near = NEAR * (high - low)
    at_low, at_high = (own <= low + near).mean(0), (own >= high - near).mean(0)
    is_graded = ((taken > low + near) & (taken < high - near)).any(0)
    shares = (at_low + at_high) * (is_graded & (np.minimum(at_low, at_high) >= OFTEN))
    if shares.max() < SATURATED:
        return None
    return (
        f"The policy holds {space.names[shares.argmax()]} at one bound or the other in "
        f"{shares.max():.0%} of steps. That fits an output that is scaled to the bounds, clipped "
        "to ±1 and scaled again, or any gain that is far too high."
    )
