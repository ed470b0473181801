"""Linear probes (Alain and Bengio 2016): which words the answer's token still holds."""

import numpy as np

from evalxrl.core.explanation import Explanation
from evalxrl.core.language import Direction, LanguageSubject
from evalxrl.core.method import Method
from evalxrl.methods.shared.tickets import LayerAim, direction_report, select

RIDGE = 0.1
"""Of the mean squared length of a centered state."""


def ridge_probes(states: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `(ticket, width)` and `(word, ticket)`: the weights `(word, width)`, and each probe's
    leave-one-out R².

    With the hat matrix H of a ridge regression, a held-out residual is `(y − Hy) / (1 − diag H)`.
    """
    inputs = states.astype(float) - states.mean(0)
    outputs, count = labels - labels.mean(1, keepdims=True), len(states)
    gram = inputs @ inputs.T
    inverse = np.linalg.inv(gram + (RIDGE * gram.trace() / count + 1e-12) * np.eye(count))
    hat = gram @ inverse + 1 / count  # The second term is the intercept's.
    held_out = (outputs - outputs @ hat) / (1 - hat.diagonal())
    return outputs @ inverse @ inputs, 1 - (held_out**2).sum(1) / (outputs**2).sum(1)


def explain(subject: LanguageSubject, settings: LayerAim, seed: int) -> Explanation:
    layer = subject.layer(settings.layer, subject.layers)
    chosen = select(subject, settings, seed, layer)
    (words, present), states = chosen.word_presence(), chosen.last_states
    weights, fits = ridge_probes(states, present)
    mean, rows = states.mean(0), []
    for index in np.argsort(-fits):
        if fits[index] > 0:
            vector = weights[index] / np.sum(weights[index] ** 2)  # It moves the probe by 1.
            favoured = (subject.read_out(mean + vector) - subject.read_out(mean)).argmax()
            figures = {
                "word": words[index],
                "R2": fits[index],
                "tickets": int(present[index].sum()),
            }
            rows.append(
                (Direction(layer, vector, mean @ vector), subject.queues[favoured], figures)
            )
    heading = (
        f"A probe for each of {len(words)} words, on the last token at layer {layer} of "
        f"{len(states)} tickets. {len(rows)} beat guessing. By the queue that the probe's "
        f"direction favours: word, held-out R² (tickets), direction."
    )
    return direction_report(heading, subject.queues, rows, "{word} {R2:.2f} ({tickets})")


METHOD = Method(LayerAim, explain)
