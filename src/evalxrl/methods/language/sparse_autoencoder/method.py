"""Features of a sparse autoencoder, ranked by their attribution (Marks et al. 2024)."""

from collections import Counter

import numpy as np
from pydantic import Field

from evalxrl.core.explanation import Explanation
from evalxrl.core.language import Direction, LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, direction_report, select, word_tokens

from .autoencoder import train

STRONG = 0.5
"""Of a feature's highest activation. Weaker ones neither label it nor count toward its effect."""


class Settings(LayerAim):
    latents: int = Field(512, ge=1, le=2048, description="Features in the dictionary.")
    active: int = Field(4, ge=1, le=64, description="Features that one token may have.")


def explain(subject: LanguageSubject, settings: Settings, seed: int) -> Explanation:
    """A feature's effect on a token is its activation times `∇lead · decoder`."""
    layer = subject.layer(settings.layer, subject.lowest_tuned, below_last=True)
    chosen = select(subject, settings, seed, layer, reserve=2 * (subject.layers - layer))
    gradients = subject.gradients(chosen.states, layer, chosen.contrasts)
    tokens = [
        (row, at, word.lower())
        for row, text in enumerate(chosen.texts)
        for word, positions in word_tokens(subject, text)
        for at in positions
    ]
    tickets, _, words = map(np.array, zip(*tokens, strict=True))
    states = np.array([chosen.states[row][at] for row, at, _ in tokens])
    inputs = states - (mean := states.mean(0))
    model = train(inputs, settings.latents, settings.active, np.random.default_rng(seed))
    codes = model.encode(inputs)
    effects = codes * (np.array([gradients[row][at] for row, at, _ in tokens]) @ model.decoder.T)
    answers, rows = chosen.answers[tickets], []
    for latent in np.flatnonzero(codes.any(0)):
        strong = codes[:, latent] >= STRONG * codes[:, latent].max()
        queue = int(np.bincount(answers[strong], effects[strong, latent]).argmax())
        vector = model.decoder[latent] * codes[strong, latent].mean()
        figures = {
            "words": "/".join(word for word, _ in Counter(words[strong]).most_common(2)),
            "effect": effects[strong & (answers == queue), latent].sum() / strong.sum(),
            "tickets": len(set(tickets[strong])),
        }
        rows.append((Direction(layer, vector, mean @ vector), subject.queues[queue], figures))
    rows.sort(key=lambda row: -row[2]["effect"])
    explained = 1 - np.sum((codes @ model.decoder - inputs) ** 2) / max(np.sum(inputs**2), 1e-12)
    heading = (
        f"{len(rows)} features at layer {layer}, from {len(chosen.texts)} tickets, explain "
        f"{explained:.0%} of the variance. By the queue that each helps most: its commonest words, "
        f"mean effect in logits (tickets), direction."
    )
    return direction_report(heading, subject.queues, rows, "{words} {effect:+.2f} ({tickets})")


METHOD = Method(Settings, explain)
