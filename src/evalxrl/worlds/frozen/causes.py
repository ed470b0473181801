"""The six kinds of fault, as changes to the healthy agent's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evalxrl.adapters.frozen.network import Network
from evalxrl.worlds.frozen.base import Base, Outcome
from evalxrl.worlds.frozen.repaired import factors_of, scaled_outputs
from evalxrl.worlds.frozen.repairs import MAX_COMPARISONS, Comparison, Scale

KINDS = ("neglect", "spurious", "trade-off", "region", "trigger", "bias")
"""As they are drawn. Each is checked against those before it, and a bias interacts the most."""
RAMP = 0.1
"""A fault with a condition reaches its full size this many standard deviations inside it."""


@dataclass(frozen=True)
class Cause:
    """What one fault does to one output, before clipping."""

    kind: str
    action: int
    choice: int
    size: float
    """What is added; for `spurious`, per standard deviation of the feature. For `neglect`, the
    share of the feature's distance from its mean that is lost."""
    feature: int = -1
    condition: tuple[Comparison, ...] = ()
    terms: tuple[str, ...] = ()
    """For a trade-off: the reward term that gains, and the one that is sacrificed."""


@dataclass(frozen=True, eq=False)
class _Teacher(Network):
    outputs: Callable[[np.ndarray], np.ndarray]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.outputs(inputs)


def with_causes(base: Base, causes: Sequence[Cause]) -> Network:
    """The healthy network with the faults added to its outputs, which a real one must learn."""
    head, healthy = base.head, base.healthy
    features, gated = len(healthy.mean), [cause for cause in causes if cause.condition]
    neglected = [Scale(c.action, c.feature, 1 - c.size) for c in causes if c.kind == "neglect"]
    factors = factors_of(neglected, features)

    # The last row of `linear` is the bias. A column of `edges` is 0 at a comparison's threshold
    # and 1 at the end of its ramp; unused ones are always 1.
    linear = np.zeros((features + 1, head.outputs), np.float32)
    edges = np.zeros((features + 1, MAX_COMPARISONS, len(gated)), np.float32)
    pushes, edges[-1] = np.zeros((len(gated), head.outputs), np.float32), 1
    for cause in causes:
        if cause.kind in ("spurious", "bias"):
            linear[cause.feature, cause.action * head.width + cause.choice] += cause.size
    for index, cause in enumerate(gated):
        pushes[index, cause.action * head.width + cause.choice] = cause.size
        for part, (feature, operator, threshold) in enumerate(cause.condition):
            slope = (1 if operator == ">" else -1) / RAMP
            edges[feature, part, index] = slope
            edges[-1, part, index] = (
                slope * (healthy.mean[feature] - threshold) / healthy.std[feature]
            )
    flat = edges.reshape(features + 1, -1)

    def outputs(inputs: np.ndarray) -> np.ndarray:
        ramps = (inputs @ flat[:-1] + flat[-1]).reshape(len(inputs), *edges.shape[1:])
        added = inputs @ linear[:-1] + linear[-1] + ramps.min(1).clip(0, 1) @ pushes
        return scaled_outputs(healthy, head, inputs, factors) + added

    return _Teacher(healthy.mean, healthy.std, healthy.parameters, outputs)


def play_with(
    base: Base, causes: Sequence[Cause], seed: int, share: float = 1.0, record: bool = False
) -> Outcome:
    """As `Base.play`, of the healthy agent with these faults added."""
    return base.play(base.acting(with_causes(base, causes)), seed, share, record)


def move_to_edge(
    base: Base, cause: Cause, inputs: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> None:
    """Put these rows of standardized inputs near the edge of the condition, mostly inside it."""
    for feature, operator, threshold in cause.condition:
        edge = (threshold - base.healthy.mean[feature]) / base.healthy.std[feature]
        depths = rng.laplace(RAMP, 3 * RAMP, len(rows))
        inputs[rows, feature] = edge + (depths if operator == ">" else -depths)
