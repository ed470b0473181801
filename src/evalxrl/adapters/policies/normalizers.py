"""Observation statistics: a `VecNormalize`, its pickle, or an `.npz` of `mean` and `var`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.gym.wrappers import StackedSpace, unmasked
from evalxrl.adapters.policies.pickles import Inert, array, unpickle
from evalxrl.core.errors import InputError
from evalxrl.core.files import reading
from evalxrl.core.network import Preprocessed, elementwise
from evalxrl.core.subject import Policy

UNCHANGED = np.array([[0.0], [1.0], [np.inf]])
"""The mean, scale and limit of a feature that is not normalized."""


@dataclass(frozen=True)
class Normalizer:
    """Each is one number, or one for each feature."""

    mean: np.ndarray
    scale: np.ndarray
    limit: np.ndarray | float = 10.0
    frames: int = 1
    """Of a stack that was made after normalizing, so that its padding stays zero."""

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        frames = observations.reshape(len(observations), self.frames, -1)
        scaled = np.clip((frames - self.mean) / self.scale, -self.limit, self.limit)
        scaled[:, :-1] *= frames[:, :-1].any(2).cumsum(1)[..., None] > 0
        return scaled.reshape(observations.shape)


def nearby_normalizers(policy: Path) -> tuple[Path, ...]:
    """Beside the policy, or in a subfolder that holds no models of its own, as in the zoo."""
    below = (each for each in policy.parent.glob("*/*.pkl") if not any(each.parent.glob("*.zip")))
    found = [*policy.parent.glob("*.pkl"), *below]
    return tuple(sorted(each for each in found if "norm" in each.name.lower()))


def seeing(policy: Policy, change: Callable[[np.ndarray], np.ndarray]) -> Policy:
    """The policy behind a change that acts on each feature alone."""

    def behind(function: Any) -> Any:
        return function and (lambda observations, *rest: function(change(observations), *rest))

    if policy.new_actor:
        return policy.wrapped(behind)
    others = ("network", "is_batched")
    functions = {name: behind(part) for name, part in vars(policy).items() if name not in others}
    network = policy.network and Preprocessed(elementwise(change), policy.network)
    return Policy(**functions, network=network, is_batched=policy.is_batched)


def load_normalizer(source: Any, environment: GymEnvironment) -> Normalizer:
    if not isinstance(source, str | Path):
        if not hasattr(source, "norm_obs"):
            raise InputError(
                f"The normalizer must be a file or a VecNormalize, not {source!r:.60}."
            )
        return _fitted(vars(source), environment, "The normalizer")
    with reading(Path(source), "a VecNormalize pickle or an .npz of mean and var") as file:
        if Path(source).suffix.lower() != ".npz":
            return _fitted(unpickle(file).state, environment, str(source))
        state = {"norm_obs": True, "obs_rms": Inert(), "epsilon": 1e-8, "clip_obs": 10.0}
        state["obs_rms"].state = dict(np.load(file))  # type: ignore[attr-defined]
        return _fitted(state, environment, str(source))


def _fitted(state: dict[str, Any], environment: GymEnvironment, name: str) -> Normalizer:
    if not state["norm_obs"]:
        return Normalizer(np.zeros(1), np.ones(1), np.inf)
    space, statistics = unmasked(environment.observation_codec.space), state["obs_rms"]
    frames = 1
    parts = dict(space.items()) if isinstance(space, spaces.Dict) else {"": space}
    columns = []
    for key, part in parts.items():
        size = int(np.prod(part.shape or ()))
        moments = statistics.get(key) if isinstance(space, spaces.Dict) else statistics
        if moments is None:
            columns.append(np.tile(UNCHANGED, size))
            continue
        held = moments.state if isinstance(moments, Inert) else vars(moments)
        mean, variance = (array(held[each]).ravel() for each in ("mean", "var"))
        if isinstance(part, StackedSpace) and part.shape == (len(mean) * part.frames,):
            size, frames = len(mean), part.frames
        if len(mean) != size:
            raise InputError(
                f"{name} holds statistics for {len(mean)} features, but the environment's "
                f"observation has {size}. Give the normalizer that was saved with this policy."
            )
        scale = np.sqrt(variance + array(state["epsilon"]))
        columns.append(np.array([mean, scale, np.full(size, array(state["clip_obs"]))]))
    if space is not (masked := environment.observation_codec.space):
        columns.append(np.tile(UNCHANGED, masked[1].n))  # type: ignore[index]
    mean, scale, limit = np.hstack(columns)
    return Normalizer(mean, scale, limit, frames)
