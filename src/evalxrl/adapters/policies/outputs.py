"""Telling whether a network outputs actions, probabilities, logits or Q-values."""

from dataclasses import replace

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.policies import heads
from evalxrl.adapters.policies.networks import chain
from evalxrl.core.errors import InputError
from evalxrl.core.network import Function
from evalxrl.core.spaces import ContinuousActions, DiscreteActions
from evalxrl.core.subject import Policy


def from_outputs(
    network: Function, environment: GymEnvironment, name: str, label: str = ""
) -> Policy:
    """Logits look like Q-values, so only `label`, the output's name, can mark them as such."""

    def outputs(observations: np.ndarray) -> np.ndarray:
        return np.reshape(network(observations), (len(observations), -1))

    actions, probe = environment.actions, outputs(environment.start(2, 0).observations)
    if probe.shape[1] == len(actions.names):
        return Policy(outputs)
    if not isinstance(actions, DiscreteActions) or probe.shape[1] != sum(actions.sizes):
        raise InputError(
            f"{name} has the wrong shape for this environment: it has {probe.shape[1]} outputs, "
            f"and the action space is {environment.action_codec.space}."
        )
    if (probe >= 0).all() and np.allclose(probe.sum(1), len(actions.sizes), atol=1e-4):
        return heads.categorical(lambda seen: np.log(outputs(seen) + 1e-30), actions.sizes)
    if "logit" in label.lower():
        return heads.categorical(outputs, actions.sizes)
    return heads.greedy(outputs, actions.sizes)


def within_bounds(policy: Policy, environment: GymEnvironment, ends_in_tanh: bool) -> Policy:
    """What `predict` does and an export leaves out: scale a tanh up to the bounds, or clip."""
    if not isinstance(space := environment.actions, ContinuousActions):
        return policy
    if ends_in_tanh:
        return policy.wrapped(lambda act: chain(act, space.from_unit))
    clipped = policy.wrapped(lambda act: chain(act, lambda a: a.clip(space.low, space.high)))
    return replace(clipped, unclipped=policy.act)
