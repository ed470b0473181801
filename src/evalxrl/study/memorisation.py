"""The memorisation probe: can a model name the fault from the task's text alone?

That text is the same for all malfunctions of a world but for one figure, so a model that beats
chance has either seen the benchmark or can read the fault from that figure.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from evalxrl.coders.registry import is_model
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.files import write_atomically
from evalxrl.core.pool import Progress, each_of
from evalxrl.harness.records import Record
from evalxrl.harness.trial import Trial
from evalxrl.llm.errors import LimitReachedError, ProviderError
from evalxrl.llm.host import Account, Host, hosted_by
from evalxrl.llm.secrets import redact
from evalxrl.study.folder import Study, StudyFolder
from evalxrl.study.plan import FORMAT, Job
from evalxrl.study.scratch import scratch_folder
from evalxrl.study.statistics.intervals import Estimate, clustered_mean
from evalxrl.worlds.catalogue import get_malfunction, select_malfunctions

RECALL = (
    "You cannot see the workspace, and have no tools. From the text above alone, name the fault "
    "that you think this project has, in a sentence or two."
)
CHOICE = "It is one of these. Which? End your reply with its number.\n\n{options}"


class Guess(Record):
    format: int = FORMAT
    coder: str
    malfunction: str
    repeat: int
    recalled: str
    """What the model said before it saw any option. Read it: no program grades it."""
    options: tuple[str, ...]
    """The malfunctions of this world, in the order in which they were described."""
    reply: str

    @property
    def chosen(self) -> str | None:
        last = next(reversed(re.findall(r"\b\d{1,4}\b", self.reply)), "0")
        return self.options[int(last) - 1] if 0 < int(last) <= len(self.options) else None


@dataclass(frozen=True)
class Recognition:
    """Of one model. A reply that chose nothing is left out: it shows no ignorance."""

    answered: int
    unanswered: int
    accuracy: float | None
    chance: float | None
    excess: Estimate
    """Accuracy less chance, clustered by malfunction."""


def run_probe(study: Study, out: Path, jobs: int, progress: Progress) -> dict[str, Recognition]:
    """Each guess is kept in `out` as it comes, so that running again asks only the rest."""
    if others := [coder for coder in study.plan.coders if not is_model(coder)]:
        raise InputError(f"The probe asks a model, not {others[0]!r}. Give --coder PROVIDER:MODEL.")
    folder = StudyFolder(out)
    with folder.claim(study):
        (account := folder.journal(study.caps)).write_off()
        guesses = each_of(partial(_guess, out, account), list(study.plan.jobs()), jobs, progress)
    return {c: recognition([g for g in guesses if g.coder == c]) for c in study.plan.coders}


def recognition(guesses: Sequence[Guess]) -> Recognition:
    answered = [guess for guess in guesses if guess.chosen]
    hits = np.array([guess.chosen == guess.malfunction for guess in answered])
    chances = np.array([1 / len(guess.options) for guess in answered])
    names = np.array([guess.malfunction for guess in answered])
    excess = [(hits - chances)[names == name].mean() for name in np.unique(names)]
    accuracy, chance = (fmean(hits), fmean(chances)) if answered else (None, None)
    unanswered = len(guesses) - len(answered)
    return Recognition(
        len(answered), unanswered, accuracy, chance, clustered_mean(np.array(excess))
    )


def _guess(out: Path, account: Account, job: Job) -> Guess:
    if (path := out / f"{job.name}.json").exists():
        return Guess.model_validate_json(path.read_bytes())
    with scratch_folder() as root:  # No code of the model's runs, so no sandbox is needed.
        task = Trial.start(job.spec.model_copy(update={"sandbox": "process"}), root).task()
    options = select_malfunctions([get_malfunction(job.spec.malfunction).world.id])
    random.Random(job.spec.seed).shuffle(options)
    described = [option.variant(job.spec.seed).description for option in options]
    listing = "\n".join(f"{n}. {' '.join(text.split())}" for n, text in enumerate(described, 1))
    with hosted_by(Host(account)):
        recalled, reply = _ask(job, f"{task}\n{RECALL}", CHOICE.format(options=listing))
    guess = Guess(
        coder=job.coder,
        malfunction=job.spec.malfunction,
        repeat=job.repeat,
        recalled=recalled,
        options=tuple(option.id for option in options),
        reply=reply,
    )
    write_atomically(path, guess.model_dump_json(indent=1))
    return guess


def _ask(job: Job, *questions: str) -> list[str]:
    from pydantic_ai.messages import UserPromptPart

    from evalxrl.llm.conversation import converse
    from evalxrl.llm.providers import open_model
    from evalxrl.llm.retries import Backoff

    try:
        with converse(open_model(job.coder), [], job.limits, Backoff()) as conversation:
            return [redact(conversation.ask([UserPromptPart(q)]).text or "") for q in questions]
    except LimitReachedError as error:
        raise InputError(f"The limit on {error.limit} is too low for two questions.") from None
    except ProviderError as error:
        raise UnavailableError(f"{error}\nAnswers are kept: the same command resumes.") from None
