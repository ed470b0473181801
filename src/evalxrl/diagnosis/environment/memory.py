"""Whether the observation leaves out state that decides what happens next."""

from dataclasses import replace
from functools import partial

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed, number
from evalxrl.diagnosis.environment.regression import encoded, unexplained, with_products
from evalxrl.diagnosis.environment.sample import (
    CIRCUMSTANTIAL,
    Played,
    Sample,
    environment_check,
    recorded,
)

ADVICE = "Add what is missing to the observation, stack frames, or use a recurrent policy."
RESEEDS = 6
MAX_INPUTS = 150
UNEXPLAINED, GAIN = 0.1, 25
"""The present must leave this share of a change unexplained, and the past cut that so many fold."""


@environment_check("missing-state", CIRCUMSTANTIAL + 20)
def missing_state(sample: Sample) -> Finding | None:
    if sample.unrepeatable is not None:
        return None  # Then anything may differ, and another check has said so.
    return _contradiction(sample) or _momentum(sample)


def _contradiction(sample: Sample) -> Finding | None:
    """With no random draw in a step, the same observation and action must give the same result."""
    if any(each.drew for each in sample.episodes):
        return None
    met: dict[bytes, tuple[Played, int]] = {}
    for episode in sample.episodes:
        # The last step is left out, since a time limit may settle accounts there.
        for step in range(len(episode) - episode.truncated):
            key = episode.observations[step].tobytes() + episode.actions[step].tobytes()
            other, then = met.setdefault(key, (episode, step))
            if other is episode and then == step:
                continue
            if difference := _outcomes(sample, other, then, episode, step):
                if _varies_with_the_seed(sample, episode):
                    return None
                environment, seen = sample.environment, episode.observations[step]
                where = f" ({environment.features.describe(seen)})" if len(seen) <= 8 else ""
                return finding(
                    "missing-state",
                    "warning",
                    f"The same observation{where} and action "
                    f"({environment.actions.describe(episode.actions[step])}) {difference}, with "
                    "no random draw between. Something that the agent cannot see decides it.",
                    ADVICE,
                    recorded([other.until(then + 1), episode.until(step + 1)]),
                    steps=[then, step],
                )
    return None


def _varies_with_the_seed(sample: Sample, episode: Played) -> bool:
    """From the same start. That shows randomness, wherever the environment keeps its generator."""
    driver = Driver(sample.environment)
    others = (replace(episode, seed=seed).again(driver) for seed in range(RESEEDS))
    return any(episode.parts_from(other) for other in others)


def _outcomes(sample: Sample, first: Played, then: int, second: Played, now: int) -> str | None:
    # A hidden state that is finer than the reading's rounding is no missing state.
    same = partial(np.isclose, rtol=1e-3, atol=1e-4)
    if not same(first.rewards[then], second.rewards[now]):
        one, other = number(first.rewards[then]), number(second.rewards[now])
        return f"gave a reward of {one} once and {other} another time"
    alike = same(first.observations[then + 1], second.observations[now + 1])
    names = [sample.environment.features.names[i] for i in np.flatnonzero(~alike)]
    return f"led to different values of {listed(names, 3)}" if names else None


def _momentum(sample: Sample) -> Finding | None:
    """Readings whose next change follows from the step before, and not from the present."""
    features = sample.environment.features
    episodes = [each for each in sample.episodes if len(each) > 2]
    if features.levels or len(features.names) > MAX_INPUTS or len(episodes) < 4:
        return None
    parts = zip(*(_rows(sample, each) for each in episodes), strict=True)
    present, past, change = (np.vstack(each) for each in parts)
    is_held_out = np.concatenate([[i % 3 == 2] * (len(e) - 1) for i, e in enumerate(episodes)])
    present = with_products(present)  # Or the past would win by standing in for curvature.
    if min(is_held_out.sum(), (~is_held_out).sum() / 3) < present.shape[1] + past.shape[1]:
        return None
    without = unexplained(present, change, is_held_out)
    with_past = unexplained(np.hstack([present, past]), change, is_held_out)
    # A reading that moves alike whatever the agent does is exogenous, such as the weather.
    is_missing = (without > UNEXPLAINED) & (np.minimum(without, 1) > GAIN * with_past)
    is_missing &= sample.responds(lambda each: each.observations)
    if not is_missing.any() or shows_all(sample):
        return None
    worst = int(np.where(is_missing, without, 0).argmax())
    names = [features.names[i] for i in np.flatnonzero(is_missing)]
    return finding(
        "missing-state",
        "warning",
        f"The next change in {listed(names, 4)} depends on the step before. For "
        f"{features.names[worst]}, the observation and action leave {min(without[worst], 1):.0%} "
        f"of it unexplained, and with the step before {with_past[worst]:.1%}. A velocity or a "
        "delayed action is probably not observed.",
        ADVICE,
        recorded(sample.episodes),
        readings=names,
        unexplained=without[worst],
        unexplained_with_history=with_past[worst],
    )


def _rows(sample: Sample, episode: Played) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    seen = episode.observations.astype(float)
    taken = encoded(sample.environment.actions, episode.actions)
    change = np.diff(seen, axis=0)
    return np.hstack([seen[1:-1], taken[1:]]), np.hstack([change[:-1], taken[:-1]]), change[1:]


def shows_all(sample: Sample) -> bool:
    """Whether the environment keeps its state in real-valued attributes, and shows each of them.

    The step before can then help only by standing in for dynamics that the fit cannot express.
    """
    seen, *_, held = sample.internals
    state = [values for values in held.values() if (np.diff(values) == 1).mean() < 0.5]  # No clock.
    if not any((values % 1).any() for values in state):
        return False
    return bool(unexplained(seen, np.transpose(state), np.arange(len(seen)) % 3 == 2).max() < 1e-4)
