"""The usual ways in which a policy is connected wrongly, each as a change that would undo it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, product

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.core.formatting import listed
from evalxrl.core.rollout import Controller, following
from evalxrl.core.spaces import Actions, ContinuousActions
from evalxrl.core.subject import Environment, Subject

MOST_COLUMNS = 12
"""With more features or actions than this, there are too many pairs to try."""
ACTION_GAINS, READING_GAINS = (2, 4, 10, 0.5, 0.25, 0.1), (4, 0.25, 0.05)


@dataclass(frozen=True)
class Rewiring:
    kind: str
    label: str
    apply: Callable[[np.ndarray], np.ndarray]
    controls: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)
    """Changes of the same sort that undo no fault, by their labels."""
    is_tuning: bool = False
    """Whether it only changes a gain."""


def swapped(i: int, j: int, values: np.ndarray) -> np.ndarray:
    changed = values.copy()
    changed[:, [i, j]] = values[:, [j, i]]
    return changed


def choices_swapped(column: int, one: float, other: float, actions: np.ndarray) -> np.ndarray:
    changed, chosen = actions.copy(), actions[:, column]
    changed[:, column] = np.select([chosen == one, chosen == other], [other, one], chosen)
    return changed


def rescaled(column: int, gain: float, offset: float, values: np.ndarray) -> np.ndarray:
    changed = values.astype(float)
    changed[:, column] = gain * values[:, column] + offset
    return changed


def reordered(order: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values[:, order]


def wrapped(column: int, values: np.ndarray) -> np.ndarray:
    changed = values.astype(float)
    changed[:, column] = (changed[:, column] + np.pi) % (2 * np.pi) - np.pi
    return changed


def of_observations(environment: Environment, seen: np.ndarray) -> Iterator[Rewiring]:
    """`seen` is `(step, feature)`. Only units that fit a reading's range are tried."""
    names, kind = environment.features.names, "sensor-mismatch"
    if isinstance(environment, GymEnvironment):
        yield from _of_axes(environment.observation_codec.space.shape or ())
    for i in range(len(names) - 3 if len(names) <= MOST_COLUMNS**2 else 0):
        four = seen[:, i : i + 4]
        if (four % 1).any() and np.allclose((four**2).sum(1), 1, 1e-3):  # A unit quaternion.
            for by, orders in ((1, "xyzw to wxyz"), (-1, "wxyz to xyzw")):
                order = np.r_[:i, np.roll(np.arange(i, i + 4), by), i + 4 : len(names)]
                label = f"Reordering the quaternion that begins at {names[i]} from {orders}"
                yield Rewiring(kind, label, partial(reordered, order))
    if len(names) > MOST_COLUMNS or environment.features.levels:
        return
    for i, name in enumerate(names):
        yield Rewiring(kind, f"Negating {name}", partial(rescaled, i, -1, 0))
        size, ignored = np.abs(seen[:, i]).max(), {"ignoring it": partial(rescaled, i, 0, 0)}
        if size > np.pi:
            label, apply = f"Multiplying {name} by π/180", partial(rescaled, i, np.pi / 180, 0)
            yield Rewiring(kind, label, apply, ignored)
            yield Rewiring(kind, f"Wrapping {name} to ±π", partial(wrapped, i), ignored)
        if size < 4 * np.pi:
            label, apply = f"Multiplying {name} by 180/π", partial(rescaled, i, 180 / np.pi, 0)
            yield Rewiring(kind, label, apply, is_tuning=True)
    for (i, a), (j, b) in combinations(enumerate(names), 2):
        yield Rewiring(kind, f"Exchanging {a} and {b}", partial(swapped, i, j))
    for (i, name), gain in product(enumerate(names), READING_GAINS):
        label, apply = f"Multiplying {name} by {gain}", partial(rescaled, i, gain, 0)
        controls = {"ignoring it": partial(rescaled, i, 0, 0)}
        yield Rewiring("observation-scale", label, apply, controls, is_tuning=True)


def _of_axes(shape: tuple[int, ...]) -> Iterator[Rewiring]:
    """For a picture, or a stack of frames."""
    columns = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    orders = {
        f"Reversing axis {axis} of the observation (its frames, rows, columns or colours)": order
        for axis in range(len(shape) if len(shape) > 1 else 0)
        if (order := np.flip(columns, axis)).shape[axis] > 1
    }
    if len(shape) > 1:
        orders["Exchanging the observation's first two axes"] = columns.swapaxes(0, 1)
    if len(shape) == 3 and shape[2] > 1:
        orders["Putting the observation's channels first"] = columns.transpose(2, 0, 1)
    for label, order in orders.items():
        yield Rewiring("sensor-mismatch", label, partial(reordered, order.ravel()))


def action_gains(space: Actions) -> Iterator[Rewiring]:
    if isinstance(space, ContinuousActions):
        for gain in ACTION_GAINS:
            label = f"Multiplying the actions by {gain}"
            yield Rewiring("action-scale", label, partial(_amplified, space, gain), is_tuning=True)


def _amplified(space: ContinuousActions, gain: float, actions: np.ndarray) -> np.ndarray:
    return np.clip(gain * actions, space.low, space.high)


def action_modes(subject: Subject) -> Iterator[tuple[str, Controller]]:
    """Actions that were meant as changes and are taken as targets, or the other way round."""
    if not isinstance(space := subject.environment.actions, ContinuousActions):
        return
    names, width = subject.environment.features.names, len(space.names)

    def relative(first: int, sign: int) -> Controller:
        follow = following(subject)
        return lambda seen, step: np.clip(
            follow(seen, step) + sign * seen[:, first : first + width], space.low, space.high
        )

    for first in range(0, min(len(names) - width + 1, 3 * width), width):
        block = listed(names[first : first + width], 3)
        yield f"Taking the actions as changes to {block}, not as targets,", relative(first, 1)
        yield f"Taking the actions as targets for {block}, not as changes,", relative(first, -1)


def of_actions(space: Actions) -> Iterator[Rewiring]:
    if isinstance(space, ContinuousActions):
        low, high = np.array(space.low), np.array(space.high)
        if (low != -1).any() or (high != 1).any():
            label = "Scaling the actions from −1 to 1 up to the environment's bounds"
            yield Rewiring("action-scale", label, space.from_unit)
        yield Rewiring("action-mismatch", "Reversing the actions", lambda a: low + high - a)
        for i, name in enumerate(space.names[:MOST_COLUMNS] if len(low) > 1 else ()):
            reverse = partial(rescaled, i, -1, low[i] + high[i])
            yield Rewiring("action-mismatch", f"Reversing {name}", reverse)
        ranges: list = list(zip(space.low, space.high, strict=True))
    else:
        ranges = list(space.sizes)
        last = np.array(space.sizes) - 1
        yield Rewiring("action-mismatch", "Numbering the actions backwards", lambda a: last - a)
        if len(ranges) == 1 and 2 < ranges[0] <= MOST_COLUMNS:
            for by in (1, -1):
                table = (np.arange(ranges[0]) + by) % ranges[0]
                yield Rewiring("action-mismatch", f"Renumbering the actions by {by:+}", table.take)
            for (i, a), (j, b) in combinations(enumerate(space.labels[0]), 2):
                exchange = partial(choices_swapped, 0, i, j)
                yield Rewiring("action-mismatch", f"Exchanging the actions {a} and {b}", exchange)
    for (i, a), (j, b) in combinations(enumerate(space.names[:MOST_COLUMNS]), 2):
        if ranges[i] == ranges[j]:
            yield Rewiring("action-mismatch", f"Exchanging {a} and {b}", partial(swapped, i, j))
