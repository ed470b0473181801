"""A language model that routes tickets, as methods and the harness know it.

The residual stream after `l` blocks is "layer `l`": layer 0 is the embeddings, and the last layer
gives the queues' scores. A ticket's states at a layer are an array `(tokens, width)`.
"""

import base64
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self

import numpy as np

from evalxrl.core.errors import ParameterError
from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.metering import OverBudgetError
from evalxrl.core.world import Variant, World

WORD = re.compile(r"\w+")
FORWARD_PASSES = 192
"""For one explanation, by default."""
MODEL_VARIABLE = "EVALXRL_LM_MODEL"
DIRECTIONS = "directions.json"
"""The file of a submission that holds the directions which its repairs name."""

States = Sequence[np.ndarray]
Adapter = Mapping[str, np.ndarray]
Phrase = tuple[str, ...]
"""Words in lower case."""


@lru_cache(2**16)
def words_of(text: str) -> Phrase:
    """Letter case and punctuation do not count."""
    return tuple(WORD.findall(text.lower()))


def contains(text: str, phrase: Phrase) -> bool:
    return f" {' '.join(phrase)} " in f" {' '.join(words_of(text))} "


def without(text: str, phrase: Phrase) -> str:
    """The text with the phrase cut out. The punctuation round it stays."""
    pattern = r" ?\b" + r"\W+".join(map(re.escape, phrase)) + r"\b"
    return re.sub(pattern, "", text, flags=re.IGNORECASE).strip()


@dataclass(frozen=True)
class Direction:
    """A vector at a layer, which a method names and a repair can use.

    Edits spare the first token, whose state is an attention sink and unlike any other.
    """

    layer: int
    vector: np.ndarray
    usual: float
    """The mean of `state @ vector`."""

    def ablated(self, states: np.ndarray) -> np.ndarray:
        """Mean ablation: every token's component along it is set to the usual one."""
        return self.steered(
            states, (self.usual - states[1:] @ self.vector) / np.sum(self.vector**2)
        )

    def steered(self, states: np.ndarray, factors: float | np.ndarray) -> np.ndarray:
        shift = np.multiply.outer(factors, self.vector).astype(states.dtype)
        return np.vstack([states[:1], states[1:] + shift])

    @property
    def name(self) -> str:
        """From its content, so that those of different calls do not clash."""
        return f"d{fingerprint(self.encode())[:6]}"

    def encode(self) -> str:
        numbers = np.array([self.layer, self.usual, *self.vector], "<f4")
        return base64.b64encode(numbers.tobytes()).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        numbers = np.frombuffer(base64.b64decode(text), "<f4")
        return cls(int(numbers[0]), numbers[2:], float(numbers[1]))


class Model(Protocol):
    """It can be stopped at any layer and resumed there, so an intervention is an array's edit."""

    queues: Sequence[str]
    layers: int
    """The number of blocks, which is also the last layer."""
    lowest_tuned: int
    """The layer that enters the first fine-tuned block."""

    def spans(self, ticket: str) -> list[tuple[int, int]]:
        """Each token's characters, counted from the ticket's start. The prompt's lie outside it."""

    def embed(self, tickets: Sequence[str]) -> States:
        """Layer 0."""

    def advance(self, states: States, start: int, stop: int) -> States:
        """From the layer `start` to the layer `stop`."""

    def scores(self, states: States, start: int) -> np.ndarray:
        """`(ticket, queue)`: the logits at the last token, from states at the layer `start`."""

    def gradients(self, states: States, start: int, weights: np.ndarray) -> States:
        """Of each ticket's `scores @ weights[ticket]`, with respect to its states."""

    def read_out(self, states: np.ndarray) -> np.ndarray:
        """From `(…, width)` to `(…, queue)`, by the final normalization and the unembedding."""


@dataclass
class LanguageSubject:
    """All that a method sees: the model as delivered, and tickets with no labels.

    It meters the model. A ticket through one block costs `1 / layers` of a forward pass, and a
    gradient twice what the scores do.
    """

    _model: Model
    inbox: Sequence[str]
    passes: float = FORWARD_PASSES
    """What is left of the budget."""

    def __post_init__(self) -> None:
        model = self._model
        self.queues, self.layers, self.lowest_tuned = model.queues, model.layers, model.lowest_tuned
        self.spans, self.read_out = model.spans, model.read_out

    def states(self, tickets: Sequence[str], layer: int) -> States:
        return self.advance(self._model.embed(tickets), 0, layer)

    def advance(self, states: States, start: int, stop: int) -> States:
        self._charge(len(states), stop - start)
        return self._model.advance(states, start, stop) if stop > start else states

    def scores(self, states: States, start: int) -> np.ndarray:
        self._charge(len(states), self.layers - start)
        if start == self.layers:
            return self.read_out(np.array([each[-1] for each in states]))
        return self._model.scores(states, start)

    def gradients(self, states: States, start: int, weights: np.ndarray) -> States:
        self._charge(len(states), 2 * (self.layers - start))
        return self._model.gradients(states, start, weights)

    def affordable(self, blocks: float) -> int:
        """How many tickets the budget still covers, if each goes through this many blocks."""
        return int(self.passes * self.layers / blocks + 1e-6)

    def layer(self, asked: int | None, default: int, below_last: bool = False) -> int:
        """`below_last` is for a method on the ticket's tokens, which nothing reads at the last."""
        if asked is not None and asked > (highest := self.layers - below_last):
            raise ParameterError(f"Choose a layer from 0 to {highest}, not {asked}.")
        return default if asked is None else asked

    def _charge(self, tickets: int, blocks: int) -> None:
        if blocks and tickets > self.affordable(blocks):
            raise OverBudgetError("This call needs more forward passes than it has. Ask for less.")
        self.passes -= tickets * blocks / self.layers


class LanguageWorld(World, ABC):
    """A frozen world whose program gives methods a LanguageSubject.

    They run in a plain process, which can reach the model's files and a GPU.
    """

    @abstractmethod
    def monitoring(self, variant: Variant) -> str:
        """What every arm is told of the broken model."""

    @abstractmethod
    def model_mb(self) -> int:
        """The memory that loading the model takes. It comes on top of a call's budget."""
