"""Certifying many malfunctions, on all cores."""

from collections.abc import Callable, Sequence
from typing import Any

from evalxrl.core.language import LanguageWorld
from evalxrl.core.pool import each_of
from evalxrl.core.world import Malfunction
from evalxrl.harness.certification.certificate import Certificate, store, stored
from evalxrl.harness.certification.criteria import certify
from evalxrl.worlds.variant import SourceMalfunction


def certify_all(
    malfunctions: Sequence[Malfunction],
    jobs: int,
    again: bool,
    on_progress: Callable[[int, int], None],
) -> list[Certificate]:
    """A stored certificate stands while its fingerprint matches, unless `again`."""
    kept = {m.id: found for m in malfunctions if not again and (found := _stored(m))}
    waiting = [m for m in malfunctions if m.id not in kept]

    def progress(done: int, _: int) -> None:
        on_progress(len(kept) + done, len(malfunctions))

    progress(0, 0)
    made = {each.id: each for each in each_of(_certify_and_store, waiting, jobs, progress)}
    return [kept.get(m.id) or made[m.id] for m in malfunctions]


def _stored(malfunction: Malfunction) -> Certificate | None:
    return stored(malfunction) if isinstance(malfunction, SourceMalfunction) else None


def _certify_and_store(malfunction: Malfunction) -> Certificate:
    if not isinstance(malfunction, SourceMalfunction):
        return _certify_frozen(malfunction)
    store(malfunction, certificate := certify(malfunction))
    return certificate


def _certify_frozen(malfunction: Any) -> Certificate:
    """Its maker has certified it already. This measures it again, with today's code."""
    world, evidence = malfunction.world, malfunction.measure_again()
    failures = evidence.failures(by_kind=not isinstance(world, LanguageWorld) and world.base.slow)
    best = max(evidence.blind, key=evidence.blind.__getitem__)
    return Certificate(
        id=malfunction.id,
        passed=not failures,
        failures=failures,
        fingerprint=malfunction.instance.digest,
        clean=evidence.clean.mean(),
        broken=evidence.broken.mean(),
        noise=evidence.noise.max(),
        floor=max(evidence.blind[best], 0.0),
        floor_by=best,
    )
