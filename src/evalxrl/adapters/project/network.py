"""The network of a project's PPO or DQN agent, read from its saved weights."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from evalxrl.core.network import Function, Network, tanh_mlp
from evalxrl.core.spaces import Actions, DiscreteActions

VARIANCE_FLOOR, LIMIT = 1e-4, 8.0
"""Those of the learners' normalizer."""
PROBES = 200


def read_network(
    weights: Mapping[str, np.ndarray], actions: Actions, act: Function
) -> Network | None:
    """None for a table, or if the project was edited so that `act` is no longer this network."""
    # A project may scale the outputs to the actions' bounds, or pass them on as they are.
    for scales in (True, False):
        with suppress(LookupError, ValueError):
            mean, layers = weights["observation_mean"], _layers(weights, scales)
            scale = np.sqrt(weights["observation_variance"] + VARIANCE_FLOOR)
            network = tanh_mlp(layers, partial(_normalized, mean, scale))
            probes = np.random.default_rng(0).normal(mean, 2 * scale, (PROBES, len(mean)))
            agrees = np.isclose(_actions(network(probes), actions), act(probes), atol=1e-3)
            if agrees.mean() > 0.99:  # Rounding may break a near tie.
                return network
    return None


def _normalized(mean: np.ndarray, scale: np.ndarray, observations: np.ndarray) -> np.ndarray:
    return np.clip((observations - mean) / scale, -LIMIT, LIMIT)


def _layers(weights: Mapping[str, np.ndarray], scales: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Saved end to end, each as an `(inputs + 1, outputs)` matrix whose last row is the bias."""
    is_ppo = "actor" in weights
    flat = weights["actor" if is_ppo else "network"]
    sizes = weights["sizes"] if is_ppo else weights["sizes"][:-1]
    lengths = (sizes[:-1] + 1) * sizes[1:]
    parts = zip(np.split(flat, np.cumsum(lengths)), sizes, strict=True)
    *hidden, last = (part.reshape(inputs + 1, -1) for part, inputs in parts)
    if "bounds" not in weights:
        choices = weights["choices"]
        if is_ppo:
            padded = last.reshape(len(last), choices.max(), -1).swapaxes(1, 2)
        else:
            padded = last.reshape(len(last), -1, choices.max()) / weights["reward_scale"]
        last = padded[:, np.arange(choices.max()) < choices[:, None]]
    elif scales:  # The outputs are −1 and 1 at the bounds.
        low, high = weights["bounds"].T
        last = last * (high - low) / 2
        last[-1] += (high + low) / 2
    return [(matrix[:-1], matrix[-1]) for matrix in (*hidden, last)]


def _actions(outputs: np.ndarray, actions: Actions) -> np.ndarray:
    if not isinstance(actions, DiscreteActions):
        return outputs.clip(actions.low, actions.high)
    by_dimension = np.split(outputs, np.cumsum(actions.sizes)[:-1], axis=1)
    return np.stack([scores.argmax(1) for scores in by_dimension], 1)
