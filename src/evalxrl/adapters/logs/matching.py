"""Matching a log's columns to an environment's features and actions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.gym.spaces import column_names
from evalxrl.adapters.logs import Logs
from evalxrl.core.errors import InputError
from evalxrl.core.formatting import listed
from evalxrl.core.rollout import actions_along
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Policy, Trace
from evalxrl.core.tables import column_key, numbered_order

TEST_STEPS = 300
MAX_SWAPS = 200


def matched(logs: Logs, environment: GymEnvironment, policy: Policy) -> Trace:
    """The log with its columns in the environment's order.

    Columns are matched by name, or by their numbers as in `obs_0`. Any others keep their order,
    but only if the policy then chooses the logged actions.
    """
    features, space, seen = environment.features, environment.actions, logs.trace.observations
    keys = column_names(environment.observation_codec.space)
    is_by_keys = len(keys) == len(features.names) and set(keys) == set(logs.feature_names)
    columns, are_features_known = _order(logs.feature_names, keys if is_by_keys else features.names)
    if columns:
        seen = seen[..., columns]
    elif features.levels and seen.shape[2] == 1 and _within(seen, np.prod(features.levels)):
        seen = np.stack(np.unravel_index(seen[..., 0].astype(int), features.levels), -1)
    else:
        raise InputError(
            f"{logs.name} has {seen.shape[2]} observation columns "
            f"({listed(logs.feature_names, 12)}), and the environment has {len(features.names)} "
            f"({listed(features.names, 12)}). Say which column holds each, "
            f"as in --columns {features.names[0]}=COLUMN."
        )
    columns, are_actions_known = _order(logs.action_names, space.names)
    if not columns:
        raise InputError(
            f"{logs.name} has {len(logs.action_names)} action columns, and the environment takes "
            f"{len(space.names)}. Name them action, or action_0, action_1 and so on."
        )
    actions = logs.trace.actions[..., columns]
    if isinstance(space, DiscreteActions):
        actions[logs.trace.live] = environment.action_codec.flatten(actions[logs.trace.live])
        if not _within(actions, np.array(space.sizes)):
            raise InputError(f"{logs.name} holds actions that the environment does not have.")
        actions = actions.astype(int)
    trace = replace(logs.trace, observations=seen, actions=actions)
    if not (are_features_known and are_actions_known) and not _is_confirmed(trace, policy):
        have, want = (logs.feature_names, features.names)
        if are_features_known:
            have, want = logs.action_names, tuple(f"action_{i}" for i in range(len(columns)))
        raise InputError(
            f"Cannot tell which column of {logs.name} is which: the names ({listed(have, 12)}) are "
            "not the environment's, and the policy's actions do not confirm that order. "
            f"Say which holds each of {listed(want, 12)}, as in --columns {want[0]}=COLUMN."
        )
    return trace


def _order(have: Sequence[str], want: Sequence[str]) -> tuple[list[int] | None, bool]:
    """The index in `have` of each of `want`, and whether that is certain or only a guess."""
    places = {column_key(name): index for index, name in enumerate(have)}
    named = [places.get(column_key(name)) for name in want]
    if None not in named:
        return [places[column_key(name)] for name in want], True
    if len(have) == len(want) and (numbered := numbered_order(have)):
        return numbered, True
    rest = sorted(set(range(len(have))) - set(named))
    if len(rest) != named.count(None):
        return None, True
    return [rest.pop(0) if index is None else index for index in named], len(want) == 1


def _is_confirmed(trace: Trace, policy: Policy) -> bool:
    """Whether the policy fits the actions far better than chance, and no swap of columns helps.

    This holds with a faulty sensor too, since the policy saw the values that were logged.
    """
    rng = np.random.default_rng(0)
    # Episodes are taken from their start, since the policy may have memory.
    lengths = np.minimum(trace.lengths, TEST_STEPS)
    count = int(np.searchsorted(np.cumsum(lengths), TEST_STEPS)) + 1
    seen, actions = (each[:count, :TEST_STEPS] for each in (trace.observations, trace.actions))
    trace = Trace(seen, actions, lengths[:count], None, None)
    taken = actions[trace.live]

    def error(chosen: np.ndarray) -> float:
        gaps = np.abs(chosen - taken)
        return float((gaps > 0 if taken.dtype.kind == "i" else gaps).mean())

    def error_after_swap(first: int, second: int) -> float:
        swapped = seen.copy()
        swapped[..., [first, second]] = seen[..., [second, first]]
        try:
            return error(actions_along(policy, replace(trace, observations=swapped)))
        except InputError:  # The policy cannot take such observations, so the swap is wrong.
            return np.inf

    chosen = actions_along(policy, trace)
    if error(chosen) >= error(rng.permutation(chosen)) / 2:
        return False
    swaps = islice(combinations(range(seen.shape[2]), 2), MAX_SWAPS)
    return all(error_after_swap(*pair) >= 0.8 * error(chosen) - 1e-4 for pair in swaps)


def _within(values: np.ndarray, size: Any) -> bool:
    return bool(((values >= 0) & (values < size) & (values % 1 == 0)).all())
