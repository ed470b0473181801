"""A reward that is the episode's running total, and not what one step earned."""

import numpy as np

from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import number
from evalxrl.diagnosis.environment.regression import copies, encoded, unexplained, with_products
from evalxrl.diagnosis.environment.sample import Sample, environment_check, recorded
from evalxrl.diagnosis.reward_formula import SPEED

MOST_READINGS, FEWEST_CHANGES = 64, 30
HIDDEN, EXACT = 0.1, 0.01
"""Shares of variance that a step leaves unexplained: of the reward, and of its change."""
KEEPS = 0.99
"""The share of the previous reward that the next one holds."""


@environment_check("running-total", 42)
def running_total(sample: Sample) -> Finding | None:
    """It starts from nothing, the step does not explain it, and it only grows or its change fits.

    A reward that follows the state also changes slowly, but the readings explain it.
    """
    episodes = [each for each in sample.episodes if len(each) > 4]
    if len(episodes) < 6 or len(sample.environment.features.names) > MOST_READINGS:
        return None
    # The last step is left out, since it may settle accounts.
    rewards = np.concatenate([each.rewards[1:-1] for each in episodes])
    changes = np.concatenate([np.diff(each.rewards[:-1]) for each in episodes])
    if len(sizes := np.abs(changes[changes != 0])) < FEWEST_CHANGES:
        return None
    firsts, lasts = np.abs([each.rewards[[0, -2]] for each in episodes]).T
    if firsts.mean() > 2 * sizes.mean() or lasts.mean() < 2 * max(firsts.mean(), sizes.mean() / 2):
        return None
    space = sample.environment.actions
    steps = np.vstack(
        [np.hstack([e.observations[2:-1], encoded(space, e.actions[1:-1])]) for e in episodes]
    ).astype(float)
    moves = np.vstack([np.diff(each.observations[1:-1].astype(float), axis=0) for each in episodes])
    inputs = np.hstack([with_products(steps), np.abs(steps), moves, np.abs(moves)])
    is_held_out = np.concatenate([[i % 3 == 2] * (len(e) - 2) for i, e in enumerate(episodes)])
    level, change = unexplained(inputs, np.column_stack([rewards, changes]), is_held_out)
    is_monotone = changes.min() >= 0 or changes.max() <= 0
    longest = max(episodes, key=lambda each: abs(each.rewards[-2]))
    told = (
        "The reward looks like a running total: each step pays again what the steps before it "
        f"earned. In one episode it goes from {number(longest.rewards[0])} to "
        f"{number(longest.rewards[-2])}"
    )
    step = (
        "Return only this step's part. If it is a difference, update the earlier value each step."
    )
    runs = recorded(sample.episodes)
    if level >= HIDDEN and (is_monotone or change < max(EXACT, min(level, 1) / 10)):
        told += f", and the readings and action leave {min(level, 1):.0%} of it unexplained."
        return finding("cumulative-reward", "warning", told, step, runs, 1)
    # Only a note: the level of a reading may be the task, as that of a speed usually is.
    names, keeps = sample.environment.features.names, np.polyfit(rewards - changes, rewards, 1)[0]
    for i in np.flatnonzero(copies(steps[:, : len(names)], rewards)):
        if keeps > KEEPS and not SPEED.search(names[i]):
            told += f". It pays the level of {names[i]}, and not its change."
            return finding("cumulative-reward", "note", told, step, runs, 0.5)
    return None
