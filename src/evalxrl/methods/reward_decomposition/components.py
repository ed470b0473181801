"""A Q-value for each reward term c, learned under the agent's policy π:

    Q_c(s, a) ← r_c + γ Q_c(s′, π(s′))

This is the update of Juozapaitis et al. 2019, whose greedy action is here the agent's own. As
there, it is kept in a table (drQ) or in a network (drDQN).
"""

import numpy as np

from evalxrl.analysis.aim import spread
from evalxrl.analysis.importance import action_span, row_ids
from evalxrl.core.spaces import Actions, DiscreteActions
from evalxrl.core.subject import Subject

from .experience import Transitions

TABLE_STATES = 1500
"""Countable states get a table if there are at most this many."""
HIDDEN, BATCH, EPOCHS = 128, 256, 18
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.5
TARGET_PERIOD = 25
"""Updates between copies of the network that gives the targets."""


class QTable:
    """The point that the update converges to on these transitions, solved for directly."""

    def __init__(self, steps: Transitions, discount: float) -> None:
        here, after = row_ids(np.concatenate([steps.states, steps.after])).reshape(2, -1)
        own, size = (steps.actions == steps.own_actions).all(1), max(here.max(), after.max()) + 1
        discounts = discount * steps.goes_on
        # The small extra keeps at 0 the value of a state in which the agent never acted.
        system, rewards = np.eye(size) * 1e-9, np.zeros((size, steps.rewards.shape[1]))
        np.add.at(system, (here[own], here[own]), 1)
        np.add.at(system, (here[own], after[own]), -discounts[own])
        np.add.at(rewards, here[own], steps.rewards[own])
        self._targets = steps.rewards + discounts[:, None] * np.linalg.solve(system, rewards)[after]
        self._pairs = np.hstack([steps.states, steps.actions])

    def __call__(self, states: np.ndarray, actions: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`(n, term)`. NaN for a pair that was never tried."""
        found = [
            self._targets[(self._pairs == pair).all(1)] for pair in np.hstack([states, actions])
        ]
        unknown = np.full(self._targets.shape[1], np.nan)
        return np.array([targets.mean(0) if len(targets) else unknown for targets in found])


class QNetwork:
    """Two rectified layers, with an output for each term, trained by AdamW."""

    def __init__(self, space: Actions, steps: Transitions, discount: float, seed: int) -> None:
        self._space, self._centre, self._scale = space, steps.states.mean(0), spread(steps.states)
        # The network's outputs are Q less the value of the mean reward, in units of the rewards.
        reach = 1 / max(1 - discount * steps.goes_on.mean(), 1e-3)
        self._level = steps.rewards.mean(0) * reach
        discounts = discount * steps.goes_on[:, None]
        surplus = steps.rewards + (discounts - 1) * self._level
        self._unit = float(np.linalg.norm(surplus.std(0))) or 1.0
        here = self._inputs(steps.states, steps.actions, steps.own_actions)
        after = self._inputs(steps.after, steps.own_actions_after, steps.own_actions_after)
        rng = np.random.default_rng([seed, 10])
        shapes = (here.shape[1], HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, surplus.shape[1])
        self._weights = [
            rng.normal(0, gain / np.sqrt(shape[0]), shape).astype(np.float32)
            for shape, gain in zip(shapes, (0.5, 1, 0.1), strict=True)
        ]
        rewards = (surplus / self._unit).astype(np.float32)
        self._train(here, rewards, discounts.astype(np.float32), after, rng)

    def __call__(self, states: np.ndarray, actions: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`(n, term)`. `own` is the agent's action in each state."""
        outputs = _layers(self._weights, self._inputs(states, actions, own))[-1]
        return self._level + self._unit * outputs

    def _inputs(self, states: np.ndarray, actions: np.ndarray, own: np.ndarray) -> np.ndarray:
        """An advantage is small beside a value, so the departure from `own` is an input too."""
        taken, scaled = self._coded(actions), (states - self._centre) / self._scale
        parts = [scaled, taken, 2 * (taken - self._coded(own)), np.ones((len(states), 1))]
        return np.hstack(parts, dtype=np.float32)

    def _coded(self, actions: np.ndarray) -> np.ndarray:
        if isinstance(space := self._space, DiscreteActions):
            return np.hstack(
                [np.eye(n)[actions[:, d].astype(int)] for d, n in enumerate(space.sizes)]
            )
        return 4 * (actions - np.nan_to_num(space.low, neginf=-0.5)) / action_span(space) - 2

    def _train(
        self,
        here: np.ndarray,
        rewards: np.ndarray,
        discounts: np.ndarray,
        after: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        weights, updates = self._weights, EPOCHS * len(here) // BATCH + 1
        means, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
        for update in range(updates):
            if update % TARGET_PERIOD == 0:
                frozen = [w.copy() for w in weights]
            rows, rate = rng.integers(len(here), size=BATCH), LEARNING_RATE * (1 - update / updates)
            targets = rewards[rows] + discounts[rows] * _layers(frozen, after[rows])[-1]
            found = gradients(weights, here[rows], targets)
            for weight, gradient, mean, square in zip(weights, found, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                weight -= rate * (mean / (np.sqrt(square) + 1e-8) + WEIGHT_DECAY * weight)


def _layers(weights: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, each hidden layer, and the outputs."""
    layers = [inputs]
    for weight in weights[:-1]:
        layers.append(np.maximum(layers[-1] @ weight, 0))
    return [*layers, layers[-1] @ weights[-1]]


def gradients(
    weights: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray
) -> list[np.ndarray]:
    """Of half the squared error per row, for each weight matrix."""
    *layers, outputs = _layers(weights, inputs)
    errors = [(outputs - targets) / len(inputs)]
    for weight, layer in zip(weights[:0:-1], layers[:0:-1], strict=True):
        errors.insert(0, errors[0] @ weight.T * (layer > 0))
    return [layer.T @ error for layer, error in zip(layers, errors, strict=True)]


def learn(subject: Subject, steps: Transitions, discount: float, seed: int) -> QTable | QNetwork:
    environment = subject.environment
    if environment.features.levels is not None and row_ids(steps.states).max() < TABLE_STATES:
        return QTable(steps, discount)
    return QNetwork(environment.actions, steps, discount, seed)
