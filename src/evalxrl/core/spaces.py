"""Named observations and actions, in the one layout that all methods work on.

A batch of observations is `(n, features)` and a batch of actions is `(n, dimensions)`, whatever
the environment's own spaces are. A single discrete action has one dimension.
"""

from dataclasses import dataclass

import numpy as np

from evalxrl.core.errors import unknown


@dataclass(frozen=True)
class Features:
    """The columns of an observation."""

    names: tuple[str, ...]
    levels: tuple[int, ...] | None = None
    """When every feature is a whole number from 0: how many values each can take."""
    image_shape: tuple[int, ...] | None = None
    """When the observation is a flattened image: its shape."""

    def index(self, name: str) -> int:
        if name not in self.names:
            raise unknown("feature", name, self.names)
        return self.names.index(name)

    def describe(self, observation: np.ndarray, columns: list[int] | None = None) -> str:
        """`name=value` for the given columns, or for all."""
        shown = range(len(self.names)) if columns is None else columns
        return ", ".join(f"{self.names[i]}={observation[i]:.4g}" for i in shown)


@dataclass(frozen=True)
class DiscreteActions:
    """One choice per dimension."""

    names: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    """What each choice is called, per dimension."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(labels) for labels in self.labels)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.sizes, size=(n, len(self.names)))

    def describe(self, action: np.ndarray) -> str:
        chosen = [labels[int(a)] for labels, a in zip(self.labels, action, strict=True)]
        if len(chosen) == 1:
            return chosen[0]
        return ", ".join(f"{name}={label}" for name, label in zip(self.names, chosen, strict=True))


@dataclass(frozen=True)
class ContinuousActions:
    """One bounded number per dimension."""

    names: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high, size=(n, len(self.names))).astype(np.float32)

    def from_unit(self, actions: np.ndarray) -> np.ndarray:
        """`(…, dimensions)`, scaled so that −1 and 1 become the bounds."""
        return np.array(self.low) + (actions + 1) / 2 * np.subtract(self.high, self.low)

    def describe(self, action: np.ndarray) -> str:
        return ", ".join(f"{name}={a:.3g}" for name, a in zip(self.names, action, strict=True))


Actions = DiscreteActions | ContinuousActions
