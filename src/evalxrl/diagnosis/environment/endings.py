"""An ending that comes one step after the event that decides it, or with the next start."""

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import number
from evalxrl.diagnosis.environment.sample import Played, Sample, environment_check, recorded

MOST_READINGS = 64
FEWEST_EVENTS, FEWEST_CROSSINGS = 3, 10
"""Episodes that must show it: with a jump in the reward or `info`, or with a mere threshold."""
UNRELATED = 0.75
"""A last observation's distance from the one before, over that from another episode's."""


@environment_check("late-ending", 36)
def late_ending(sample: Sample) -> Finding | None:
    """Some quantity passes a threshold on the step before the last, and never earlier.

    Where endings are prompt, the last step is the one that passes a threshold.
    """
    episodes = [each for each in sample.episodes if len(each) > 2]
    ended = [each for each in episodes if each.terminated]
    width = len(sample.environment.features.names)
    if len({len(each) for each in episodes}) < 2 or len(ended) < FEWEST_EVENTS:
        return None
    readings = sample.environment.features.names if width <= MOST_READINGS else ()
    keys = sorted({key for each in episodes for key in each.signals})[:MOST_READINGS]
    names = [*readings, "the reward", *(f"info[{key!r}]" for key in keys)] * 2

    def table(episode: Played) -> np.ndarray:
        """`(step, quantity)`, and then each negated, so that one test covers both directions."""
        signals = (episode.signals.get(key, np.zeros(len(episode))) for key in keys)
        seen = episode.observations[1:, : len(readings)]
        columns = np.column_stack([seen, episode.rewards, *signals])
        return np.hstack([columns, -columns])

    # An episode that was cut off might have ended next, so its last step says nothing.
    earlier = np.vstack([table(each)[: -1 - each.terminated] for each in episodes])
    before, last = np.array([table(each)[-2:] for each in ended]).swapaxes(0, 1)
    usual, spread = earlier.max(0), np.ptp(earlier, axis=0)
    passes, prompt = before > usual, last > np.maximum(usual, before.max(0))
    is_reading = np.arange(len(names)) % (len(names) // 2) < len(readings)
    is_prompt = prompt[:, is_reading & (prompt.sum(0) >= FEWEST_EVENTS)].any(1)
    for i in np.argsort(-passes.sum(0), kind="stable"):
        rows = np.flatnonzero(passes[:, i])
        if len(rows) < FEWEST_EVENTS:
            break
        if (before[rows, i] - usual[i]).min() > spread[i] and not is_reading[i]:
            is_late = prompt[rows, i].mean() < 0.5
        else:
            is_late = len(rows) >= FEWEST_CROSSINGS and len({len(ended[row]) for row in rows}) > 1
            is_late &= (is_prompt | prompt[:, i])[rows].mean() < 0.5
        if is_late and all(_ends_anyway(sample, ended[row]) for row in rows[:FEWEST_CROSSINGS]):
            side, limit = ("above", usual[i]) if i < len(names) // 2 else ("below", -usual[i])
            return finding(
                "late-termination",
                "error",
                f"The ending comes one step late. In all {len(rows)} episodes in which {names[i]} "
                f"goes {side} {number(limit)}, that step does not end the episode and the next "
                "does, whatever the action.",
                "Compute terminated from the state after the step, and return it in that step.",
                recorded(sample.episodes),
                quantity=names[i],
                episodes=len(rows),
            )
    return None


def _ends_anyway(sample: Sample, episode: Played) -> bool:
    driver, step = Driver(sample.environment), len(episode) - 1
    return all(episode.changed(driver, step, row).terminated for row in sample.extremes[:4])


@environment_check("final-observation", 41)
def final_observation(sample: Sample) -> Finding | None:
    """Last steps jump further than any other step, and land among the first observations."""
    ended = [
        each for each in sample.episodes if len(each) > 2 and (each.terminated or each.truncated)
    ]
    if len(ended) < FEWEST_CROSSINGS or len(sample.environment.features.names) > MOST_READINGS:
        return None
    starts = np.array([each.observations[0] for each in sample.episodes], float)
    before, last = np.array([each.observations[-2:] for each in ended], float).swapaxes(0, 1)
    moves = np.vstack([np.diff(each.observations[:-1].astype(float), axis=0) for each in ended])
    margin = np.ptp(starts, axis=0) / 2 + 1e-6
    is_start = ((last >= starts.min(0) - margin) & (last <= starts.max(0) + margin)).all(1)
    jumps = (np.abs(last - before) > 1.5 * np.abs(moves).max(0) + 1e-9).any(1)
    if not is_start.all() or jumps.mean() < 0.3 or not last.any():
        return None
    # A new start owes nothing to the state before it. Neighbouring episodes share their seed.
    spread = sample.observations.std(0) + 1e-9
    own, others = (
        np.abs((last - each) / spread).mean() for each in (before, np.roll(before, 2, 0))
    )
    if own < UNRELATED * others or sample.unrepeatable is not None:
        return None  # Where state survives reset, it is the starts that look like endings.
    return finding(
        "final-observation",
        "warning",
        f"The last step of an episode returns the first observation of the next. In all "
        f"{len(ended)} episodes it looks like a start, and in {jumps.sum()} it is further from the "
        "one before than any other step goes. A learner bootstraps from the wrong state.",
        "Do not reset within step. Return the final observation, and leave reset to the caller.",
        recorded(sample.episodes),
    )
