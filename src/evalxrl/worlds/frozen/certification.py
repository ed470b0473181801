"""What is measured of a frozen instance, and the bars that it must clear."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalxrl.adapters.frozen.network import Network
from evalxrl.worlds.frozen.base import Base, Outcome
from evalxrl.worlds.frozen.blind import blind_strategies
from evalxrl.worlds.frozen.causes import Cause
from evalxrl.worlds.frozen.instance import Instance, StoredFault
from evalxrl.worlds.frozen.reference import reference_repairs
from evalxrl.worlds.frozen.repaired import repaired
from evalxrl.worlds.frozen.repairs import Offset, Override, Quotas, Repair, Scale
from evalxrl.worlds.frozen.workers import Workers

TIMES_NOISE = 3
LARGEST_FAULT, LARGEST_KIND = 0.15, 0.3
LEAST_RECOVERED, BLIND_BELOW = 0.8, 0.2
LEAST_RATIO = 0.1
"""Between what a repair adds when made first and when made last. Its credit divides by those."""
TINY = 1e-12


def quotas(kinds: Iterable[str]) -> Quotas:
    """For faults of these kinds. A spare override would pay with no diagnosis."""
    counts = Counter(kinds)
    return {
        Scale: counts["spurious"] + counts["neglect"] + 1,
        Offset: counts["bias"] + 1,
        Override: counts["region"] + counts["trigger"] + counts["trade-off"],
    }


@dataclass(frozen=True)
class Gains:
    """What mending each fault adds to the return, as `(fault, episode)`."""

    kinds: list[str]
    first: np.ndarray
    """As the only repair."""
    last: np.ndarray
    """After all the others. Faults interact, so the two differ."""

    @property
    def costs(self) -> np.ndarray:
        return (self.first + self.last).mean(1) / 2

    @property
    def shares(self) -> np.ndarray:
        return self.costs / self.costs.sum()

    @property
    def noise(self) -> np.ndarray:
        return _standard_error((self.first + self.last) / 2)

    @property
    def ratio(self) -> np.ndarray:
        """Of the lesser gain to the greater. It is small if other faults hide this one."""
        less, more = np.sort([self.first.mean(1), self.last.mean(1)], 0)
        return less / np.maximum(more, np.abs(less) + TINY)

    @property
    def same_kind(self) -> np.ndarray:
        """`(fault, fault)`."""
        return np.array(self.kinds)[:, None] == np.array(self.kinds)

    def signal(self, by_kind: bool) -> np.ndarray:
        """What each fault, or with `by_kind` its whole kind, costs in standard errors."""
        gains = self.first + self.last
        gains = self.same_kind @ gains if by_kind else gains
        return gains.mean(1) / (_standard_error(gains) + TINY)

    def too_mild(self, by_kind: bool) -> np.ndarray:
        """For each fault: whether it is lost in the noise or behind the other faults."""
        hidden = self.costs <= 0 if by_kind else self.ratio <= LEAST_RATIO
        return hidden | (self.signal(by_kind) <= TIMES_NOISE)


@dataclass(frozen=True)
class Evidence(Gains):
    """Measured on the judge's episodes, whose returns are in each array's last axis."""

    repairs: list[Repair]
    healthy: np.ndarray
    broken: np.ndarray
    clean: np.ndarray
    quotas: Quotas
    blind_repairs: dict[str, list[Repair]]
    blind: dict[str, float]
    """The score of each blind strategy."""

    @property
    def recovered(self) -> float:
        return float((self.clean - self.broken).mean() / (self.healthy - self.broken).mean())

    @property
    def certificate(self) -> dict[str, Any]:
        means = {name: float(getattr(self, name).mean()) for name in ("healthy", "broken", "clean")}
        return means | {"recovered": self.recovered, "blind": self.blind}

    def faults(self, descriptions: Sequence[str], lines: Sequence[str]) -> list[StoredFault]:
        """As an instance stores them, with each one's reference repair and what that adds."""
        figures = (each.tolist() for each in (self.first.mean(1), self.last.mean(1), self.noise))
        rows = zip(self.kinds, descriptions, lines, *figures, strict=True)
        return [StoredFault(*row) for row in rows]

    def failures(self, by_kind: bool) -> list[str]:
        shares = self.shares
        kind = (self.same_kind @ shares).max()
        mild = int(self.too_mild(by_kind).sum())
        bars = {
            f"{mild} of its faults were lost in the noise or behind others": mild == 0,
            f"one fault is {shares.max():.0%} of the loss": shares.max() <= LARGEST_FAULT,
            f"one kind is {kind:.0%} of the loss": kind <= LARGEST_KIND,
            f"the reference repairs recover {self.recovered:.0%}": self.recovered
            >= LEAST_RECOVERED,
        }
        bars |= {f"{name} score {s:.2f}": s < BLIND_BELOW for name, s in self.blind.items()}
        return [failure for failure, met in bars.items() if not met]


def _standard_error(values: np.ndarray) -> np.ndarray:
    return values.std(1, ddof=1) / np.sqrt(values.shape[1])


def measure(workers: Workers, network: Network, causes: Sequence[Cause], seed: int) -> Evidence:
    plain = _unrepaired(workers, network, seed)
    repairs = reference_repairs(workers.base, network, causes, [each.states for each in plain])
    return _evidence(workers, network, [cause.kind for cause in causes], repairs, plain, seed)


def measure_again(workers: Workers, instance: Instance) -> Evidence:
    repairs = workers.base.language.read("".join(fault.line for fault in instance.faults))
    network, seed = instance.network, instance.seed
    kinds, plain = [fault.kind for fault in instance.faults], _unrepaired(workers, network, seed)
    return _evidence(workers, network, kinds, repairs, plain, seed)


def _unrepaired(workers: Workers, network: Network, seed: int) -> list[Outcome]:
    """Of the healthy and of the broken agent. Their states are those of `state_samples`."""
    return workers.map(
        lambda base, agent: base.play(base.acting(agent), seed, record=True),
        [workers.base.healthy, network],
    )


def _evidence(
    workers: Workers,
    network: Network,
    kinds: list[str],
    repairs: list[Repair],
    plain: list[Outcome],
    seed: int,
) -> Evidence:
    samples, (healthy, broken) = [each.states for each in plain], [each.returns for each in plain]

    def returns(base: Base, chosen: Sequence[Repair]) -> np.ndarray:
        return base.play(repaired(base, network, chosen, samples), seed).returns

    strategies = blind_strategies(workers.base, network, quotas(kinds), samples[-1])
    alone = [[repair] for repair in repairs]
    all_but = [[other for other in repairs if other != repair] for repair in repairs]
    played = np.array(workers.map(returns, [*alone, *all_but, *strategies.values(), repairs]))
    first, last, blind, (clean,) = np.split(played, [len(repairs), 2 * len(repairs), -1])
    scores = (blind - broken).mean(1) / (clean - broken).mean()
    return Evidence(
        kinds=kinds,
        repairs=repairs,
        healthy=healthy,
        broken=broken,
        clean=clean,
        first=first - broken,
        last=clean - last,
        quotas=quotas(kinds),
        blind_repairs=strategies,
        blind=dict(zip(strategies, scores.tolist(), strict=True)),
    )
