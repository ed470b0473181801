"""Integrated gradients (Sundararajan et al. 2017) on each token's state, summed over each word."""

import numpy as np
from pydantic import Field

from evalxrl.core.explanation import Explanation
from evalxrl.core.language import LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, select, word_report, word_tokens


class Settings(LayerAim):
    steps: int = Field(3, ge=1, le=64, description="Points on the path. More leave fewer tickets.")


def explain(subject: LanguageSubject, settings: Settings, seed: int) -> Explanation:
    """`(x − b) · mean ∇f(b + t (x − b))` over midpoints `t`, where `b` is the mean token's state.

    The prompt's tokens stay as they are: only the ticket is attributed.
    """
    layer = subject.layer(settings.layer, subject.lowest_tuned, below_last=True)
    reserve = 2 * settings.steps * (subject.layers - layer)
    chosen = select(subject, settings, seed, layer, reserve)
    mean, gaps = chosen.token_states.mean(0), []
    for text, states in zip(chosen.texts, chosen.states, strict=True):
        inside = [end > 0 and start < len(text) for start, end in subject.spans(text)]
        gaps.append((states - mean) * np.array(inside)[:, None])
    sums = [np.zeros(len(gap)) for gap in gaps]
    for step in range(settings.steps):
        left = 1 - (step + 0.5) / settings.steps
        points = [states - left * gap for states, gap in zip(chosen.states, gaps, strict=True)]
        gradients = subject.gradients(points, layer, chosen.contrasts)
        for total, gradient, gap in zip(sums, gradients, gaps, strict=True):
            total += (gradient * gap).sum(1) / settings.steps
    effects = [
        [(word, total[tokens].sum()) for word, tokens in word_tokens(subject, text)]
        for text, total in zip(chosen.texts, sums, strict=True)
    ]
    heading = f"Integrated gradients at layer {layer}, in logits of the answer's lead."
    return word_report(heading, subject.queues, chosen, effects)


METHOD = Method(Settings, explain)
