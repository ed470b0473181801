"""The logit lens (nostalgebraist 2020): each token's state, read as if it were the answer."""

import numpy as np

from evalxrl.core.explanation import Explanation
from evalxrl.core.language import LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, select, word_report, word_tokens


def explain(subject: LanguageSubject, settings: LayerAim, seed: int) -> Explanation:
    """A word's effect is the answer's lead at its last token, less that at the token before it."""
    layer = subject.layer(settings.layer, subject.layers)
    chosen, effects, agreeing = select(subject, settings, seed, layer), [], 0
    for text, states, contrast in zip(chosen.texts, chosen.states, chosen.contrasts, strict=True):
        scores = subject.read_out(states)
        agreeing += scores[-1].argmax() == contrast.argmax()
        gains = np.diff(scores @ contrast, prepend=0)
        effects.append([(word, gains[tokens].sum()) for word, tokens in word_tokens(subject, text)])
    heading = (
        f"The logit lens at layer {layer}, whose last token gives the model's answer in "
        f"{agreeing / len(effects):.0%} of cases. How far each word moves that answer's lead."
    )
    return word_report(heading, subject.queues, chosen, effects)


METHOD = Method(LayerAim, explain)
