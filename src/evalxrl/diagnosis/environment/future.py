"""An observation that gives away the next move of a series on which the reward bets."""

import numpy as np

from evalxrl.core.finding import Finding, finding
from evalxrl.diagnosis.environment.regression import encoded, residuals, unexplained
from evalxrl.diagnosis.environment.sample import Played, Sample, environment_check, recorded

MOST_READINGS = 64
FORESEEN, BET = 0.3, 0.5
"""Shares of variance: of the move that the observation explains, of the reward that it does."""


@environment_check("look-ahead", 37)
def look_ahead(sample: Sample) -> Finding | None:
    """A series that no action affects, and whose own past does not tell its next move."""
    features = sample.environment.features
    episodes = [each for each in sample.episodes if len(each) > 4]
    if len(features.names) > MOST_READINGS or len(episodes) < 4 or sample.unrepeatable is not None:
        return None
    keys = [key for key in episodes[0].signals if all(key in e.signals for e in sample.episodes)]
    keys = keys[:MOST_READINGS]
    names = [*features.names, *(f"info[{key!r}]" for key in keys)]

    def series(episode: Played) -> np.ndarray:
        return np.column_stack([episode.observations[1:], *(episode.signals[k] for k in keys)])

    is_exogenous, width = ~sample.responds(series), len(features.names)
    tables = [series(each) for each in episodes]
    before, now, then = (np.vstack([t[k : len(t) - 2 + k] for t in tables]) for k in range(3))
    rewards = np.concatenate([each.rewards[2:] for each in episodes])
    taken = encoded(sample.environment.actions, np.vstack([each.actions[2:] for each in episodes]))
    holdings = np.hstack([taken, then[:, :width][:, ~is_exogenous[:width]], np.ones((len(now), 1))])
    seen = np.hstack([before[:, :width], now[:, :width]])
    is_held_out = np.arange(len(now)) >= 2 * len(now) // 3
    if len(now) < 10 * (seen.shape[1] + holdings.shape[1]) or np.ptp(rewards) == 0:
        return None
    for i in np.flatnonzero(is_exogenous & (np.ptp(then - now, axis=0) > 0)):
        own, step = np.column_stack([before[:, i], now[:, i]]), then[:, i] - now[:, i]
        move = residuals(own, step, ~is_held_out)
        # What `info` draws afresh at each step may be the label that the agent is to give.
        if move.var() < 0.25 * step.var() or (i >= width and step.var() > 0.5 * now[:, i].var()):
            continue
        if len(np.unique(step)) < 20:
            continue
        known = now[:, i] - before[:, i]
        is_random_walk = (
            i < width and np.ptp(known) > 0 and abs(np.corrcoef(known, step)[0, 1]) < 0.2
        )
        if is_random_walk and _is_bet_on(known, holdings, rewards):
            return finding(
                "look-ahead",
                "error",
                f"The agent bets with hindsight. The reward pays for a move of {names[i]} that the "
                "observation already showed when the action was chosen, as when a trade is filled "
                "at an earlier price.",
                "Fill the action at a value that comes after all that the observation shows.",
                recorded(sample.episodes),
                series=names[i],
            )
        if unexplained(holdings * move[:, None], rewards, is_held_out) > 1 - BET:
            continue
        if not _is_bet_on(move, holdings, rewards):
            continue
        if (foreseen := 1 - float(unexplained(seen, move, is_held_out))) >= FORESEEN:
            alone = [
                unexplained(np.column_stack([own, column]), move, is_held_out)
                for column in now[:, :width].T
            ]
            source = names[int(np.argmin(alone))]
            return finding(
                "look-ahead",
                "error",
                "The observation shows the future. The reward bets on the next move of "
                f"{names[i]}, which its own past does not tell. Yet the observation, above all "
                f"{source}, explains {foreseen:.0%} of that move before the action is chosen.",
                f"Compute {source} only from data that exists when the action is chosen.",
                recorded(sample.episodes),
                reading=source,
                series=names[i],
            )
    return None


def _is_bet_on(move: np.ndarray, holdings: np.ndarray, rewards: np.ndarray) -> bool:
    """Whether the move pays on what a step chooses, in that step or the next.

    Holdings last, so they must explain the reward beyond what those of the step before do.
    """
    earlier, chosen = (each * move[1:-1, None] for each in (holdings[:-2], holdings[1:-1]))
    is_held_out = np.arange(len(chosen)) % 3 == 2
    paid = np.column_stack([rewards[1:-1], rewards[2:]])
    gains = unexplained(earlier, paid, is_held_out)
    gains -= unexplained(np.hstack([earlier, chosen]), paid, is_held_out)
    return bool(gains.max() > FORESEEN / 2)
