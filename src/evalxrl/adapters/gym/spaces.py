"""Between an environment's Gymnasium spaces and the flat, named layout of `core.spaces`."""

import copy
import inspect
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evalxrl.core.errors import InputError
from evalxrl.core.spaces import Actions, ContinuousActions, DiscreteActions, Features

LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
SMALLEST_IMAGE = 16
"""Pixels along a side. A smaller array is a table of features."""
MAX_FEATURES, MAX_CHOICES = 1_000_000, 100_000
TEXT = spaces.Box(0, 2**24, (), np.int64)
"""Stands in for a part that is text, such as MiniGrid's mission. Its feature is a checksum."""
_texts: dict[int, str] = {}
"""Each text that was observed, by its checksum."""


class ObservationCodec:
    """Flattens observations, and rebuilds them for a policy that expects the original form."""

    def __init__(self, env: gymnasium.Env, names: Sequence[str] | None = None) -> None:
        self.space = env.observation_space
        self._leaves = list(_leaves(self.space))
        if (size := sum(math.prod(leaf.shape) for _, leaf in self._leaves)) > MAX_FEATURES:
            raise InputError(f"An observation has {size:,} numbers. The limit is {MAX_FEATURES:,}.")
        self._factors, self._rounds = _factors(env), True
        self.features = self._factors or _features(env, self._leaves)
        if names is not None:
            if len(names) != len(self.features.names):
                raise InputError(
                    f"{len(names)} feature names were given, but the observation has "
                    f"{len(self.features.names)} features."
                )
            self.features = replace(self.features, names=tuple(names))

    def unrounded(self) -> "ObservationCodec":
        """One that leaves fractions in a Box of integers, as normalized observations need."""
        twin = copy.copy(self)
        twin._rounds = False
        return twin

    @property
    def quantities(self) -> np.ndarray:
        """Per column: whether it holds real numbers, with bounds other than 0 and 1."""
        return np.concatenate(
            [
                np.ravel((leaf.low != 0) | (leaf.high != 1))
                if leaf.dtype.kind == "f"
                else np.zeros(math.prod(leaf.shape), bool)
                for _, leaf in self._leaves
            ]
        )

    def flatten(self, observation: Any) -> np.ndarray:
        if self._factors and self._factors.levels:
            return np.array(np.unravel_index(observation, self._factors.levels))
        parts = []
        for path, _ in self._leaves:
            part = observation
            for key in path:
                part = part[key]
            parts.append(np.ravel(checksum(part) if isinstance(part, str) else part))
        return np.concatenate(parts)

    def rebuild(self, rows: np.ndarray) -> Any:
        """A batch in the environment's own form: an array, or a dict or tuple of arrays."""
        if self._factors and self._factors.levels:
            return np.ravel_multi_index(np.rint(rows).T.astype(int), self._factors.levels, "clip")
        ends = np.cumsum([math.prod(leaf.shape) for _, leaf in self._leaves])
        return _rebuild(self.space, iter(np.split(rows, ends[:-1], axis=1)), self._rounds)


class ActionCodec:
    """Choices are numbered from 0 here, wherever the environment's own numbers start."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.space: Any = env.action_space
        self._start = np.ravel(getattr(self.space, "start", np.int8(0)))
        declared = getattr(env.unwrapped, "actions", None)
        unchanged = self.space == env.unwrapped.action_space
        self.actions = declared if unchanged and isinstance(declared, Actions) else _actions(env)

    def flatten(self, actions: Any) -> np.ndarray:
        """From a batch of the environment's actions to `(n, dimensions)`."""
        return np.reshape(actions, (-1, len(self.actions.names))) - self._start

    def rebuild(self, row: np.ndarray) -> Any:
        action = (row + self._start).astype(self.space.dtype).reshape(self.space.shape)
        return int(action) if isinstance(self.space, spaces.Discrete) else action


def _leaves(space: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    elif isinstance(space, LEAVES):
        yield path, space
    elif path and _is_text(space):
        yield path, TEXT
    else:
        raise InputError(
            f"Observation spaces of the kind {type(space).__name__} are not supported. Wrap the "
            f"environment to give Box, Discrete, MultiDiscrete or MultiBinary ones, or a Dict."
        )


def _is_text(space: Any) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def checksum(text: str) -> int:
    _texts[code := zlib.crc32(text.encode()) % 2**24] = text
    return code


def _rebuild(space: Any, columns: Iterator[np.ndarray], rounds: bool) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _rebuild(part, columns, rounds) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_rebuild(part, columns, rounds) for part in space)
    values = next(columns)
    if _is_text(space):  # A method may have changed the number, so the nearest counts.
        codes = np.array(list(_texts))
        return np.array([_texts[code] for code in codes[np.abs(values - codes).argmin(1)]])
    if space.dtype.kind != "f" and values.dtype.kind == "f":
        if isinstance(space, spaces.Box) and not rounds:
            return values.astype(np.float32).reshape(-1, *space.shape)
        values = np.rint(values)
    return values.astype(space.dtype).reshape(-1, *space.shape)


def _factors(env: gymnasium.Env) -> Features | None:
    """The parts of a `Discrete` observation, where the environment says how it numbers them."""
    space, inner = env.observation_space, env.unwrapped
    if not isinstance(space, spaces.Discrete) or space != inner.observation_space or space.start:
        return None
    declared = getattr(inner, "features", None)
    if isinstance(declared, Features):
        return declared
    if hasattr(inner, "encode") and hasattr(inner, "decode"):
        parts = np.array([tuple(inner.decode(state)) for state in range(space.n)])
        levels = tuple((parts.max(0) + 1).tolist())
        if np.array_equal(np.ravel_multi_index(parts.T, levels), np.arange(math.prod(levels))):
            return Features(tuple(inspect.signature(inner.encode).parameters), levels)
    grid = getattr(inner, "shape", (getattr(inner, "nrow", 0), getattr(inner, "ncol", 0)))
    if isinstance(grid, tuple) and len(grid) == 2 and math.prod(grid) == space.n:
        return Features(("row", "column"), grid)
    return None


def column_names(space: Any) -> list[str]:
    """A name for each number in an observation, from its keys and indices alone."""
    shape, names = space.shape or (), []
    whole = "pixel" if _image_shape(space) else "feature" if shape else "state"
    for path, leaf in _leaves(space):
        stem = "_".join(map(str, path)) or whole
        stem = f"feature_{stem}" if stem[0].isdigit() else stem
        one = math.prod(leaf.shape) == 1
        names += [stem] if one else ["_".join([stem, *map(str, i)]) for i in np.ndindex(leaf.shape)]
    return names


def _image_shape(space: Any) -> tuple[int, ...] | None:
    return space.shape if sum(side >= SMALLEST_IMAGE for side in space.shape or ()) >= 2 else None


def _features(env: gymnasium.Env, leaves: list[tuple[tuple[Any, ...], Any]]) -> Features:
    space, inner = env.observation_space, env.unwrapped
    shape, names, image = space.shape or (), column_names(space), _image_shape(space)
    if shape == inner.observation_space.shape:
        declared = getattr(getattr(inner, "features", None), "names", None)
        for known in (getattr(inner, "feature_names", None), declared, _documented(env, "Obs")):
            if known is not None and len(known) == len(names):
                return Features(tuple(known), _levels(leaves), image)
    return Features(tuple(names), _levels(leaves), image)


def _levels(leaves: list[tuple[tuple[Any, ...], Any]]) -> tuple[int, ...] | None:
    if any(isinstance(leaf, spaces.Box) or np.any(getattr(leaf, "start", 0)) for _, leaf in leaves):
        return None
    return tuple(size for _, leaf in leaves for size in sizes_of(leaf))


def is_image(space: Any) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) != 3 or space.dtype != np.uint8:
        return False
    return bool((space.low == 0).all() and (space.high == 255).all())


def sizes_of(space: Any) -> list[int]:
    """How many values each dimension of a discrete space takes."""
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()


def _actions(env: gymnasium.Env) -> Actions:
    space: Any = env.action_space
    if not isinstance(space, LEAVES):
        raise InputError(
            f"Action spaces of the kind {type(space).__name__} are not supported. Wrap the "
            "environment to take Box, Discrete, MultiDiscrete or MultiBinary ones."
        )
    documented = _documented(env, "Action")
    count = math.prod(space.shape or ())
    names = ("action",) if count == 1 else tuple(f"action_{i}" for i in range(count))
    if isinstance(space, spaces.Box):
        inner: Any = env
        while not space.is_bounded() and isinstance(inner, gymnasium.Wrapper):
            if isinstance(inner, gymnasium.wrappers.ClipAction):
                space = inner.env.action_space  # It hides the bounds that it keeps.
            inner = inner.env
        if not space.is_bounded():
            raise InputError(f"The action space {space} has no bounds. Give it finite ones.")
        low, high = (tuple(bound.ravel().tolist()) for bound in (space.low, space.high))
        return ContinuousActions(documented if len(documented) == count else names, low, high)
    if (choices := sum(sizes_of(space))) > MAX_CHOICES:
        raise InputError(f"The action space has {choices:,} choices. The limit is {MAX_CHOICES:,}.")
    if isinstance(space, spaces.Discrete) and len(documented) == space.n:
        return DiscreteActions(names, (documented,))
    starts = np.broadcast_to(np.ravel(getattr(space, "start", 0)), count)
    ranges = [
        range(start, start + size) for start, size in zip(starts, sizes_of(space), strict=True)
    ]
    return DiscreteActions(names, tuple(tuple(map(str, each)) for each in ranges))


def _documented(env: gymnasium.Env, heading: str) -> tuple[str, ...]:
    """Names from a numbered table or list in the class's docstring, as Gymnasium writes them."""
    text = inspect.getdoc(env.unwrapped) or ""
    section = re.search(rf"^ *#+ {heading}\w* Space\n(.*?)(?=^ *#+ |\Z)", text, re.M | re.S)
    rows = re.findall(r"^\s*[|-] *(\d+) *[|:] *([^|\n]+)", section[1] if section else "", re.M)
    names = tuple(re.sub(r"\W+", "_", name.lower()).strip("_") for _, name in rows)
    in_order = [int(number) for number, _ in rows] == list(range(len(rows)))
    return names if in_order and len(set(names)) == len(names) else ()
