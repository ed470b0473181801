"""Whether a seed fixes an episode, whatever came before, and whether episodes vary without one."""

import random
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import wrappers

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed, number
from evalxrl.diagnosis.environment.sample import (
    Played,
    Sample,
    environment_check,
    global_random_state,
    recorded,
)

RUNNING_STATISTICS = (wrappers.NormalizeObservation, wrappers.NormalizeReward)
DRIFT_STEPS, SLIGHT = 10, 0.05
RESETS = 30
SEED_IT = "Call super().reset(seed=seed), and draw all randomness from self.np_random."


@environment_check("repeatability", 10)
def repeatability(sample: Sample) -> Finding | None:
    """Either new environments disagree (nondeterminism), or a used one and a new one (a leak)."""
    if (episode := sample.unrepeatable) is None:
        return None
    environment = sample.environment
    fresh = episode.again(Driver(environment))
    for _ in range(3):
        if difference := _difference(sample, fresh, episode.again(Driver(environment))):
            message = f"Two new environments, given seed {episode.seed} and the same actions, "
            return finding(
                "nondeterminism", "warning", message + difference, SEED_IT, recorded([episode] * 3)
            )
    at = next(index for index, each in enumerate(sample.episodes) if each is episode)
    earlier, later = sample.episodes[:at], sample.episodes[:at:-1]
    for before in (earlier[-1:], later[-1:], earlier, later):
        used = Driver(environment)
        for each in before:
            each.again(used)
        if before and fresh.parts_from(after := episode.again(used)) is not None:
            return _leak(sample, used, [*before, fresh], after)
    message = f"Seed {episode.seed} and the same actions sometimes give a different episode."
    return finding("nondeterminism", "warning", message, SEED_IT, recorded(sample.episodes))


def _leak(sample: Sample, used: Driver, episodes: list[Played], after: Played) -> Finding:
    difference = _difference(sample, episodes[-1], after)
    seed, new = episodes[-1].seed, Driver(sample.environment)
    told = f"A new environment and a used one, given seed {seed} and the same actions, {difference}"
    if any(isinstance(layer, RUNNING_STATISTICS) for layer in used.layers()):
        message = f"A normalizing wrapper keeps its statistics across resets. {told}"
        advice = (
            "Save the statistics with the policy. Audit without the wrapper to see other leaks."
        )
        return finding("reset-leak", "note", message, advice, recorded(episodes))
    if _is_drift(episodes[-1], after):
        advice = (
            "A physics engine that is reused drifts like this. For exact repeats, make a new one."
        )
        return finding(
            "reset-leak", "note", f"Episodes drift slightly. {told}", advice, recorded(episodes)
        )
    used.reset(seed)
    new.reset(seed)
    if used.chance() != new.chance() and _keeps_draws(used, seed):
        message = f"reset does not seed one of the environment's generators. {told}"
        return finding("nondeterminism", "warning", message, SEED_IT, recorded(episodes))
    advice = "Set in reset everything that step changes, in the wrappers too."
    return finding(
        "reset-leak", "error", f"State survives reset. {told}", advice, recorded(episodes)
    )


def _keeps_draws(driver: Driver, seed: int | None) -> bool:
    """Whether a draw outlasts a seeded reset. A leak may only change how much reset draws."""
    driver.reset(seed)
    before = driver.chance()
    for generator in filter(_is_used, driver.generators()):
        generator.random()
    driver.reset(seed)
    return driver.chance() != before


def _is_drift(first: Played, second: Played) -> bool:
    """Whether they agree for long, and then differ slightly. State that leaks shows at once."""
    step = first.parts_from(second) or 0
    if step < DRIFT_STEPS:
        return False
    gaps = np.abs(first.observations[step].astype(float) - second.observations[step])
    gap = abs(first.rewards[step - 1] - second.rewards[step - 1])
    sizes = np.abs(first.observations).max(0), np.abs(first.rewards).max()
    has_gap = gaps.any() or gap > 0  # Or else only an ending differs.
    return bool(has_gap and (gaps <= SLIGHT * sizes[0]).all() and gap <= SLIGHT * sizes[1])


def _difference(sample: Sample, first: Played, second: Played) -> str | None:
    if (step := first.parts_from(second)) is None:
        return None
    one, other = first.observations[step], second.observations[step]
    parts = [
        f"{sample.environment.features.names[i]} is {number(one[i])} or {number(other[i])}"
        for i in np.flatnonzero(one != other)
    ]
    if step and (reward := first.rewards[step - 1]) != second.rewards[step - 1]:
        parts.insert(0, f"the reward is {number(reward)} or {number(second.rewards[step - 1])}")
    when = f"in step {step}" if step else "straight after reset"
    return f"differ {when}: {listed(parts, 3) or 'only one of them ends'}."


@environment_check("fixed-seed", 20)
def fixed_seed(sample: Sample) -> Finding | None:
    """An environment with no randomness also repeats, so this needs proof that there is some."""
    return _one_episode(sample) or _one_start(sample)


def _one_episode(sample: Sample) -> Finding | None:
    episode = max(sample.episodes[:4], key=len)
    driver = Driver(sample.environment)
    episode.again(driver)
    unseeded = replace(episode, seed=None)
    first = unseeded.again(driver)
    if any(unseeded.again(driver).parts_from(first) is not None for _ in range(3)):
        return None
    if not _is_reseeded(driver, first):
        return None
    return finding(
        "fixed-seed",
        "warning",
        "Every reset puts the random numbers back to one state, even with no seed given. "
        "So training meets one episode again and again.",
        "Pass on the seed that reset is given, None included: never a constant or a stored one.",
        recorded([episode]),
    )


def _one_start(sample: Sample) -> Finding | None:
    """Seeds give many starts and no seed gives one, as when a wrapper restores a stored state."""
    driver, episode = Driver(sample.environment), sample.episodes[0]
    episode.again(driver)
    start = driver.reset(None).tobytes()
    if any(driver.reset(None).tobytes() != start for _ in range(RESETS)):
        return None
    starts = Counter(driver.reset(seed).tobytes() for seed in range(RESETS))
    if max(starts.values()) > RESETS / 2 or sample.unrepeatable is not None:
        return None
    return finding(
        "fixed-seed",
        "warning",
        f"With no seed, {RESETS} resets in a row return one start, though {RESETS} seeds give "
        f"{len(starts)} different ones. Training seeds only once, so it meets no other start.",
        "Draw a new start in every reset. See whether a wrapper restores a stored one.",
        recorded([episode]),
    )


def _is_reseeded(driver: Driver, episode: Played) -> bool:
    """Whether reset undoes draws from a global generator, or one that the environment uses."""
    states = []
    for _ in range(2):
        sources: list[Any] = [np.random, random, *driver.generators()]
        for source in sources:
            source.random()
        episode.again(driver)
        own = {repr(each.bit_generator.state) for each in driver.generators() if _is_used(each)}
        states.append({*own, *global_random_state()})
    return bool(states[0] & states[1])


def _is_used(generator: np.random.Generator) -> bool:
    bits = generator.bit_generator
    return repr(bits.state) != repr(type(bits)(bits.seed_seq).state)  # type: ignore[arg-type]
