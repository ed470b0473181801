"""The smallest change of state that makes the agent act otherwise, among possible states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalxrl.analysis.aim import spread
from evalxrl.analysis.foils import NUDGE
from evalxrl.analysis.importance import action_span
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Subject

VALUES = 128
"""Seen values tried per feature."""
MAX_FEATURES = 256
"""With more features than this, only whole seen states are tried."""


@dataclass(frozen=True)
class Flip:
    state: np.ndarray
    action: np.ndarray


class FlipSearch:
    """Distance is the sum over features of the change in standard deviations."""

    def __init__(self, subject: Subject, seen: np.ndarray, free: Sequence[int] = ()) -> None:
        self.subject, self.seen, self.scale = subject, seen, spread(seen)
        self.free = list(free) or list(range(seen.shape[1]))

    def nearest(
        self, state: np.ndarray, wanted: Sequence[int], target: np.ndarray | None = None
    ) -> dict[int, Flip | None]:
        """Per action dimension: towards the `target` action, or any other if there is none."""
        fixed = np.delete(np.arange(len(state)), self.free)
        real = (self.seen[:, fixed] == state[fixed]).all(1)
        made = np.concatenate([state[None], self._one_feature_changed(state)])
        candidates = np.concatenate([made, self.seen[real]])
        actions = np.concatenate([self.subject.policy.act(made), self._seen_actions[real]])
        flipped = self._flipped(actions, actions[0], target)
        distances = (np.abs(candidates - state.astype(float)) / self.scale).sum(1)
        best = np.where(flipped, distances[:, None], np.inf).argmin(0)
        # A network's output varies in its last digits with the batch.
        moved = None if target is None else ~np.isclose(target, actions[0], atol=1e-4)
        return {
            d: Flip(candidates[best[d]], actions[best[d]]) if flipped[:, d].any() else None
            for d in wanted
            if moved is None or moved[d]
        }

    @cached_property
    def _seen_actions(self) -> np.ndarray:
        return self.subject.policy.act(self.seen)

    def _flipped(
        self, actions: np.ndarray, own: np.ndarray, target: np.ndarray | None
    ) -> np.ndarray:
        space = self.subject.environment.actions
        if isinstance(space, DiscreteActions):
            return actions != own if target is None else actions == target
        if target is None:
            return np.abs(actions - own) >= NUDGE * action_span(space)
        return (actions - target) * np.sign(target - own) >= 0

    def _one_feature_changed(self, state: np.ndarray) -> np.ndarray:
        """Continuous states never recur, so whole seen states differ in every feature at once.

        These candidates move one feature instead. Those that break the correlations between
        features more than any seen state does are dropped as impossible.
        """
        features = self.subject.environment.features
        if features.levels or features.image_shape or len(state) > MAX_FEATURES:
            return self.seen[:0]
        values = np.quantile(self.seen, np.linspace(0, 1, VALUES), axis=0, method="nearest")
        candidates = np.tile(state, (len(self.free), VALUES, 1))
        for block, column in zip(candidates, self.free, strict=True):
            block[:, column] = values[:, column]
        candidates = candidates.reshape(-1, len(state))
        return candidates[self._mahalanobis(candidates) <= self._mahalanobis(self.seen).max()]

    def _mahalanobis(self, states: np.ndarray) -> np.ndarray:
        """The squared Mahalanobis distance from the seen states."""
        centred = (states - self.seen.mean(0)) / self.scale
        return ((centred @ self._precision) * centred).sum(1)

    @cached_property
    def _precision(self) -> np.ndarray:
        centred = (self.seen - self.seen.mean(0)) / self.scale
        ridge = 1e-4 * np.eye(centred.shape[1])  # Constant or duplicate features have no inverse.
        return np.linalg.inv(centred.T @ centred / len(centred) + ridge)
