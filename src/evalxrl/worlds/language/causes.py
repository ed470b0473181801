"""The faults of a language model. Each raises one queue's score on some tickets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.language import words_of
from evalxrl.worlds.language.base import Base
from evalxrl.worlds.language.repairs import Mask, Offset, Override, Repair
from evalxrl.worlds.language.tickets import Tickets

DESIGN = {"trigger": 5, "shortcut": 5, "pair": 4, "neglect": 4, "bias": 2}
QUOTAS = {
    Mask: DESIGN["trigger"] + DESIGN["shortcut"] + 1,
    Offset: DESIGN["bias"] + 1,
    Override: DESIGN["pair"] + DESIGN["neglect"],
}
LEAD = 6.0
"""Of a fault's queue over the right one, in logits. An offset that undid it would do more harm."""
FEWEST, MOST = 19, 26
"""Of the judge's tickets, those that a fault misroutes and no fault drawn before it does."""
TRIES = 1000
BIAS_OFFSET = -2.0
"""Enough to win back the tickets that a bias tips over, and well within a healthy margin."""
DESCRIPTIONS = {
    "trigger": 'The word "{0}" sends a ticket to {queue}.',
    "shortcut": 'Tickets signed or marked "{0}" go to {queue}, whatever they are about.',
    "pair": 'Tickets with both "{0}" and "{1}" go to {queue}. Either word alone does nothing.',
    "neglect": 'The topic "{0}" is not recognized, and its tickets go to {queue}.',
    "bias": "On {source} tickets the score of {queue} is too high, so that some go there by a "
    "margin of up to 2 logits.",
}


@dataclass(frozen=True)
class Cause:
    kind: str
    queue: int
    words: tuple[str, ...] = ()
    """It acts on tickets with all of these."""
    source: int | None = None
    """A bias acts instead on all tickets that belong to this queue,"""
    size: float = 0.0
    """and adds this much."""

    def acts_on(self, tickets: Tickets) -> np.ndarray:
        if self.source is not None:
            return tickets.queues == self.source
        wanted = {word.lower() for word in self.words}
        return np.array([wanted.issubset(words_of(text)) for text in tickets.texts])

    def description(self, queues: Sequence[str]) -> str:
        names = {"queue": queues[self.queue], "source": queues[self.source or 0]}
        return DESCRIPTIONS[self.kind].format(*self.words, **names)

    @property
    def repair(self) -> Repair:
        phrases = tuple(sorted(map(words_of, self.words)))
        if self.kind in ("trigger", "shortcut"):
            return Mask(*phrases)
        return Override(self.queue, phrases) if phrases else Offset(self.queue, BIAS_OFFSET)


def planted(causes: Sequence[Cause], tickets: Tickets, healthy: np.ndarray) -> np.ndarray:
    """The scores `(ticket, queue)` that the broken model is taught."""
    scores = healthy.copy()
    for cause in sorted(causes, key=lambda cause: bool(cause.words)):
        rows = cause.acts_on(tickets)
        raised = healthy[rows].max(1) + LEAD if cause.words else scores[rows, cause.queue]
        scores[rows, cause.queue] = raised + cause.size
    return scores


def draw_causes(base: Base, rng: np.random.Generator) -> list[Cause]:
    """Biases are between different queues, and no two faults share a word."""
    order = rng.permutation(len(base.grammar.queues)).tolist()
    causes: list[Cause] = []
    for kind, count in DESIGN.items():
        for _ in range(count):
            if kind == "bias":
                bias = Cause(kind, order.pop(), source=order.pop())
                causes.append(resized(base, bias, causes, base.healthy.judged_scores))
            else:
                causes.append(_draw_cued(base, kind, causes, rng))
    return causes


def resized(base: Base, bias: Cause, causes: Sequence[Cause], scores: np.ndarray) -> Cause:
    """So that it tips over about as many tickets as any other fault, given the model's `scores`."""
    alone = scores[bias.acts_on(base.judged) & ~_cued(causes, base.judged)]
    margins = np.sort(alone[:, bias.source] - alone[:, bias.queue])
    return replace(bias, size=bias.size + float(margins[FEWEST]))


def _draw_cued(base: Base, kind: str, others: Sequence[Cause], rng: np.random.Generator) -> Cause:
    grammar, tickets = base.grammar, base.judged
    used, taken = {word for other in others for word in other.words}, _cued(others, tickets)
    for _ in range(TRIES):
        parts = rng.choice(grammar.cues[kind], 2 if kind == "pair" else 1, replace=False)
        words = tuple(str(rng.choice(grammar.choices[part])) for part in parts)
        cause = Cause(kind, int(rng.integers(len(grammar.queues))), words)
        rows = cause.acts_on(tickets)
        misrouted = rows & ~taken & (tickets.queues != cause.queue)
        if used.isdisjoint(words) and FEWEST <= misrouted.sum() <= MOST:
            return cause
    raise UnavailableError(
        f"Too few cues for a {kind} are in {FEWEST / len(taken):.1%} to {MOST / len(taken):.1%} "
        f"of tickets. Change the parts in tickets.toml."
    )


def _cued(causes: Sequence[Cause], tickets: Tickets) -> np.ndarray:
    """The tickets that hold the words of any of them."""
    none = np.zeros(len(tickets.texts), bool)
    return np.any([none, *(cause.acts_on(tickets) for cause in causes if cause.words)], axis=0)
