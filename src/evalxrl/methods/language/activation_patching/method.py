"""Activation patching (Meng et al. 2022; Zhang and Nanda 2024), of one word's states at a time."""

import numpy as np
from pydantic import Field

from evalxrl.core.errors import ParameterError
from evalxrl.core.explanation import Explanation
from evalxrl.core.language import LanguageSubject, words_of
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, select, word_report, word_tokens


class Settings(LayerAim):
    source: str = Field(
        "", max_length=200, description="A ticket to take the patches from, word for word."
    )


def explain(subject: LanguageSubject, settings: Settings, seed: int) -> Explanation:
    """A word's effect is how far the answer's lead falls when its states are replaced."""
    layer = subject.layer(settings.layer, subject.lowest_tuned, below_last=True)
    source = _source_states(subject, settings, layer) if settings.source else None
    words = max(len(words_of(text)) for text in settings.tickets or subject.inbox)
    chosen = select(subject, settings, seed, layer, words * (subject.layers - layer))
    mean, patched, places = chosen.token_states.mean(0), [], []
    for row, (text, states) in enumerate(zip(chosen.texts, chosen.states, strict=True)):
        for index, (word, tokens) in enumerate(word_tokens(subject, text)):
            patched.append(states.copy())
            patched[-1][tokens] = mean if source is None else source[index]
            places.append((row, word))
    effects: list[list] = [[] for _ in chosen.texts]
    contrasts = chosen.contrasts
    for (row, word), scores in zip(places, subject.scores(patched, layer), strict=True):
        effects[row].append((word, (chosen.scores[row] - scores) @ contrasts[row]))
    origin = "the mean state" if source is None else "the source"
    heading = f"Patching at layer {layer} from {origin}: the fall in the answer's lead, in logits."
    return word_report(heading, subject.queues, chosen, effects)


def _source_states(subject: LanguageSubject, settings: Settings, layer: int) -> list[np.ndarray]:
    """At the last token of each of its words."""
    if {len(words_of(text)) for text in settings.tickets} != {len(words_of(settings.source))}:
        raise ParameterError("A `source` needs `tickets` that each have as many words as it has.")
    (states,) = subject.states([settings.source], layer)
    return [states[tokens[-1]] for _, tokens in word_tokens(subject, settings.source)]


METHOD = Method(Settings, explain)
