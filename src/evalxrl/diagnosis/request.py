"""What a user asks `diagnose`, `audit` or `compare` to look at."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.subjects import environment_for
from evalxrl.core.errors import InputError
from evalxrl.core.witness import Source
from evalxrl.diagnosis.objectives import Episode

EPISODES, STEPS = 20, 60_000
SECONDS = 60.0
"""A backstop for slow environments, unless a budget of steps is given."""
LIMITS = {"seed": (0, 2**63), "episodes": (4, 10_000), "steps": (1000, 10**12)}

ObjectiveSpec = str | Callable[[Episode], float] | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords of the Python verbs. An input may be a name, a file or a live object."""

    env: Any = None
    env_kwargs: Mapping[str, Any] | None = None
    feature_names: Sequence[str] | None = None
    horizon: int | None = None
    policy: Any = None
    normalizer: Any = None
    trust: bool = False
    logs: str | Path | None = None
    columns: Mapping[str, str] | None = None
    curve: str | Path | None = None
    objective: ObjectiveSpec = None
    gamma: float | None = None
    other_env: Any = None
    other_env_kwargs: Mapping[str, Any] | None = None
    other_policy: Any = None
    other_normalizer: Any = None
    seed: int = 0
    episodes: int | None = None
    steps: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            is_whole = isinstance(value, Real) and value % 1 == 0
            if value is not None and not (is_whole and least <= value <= most):
                raise InputError(
                    f"--{name} must be a whole number from {least} to {most:,}, not {value}."
                )
        if self.seconds is not None and not self.seconds >= 0:
            raise InputError(f"--seconds must be at least 0, not {self.seconds}.")

    @property
    def budget(self) -> dict[str, Any]:
        """With the defaults filled in, so that a witness replays alike if they change."""
        sizes = (self.seed or 0, self.episodes or EPISODES, self.steps or STEPS)
        return dict(zip(LIMITS, map(int, sizes), strict=True))

    @property
    def time_limit(self) -> float | None:
        return SECONDS if self.seconds is None and self.steps is None else self.seconds

    @property
    def source(self) -> Source:
        names = {name: _storable(getattr(self, name)) for name in Source.model_fields}
        # Without its live part, a name would replay as another environment or agent.
        if "normalizer" in self.live:
            names["policy"] = None
        if "env_kwargs" in self.live:
            names["env"] = None
        return Source(**{name: value for name, value in names.items() if value is not None})

    @property
    def live(self) -> list[str]:
        """The inputs that were given and that a witness cannot store."""
        given = {name: getattr(self, name) for name in Source.model_fields}
        return [k for k, value in given.items() if value is not None and _storable(value) is None]

    @property
    def inputs(self) -> dict[str, str]:
        """Each option that was given, in words."""
        given = {name: getattr(self, name) for name in Source.model_fields}
        return {name: _named(value) for name, value in given.items() if value is not None}

    def environment(self) -> GymEnvironment:
        if self.env is None:
            raise InputError("Name an environment with --env.")
        names, horizon = self.feature_names, self.horizon
        return environment_for(self.policy, self.env, self.env_kwargs, names, horizon, self.trust)

    def other_side(self) -> "Request":
        """Of a comparison. Arguments belong to their environment, a normalizer to its policy."""
        other = self
        if self.other_env is not None:
            other = replace(other, env=self.other_env, env_kwargs=None)
        if self.other_env_kwargs is not None:
            other = replace(other, env_kwargs=self.other_env_kwargs)
        if self.other_policy is not None:
            other = replace(other, policy=self.other_policy, normalizer=None)
        if self.other_normalizer is not None:
            other = replace(other, normalizer=self.other_normalizer)
        return other


def _named(value: Any) -> str:
    if (stored := _storable(value)) is not None:
        return stored if isinstance(stored, str) else json.dumps(stored)
    name = getattr(value, "__name__", type(value).__name__)
    return f"{getattr(getattr(value, 'spec', None), 'id', name)} (a live object)"


def _storable(value: Any) -> Any:
    """As JSON can hold it, or None for a live object."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        items = {key: _storable(each) for key, each in value.items()}
        return items if all(items[key] is not None or value[key] is None for key in value) else None
    if isinstance(value, list | tuple):
        by_index = _storable(dict(enumerate(value)))
        return None if by_index is None else list(by_index.values())
    if isinstance(value, Path):
        return str(value)
    return value if isinstance(value, str | int | float) else None
