"""Policies that are running code: functions, PyTorch modules and models with `predict`."""

import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evalxrl.adapters.code import blame
from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.gym.guard import guarded
from evalxrl.adapters.gym.wrappers import MaskedSpace
from evalxrl.adapters.policies.outputs import from_outputs
from evalxrl.adapters.policies.sb3_archive import CONTRIB, Archive
from evalxrl.adapters.policies.torch_network import TorchNetwork
from evalxrl.core.errors import InputError
from evalxrl.core.extras import missing_extra
from evalxrl.core.subject import Act, Actor, Policy


def _who() -> str:
    return "The policy"


def _is_predict(function: Any) -> bool:
    return getattr(function, "__name__", "") == "predict"


def from_code(source: Any, environment: GymEnvironment) -> Policy:
    if hasattr(source, "predict"):
        return from_model(source, environment)
    if hasattr(source, "state_dict"):
        return from_module(source, environment)
    if callable(source):
        return from_function(source, environment)
    raise InputError(f"A policy must be a file, a model, a Q-table or a function: {source!r:.60}.")


def from_function(function: Callable[[Any], Any], environment: GymEnvironment) -> Policy:
    """`function` maps one observation to one action or, if its `batched` is true, many to many.

    Batching is never guessed: a function of one observation may run on a batch, and be wrong.
    """
    width, is_batched = len(environment.actions.names), getattr(function, "batched", False)

    def numbers(returned: Any, count: int) -> np.ndarray:
        try:
            array = np.asarray(returned)
        except Exception:  # The action is put in words only now, which costs more than most steps.
            with blame(f"Reading the policy's action {returned!r:.60} as numbers"):
                raise
        if array.size != count * width or array.dtype.kind not in "biuf":
            raise InputError(
                f"The policy returned {returned!r:.60}, which has the wrong shape or type for "
                f"the action space {environment.action_codec.space}. Return one action"
                + (" for each observation." if is_batched else ".")
                + " In place of model.predict, give the model." * _is_predict(function)
            )
        return array.flatten()

    def act(observations: np.ndarray) -> np.ndarray:
        batch, n = environment.observation_codec.rebuild(observations), len(observations)
        if is_batched:
            return environment.action_codec.flatten(numbers(guarded(_who, function, batch), n))
        actions = [numbers(guarded(_who, function, _row(batch, row)), 1) for row in range(n)]
        return environment.action_codec.flatten(actions)

    return Policy(act, is_batched=is_batched)


def _row(batch: Any, row: int) -> Any:
    if isinstance(batch, dict):
        return {key: _row(part, row) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(_row(part, row) for part in batch)
    return batch[row].item() if batch.ndim == 1 else batch[row]


def from_module(module: Any, environment: GymEnvironment) -> Policy:
    """A `torch.nn.Module` from a batch of observations to scores or actions."""
    network = TorchNetwork(module, environment.observation_codec.unrounded().rebuild)
    policy = from_outputs(lambda seen: guarded(_who, network, seen), environment, "The module")
    is_white_box = network.is_differentiable(environment.start(2, 0).observations)
    return replace(policy, network=network if is_white_box else None)


def needs_masks(model: Any) -> bool:
    predict = getattr(model, "predict", None)
    return inspect.isroutine(predict) and "action_masks" in inspect.signature(predict).parameters


def from_model(model: Any, environment: GymEnvironment) -> Policy:
    """A model with the `predict` of Stable-Baselines3."""
    codec, takes_masks = environment.observation_codec.unrounded(), needs_masks(model)
    if takes_masks and not isinstance(codec.space, MaskedSpace):
        raise InputError("The model needs action masks. Load it with its environment.")

    def predict_with(observations: np.ndarray, **options: Any) -> tuple[np.ndarray, Any]:
        batch = codec.rebuild(observations)
        if takes_masks:
            batch, options["action_masks"] = batch[0], batch[1] > 0
        actions, state = guarded(_who, model.predict, batch, **options)
        return environment.action_codec.flatten(actions), state

    def predict(observations: np.ndarray, deterministic: bool = True) -> np.ndarray:
        return predict_with(observations, deterministic=deterministic)[0]

    def new_act() -> Act:
        state = None

        def act(observations: np.ndarray) -> np.ndarray:
            nonlocal state
            actions, state = predict_with(observations, state=state, deterministic=True)
            return actions

        return act

    if hasattr(getattr(model, "policy", model), "lstm_actor"):
        return Policy.with_memory(lambda: Actor.restarting(new_act))

    def sample(observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        with sys.modules["torch"].random.fork_rng():
            sys.modules["torch"].manual_seed(int(rng.integers(2**31)))
            return predict(observations, deterministic=False)

    # A DQN explores with NumPy's global generator, and that is no part of its policy.
    samples = hasattr(model, "policy") and not hasattr(model, "exploration_rate")
    return Policy(predict, sample if samples and "torch" in sys.modules else None)


def load_trusted(path: Path, archive: Archive) -> Any:
    """The model as Stable-Baselines3 loads it, which runs the code pickled in the file."""
    is_contrib = archive.algorithm in CONTRIB.values()
    try:
        sb3 = importlib.import_module("sb3_contrib" if is_contrib else "stable_baselines3")
    except ImportError as error:
        raise missing_extra("sb3", "--trust", error) from error
    if archive.algorithm is None:
        raise InputError(
            f"{path} is from an algorithm that is not known here. Load it in a Python file of "
            "your own, and give file.py:model."
        )
    with blame(f"Loading {path} with Stable-Baselines3"):
        return getattr(sb3, archive.algorithm).load(path, device="cpu")
