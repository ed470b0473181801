"""What all instances of a world and a model share: the tickets and the healthy adapter."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.extras import missing_extra
from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.home import cache_dir, data_dir
from evalxrl.core.language import Adapter, States, without, words_of
from evalxrl.worlds.frozen.instances import made_once
from evalxrl.worlds.language.repairs import Language
from evalxrl.worlds.language.storage import Healthy, read, write
from evalxrl.worlds.language.tickets import Grammar, Tickets
from evalxrl.worlds.language.tuning import tune

if TYPE_CHECKING:
    from evalxrl.adapters.language import Transformer

VERSION = 1
"""Of the design. Raise it when the generator changes what a number gives."""
JUDGED, TRAINING, INBOX = 2304, 7168, 4096
"""Tickets. The three sets are drawn apart, and methods see only the last."""
SHORTENED = 0.25
"""The share of training tickets that lose a word, so that a masked ticket is nothing new."""
HEALTHY_MARGIN, HEALTHY_EXAMPLES, LEAST_HEALTHY = 6.0, 6000, 0.9
_TURN = threading.Lock()


@dataclass(eq=False)
class Base:
    """The model is loaded only when something is missing from what is stored."""

    grammar: Grammar
    model_name: str

    @cached_property
    def key(self) -> str:
        return fingerprint([VERSION, self.model_name, asdict(self.grammar)])

    @cached_property
    def language(self) -> Language:
        return Language(self.grammar.queues)

    @cached_property
    def judged(self) -> Tickets:
        return self.grammar.draw(JUDGED, seed=0)

    @cached_property
    def inbox(self) -> list[str]:
        return self.grammar.draw(INBOX, seed=1).texts

    @cached_property
    def training(self) -> Tickets:
        tickets, rng = self.grammar.draw(TRAINING, seed=2), np.random.default_rng(2)
        topics = {word.lower() for word in self.grammar.words(["topic"])}
        for row in range(round(SHORTENED * TRAINING)):
            spare = [word for word in words_of(tickets.texts[row]) if word not in topics]
            tickets.texts[row] = without(tickets.texts[row], (str(rng.choice(spare)),))
        return tickets

    @cached_property
    def healthy(self) -> Healthy:
        folder = made_once(data_dir("instances") / f"healthy-{self.key}", self._teach)
        return read(Healthy, folder)

    @contextmanager
    def model(self, adapter: Adapter) -> Iterator["Transformer"]:
        """With this adapter. Instances share one copy of the model, so they take turns."""
        with _TURN:
            if self._model.digest != self.healthy.model_digest:
                raise InputError(
                    f"{self.model_name} has changed since its instances were made. Restore it, or "
                    f"give the new weights another name."
                )
            self._model.adapter = adapter
            yield self._model

    def untuned_states(self, tickets: Tickets) -> States:
        """At the layer that enters the first fine-tuned block, which no adapter changes."""

        def compute(folder: Path) -> None:
            model, states = self._model, list[np.ndarray]()
            for start in range(0, len(tickets.texts), JUDGED):
                embedded = model.embed(tickets.texts[start : start + JUDGED])
                states += model.advance(embedded, 0, model.lowest_tuned)
            np.save(folder / "states.npy", np.concatenate(states))
            np.save(folder / "ends.npy", np.cumsum([len(each) for each in states]))

        name = fingerprint([self.key, self._model.digest, tickets.texts])
        folder = made_once(cache_dir("activations") / name, compute)
        states = np.load(folder / "states.npy", mmap_mode="r")
        return np.split(states, np.load(folder / "ends.npy")[:-1])

    @cached_property
    def _model(self) -> "Transformer":
        try:
            from evalxrl.adapters.language import load
        except ImportError as error:
            raise missing_extra("lm", "A language-model world", error) from error
        return load(self.model_name, self.grammar.queues)

    def _teach(self, folder: Path) -> None:
        model = self._model
        model.require_faithful(self.judged.texts[0])
        print(
            f"Teaching {self.model_name} to route tickets. This is done once, and takes some "
            f"minutes on a CPU.",
            file=sys.stderr,
        )
        states, rng = self.untuned_states(self.training), np.random.default_rng(0)
        targets = HEALTHY_MARGIN * np.eye(len(model.queues))[self.training.queues]
        tune(model, states, targets, np.zeros(len(states)), HEALTHY_EXAMPLES, rng)
        judged = model.scores(self.untuned_states(self.judged), model.lowest_tuned)
        if not (right := np.mean(judged.argmax(1) == self.judged.queues)) >= LEAST_HEALTHY:
            raise UnavailableError(
                f"{self.model_name} learned to route only {right:.0%} of tickets rightly, and "
                f"{LEAST_HEALTHY:.0%} are needed. Use another model."
            )
        training = model.scores(states, model.lowest_tuned)
        about = model.digest, model.megabytes, model.layers, model.lowest_tuned
        write(Healthy(model.adapter, judged, training, *about), folder)
