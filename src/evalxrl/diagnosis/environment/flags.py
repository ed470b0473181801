"""Whether `terminated`, `truncated` and the reward carry what a learner takes them to."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import counted, number
from evalxrl.diagnosis.environment.sample import (
    AFTER_SEARCH,
    CIRCUMSTANTIAL,
    Played,
    Sample,
    environment_check,
    play_actions,
    recorded,
)

SHORTEST_LIMIT = 10
"""A task of fewer steps may simply be that long."""


@environment_check("time-limit-as-ending", CIRCUMSTANTIAL + 30)
def time_limit_as_ending(sample: Sample) -> Finding | None:
    limit = max(map(len, sample.episodes))
    full = [each for each in sample.episodes if len(each) == limit]
    if limit < SHORTEST_LIMIT or len(full) < 3 or not all(each.terminated for each in full):
        return None
    # A rare coincidence of lengths is no limit, and a state that ends every episode is a goal.
    places = {each.observations[-1].tobytes(): each for each in full}
    if len(full) < len(sample.episodes) / 10 or len(places) < 2 or _shows_time(sample, full):
        return None
    if any(len(other) > limit for other in _otherwise(sample, full[0])):
        return None  # A steady policy merely takes as long each time.
    return finding(
        "termination-flag",
        "warning",
        f"Every episode that lasts {limit} steps is then terminated, wherever it is, and no "
        "reading shows the time. A learner treats that as a real ending that it cannot predict.",
        "At a time limit return truncated=True and terminated=False, or observe the time left.",
        recorded(full),
        steps=limit,
        episodes=len(full),
    )


def _shows_time(sample: Sample, full: list[Played]) -> bool:
    """Whether some reading is alike at the limit in all episodes, and is hardly ever so earlier.

    One that is then beyond all its earlier values marks a finishing line, which does as well.
    """
    last = np.array([each.observations[-1] for each in full], float)
    earlier = np.vstack([each.observations[1:-1] for each in sample.episodes])
    is_alike = np.isclose(last, last[0]).all(0)
    is_beyond = (last.min(0) > earlier.max(0)) | (last.max(0) < earlier.min(0))
    return bool((is_beyond | is_alike & (np.isclose(earlier, last[0]).mean(0) < 0.02)).any())


def _otherwise(sample: Sample, episode: Played) -> Iterator[Played]:
    """Other play from the same seed, for one step longer: constant, or at half the pace."""
    driver, steps = Driver(sample.environment), len(episode) + 1
    for row in sample.extremes:
        slow = np.repeat(episode.actions, 2, 0)[:steps].astype(row.dtype)
        slow[::2] = row
        for rows in (np.tile(row, (steps, 1)), slow):
            yield play_actions(driver, "other play", episode.seed, rows)


@environment_check("ending-as-time-limit", 60)
def ending_as_time_limit(sample: Sample) -> Finding | None:
    cut = [each for each in sample.episodes if each.truncated and not each.terminated]
    longest = max(sample.environment.horizon, *map(len, sample.episodes))
    early = [each for each in cut if len(each) < longest]
    if early and sample.unrepeatable is not None:
        return None  # Then something other than the actions may decide.
    for episode in sorted(early, key=lambda each: (not _is_outcome(sample, each), len(each)))[:2]:
        twins = (each for each in sample.episodes if each.seed == episode.seed)
        others = chain(twins, _otherwise(sample, episode))
        if not (other := next((each for each in others if len(each) > len(episode)), None)):
            continue
        # Leaving a region is rightly a truncation, where the task also has real endings.
        has_endings = any(each.terminated for each in sample.episodes)
        return finding(
            "termination-flag",
            "note" if has_endings and not _is_outcome(sample, episode) else "warning",
            f"From seed {episode.seed}, one episode is truncated after {len(episode)} steps and "
            "another goes on, so the actions decide it. A learner assumes that a truncated "
            "episode goes on, and will neither seek nor avoid that ending.",
            "If this is a failure or a success, return terminated=True for it.",
            recorded([episode, other, *(each for each in sample.episodes if each.terminated)][:12]),
            steps=[len(episode), len(other)],
        )
    return None


def _is_outcome(sample: Sample, episode: Played) -> bool:
    """Whether its end looks like a success or a failure: a jump in reward, or the best return."""
    *before, last = episode.rewards
    jumps = len(before) > 1 and abs(last - np.median(before)) > 2 * np.ptp(before) + 1e-9
    ended = (each.rewards.sum() for each in sample.episodes if each.terminated)
    return bool(jumps or episode.rewards.sum() > max(ended, default=np.inf))


@environment_check("dead-reward", AFTER_SEARCH + 10)
def dead_reward(sample: Sample) -> Finding | None:
    """A constant reward still teaches something if the actions decide when episodes end."""
    rewards = np.concatenate([each.rewards for each in sample.episodes])
    level, lengths = rewards[0], {len(each) for each in sample.episodes}
    can_end = len(lengths) > 1 and any(each.terminated for each in sample.episodes)
    if np.ptp(rewards) > 0 or (level != 0 and can_end):
        return None
    message = (
        f"The reward was {number(level)} in all {counted(len(rewards), 'step')} that were tried"
    )
    message += ", and no episode ended early." if level else "."
    # A cost per step with a goal that is hard to reach is an ordinary task.
    severity: Severity = "note" if level < 0 else "warning"
    if mdp := sample.model():
        possible = mdp.probability > 0
        if np.ptp(mdp.reward[possible]) > 0 or (level != 0 and mdp.terminal[possible].any()):
            return None
        severity, message = "error", f"{message} The exact model has no exception either."
    return finding(
        "dead-reward",
        severity,
        f"{message} So a learner has nothing to tell good play from bad.",
        "Play a success by hand, and see that it is rewarded or ends the episode. If it is only "
        "rare, add shaping or easier starts.",
        recorded(sample.episodes),
        reward=level,
        steps=len(rewards),
    )


@environment_check("same-return", AFTER_SEARCH + 20)
def same_return(sample: Sample) -> Finding | None:
    """A reward that comes once, at any ending, says nothing of which ending is wanted."""
    episodes = [each for each in sample.episodes if each.terminated or each.truncated]
    if not any(e.truncated and not e.terminated for e in episodes) or min(map(len, episodes)) < 2:
        return None
    level, ended = episodes[0].rewards[-1], sum(each.terminated for each in episodes)
    if level == 0 or any(e.rewards[:-1].any() or e.rewards[-1] != level for e in episodes):
        return None
    message = (
        f"All {len(episodes)} episodes earn {number(level)} at their last step and nothing else"
    )
    if ended:
        better = "putting it off, so success is discouraged" if level < 0 else "hastening it"
        message += (
            f", both the {ended} that terminate and those that run out of time. The reward does "
            f"not tell the endings apart, and with a discount it pays only for {better}."
        )
    return finding(
        "dead-reward",
        "warning" if ended else "note",
        message if ended else f"{message}, so a learner has nothing to tell good play from bad.",
        "Reward success, or charge for each step until it comes.",
        recorded(sample.episodes),
        float(bool(ended)),
    )


@environment_check("unmoved-reward", AFTER_SEARCH + 30)
def unmoved_reward(sample: Sample) -> Finding | None:
    episodes = sample.episodes
    rewards = np.concatenate([each.rewards for each in episodes])
    is_paired = len({each.seed for each in episodes}) <= len(episodes) - 3
    if not is_paired or len(np.unique(rewards)) < 3 or len({len(each) for each in episodes}) > 1:
        return None
    if sample.responds(lambda e: e.rewards[:, None])[0]:
        return None
    if not sample.responds(lambda e: e.observations).any():
        return None  # Then the actions do nothing at all, which another check says.
    return finding(
        "dead-reward",
        "warning",
        f"The reward varies, but not with the actions. In all {counted(len(rewards), 'step')}, "
        "episodes that share a seed earn the same whatever they do, though their readings differ.",
        "See whether the reward is computed from a variable that step does not update.",
        recorded(episodes),
    )
