"""Some readings, such as a goal, that show one step late what the reward already uses."""

import numpy as np

from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed
from evalxrl.diagnosis.environment.regression import copies, encoded, residuals, with_products
from evalxrl.diagnosis.environment.sample import Sample, environment_check, recorded

MOST_INPUTS, WIDEST, ROWS = 12, 3, 1500
"""`WIDEST` neighbouring readings, such as the coordinates of one point, are tried together."""
EXACT = 1e-3
"""Of the target's standard deviation."""
FEWEST_STEPS, MOST_READINGS = 10, 256


@environment_check("stale-readings", 38)
def stale_readings(sample: Sample) -> Finding | None:
    if not (late := shown_late(sample) or _paid_sooner(sample)):
        return None
    names, proof = late
    return finding(
        "stale-observation",
        "error",
        f"The observation shows {listed(names)} one step late. {proof}",
        "Build the observation last, after the state has been advanced.",
        recorded(sample.episodes),
        readings=names,
    )


def shown_late(sample: Sample) -> tuple[list[str], str] | None:
    """Readings that copy what an attribute held a step ago, where none shows what it holds now.

    Only those that actions affect: a series from outside is often rightly drawn a step ahead.
    """
    if len(names := sample.environment.features.names) > MOST_READINGS:
        return None
    seen, _, ages, held = sample.internals
    follows, responds = ages[1:] > 0, sample.responds(lambda each: each.observations)
    late = {}
    for name, values in held.items():
        now, before = values[1:][follows], values[:-1][follows]
        if len(np.unique(values)) < 3:
            continue
        if (now != before).sum() >= FEWEST_STEPS and not copies(seen[1:][follows], now).any():
            for i in np.flatnonzero(copies(seen[1:][follows], before) & responds):
                late[names[i]] = f"{names[i]} follows what {name} held before the step."
    return (list(late), next(iter(late.values()))) if late else None


def _paid_sooner(sample: Sample) -> tuple[list[str], str] | None:
    """The reward, or its square, is an exact quadratic only with some readings a step later."""
    features, space = sample.environment.features, sample.environment.actions
    episodes, width = [each for each in sample.episodes if len(each) > 1], len(features.names)
    if not episodes or width > MOST_INPUTS:
        return None
    parts = (
        (e.observations[1:-1], e.observations[2:], e.actions[:-1], e.rewards[:-1]) for e in episodes
    )
    now, later, actions, rewards = (
        np.concatenate(each)[:ROWS] for each in zip(*parts, strict=True)
    )
    taken = encoded(space, actions)
    inputs = width + taken.shape[1]
    # A fit can be exact by chance where there are few different rewards.
    if inputs > MOST_INPUTS or len(np.unique(rewards)) < 2 * (inputs + 1) ** 2:
        return None
    for target in (rewards, rewards**2):
        if (as_given := _is_exact(np.hstack([now, taken]), target)).mean() > 0.998:
            return None
        for size in range(1, WIDEST + 1):
            for first in range(width - size + 1):
                shifted, columns = now.copy(), slice(first, first + size)
                shifted[:, columns] = later[:, columns]
                moves = (shifted != now).any(1)
                if moves.sum() < FEWEST_STEPS or as_given[moves].mean() > 0.2:
                    continue
                if _is_exact(np.hstack([shifted, taken]), target)[moves].mean() >= 0.8:
                    proof = "A step's reward follows exactly from what the next step returns."
                    return list(features.names[columns]), proof
    return None


def _is_exact(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Per step. The worst fifth is left out of the fit, since a bonus fits no quadratic."""
    inputs, is_fitted = with_products(inputs), np.ones(len(target), bool)
    for _ in range(3):
        errors = np.abs(residuals(inputs, target, is_fitted))
        is_fitted = errors <= np.quantile(errors, 0.8)
    return errors < EXACT * target[is_fitted].std()
