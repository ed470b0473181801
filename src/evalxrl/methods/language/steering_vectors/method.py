"""Steering vectors as differences of means (Panickssery et al. 2024), one for each word."""

import numpy as np
from pydantic import Field

from evalxrl.core.explanation import Explanation
from evalxrl.core.language import Direction, LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, direction_report, select

HOSTS = 8
"""Below the last layer steering costs passes, so the longest vectors are tried on this many."""


class Settings(LayerAim):
    factor: float = Field(1.0, ge=-10, le=10, description="The multiple of each vector to add.")


def explain(subject: LanguageSubject, settings: Settings, seed: int) -> Explanation:
    """A word's vector is the mean last state of the tickets with it, less that of the others."""
    layer = subject.layer(settings.layer, subject.layers)
    above = subject.layers - layer
    chosen = select(subject, settings, seed, layer, reserve=HOSTS * above)
    (words, present), states = chosen.word_presence(), chosen.last_states
    vectors = np.array([states[has].mean(0) - states[~has].mean(0) for has in present])
    longest, rows = np.argsort(-np.linalg.norm(vectors, axis=1)), []
    for index in longest[: subject.affordable(HOSTS * above) if above else None]:
        direction = Direction(layer, vectors[index], states.mean(0) @ vectors[index])
        hosts = np.flatnonzero(~present[index])[: HOSTS if above else None]
        # At the last layer only the last token is read, which spares copying the others.
        given = [chosen.states[host][0 if above else -2 :] for host in hosts]
        scores = subject.scores([direction.steered(each, settings.factor) for each in given], layer)
        change = (scores - chosen.scores[hosts]).mean(0)
        queue = int(change.argmax())
        won = (scores.argmax(1) == queue)[chosen.answers[hosts] != queue]
        figures = {"word": words[index], "gain": float(change[queue] - change.mean())}
        figures |= {
            "won": float(won.sum() / max(len(won), 1)),
            "tickets": int(present[index].sum()),
        }
        rows.append((direction, subject.queues[queue], figures))
    rows.sort(key=lambda row: -row[2]["gain"])
    heading = (
        f"Vectors for {len(rows)} words, from {len(states)} tickets at layer {layer}, each added "
        f"to tickets that lack its word. By the queue that gains most: word, gain in logits, share "
        f"of other queues' tickets won (tickets with the word), direction."
    )
    entry = "{word} {gain:+.1f} {won:.0%} ({tickets})"
    return direction_report(heading, subject.queues, rows, entry)


METHOD = Method(Settings, explain)
