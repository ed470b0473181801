"""From a seed to a certified instance. It redraws until the bars hold, so nobody picks one."""

import sys
from collections.abc import Sequence

import numpy as np

from evalxrl.adapters.frozen.network import Network
from evalxrl.core.errors import UnavailableError
from evalxrl.worlds.frozen.balancing import Balancing
from evalxrl.worlds.frozen.base import Base
from evalxrl.worlds.frozen.causes import Cause
from evalxrl.worlds.frozen.certification import Evidence, measure
from evalxrl.worlds.frozen.growing import grow
from evalxrl.worlds.frozen.instance import Instance
from evalxrl.worlds.frozen.planting import plant
from evalxrl.worlds.frozen.reference import describe
from evalxrl.worlds.frozen.rehearsal import Rehearsal
from evalxrl.worlds.frozen.repairs import Offset, Override, Scale
from evalxrl.worlds.frozen.workers import Workers

LATER_EFFORT = 0.6


def generate(workers: Workers, seed: int, origin: str) -> Instance:
    """Faults that fail are mended and learned again, for some rounds, before others are drawn."""
    rng, learn = np.random.default_rng(seed), grow if origin == "grown" else plant
    base = workers.base
    new_search = Balancing if base.slow else Rehearsal
    for _ in range(new_search.draws):
        search = new_search(workers, rng)
        causes, network = search.first(), base.healthy
        for attempt in range(search.rounds):
            network = learn(base, causes, network, LATER_EFFORT if attempt else 1, rng)
            evidence = measure(workers, network, causes, search.judging_seed)
            if not (failures := evidence.failures(base.slow)):
                return _instance(base, origin, network, causes, evidence, search.judging_seed)
            if base.slow:
                print(f"Not certified yet: {'; '.join(failures)}. Mending…", file=sys.stderr)
            causes = search.mended(causes, evidence)
    raise UnavailableError(
        f"The agent is too weak or too noisy to carry {len(causes)} faults. In the last try, "
        f"{'; '.join(failures)}. More episodes, a shorter horizon or a steadier agent with more "
        f"actions may help."
    )


def _instance(
    base: Base,
    origin: str,
    network: Network,
    causes: Sequence[Cause],
    evidence: Evidence,
    seed: int,
) -> Instance:
    write, pairs = base.language.write, zip(causes, evidence.repairs, strict=True)
    descriptions = [describe(base, cause, repair) for cause, repair in pairs]
    faults = evidence.faults(descriptions, [write([repair]) for repair in evidence.repairs])
    faults.sort(key=lambda fault: fault.description)  # By action. The order drawn tells the kinds.
    quotas = [evidence.quotas[kind] for kind in (Scale, Offset, Override)]
    blind = {name: write(repairs) for name, repairs in evidence.blind_repairs.items()}
    return Instance(origin, network, faults, seed, quotas, blind, evidence.certificate)
