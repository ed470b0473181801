"""Readings that are dead, that repeat one another, or that change after they were returned."""

from contextlib import suppress

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.adapters.gym.guard import EnvironmentFaultError
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import counted, listed, number
from evalxrl.diagnosis.environment.memory import shows_all
from evalxrl.diagnosis.environment.sample import CIRCUMSTANTIAL, Sample, environment_check, recorded

RICH = 20
"""With this many different values, two readings do not agree by chance."""


@environment_check("overwritten-observation", 30)
def overwritten(sample: Sample) -> Finding | None:
    for episode in sample.episodes:
        if step := episode.overwritten:
            return finding(
                "aliased-observation",
                "error",
                f"Step {step} overwrites the observation that was returned before it. Code that "
                "keeps an observation, as a replay buffer may, ends up holding a later one.",
                "Return a new array from reset and step, such as self.state.copy().",
                recorded([episode.until(step)]),
                step=step,
            )
    return None


@environment_check("duplicate-readings", 40)
def duplicates(sample: Sample) -> Finding | None:
    features = sample.environment.features
    if features.image_shape:
        return None
    groups: dict[bytes, list[str]] = {}
    for name, column in zip(features.names, sample.observations.T, strict=True):
        if len(np.unique(column)) >= RICH:
            groups.setdefault(column.tobytes(), []).append(name)
    if not (twins := [names for names in map(_unmeant, groups.values()) if len(names) > 1]):
        return None
    return finding(
        "aliased-observation",
        "warning",
        f"Some readings were equal in all {counted(len(sample.observations), 'observation')}: "
        f"{listed([' = '.join(names) for names in twins], 4, '; ')}.",
        "See whether one of them is wired to the other's source.",
        recorded(sample.episodes),
        readings=twins,
    )


def _unmeant(equal: list[str]) -> list[str]:
    """A goal environment's `achieved_goal` is meant to repeat the observation, but not the goal."""
    if any(name.startswith("desired_goal") for name in equal):
        return equal
    return [name for name in equal if not name.startswith("achieved_goal")]


@environment_check("dead-readings", CIRCUMSTANTIAL)
def dead(sample: Sample) -> Finding | None:
    """A constant may be a setting, or a flag that only good play raises: that is just a note."""
    features, seen = sample.environment.features, sample.observations
    still = (seen == seen[0]).all(0)
    if not still.any() or (features.image_shape and not still.all()):
        return None
    mdp = sample.model()
    if mdp and not (still := still & (mdp.observations == seen[0]).all(0)).any():
        return None
    is_suspect = still & (seen[0] == 0) & _measures(sample) & (not features.image_shape)
    if is_suspect.any() and shows_all(sample):
        is_suspect &= ~_wired(sample)
    is_blind = still.all() and max(map(len, sample.episodes)) > 1
    columns = np.flatnonzero(is_suspect if is_suspect.any() else still)
    values = listed([f"{features.names[i]} = {number(seen[0, i])}" for i in columns])
    return finding(
        "dead-sensor",
        "warning" if is_suspect.any() or is_blind else "note",
        f"{counted(len(columns), 'reading')} never changed in "
        f"{counted(len(seen), 'observation')}: {values}.",
        "If it should vary, find where it is filled in. If not, leave it out.",
        recorded(sample.episodes),
        readings=[features.names[i] for i in columns[:100]],
    )


def _measures(sample: Sample) -> np.ndarray:
    """Which readings are declared as quantities. Among whole numbers alone, none is taken to be."""
    seen = sample.observations
    if (seen == np.rint(seen)).all():
        return np.zeros(seen.shape[1], bool)
    return sample.environment.observation_codec.quantities


def _wired(sample: Sample) -> np.ndarray:
    """Which readings move when an attribute that is 0 is changed. Play may just not move it."""
    episode, is_wired = sample.episodes[0], np.zeros(sample.observations.shape[1], bool)
    (driver := Driver(sample.environment)).reset(episode.seed)
    for name in [
        k for k, v in vars(driver.env.unwrapped).items() if isinstance(v, float) and v == 0
    ]:
        (driver := Driver(sample.environment)).reset(episode.seed)
        setattr(driver.env.unwrapped, name, 0.5)
        with suppress(EnvironmentFaultError):  # That may be no state at all.
            is_wired |= driver.step(episode.actions[0]).observation != episode.observations[1]
    return is_wired
