"""What the best policy for a scene's reward does, and where along a slider that changes."""

from collections.abc import Generator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from evalxrl.core.solvers import solve
from evalxrl.playground.model import Model
from evalxrl.playground.moves import moves_of
from evalxrl.playground.scene import Scene, SceneError

Work = Generator[None, None, Any]
"""A long job yields often, so that the server can attend to others, or drop it."""

SAMPLES = 13
"""A band of behaviour narrower than a twelfth of the slider can hide between two equal samples."""


def verdict(scene: Scene) -> dict[str, Any]:
    model = Model(scene)
    return {
        "behaviour": model.best_behaviour,
        "earned": model.earned(model.audit.policy),
        "performance": model.regret.achieved,
        "best": model.regret.best,
        "episode": moves_of(scene, model.witness),
        "states": model.mdp.observations[model.distinct].tolist(),
        "q": solve(model.mdp, scene.discount).q[model.distinct].round(4).tolist(),
    }


def bands(scene: Scene, name: Any) -> Work:
    """The stretches of one slider over which the behaviour stays the same, exact to its step."""
    if not isinstance(name, str) or name not in scene.sliders:
        raise SceneError("request")
    low, high, step = scene.sliders[name]
    values = np.linspace(low, high, round((high - low) / step) + 1).round(6).tolist()
    known: dict[int, str] = {}
    wanted = np.linspace(0, len(values) - 1, SAMPLES).astype(int).tolist()
    while wanted:
        for notch in wanted:
            known[notch] = _best_behaviour(scene.with_value(name, values[notch]))
            yield
        gaps = pairwise(sorted(known))
        wanted = [(a + b) // 2 for a, b in gaps if b - a > 1 and known[a] != known[b]]
    firsts = [0, *(b for a, b in pairwise(sorted(known)) if known[a] != known[b])]
    return [
        {"from": values[first], "to": values[after - 1], "behaviour": known[first]}
        for first, after in pairwise([*firsts, len(values)])
    ]


@lru_cache(maxsize=4096)
def _best_behaviour(scene: Scene) -> str:
    """A class asks for the same scenes, and a slider's own bands do not move with it."""
    return Model(scene).best_behaviour
