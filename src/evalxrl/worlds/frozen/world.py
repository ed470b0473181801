"""An agent that cannot be retrained, as a World. A submission is a list of repairs."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from evalxrl.adapters.frozen.network import Network
from evalxrl.core.files import reading
from evalxrl.core.fingerprints import files_fingerprint, fingerprint
from evalxrl.core.sitelog import SiteLog
from evalxrl.core.world import (
    REPAIRS,
    Act,
    Files,
    Launch,
    Measurement,
    Program,
    Tree,
    Variant,
    World,
)
from evalxrl.worlds.frozen import program
from evalxrl.worlds.frozen.base import Base, play
from evalxrl.worlds.frozen.instance import Instance, network_bytes
from evalxrl.worlds.frozen.repaired import repaired, state_samples
from evalxrl.worlds.frozen.repairs import Offset, Override, Quotas, RepairList, Scale
from evalxrl.worlds.frozen.task import rules
from evalxrl.worlds.tree import digest, materialise, read_tree

HEALTHY = "healthy.npz"
AGENT = "agent.txt"
"""Holds a digest of the weights, so that a submission is never judged on another agent."""
PACKAGE = Path(__file__).parents[2]
MEASURING_CODE = (
    *("adapters/frozen/network.py", "adapters/frozen/environment.py"),
    *(f"worlds/frozen/{name}.py" for name in ("base", "program", "repaired", "repairs", "world")),
)


@dataclass(kw_only=True, eq=False)
class FrozenWorld(World):
    """The settings in a `world.toml` that `plant` wrote, or in a NumPy world's `frozen/`."""

    id: str
    folder: Path
    title: str
    purpose: str
    judging: str
    episodes: int
    discount: float
    libraries: list[str] = field(default_factory=list)
    gymnasium: dict[str, Any] = field(default_factory=dict)
    """The arguments of `program.environment`, for a world that `plant` made."""
    project: Tree | None = None
    """The code of its environment. By default, what is in the folder `project/`."""

    access = ("frozen",)
    training_seeds = 1
    seconds = 0.3

    def __post_init__(self) -> None:
        self.program = Program(program.__name__, {"discount": self.discount, **self.gymnasium})

    @cached_property
    def source(self) -> Tree:
        own = self.folder / "project"
        return self.project or (read_tree(own) if own.exists() else {})

    @cached_property
    def base(self) -> Base:
        with reading(self.folder / HEALTHY, "a network") as file, np.load(file) as arrays:
            healthy = Network.of(arrays)
        environment = program.environment(materialise(self.source), **self.gymnasium)
        return Base(environment, healthy, self.episodes, slow=bool(self.gymnasium))

    def rules(self, variant: Variant) -> str:
        language = self.base.language
        return rules(language.features, language.actions, _frozen(variant).instance.quotas)

    def require_valid(self, variant: Variant, submission: Tree) -> None:
        self.base.language.read(submission.get(REPAIRS, ""), _frozen(variant).quotas)

    def sandbox_files(self, variant: Variant, submission: Tree) -> Tree:
        return {f"project/{name}": text for name, text in self.source.items()}

    def runtime(self, variant: Variant, submission: Tree, trusted: bool) -> "_Runtime":
        return _Runtime(_frozen(variant), submission.get(REPAIRS, ""))

    def deployment(self, variant: Variant, launch: Launch) -> AbstractContextManager["_Deployment"]:
        return nullcontext(_Deployment(_frozen(variant), self.episodes))

    def training_steps(self, submission: Tree) -> int:
        return 0

    def training_fingerprint(self, submission: Tree) -> str:
        return digest(submission)

    def measuring_fingerprint(self) -> str:
        code = files_fingerprint(PACKAGE / name for name in MEASURING_CODE)
        healthy = (self.folder / HEALTHY).read_bytes().hex()
        return fingerprint([code, healthy, dict(self.source), self.gymnasium, self.episodes])

    def stock_patches(self, variant: Variant) -> Mapping[str, Callable[[Tree], Tree]]:
        blind = _frozen(variant).instance.blind_repairs
        return {name: partial(with_repairs, text) for name, text in blind.items()}

    def variant_of(self, instance: Instance) -> "FrozenVariant":
        broken = {AGENT: instance.digest, REPAIRS: ""}
        faults = tuple(
            FrozenFault(f.kind, f.description, (f.first, f.last), f.line, self.base.language)
            for f in instance.faults
        )
        reference = with_repairs("".join(fault.line for fault in faults), broken)
        return FrozenVariant(self, faults, broken, reference, broken, self.base, instance)


@dataclass
class FrozenFault:
    kind: str
    description: str
    worth: tuple[float, float] | None
    line: str
    language: RepairList

    def repair(self, submission: Tree) -> Tree:
        """In place of any line with the same target, which it would otherwise double."""
        (own,), others = self.language.read(self.line), self.language.read(submission[REPAIRS])
        if own in others:
            return submission
        target = self.language.target
        kept = [repair for repair in others if target(repair) != target(own)]
        return with_repairs(self.language.write([*kept, own]), submission)


@dataclass(frozen=True)
class FrozenVariant(Variant):
    base: Base
    instance: Instance

    @property
    def quotas(self) -> Quotas:
        return dict(zip((Scale, Offset, Override), self.instance.quotas, strict=True))

    @cached_property
    def samples(self) -> list[np.ndarray]:
        return state_samples(self.base, self.instance.network, self.instance.seed)

    def agent(self, text: str) -> Act:
        """The agent with these repairs, for one measurement."""
        repairs = self.base.language.read(text)
        samples = self.samples if any(isinstance(each, Override) for each in repairs) else []
        return repaired(self.base, self.instance.network, repairs, samples)


@dataclass
class _Runtime:
    """Nothing is trained. The files are the broken weights, which are all that methods see."""

    variant: FrozenVariant
    repairs: str

    def train(self, seed: int, steps: int | None, step_limit: int | None) -> tuple[Files, int]:
        weights = network_bytes(self.variant.instance.network)
        return {program.WEIGHTS: weights, REPAIRS: b"" if steps == 0 else self.repairs.encode()}, 0

    def deploy(self, files: Files, n: int, seed: int) -> None:
        self._act = self.variant.agent(files[REPAIRS].decode())

    def act(self, readings: np.ndarray) -> np.ndarray:
        return self._act(readings)


@dataclass
class _Deployment:
    """The simulator itself, always on the episodes that the instance was certified on."""

    variant: FrozenVariant
    n: int

    def measure(self, act: Act, seed: int) -> Measurement:
        outcome = play(self.variant.base.environment, act, self.n, self.variant.instance.seed)
        nothing = np.zeros((1, 1, 0))
        return Measurement(outcome.returns, SiteLog((), (), nothing, nothing, np.ones(1, int)), {})

    def baselines(self, seed: int) -> dict[str, list[Act]]:
        """A rejected list earns what no repairs do, and the floor is the best blind strategy."""
        instance, agent = self.variant.instance, self.variant.agent
        best = max(blind := instance.certificate["blind"], key=blind.__getitem__)
        return {"random policy": [agent("")], best: [agent(instance.blind_repairs[best])]}


def with_repairs(text: str, submission: Tree) -> Tree:
    return {**submission, REPAIRS: text}


def _frozen(variant: Variant) -> FrozenVariant:
    assert isinstance(variant, FrozenVariant)
    return variant
