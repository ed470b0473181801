"""Whether `step` leaves its argument alone, and takes it in any usual type."""

import copy
from contextlib import suppress

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TransformAction

from evalxrl.adapters.gym.driver import Driver
from evalxrl.adapters.gym.guard import EnvironmentFaultError
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.spaces import ContinuousActions
from evalxrl.diagnosis.environment.sample import Sample, environment_check, recorded

STEPS = 50


@environment_check("changed-action", 32)
def changed_action(sample: Sample) -> Finding | None:
    environment, episode = sample.environment, max(sample.episodes[:4], key=len)
    rows, driver = list(episode.actions[:STEPS]), Driver(environment)
    if isinstance(space := environment.actions, ContinuousActions):
        # A Gaussian policy leaves the bounds, and only then does clipping in place show.
        rows.insert(min(len(rows) - 1, 5), 1.5 * np.array(space.high) - 0.5 * np.array(space.low))
    driver.reset(episode.seed)
    with suppress(EnvironmentFaultError):  # It may rightly refuse an action beyond its bounds.
        for step, row in enumerate(rows, 1):
            given, kept = (environment.action_codec.rebuild(row) for _ in range(2))
            _, _, terminated, truncated, _ = driver.env.step(given)
            if not np.array_equal(given, kept):
                before, after = (
                    np.array2string(a, precision=3, threshold=8) for a in (kept, given)
                )
                return finding(
                    "action-mutated",
                    "error",
                    f"step changes the action array that it is given, from {before} to {after}. A "
                    "learner that stores the array afterwards trains on actions it never chose.",
                    "Copy the action at the top of step, or use no in-place operation on it.",
                    recorded([episode.until(step)]),
                    step=step,
                )
            if terminated or truncated:
                break
    return None


@environment_check("action-type", 31)
def action_type(sample: Sample) -> Finding | None:
    """Learners give NumPy integers, and scripts Python's."""
    if not isinstance(sample.environment.action_codec.space, Discrete):
        return None
    environment = copy.copy(sample.environment)
    environment.make = lambda: TransformAction(sample.environment.make(), np.int64, None)
    for episode in sample.episodes[:4]:
        try:
            if (step := episode.again(Driver(environment)).parts_from(episode)) is None:
                continue
            what = f"With the same seed and actions, the episodes differ from step {step}."
            severity: Severity = "error"
        except EnvironmentFaultError as error:
            what, severity = str(error), "note"  # That is loud, so it explains no quiet failure.
        if sample.unrepeatable is not None:
            return None
        return finding(
            "action-type",
            severity,
            f"step treats a NumPy integer differently from a Python int. {what} Learners and "
            "action_space.sample() give NumPy integers.",
            "Convert the action with int() at the top of step.",
            recorded([episode]),
        )
    return None
