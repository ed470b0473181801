"""Measuring an instance, for the same bars as any frozen agent's."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalxrl.core.language import words_of
from evalxrl.worlds.frozen.certification import Evidence
from evalxrl.worlds.language.causes import QUOTAS
from evalxrl.worlds.language.repaired import Router
from evalxrl.worlds.language.repairs import Mask, Offset, Override, Repair

BLIND_OFFSETS = (-1, -2, -3, -4)


def measure(router: Router, kinds: Sequence[str], repairs: list[Any]) -> Evidence:
    """A ticket stands for an episode."""
    base, strategies = router.base, blind_strategies(router)
    broken, clean = router.right([]), router.right(repairs)
    without = [router.right([other for other in repairs if other != each]) for each in repairs]
    return Evidence(
        kinds=list(kinds),
        repairs=repairs,
        healthy=(base.healthy.judged_scores.argmax(1) == base.judged.queues).astype(float),
        broken=broken,
        clean=clean,
        first=np.array([router.right([repair]) for repair in repairs]) - broken,
        last=clean - np.array(without),
        quotas=QUOTAS,
        blind_repairs=strategies,
        blind={
            name: float((router.right(chosen) - broken).mean() / (clean - broken).mean())
            for name, chosen in strategies.items()
        },
    )


def blind_strategies(router: Router) -> dict[str, list[Any]]:
    """What the task alone suggests. They know the vocabulary, which a coder would have to guess."""
    grammar, rng = router.base.grammar, np.random.default_rng(0)
    busiest = [queue for queue, _ in Counter(router.answers([]).tolist()).most_common()]
    queues = np.resize(busiest[: QUOTAS[Offset]], QUOTAS[Override]).tolist()

    def guesses(kinds: Sequence[str], count: int) -> list[tuple[str, ...]]:
        words = grammar.words([part for kind in kinds for part in grammar.cues[kind]])
        return [words_of(word) for word in rng.permutation(words)[:count].tolist()]

    def overrides(*kinds: str) -> list[Repair]:
        phrases = guesses(kinds, len(queues))
        return [Override(queue, (phrase,)) for queue, phrase in zip(queues, phrases, strict=False)]

    offsets = [[Offset(q, size) for q in busiest[: QUOTAS[Offset]]] for size in BLIND_OFFSETS]
    return {
        "overrides on the busiest queues": overrides("pair"),
        "offsets from the monitoring table": max(offsets, key=lambda r: router.right(r).mean()),
        "random repairs": [
            *map(Mask, guesses(["trigger", "shortcut"], QUOTAS[Mask])),
            *overrides("neglect"),
        ],
    }
