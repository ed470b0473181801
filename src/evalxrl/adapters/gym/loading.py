"""An environment from a Gymnasium id, `module:id`, `file.py:factory`, or a live object."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from evalxrl.adapters.code import blame, import_module, load_object
from evalxrl.adapters.gym import vectors
from evalxrl.adapters.gym.copying import copy_live
from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.gym.guard import EnvironmentFaultError, Guard, guarded
from evalxrl.core.errors import InputError
from evalxrl.core.mdp import FiniteMDP

Factory = Callable[[], Any]
Wrap = Callable[[gymnasium.Env], gymnasium.Env]
PACKAGES = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid", "ALE/": "ale_py"}
"""By the start of an id, the package that registers it when imported."""


def load_environment(
    env: Any,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    feature_names: Sequence[str] | None = None,
    horizon: int | None = None,
    wrappers: Sequence[Wrap] = (),
) -> GymEnvironment:
    """Each environment that it makes is guarded: see `guard.Guard`."""
    if isinstance(env, GymEnvironment):
        return env
    if horizon is not None and horizon < 1:
        raise InputError(f"The horizon must be at least 1 step, not {horizon}.")
    factory = _factory(env, dict(env_kwargs or {}))
    first, normalizer = _first(factory), None
    if vectors.is_vector(first):
        factory, normalizer = partial(vectors.member, first), vectors.normalizer_of(first)
    elif not isinstance(first, gymnasium.Env):
        raise InputError(f"The environment must be a gymnasium.Env, not {type(first).__name__}.")

    def make() -> gymnasium.Env:
        made = guarded(_making, factory)
        for wrap in wrappers:
            made = guarded(_making, wrap, made)
        return Guard(made)

    with blame("Reading the environment's spaces"):
        environment = GymEnvironment(make, feature_names, horizon or _time_limit(make()), _model)
    environment.normalizer = normalizer
    return environment


def _first(factory: Factory) -> Any:
    try:
        return guarded(_making, factory)
    except EnvironmentFaultError as error:
        if isinstance(error.__cause__, TypeError) and "required" in str(error.__cause__):
            hint = "Give its arguments as JSON with --env-kwargs."
            raise EnvironmentFaultError(f"{error} {hint}") from error.__cause__
        raise


def _making() -> str:
    return "Making the environment"


def _model(environment: GymEnvironment) -> FiniteMDP | None:
    from evalxrl.adapters.gym.model import model_of  # Most commands need no exact model.

    return model_of(environment)


def _time_limit(env: Any) -> int | None:
    """A limit that was wrapped on by hand is in no spec."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            return env._max_episode_steps
        env = env.env
    return None


def _factory(env: Any, kwargs: dict[str, Any]) -> Factory:
    if kwargs and not (callable(env) or isinstance(env, str)):
        raise InputError("env_kwargs cannot change a live environment. Give its id instead.")
    if isinstance(env, gymnasium.Env):
        return partial(copy_live, env)
    if callable(env):
        return partial(env, **kwargs)
    if not isinstance(env, str):
        return lambda: env
    place, _, name = env.rpartition(":")
    if env.endswith(".py") or place.endswith(".py"):
        return _factory(_named(env), kwargs)
    if place := place or next((PACKAGES[s] for s in PACKAGES if name.startswith(s)), ""):
        with blame(f"Importing {place}"):
            module = import_module(place)
        if hasattr(module, name):
            return _factory(_named(env), kwargs)
    return partial(gymnasium.make, _registered(name), **{"disable_env_checker": True, **kwargs})


def _named(spec: str) -> Any:
    found = load_object(spec)
    return (lambda: found) if isinstance(found, str) else found


def _registered(name: str) -> Any:
    """The spec, which unlike the id makes environments without a warning each time."""
    try:
        namespace, stem, version = parse_env_id(name)
        newest = find_highest_version(namespace, stem)
        if name not in gymnasium.registry and newest is not None:
            current = get_env_id(namespace, stem, newest)
            if version is None:
                return gymnasium.spec(current)
            if version < newest:
                raise InputError(
                    f"{name} is retired (deprecated) in Gymnasium {gymnasium.__version__}. Use "
                    f"{current}; a policy trained on the older version may score a little lower."
                )
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.spec(name)
    except gymnasium.error.Error as error:
        raise InputError(
            f"Unknown environment {name!r}. {error} Give a Gymnasium id, module:id or "
            "file.py:factory."
        ) from None
