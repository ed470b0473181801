"""The inputs of a replay: those that a witness names, and those that the caller gives instead."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

from evalxrl.adapters.code import load_object
from evalxrl.core.errors import InputError
from evalxrl.core.formatting import listed
from evalxrl.core.witness import Witness
from evalxrl.diagnosis.environment.sample import GROUP
from evalxrl.diagnosis.request import LIMITS, Request

ENVIRONMENTS = {"env", "other_env"}


def request_for(witness: Witness, given: Mapping[str, Any]) -> Request:
    """Call it in `witness.folder`, since it may load the files that the witness names."""
    _require_live(witness, given)
    stored = dict(witness.source) | {k: v for k, v in witness.arguments.items() if k in LIMITS}
    for env in given.keys() & ENVIRONMENTS:
        if kwargs := stored[f"{env}_kwargs"]:
            stored[f"{env}_kwargs"] = _inherited(kwargs, given[env])
    return Request(**{**stored, **given})


def _require_live(witness: Witness, given: Mapping[str, Any]) -> None:
    """Without an input that could not be stored, a replay would answer another question."""
    live = set(witness.arguments.get("live", ()))
    if "env_kwargs" in live:  # The environment's name was left out with them.
        live.add("env")
    live -= {"policy", "normalizer"}  # `Replay` asks for these if the check runs the policy.
    live -= {f"{env}_kwargs" for env in given.keys() & ENVIRONMENTS}  # It may bring its own.
    if witness.test == GROUP:
        live.discard("objective")
    if missing := sorted(live - given.keys()):
        keywords = ", ".join(f"{name}=..." for name in missing)
        options = ", ".join(f"--{name.replace('_', '-')}" for name in missing)
        raise InputError(
            f"The witness could not store its live {listed(missing)}. "
            f"Give {'it' if len(missing) == 1 else 'them'} again with {options}, "
            f"or as in evalxrl.replay(path, {keywords})."
        )


def _inherited(kwargs: dict[str, Any], env: Any) -> dict[str, Any] | None:
    """The stored arguments that go to `env`: none if it brings its own."""
    if isinstance(env, str):
        if not env.rpartition(":")[0].endswith(".py"):
            return kwargs
        env = load_object(env)
    if not callable(env):
        return None
    if inspect.isclass(env):  # If it has renamed one, an error is better than its default.
        return kwargs
    takes = inspect.signature(env).parameters
    if isinstance(env, partial):
        kwargs = {name: value for name, value in kwargs.items() if name not in env.keywords}
    takes_all = any(each.kind is each.VAR_KEYWORD for each in takes.values())
    return kwargs if takes_all or takes.keys() & kwargs.keys() else None
