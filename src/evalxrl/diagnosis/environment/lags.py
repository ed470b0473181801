"""How many steps an action takes to reach the readings and the reward."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import counted
from evalxrl.diagnosis.environment.regression import copies
from evalxrl.diagnosis.environment.sample import Played, Sample, environment_check, recorded
from evalxrl.diagnosis.environment.stale import shown_late

DEPTH = 6
"""Steps for which the effect of a changed action is followed."""
TRIALS, LATEST = 150, 200
"""The most changes that are tried, and the latest step at which."""
FEWEST_EFFECTS, SURE_EFFECTS = 6, 20
MOST_CHOICES = 9


@environment_check("lags", 39)
def lags(sample: Sample) -> Finding | None:
    """Changes one action of an episode, and notes the step in which each thing first differs."""
    if sample.unrepeatable is not None:
        return None
    effects = []
    for effect in islice(_effects(sample), TRIALS):
        effects.append(effect)
        least = np.min(effects, 0)
        if least[-1] == 0 and least[:-1].min() == 0:
            return None
    if not effects:
        return None
    readings, rewards = np.array(effects)[:, :-1], np.array(effects)[:, -1]
    least, reward_lag = readings.min(0), int(rewards.min())
    responding, runs = least[least < DEPTH], recorded(sample.episodes)
    is_seen_late = len(responding) > 0 and responding.min() > 0
    if is_seen_late and (readings.min(1) < DEPTH).sum() >= FEWEST_EFFECTS:
        return _late_readings(sample, least < DEPTH, int(responding.min()), reward_lag)
    # A reading that lags as much, like a position behind its velocity, explains the reward's lag.
    if not max(responding, default=0) < reward_lag < DEPTH:
        return None
    count = int((rewards == reward_lag).sum())
    # Near a threshold a small push may take a step to tell, so rare effects need a larger count.
    if count < (FEWEST_EFFECTS if count >= len(rewards) / 4 else SURE_EFFECTS):
        return None
    late = counted(reward_lag - max(responding, default=0), "step")
    return finding(
        "late-reward",
        "note" if _shows_last_action(sample) else "warning",
        f"The reward comes {late} late. Of {len(rewards)} changes to one action, none changed the "
        f"reward of its own step, and {count} changed the reward {counted(reward_lag, 'step')} "
        "later. No reading lags as much. A learner credits the wrong action.",
        "Compute the reward after the action has been applied, from the new state.",
        runs,
        lag=reward_lag,
    )


def _shows_last_action(sample: Sample) -> bool:
    """As a position taken for the next step does. The delay is then likely to be meant."""
    seen, taken, *_ = sample.internals
    if copies(seen, taken[:, 0]).any():
        return True
    # Or two choices, such as buying and selling, each settle a reading, at different values.
    after = [seen[taken[:, 0] == choice] for choice in np.unique(taken[:, 0])[:MOST_CHOICES]]
    settled = [
        np.where(np.ptp(e, axis=0) == 0, e[0], np.nan) for e in after if len(e) >= SURE_EFFECTS
    ]
    return any((np.abs(one - other) > 0).any() for one, other in combinations(settled, 2))


def _late_readings(
    sample: Sample, responds: np.ndarray, lag: int, reward_lag: int
) -> Finding | None:
    """A hidden velocity delays the readings too, so each cause needs a sign of its own."""
    if shown_late(sample):
        return None  # That check has said so.
    told = f"No change to an action showed in any reading until {counted(lag, 'step')} later"
    _, taken, _, held = sample.internals
    if kept := next((name for name, v in held.items() if np.allclose(v, taken[:, 0])), None):
        message = f"Actions are applied late. {told}, and meanwhile {kept} holds the action."
        step = "Apply the action in its own step. If the delay is real, observe the action."
        return finding("late-action", "warning", message, step, recorded(sample.episodes))
    repeats = all((e.observations[0] == e.observations[1])[responds].all() for e in sample.episodes)
    if not repeats or lag <= reward_lag < DEPTH:
        return None
    message = f"The observation is stale. {told}, and the first step repeats that of reset."
    step = "Build the observation last, after the state has been advanced."
    return finding("stale-observation", "error", message, step, recorded(sample.episodes))


def _effects(sample: Sample) -> Iterator[np.ndarray]:
    """Per change: the lag of each reading, then that of the reward. `DEPTH` stands for never."""
    driver, rng = Driver(sample.environment), np.random.default_rng(0)
    for episode, step in _moments(sample, rng):
        others = [row for row in sample.extremes if (row != episode.actions[step]).any()]
        if not others:
            return
        other = episode.changed(driver, step, others[rng.integers(len(others))], DEPTH)
        end = min(len(episode), len(other))
        differs = np.column_stack(
            [
                episode.observations[step + 1 : end + 1] != other.observations[step + 1 : end + 1],
                episode.rewards[step:end] != other.rewards[step:end],
            ]
        )
        yield np.where(differs.any(0), differs.argmax(0), DEPTH)


def _moments(sample: Sample, rng: np.random.Generator) -> Iterator[tuple[Played, int]]:
    """Steps at which the reward changes, each with the step before. Then any others."""
    steps = [(each, t) for each in sample.episodes for t in range(1, min(len(each), LATEST))]
    steps = [steps[i] for i in rng.permutation(len(steps))]
    for episode, step in sorted(
        steps, key=lambda at: at[0].rewards[at[1] - 1 : at[1] + 1].std() == 0
    ):
        yield from ((episode, step), (episode, step - 1))
