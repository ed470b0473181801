"""`WORLD/frozen-N`: the instance of a number, pinned or made on first use."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalxrl.core.errors import InputError
from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.home import built_once, data_dir
from evalxrl.worlds.frozen.instance import Instance
from evalxrl.worlds.frozen.world import FrozenVariant, FrozenWorld

if TYPE_CHECKING:
    from evalxrl.worlds.frozen.certification import Evidence

VERSION = 1
"""Of the design: the kinds, their counts and the bars. Not of the search that meets them, since an
instance is pinned or kept once it is made."""
SUITE_WORLDS, SUITE_SIZE = ("datacenter", "inventory", "traffic-lights"), 16
PRIVATE_SEED = "EVALXRL_FROZEN_SEED"


@dataclass(eq=False)
class FrozenMalfunction:
    world: FrozenWorld
    number: int
    version = VERSION

    def __post_init__(self) -> None:
        self.id = f"{self.world.id}/frozen-{self.number}"
        # Growing takes millions of steps, which only a batched simulator gives in good time.
        self.family = "grown" if self.number % 4 == 3 and not self.world.gymnasium else "planted"

    def variant(self, seed: int | None = None) -> FrozenVariant:
        """An instance is one agent, whatever the seed."""
        return self.world.variant_of(self.instance)

    @cached_property
    def instance(self) -> Instance:
        """Machines round differently, so one that is made here is kept, and not merely cached."""
        if (pinned := self.pinned_path).exists():
            return Instance.read(pinned)
        healthy = self.world.base.healthy.parameters.tobytes().hex()
        name = f"{self.number}-{fingerprint([VERSION, self.world.id, healthy])}"
        folder = made_once(data_dir("instances") / name, self._generate)
        return Instance.read(folder / "instance.npz")

    @property
    def pinned_path(self) -> Path:
        return self.world.folder / "instances" / f"{self.number}.npz"

    def generate(self) -> Instance:
        from threadpoolctl import threadpool_limits

        from evalxrl.worlds.frozen.generator import generate
        from evalxrl.worlds.frozen.workers import Workers

        seed = int(fingerprint([self.world.id, self.number]), 16)
        # The arrays are small, and threads would change the rounding.
        with threadpool_limits(1), Workers(self.world) as workers:
            return generate(workers, seed, self.family)

    def measure_again(self) -> "Evidence":
        from evalxrl.worlds.frozen.certification import measure_again
        from evalxrl.worlds.frozen.workers import Workers

        with Workers(self.world) as workers:
            return measure_again(workers, self.instance)

    def _generate(self, folder: Path) -> None:
        print(
            f"Making a new {self.family} instance of {self.world.id}. This is done once.",
            file=sys.stderr,
        )
        (folder / "instance.npz").write_bytes(self.generate().to_bytes())


def made_once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Other processes wait for the first, since making it is slow."""
    from filelock import FileLock

    with FileLock(folder.with_suffix(".lock")):
        return built_once(folder, make)


def suite_ids() -> list[str]:
    """The pinned instances, or with a private seed a hidden set of the same design."""
    if (secret := os.environ.get(PRIVATE_SEED)) is not None and len(secret) < 8:
        raise InputError(f"{PRIVATE_SEED} is too easy to guess. Give it 8 characters or more.")
    first = 4 * int(fingerprint(secret)[:12], 16) if secret else 0
    numbers = range(first + 1, first + SUITE_SIZE + 1)
    return [f"{world}/frozen-{number}" for world in SUITE_WORLDS for number in numbers]
