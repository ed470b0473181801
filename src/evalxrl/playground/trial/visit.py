"""The trials behind one link, and what its browser may know of them at each moment."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from evalxrl.core.files import write_atomically
from evalxrl.harness.trial import Trial
from evalxrl.playground.trial import work
from evalxrl.playground.trial.brief import brief, problems

DRAFT = "draft.txt"

Document = dict[str, Any]


class Visit:
    """`length` trials in a row, of which `trials` have begun. No answer is told before the end.

    As it stands this serves a single trial. A subclass says how each further one begins.
    """

    def __init__(self, trials: list[Trial], length: int = 1) -> None:
        self.trials, self.length = trials, length

    @property
    def current(self) -> Trial | None:
        """None between two trials, and at the end."""
        is_open = self.trials and not self.trials[-1].status().submitted
        return self.trials[-1] if is_open else None

    @property
    def is_over(self) -> bool:
        return len(self.trials) == self.length and self.current is None

    def interlude(self) -> Document:
        """What the page needs to offer the next trial."""
        raise NotImplementedError

    def begin(self, choice: str) -> None:
        """Add the next trial, with what the visitor chose in the interlude."""
        raise NotImplementedError

    def results(self) -> list[Document | None]:
        """The outcomes that may be told now. None stands for one that is still being judged."""
        return [outcome(trial) for trial in self.trials] if self.is_over else []

    def judging(self, trial: Trial) -> Callable[[], None]:
        return partial(work.judge, trial.folder)

    def unjudged(self) -> list[Trial]:
        return [
            trial
            for trial in self.trials
            if not (trial.folder / work.OUTCOME).exists() and trial.status().submitted
        ]

    def state(self) -> Document:
        trial = self.current
        return {
            "position": len(self.trials),
            "length": self.length,
            "trial": trial and {**brief(trial), **_progress(trial)},
            "interlude": None if trial or self.is_over else self.interlude(),
            "results": self.results(),
        }


def outcome(trial: Trial) -> Document | None:
    return json.loads(_text(trial.folder / work.OUTCOME) or "null")


def save_draft(trial: Trial, repairs: str) -> list[str | None]:
    """Returns what is wrong with each line."""
    write_atomically(trial.folder / DRAFT, repairs)
    return problems(trial, repairs)


def _progress(trial: Trial) -> Document:
    calls = [
        {
            **call.arguments,
            **call.model_dump(include={"ok", "charged", "text"}),
            "figures": json.loads(_text(work.figures_file(trial.folder, index)) or "[]"),
        }
        for index, call in enumerate(trial.ledger())
    ]
    left = trial.status().left["explain"]
    return {"calls": calls, "left": left, "draft": _text(trial.folder / DRAFT)}


def _text(path: Path) -> str:
    return path.read_text("utf-8") if path.exists() else ""
