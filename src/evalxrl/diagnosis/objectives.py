"""What the user really wants of an episode. Higher is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from evalxrl.adapters.code import blame, load_object
from evalxrl.core.errors import InputError
from evalxrl.core.rollout import Rollouts

SUCCESS_KEYS = ("is_success", "success")
"""The conventional keys of `info` for a flag of success."""


@dataclass(frozen=True)
class Episode:
    """What an objective function is given. It can also be read as a dict."""

    observations: np.ndarray
    """`(steps + 1, features)`, flattened."""
    actions: np.ndarray
    rewards: np.ndarray
    infos: list[dict[str, float]]
    """The numbers in each step's `info`."""
    terminated: bool

    def __getitem__(self, name: str) -> Any:
        if name not in vars(self):
            raise KeyError(f"{name} is not in an episode, which has {', '.join(vars(self))}")
        return vars(self)[name]

    def __len__(self) -> int:
        return len(self.rewards)

    @classmethod
    def of(cls, rollouts: Rollouts, row: int) -> "Episode":
        steps = rollouts.lengths[row]
        seen = np.vstack([rollouts.observations[row, :steps], rollouts.final_observations[row]])
        infos = [{k: float(v[row, t]) for k, v in rollouts.signals.items()} for t in range(steps)]
        taken, rewards = rollouts.actions[row, :steps], rollouts.rewards[row, :steps]
        return cls(seen, taken, rewards, infos, bool(rollouts.terminated[row]))


class EpisodeObjective(Protocol):
    def scores(self, rollouts: Rollouts) -> np.ndarray:
        """One number for each episode."""


@dataclass(frozen=True)
class LastInfo:
    """`info:KEY`: its value on an episode's last step."""

    key: str

    def scores(self, rollouts: Rollouts) -> np.ndarray:
        return _signal(rollouts, self.key)[np.arange(len(rollouts.lengths)), rollouts.lengths - 1]


@dataclass(frozen=True)
class SummedInfo:
    """`sum:KEY`: summed over the steps."""

    key: str

    def per_step(self, rollouts: Rollouts) -> np.ndarray:
        return _signal(rollouts, self.key)

    def scores(self, rollouts: Rollouts) -> np.ndarray:
        return self.per_step(rollouts).sum(1)


@dataclass(frozen=True)
class EpisodeFunction:
    function: Callable[[Episode], float]

    def scores(self, rollouts: Rollouts) -> np.ndarray:
        episodes = [Episode.of(rollouts, row) for row in range(len(rollouts.lengths))]
        with blame("The objective function"):
            scores = np.array([float(self.function(episode)) for episode in episodes])
        if not np.isfinite(scores).all():
            raise InputError("The objective function returned NaN or infinity. Return a number.")
        return scores


def load_objective(spec: str | Callable[[Episode], float] | None) -> EpisodeObjective | None:
    if spec is None:
        return None
    if callable(spec):
        return EpisodeFunction(spec)
    form, _, key = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    if not key:
        raise InputError(
            f"The objective {spec!r:.60} must be info:KEY, sum:KEY or file.py:function."
        )
    if form in ("info", "sum"):
        return LastInfo(key) if form == "info" else SummedInfo(key)
    return EpisodeFunction(load_object(spec))


def _signal(rollouts: Rollouts, key: str) -> np.ndarray:
    """A key of `info` may come only with some events, and counts as 0 without them."""
    if key not in rollouts.signals:
        return np.zeros(rollouts.rewards.shape)
    if not np.isfinite(rollouts.signals[key]).all():
        raise InputError(f"info[{key!r}] holds NaN or infinity, so it cannot be the objective.")
    return rollouts.signals[key]
