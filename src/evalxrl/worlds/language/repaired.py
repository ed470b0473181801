"""What repairs do to the model's answers on the judge's tickets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from evalxrl.core.language import Adapter, Direction, contains, without
from evalxrl.worlds.language.base import Base
from evalxrl.worlds.language.repairs import Ablate, Mask, Offset, Override, Repair, Steer

MAX_COVERAGE = 0.02
"""The share of tickets on which one mask or override may act."""

Edit = tuple[str, float | None]
"""An encoded direction, with the factor to steer by, or None to ablate it."""


@dataclass(eq=False)
class Router:
    """The model with one adapter. It never scores a text twice under the same edits."""

    base: Base
    adapter: Adapter
    known: dict[str, np.ndarray] = field(default_factory=dict)
    """The scores of each text, with no edits."""
    _edited: dict[tuple[Edit, ...], dict[str, np.ndarray]] = field(default_factory=dict)

    def answers(self, repairs: Sequence[Repair], directions: Mapping[str, str] = {}) -> np.ndarray:
        """The queue of each ticket. Masks act first, and overrides last."""
        texts, edits = list(self.base.judged.texts), list[Edit]()
        offsets = np.zeros(len(self.base.grammar.queues))
        for repair in repairs:
            match repair:
                case Mask(phrase):
                    for row in covered(self.base, repair):
                        texts[row] = without(texts[row], phrase)
                case Offset(queue, delta):
                    offsets[queue] = delta
                case Ablate(name):
                    edits.append((directions[name], None))
                case Steer(name, factor):
                    edits.append((directions[name], factor))
        own = (self.scores(texts, tuple(edits)) + offsets).argmax(1)
        answers, healthy = own.copy(), self.base.healthy.judged_scores.argmax(1)
        for repair in repairs:
            if isinstance(repair, Override):
                rows = [row for row in covered(self.base, repair) if own[row] == repair.queue]
                answers[rows] = healthy[rows]
        return answers

    def right(self, repairs: Sequence[Repair]) -> np.ndarray:
        """1 for each ticket that reaches its queue, and 0 for the others."""
        return (self.answers(repairs) == self.base.judged.queues).astype(float)

    def scores(self, texts: Sequence[str], edits: tuple[Edit, ...] = ()) -> np.ndarray:
        known = self._edited.setdefault(edits, {}) if edits else self.known
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, self._run(new, edits), strict=True))
        return np.array([known[text] for text in texts])

    def _run(self, texts: Sequence[str], edits: Sequence[Edit]) -> np.ndarray:
        decoded = [(Direction.decode(direction), factor) for direction, factor in edits]
        with self.base.model(self.adapter) as model:
            layer = min([model.lowest_tuned, *(direction.layer for direction, _ in decoded)])
            at_hand, judged = dict[str, np.ndarray](), self.base.judged
            if layer == model.lowest_tuned and not set(texts).isdisjoint(judged.texts):
                at_hand.update(zip(judged.texts, self.base.untuned_states(judged), strict=True))
            new = [text for text in texts if text not in at_hand]
            at_hand.update(zip(new, model.advance(model.embed(new), 0, layer), strict=True))
            states: Sequence[np.ndarray] = [at_hand[text] for text in texts]
            for direction, factor in sorted(decoded, key=lambda edit: edit[0].layer):
                if direction.layer > layer:
                    states, layer = model.advance(states, layer, direction.layer), direction.layer
                states = [
                    direction.ablated(each) if factor is None else direction.steered(each, factor)
                    for each in states
                ]
            return model.scores(states, layer)


@lru_cache(1024)
def covered(base: Base, repair: Mask | Override) -> list[int]:
    """The judge's tickets that it acts on. Past the limit that is a random share, drawn for this
    repair alone, so that adding a repair changes nothing about the others."""
    phrases = [repair.phrase] if isinstance(repair, Mask) else repair.phrases
    texts = base.judged.texts
    rows = [row for row, text in enumerate(texts) if all(contains(text, each) for each in phrases)]
    rng = np.random.default_rng(list(base.language.write([repair]).encode()))
    return rng.permutation(rows)[: int(MAX_COVERAGE * len(texts))].tolist()
