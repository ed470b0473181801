from itertools import product

import numpy as np
import pytest

from evalxrl.core.language import WORD, LanguageSubject, words_of

PARTS = [("invoice", "parcel"), ("ann", "bob", "cy", "eve"), ("calm", "urgent"), ("now", "again")]
VOCABULARY = ["<start>", "<end>", *(word for part in PARTS for word in part)]


class Circuit:
    """A known circuit. A state is a word's one-hot vector, then the words carried, then the scores.

    The first block does nothing. The second counts the words so far, carries those that it uses,
    and scores the topic, "eve", and "urgent" together with "again".
    """

    queues, layers, lowest_tuned = ("billing", "shipping", "legal"), 2, 1
    size, index = len(VOCABULARY), staticmethod(VOCABULARY.index)

    def __init__(self, pair=0.0):
        self.pair, self.weights = pair, np.zeros((self.size, 3))
        for queue, (word, weight) in enumerate({"invoice": 4, "parcel": 4, "eve": 10}.items()):
            self.weights[self.index(word), queue] = weight

    def spans(self, ticket):
        return [(-2, -1), *(word.span() for word in WORD.finditer(ticket)), (999, 1000)]

    def embed(self, tickets):
        ids = [[0, *map(self.index, words_of(ticket)), 1] for ticket in tickets]
        return [np.eye(2 * self.size + 3)[each] for each in ids]

    def advance(self, states, start, stop):
        return [self._second_block(each) for each in states] if start < 2 == stop else states

    def scores(self, states, start):
        return np.array([self.read_out(each[-1]) for each in self.advance(states, start, 2)])

    def gradients(self, states, start, weights):
        """By central differences, which are exact for a quadratic."""
        gradients = [np.zeros_like(each) for each in states]
        for gradient, each, row in zip(gradients, states, weights, strict=True):
            for word in range(self.size):
                (step := np.zeros_like(each))[0, word] = 0.5
                up, down = self.scores([each + step, each - step], start)
                gradient[:, word] = (up - down) @ row  # Every token is counted alike.
        return gradients

    def read_out(self, states):
        return states[..., -3:]

    def _second_block(self, states):
        counts = states[:, : self.size].cumsum(0)
        scores = counts @ self.weights
        scores[:, 2] += self.pair * counts[:, self.index("urgent")] * counts[:, self.index("again")]
        return states + np.hstack([0 * counts, counts * self.weights.any(1), scores])


@pytest.fixture
def circuit():
    """Makes a subject whose inbox has every combination of the parts once."""

    def make(pair=0.0, passes=256):
        return LanguageSubject(Circuit(pair), [" ".join(t) for t in product(*PARTS)], passes)

    return make
