"""Tickets from independent parts, so that the right queue is known and any word can be a cue."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalxrl.core.errors import InputError
from evalxrl.core.language import words_of


class Tickets(NamedTuple):
    texts: list[str]
    queues: np.ndarray
    """The right one for each."""


@dataclass(frozen=True)
class Grammar:
    """A `tickets.toml`. A layout names parts in braces, and `{topic}` decides the queue."""

    layouts: list[str]
    topics: dict[str, list[str]]
    """By queue."""
    parts: dict[str, list[str]]
    cues: dict[str, list[str]]
    """For each kind of fault, the parts whose words may set it off."""

    def __post_init__(self) -> None:
        cued = self.words({part for parts in self.cues.values() for part in parts})
        texts = [*self.layouts, *(text for part in self.choices.values() for text in part)]
        counts = Counter(word for text in texts for word in words_of(text))
        for word in cued:
            if counts[word.lower()] != 1:
                raise InputError(
                    f"{word!r} may set off a fault, so it must be one word, used once."
                )

    @property
    def queues(self) -> list[str]:
        return list(self.topics)

    @property
    def choices(self) -> Mapping[str, Sequence[str]]:
        return {**self.parts, "topic": [word for each in self.topics.values() for word in each]}

    def words(self, parts: Sequence[str] | set[str]) -> list[str]:
        return [word for part in parts for word in self.choices[part]]

    def draw(self, count: int, seed: int) -> Tickets:
        rng = np.random.default_rng(seed)
        drawn = {part: rng.choice(words, count).tolist() for part, words in self.choices.items()}
        texts = [
            layout.format(**{part: words[row] for part, words in drawn.items()})
            for row, layout in enumerate(rng.choice(self.layouts, count).tolist())
        ]
        right = {word: queue for queue, words in enumerate(self.topics.values()) for word in words}
        return Tickets(texts, np.array([right[word] for word in drawn["topic"]]))
