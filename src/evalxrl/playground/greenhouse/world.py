"""Writes the greenhouse as a frozen world with one instance.

The benchmark's agents have too many faults for ten minutes. This one has three, and its weights
are set by formula, so it is the same on every machine. It is in no suite, and is not certified.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import tomli_w

from evalxrl.adapters.frozen.network import Network
from evalxrl.playground.greenhouse import simulator
from evalxrl.playground.greenhouse.simulator import HIGH, INTERCEPTS, LOW, SENSORS, SLOPES
from evalxrl.worlds.catalogue import WORLD_FILE, read_world
from evalxrl.worlds.frozen.instance import Instance, StoredFault, network_bytes
from evalxrl.worlds.frozen.world import HEALTHY, FrozenWorld

WORLD = "playground-greenhouse"
INSTANCE = f"{WORLD}/frozen-1"
SETTINGS = {
    "kind": "frozen",
    "title": "Greenhouse",
    "purpose": "Each day an agent heats and waters a greenhouse.",
    "judging": "Minus the heat and water that were too much or too little, over 20 days.",
    "episodes": 32,
    "discount": 0.5,
    "libraries": ["gymnasium"],
    "gymnasium": {
        "env": "simulator.py:Greenhouse",
        "env_kwargs": {},
        "features": list(SENSORS),
        "time_left": False,
        "horizon": 20,
        "telemetry": [[]] * (len(SENSORS) + 1),
    },
}
FAULTS = (
    ("spurious", "heat follows noise_db, which it should ignore.", "mask heat noise_db\n"),
    ("region", "heat is 6 too low when outside_c < 1.3.", "override heat when outside_c < 1.4\n"),
    ("bias", "water is always 0.5 too high.", "offset water -0.5\n"),
)
QUOTAS = 2, 2, 1
HEAT, WATER = np.eye(2)
OUTSIDE, NOISE = (
    np.array([n == name for n in SENSORS], float) for name in ("outside_c", "noise_db")
)

Unit = tuple[np.ndarray, float, np.ndarray]
"""`(w, b, out)`: a ReLU that adds `max(w @ readings + b, 0) × out` to the actions."""

# The needs are always above 0, so these two pass them on unchanged.
NEEDS: list[Unit] = [*zip(SLOPES, INTERCEPTS, (HEAT, WATER), strict=True)]
FAULTY: list[Unit] = [
    *((NOISE, -60, 0.06 * HEAT), (-NOISE, 60, -0.06 * HEAT)),  # A line through 0 at 60 dB.
    *((-OUTSIDE, 1.4, -60 * HEAT), (-OUTSIDE, 1.3, 60 * HEAT)),  # A step down, 0.1 °C wide.
    (0 * OUTSIDE, 1, 0.5 * WATER),
]


def write_world(root: Path) -> None:
    """Into `root/WORLD`."""
    (project := root / WORLD / "project").mkdir(parents=True)
    shutil.copy(simulator.__file__, project)
    (project.parent / WORLD_FILE).write_text(tomli_w.dumps(SETTINGS), "utf-8")
    (project.parent / HEALTHY).write_bytes(network_bytes(_network(NEEDS)))
    world = read_world(WORLD, project.parent)
    assert isinstance(world, FrozenWorld)
    (world.folder / "instances").mkdir()
    (world.folder / "instances" / "1.npz").write_bytes(_instance(world).to_bytes())


def _network(units: list[Unit]) -> Network:
    """The units are its first layer, which the second passes on."""
    space = simulator.Greenhouse.action_space
    middle, half_range = (space.high + space.low) / 2, (space.high - space.low) / 2
    network = Network.fresh(np.array([LOW, HIGH]), len(middle), np.random.default_rng(0))
    network.parameters[:] = 0
    (first, first_bias), (second, _), (last, last_bias) = network.layers
    for index, (weights, bias, out) in enumerate(units):
        first[:, index], first_bias[index] = weights * network.std, weights @ network.mean + bias
        second[index, index], last[index] = 1, out / half_range
    last_bias[:] = -middle / half_range
    return network


def _instance(world: FrozenWorld) -> Instance:
    blind = {"no repairs": ""}
    certificate = {"blind": dict.fromkeys(blind, 0.0)}
    instance = Instance("planted", _network(NEEDS + FAULTY), [], 0, QUOTAS, blind, certificate)
    variant, lines = world.variant_of(instance), [line for *_, line in FAULTS]

    def performance(repairs: list[str]) -> float:
        return float(world.base.play(variant.agent("".join(repairs)), instance.seed).returns.mean())

    broken, clean, faults = performance([]), performance(lines), []
    for kind, description, line in FAULTS:
        others = [other for other in lines if other != line]
        first, last = performance([line]) - broken, clean - performance(others)
        faults.append(StoredFault(kind, description, line, first, last, noise=0.0))
    return replace(instance, faults=faults)
