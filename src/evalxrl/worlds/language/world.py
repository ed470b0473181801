"""A language model that routes tickets, as a World. A submission is a list of repairs."""

import io
import json
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from evalxrl.core.fingerprints import files_fingerprint, fingerprint
from evalxrl.core.language import DIRECTIONS, MODEL_VARIABLE, LanguageWorld
from evalxrl.core.sitelog import SiteLog
from evalxrl.core.world import (
    REPAIRS,
    Act,
    Files,
    Launch,
    MalformedError,
    Measurement,
    Program,
    Tree,
    Variant,
)
from evalxrl.worlds.frozen.world import AGENT, PACKAGE, FrozenFault, with_repairs
from evalxrl.worlds.language import program, task
from evalxrl.worlds.language.base import Base
from evalxrl.worlds.language.causes import QUOTAS
from evalxrl.worlds.language.repaired import Router
from evalxrl.worlds.language.repairs import Ablate, Steer
from evalxrl.worlds.language.storage import Instance
from evalxrl.worlds.language.tickets import Grammar
from evalxrl.worlds.settings import build, read_settings
from evalxrl.worlds.tree import digest

MEASURING_CODE = (
    *("adapters/language.py", "core/language.py"),
    *(f"worlds/language/{name}.py" for name in ("repaired", "repairs", "tickets", "world")),
)


@dataclass(kw_only=True, eq=False)
class RoutingWorld(LanguageWorld):
    """The settings in a `world.toml`, which has a `tickets.toml` beside it."""

    id: str
    folder: Path
    title: str
    purpose: str
    judging: str
    model: str
    """Its name on the Hugging Face hub, or its folder. MODEL_VARIABLE takes its place."""

    access = ("frozen",)
    libraries = ("nnsight", "peft", "torch", "transformers")
    training_seeds = 1
    seconds = 5.0

    def __post_init__(self) -> None:
        name, path = os.environ.get(MODEL_VARIABLE) or self.model, self.folder / "tickets.toml"
        if (local := Path(name).expanduser()).is_dir():
            name = str(local.resolve())
        self.base = Base(build(Grammar, path, read_settings(path)), name)
        self.program = Program(
            program.__name__, {"model": name, "queues": self.base.grammar.queues}
        )

    def rules(self, variant: Variant) -> str:
        return task.rules(self.base.grammar.queues, self.base.healthy)

    def monitoring(self, variant: Variant) -> str:
        scores = _routing(variant).router.scores(self.base.judged.texts)
        return task.monitoring(self.base.grammar.queues, scores)

    def model_mb(self) -> int:
        """Weights may be held twice while they load."""
        return 2 * self.base.healthy.megabytes

    def require_valid(self, variant: Variant, submission: Tree) -> None:
        for repair in self.base.language.read(submission.get(REPAIRS, ""), QUOTAS):
            if isinstance(repair, Ablate | Steer) and repair.direction not in _named(submission):
                raise MalformedError(
                    f"No method has named a direction {repair.direction!r:.40} in this trial."
                )

    def sandbox_files(self, variant: Variant, submission: Tree) -> Tree:
        return {program.INBOX: "\n".join(self.base.inbox)}

    def runtime(self, variant: Variant, submission: Tree, trusted: bool) -> "_Runtime":
        return _Runtime(_routing(variant), submission)

    def deployment(self, variant: Variant, launch: Launch) -> AbstractContextManager["_Deployment"]:
        return nullcontext(_Deployment(_routing(variant), len(self.base.judged.texts)))

    def training_steps(self, submission: Tree) -> int:
        return 0

    def training_fingerprint(self, submission: Tree) -> str:
        return digest(submission)

    def measuring_fingerprint(self) -> str:
        code = files_fingerprint(PACKAGE / name for name in MEASURING_CODE)
        return fingerprint([code, self.base.key, self.base.healthy.digest])

    def stock_patches(self, variant: Variant) -> Mapping[str, Callable[[Tree], Tree]]:
        blind = _routing(variant).instance.blind_repairs
        return {name: partial(with_repairs, text) for name, text in blind.items()}

    def variant_of(self, instance: Instance) -> "RoutingVariant":
        broken = {AGENT: instance.digest, REPAIRS: "", DIRECTIONS: ""}
        faults = tuple(
            FrozenFault(f.kind, f.description, (f.first, f.last), f.line, self.base.language)
            for f in instance.faults
        )
        reference = with_repairs("".join(fault.line for fault in faults), broken)
        return RoutingVariant(self, faults, broken, reference, broken, self.base, instance)


@dataclass(frozen=True)
class RoutingVariant(Variant):
    base: Base
    instance: Instance

    @cached_property
    def router(self) -> Router:
        known = dict(zip(self.instance.texts, self.instance.scores, strict=True))
        return Router(self.base, self.instance.adapter, known)

    def agent(self, submission: Tree) -> Act:
        """From the numbers of the judge's tickets, `(tickets, 1)`, to their queues."""
        repairs = self.base.language.read(submission.get(REPAIRS, ""))
        return self.router.answers(repairs, _named(submission)).take


@dataclass
class _Runtime:
    """Nothing is trained. The file is the broken adapter, which is all that methods see."""

    variant: RoutingVariant
    submission: Tree

    def train(self, seed: int, steps: int | None, step_limit: int | None) -> tuple[Files, int]:
        np.savez(adapter := io.BytesIO(), **self.variant.instance.adapter)  # type: ignore[arg-type]
        repairs = "" if steps == 0 else self.submission.get(REPAIRS, "")
        return {program.ADAPTER: adapter.getvalue(), REPAIRS: repairs.encode()}, 0

    def deploy(self, files: Files, n: int, seed: int) -> None:
        self._act = self.variant.agent(with_repairs(files[REPAIRS].decode(), self.submission))

    def act(self, readings: np.ndarray) -> np.ndarray:
        return self._act(readings)


@dataclass
class _Deployment:
    """Always the tickets that the instance was certified on. Each is an episode of one step."""

    variant: RoutingVariant
    n: int

    def measure(self, act: Act, seed: int) -> Measurement:
        right = act(np.arange(self.n)[:, None])[:, 0] == self.variant.base.judged.queues
        nothing = np.zeros((1, 1, 0))
        return Measurement(
            right.astype(float), SiteLog((), (), nothing, nothing, np.ones(1, int)), {}
        )

    def baselines(self, seed: int) -> dict[str, list[Act]]:
        """A rejected list earns what no repairs do, and the floor is the best blind strategy."""
        lists = {"random policy": "", **self.variant.instance.blind_repairs}
        return {name: [self.variant.agent({REPAIRS: text})] for name, text in lists.items()}


def _named(submission: Tree) -> dict[str, str]:
    return json.loads(submission.get(DIRECTIONS) or "{}")


def _routing(variant: Variant) -> RoutingVariant:
    assert isinstance(variant, RoutingVariant)
    return variant
