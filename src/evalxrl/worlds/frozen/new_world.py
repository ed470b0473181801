"""Making a frozen world of anybody's Gymnasium environment and policy."""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from evalxrl.adapters.frozen.environment import WithTelemetry
from evalxrl.adapters.gym.loading import load_environment
from evalxrl.adapters.gym.wrappers import ObserveTimeLeft
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.subject import Policy, Subject
from evalxrl.worlds.catalogue import LANGUAGE_FOLDER, WORLD_FILE, built_in_folders, read_world
from evalxrl.worlds.frozen.base import Base, play
from evalxrl.worlds.frozen.cloning import clone
from evalxrl.worlds.frozen.instance import Instance, network_bytes
from evalxrl.worlds.frozen.instances import FrozenMalfunction
from evalxrl.worlds.frozen.world import HEALTHY

LEAST_FEATURES, LEAST_TELEMETRY, MOST_FEATURES, MOST_OUTPUTS = 24, 6, 400, 100
LEAST_LEAD = 10
"""Standard errors of its own mean return by which the agent must beat random play."""
LEAST_KEPT = 0.8
"""The share of that lead which the frozen network's copy of it must keep."""


@dataclass(frozen=True)
class Request:
    name: str
    out: Path
    env: str
    env_kwargs: dict[str, Any]
    purpose: str
    horizon: int
    episodes: int
    instances: int


def make_world(subject: Subject, request: Request, say: Callable[[str], None]) -> list[Instance]:
    """Write `out/name`, whole or not at all, with its first instances."""
    folder = request.out / request.name
    taken = built_in_folders() | built_in_folders(LANGUAGE_FOLDER)
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", request.name) or request.name in taken:
        raise InputError(
            f"{request.name!r} cannot name a world. Use new letters, digits and hyphens."
        )
    if folder.exists():
        raise InputError(f"{folder} exists already. Choose another --name or --out.")
    say("Copying the agent into a frozen network")
    base, settings = _base(subject, request)
    draft = request.out / f".{request.name}.part" / request.name
    shutil.rmtree(draft.parent, ignore_errors=True)  # A run that was killed leaves its own.
    try:
        draft.mkdir(parents=True)
        settings["gymnasium"]["env"] = _copy_code(request.env, draft / "project")
        (draft / WORLD_FILE).write_text(tomli_w.dumps(settings), "utf-8")
        (draft / HEALTHY).write_bytes(network_bytes(base.healthy))
        (draft / "instances").mkdir()
        instances = []
        for number in range(1, request.instances + 1):
            say(f"Planting and certifying {request.name}/frozen-{number}")
            malfunction = FrozenMalfunction(read_world(request.name, draft), number)  # type: ignore[arg-type]
            instances.append(malfunction.generate())
            malfunction.pinned_path.write_bytes(instances[-1].to_bytes())
        draft.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)
    return instances


def _base(subject: Subject, request: Request) -> tuple[Base, dict[str, Any]]:
    inner: Any = subject.environment
    rng, n = np.random.default_rng(0), request.episodes
    real, actions = len(inner.features.names), inner.actions
    if (
        real > MOST_FEATURES
        or sum(getattr(actions, "sizes", [1] * len(actions.names))) > MOST_OUTPUTS
    ):
        raise UnavailableError(
            f"A frozen agent has at most {MOST_FEATURES} features and {MOST_OUTPUTS} outputs."
        )
    time_left = _observes_time_left(inner, request)
    horizon = min(request.horizon, inner.horizon)
    plain = WithTelemetry(inner, np.zeros((real + 1, 0)), horizon)
    own = play(plain, subject.policy.act, n, 0, record=True)
    at_random = play(plain, lambda seen: actions.sample(len(seen), rng), n, 0).returns
    lead = own.returns - at_random
    if lead.mean() <= LEAST_LEAD * own.returns.std() / n**0.5:
        raise UnavailableError(
            f"The agent is too weak or too noisy to carry faults. Over {horizon} steps it earns "
            f"{own.returns.mean():.4g} ± {own.returns.std():.2g}, and random play earns "
            f"{at_random.mean():.4g}. Check --normalizer, or raise --horizon or --episodes."
        )
    environment = WithTelemetry(inner, _telemetry(own.states, rng), horizon)
    # Faults change how fast an episode unfolds, so the copy also learns what comes after the cut.
    longer = WithTelemetry(inner, environment.mixing, min(3 * horizon // 2, inner.horizon))
    base = Base(environment, clone(longer, _blind_past(subject.policy, real), 2 * n, 0), n)
    copied = base.play(base.acting(base.healthy), 0).returns
    if (copied - at_random).mean() < LEAST_KEPT * lead.mean():
        raise UnavailableError(
            f"The agent is too delicate to carry faults: it earns {own.returns.mean():.4g}, but a "
            f"close copy of it only {copied.mean():.4g}. A shorter --horizon may help."
        )
    gymnasium = {
        "env_kwargs": request.env_kwargs,
        "features": [re.sub(r"\W+|^(?=\d)", "_", name) for name in inner.features.names],
        "time_left": time_left,
        "horizon": horizon,
        "telemetry": environment.mixing.tolist(),
    }
    return base, {
        "kind": "frozen",
        "title": request.name,
        "purpose": request.purpose
        or f"An agent acts in the Gymnasium environment {Path(request.env).name}.",
        "judging": f"The environment's own reward, summed over at most {horizon} steps.",
        "episodes": n,
        "discount": float(subject.discount),
        "libraries": _libraries(inner),
        "gymnasium": gymnasium,
    }


def _observes_time_left(environment: Any, request: Request) -> bool:
    """The one wrapper that a policy's file can bring and a frozen world can keep."""
    for wrappers in ([], [ObserveTimeLeft]):
        plain = load_environment(request.env, request.env_kwargs, wrappers=wrappers)
        if plain.observation_codec.space == environment.observation_codec.space:
            return bool(wrappers)
    raise InputError("The policy needs wrappers. Give --env file.py:factory, which applies them.")


def _telemetry(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the extra features follow a real one each, with a correlation of 0.7."""
    real, std = states.shape[1], states.std(0)
    extra = max(LEAST_FEATURES - real, LEAST_TELEMETRY)
    mixing = np.zeros((real + 1, extra))
    for column in rng.permutation(extra)[: extra // 2]:
        followed = rng.choice(np.flatnonzero(std > 1e-6))
        mixing[[followed, -1], column] = np.array([1, -states[:, followed].mean()]) / std[followed]
    return mixing.round(6)


def _blind_past(policy: Policy, real: int) -> Policy:
    """The policy, given only the first `real` features."""
    scores = {name: getattr(policy, name) for name in ("q_values", "probabilities")}
    blind: dict[str, Any] = {
        name: f and (lambda seen, f=f: f(seen[:, :real])) for name, f in scores.items()
    }
    return Policy(lambda seen: policy.act(seen[:, :real]), **blind)


def _modules(environment: Any) -> list[Any]:
    """What the modules that define the environment have imported."""
    own = [sys.modules[each.__module__] for each in type(environment.make().unwrapped).__mro__]
    values = [value for module in own for value in vars(module).values()]
    names = {
        getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in values
    }
    return [sys.modules[name] for name in names if isinstance(name, str) and name in sys.modules]


def _libraries(environment: Any) -> list[str]:
    installed, tops = (
        packages_distributions(),
        {m.__name__.split(".")[0] for m in _modules(environment)},
    )
    return sorted(
        {"gymnasium", *(name for top in tops for name in installed.get(top, ()))} - {"evalxrl"}
    )


def _copy_code(env: str, project: Path) -> str:
    """For `file.py:factory`: that file and the neighbours that it imported. Gives its new name."""
    file, _, factory = env.rpartition(":")
    if not file.endswith(".py"):
        return env
    source = Path(file).resolve()
    loaded = {Path(m.__file__) for m in sys.modules.values() if getattr(m, "__file__", None)}  # type: ignore[arg-type]
    project.mkdir()
    for path in {source, *(path for path in loaded if path.parent == source.parent)}:
        shutil.copy(path, project)
    return f"{source.name}:{factory}"
