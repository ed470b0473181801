"""`WORLD/frozen-N` for a language model: the instance of a number, made on first use."""

import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.home import data_dir
from evalxrl.worlds.frozen.instances import made_once
from evalxrl.worlds.language.repaired import Router
from evalxrl.worlds.language.storage import Instance, read, write
from evalxrl.worlds.language.world import RoutingVariant, RoutingWorld

if TYPE_CHECKING:
    from evalxrl.worlds.frozen.certification import Evidence


@dataclass(eq=False)
class RoutingMalfunction:
    world: RoutingWorld
    number: int
    family = "planted"

    def __post_init__(self) -> None:
        self.id = f"{self.world.id}/frozen-{self.number}"
        # The id does not name the model, so this does. No study or report then pools two.
        self.version = int(self.world.base.key[:6], 16)

    def variant(self, seed: int | None = None) -> RoutingVariant:
        """An instance is one model, whatever the seed."""
        return self.world.variant_of(self.instance)

    @cached_property
    def instance(self) -> Instance:
        base = self.world.base
        name = f"{self.number}-{fingerprint([base.key, base.healthy.digest])}"
        return read(Instance, made_once(data_dir("instances") / name, self._generate))

    def measure_again(self) -> "Evidence":
        """By running the model, and not from the stored scores."""
        from evalxrl.worlds.language.certification import measure

        base, faults = self.world.base, self.instance.faults
        repairs = base.language.read("".join(fault.line for fault in faults))
        return measure(Router(base, self.instance.adapter), [f.kind for f in faults], repairs)

    def _generate(self, folder: Path) -> None:
        from evalxrl.worlds.language.generator import generate

        print(f"Making the instance {self.id}. This is done once.", file=sys.stderr)
        seed = int(fingerprint([self.world.id, self.number]), 16)
        write(generate(self.world.base, seed), folder)
