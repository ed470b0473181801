"""Critical steps: where acting at random would lose the most return, against steps at random."""

from typing import Literal

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, Recording, record
from evalxrl.analysis.forks import revisit_cost
from evalxrl.analysis.remainder import Remainder, solvable_mdp
from evalxrl.core import needs
from evalxrl.core.errors import UnavailableError
from evalxrl.core.explanation import Explanation
from evalxrl.core.forking import forks_by_replay
from evalxrl.core.method import Method
from evalxrl.core.subject import Subject
from evalxrl.methods.shared.wording import Wording

from .exact import exact_states
from .measure import Experiment, random_moments
from .report import exact_report, measured_report

SCREENING = 0.7
"""The share of the simulator steps that goes to screening. The rest confirms the worst steps."""
SCREENING_FORKS = 4
TIMES = 12


class Settings(Aim):
    top: int = Field(4, ge=1, le=10, description="How many critical steps to show.")
    hold: int = Field(1, ge=1, le=200, description="Steps in a row that are random.")
    measure: Literal["auto", "exact", "forks"] = Field("auto", description="How losses are found.")
    steps: int | None = Field(None, ge=1, le=2000, description="About how many steps to screen.")
    samples: int | None = Field(None, ge=2, le=5000, description="Forks at each step shown.")
    lookahead: int | None = Field(None, ge=1, description="Steps to follow a fork, at most.")


def explain(subject: Subject, settings: Settings, seed: int) -> Explanation:
    recording = record(subject, settings, seed)
    wording = Wording(recording, settings)
    may_solve = settings.measure != "forks" and settings.hold == 1
    mdp = solvable_mdp(subject, subject.discount) if may_solve else None
    on_policy = settings.source == "simulator" and not (settings.explore or recording.is_narrow)
    if mdp is not None and (states := exact_states(recording, mdp, on_policy)):
        return exact_report(wording, states, settings.top)
    if settings.measure == "exact":
        raise UnavailableError(
            "measure=exact needs hold=1, and a finite model that holds the aimed states. "
            "Use measure=forks."
        )
    return _by_forking(recording, wording, settings)


def _by_forking(recording: Recording, wording: Wording, settings: Settings) -> Explanation:
    subject, seed = recording.subject, recording.seed
    needs.forking(subject)
    length = int(recording.trace.lengths.max())
    # An environment that cannot be copied is forked by replaying the steps so far.
    replayed = length * forks_by_replay(subject.environment)
    spare = max(recording.spare_steps - 2 * revisit_cost(recording), 0)
    fewest = SCREENING_FORKS * TIMES + 2 * SCREENING_FORKS * settings.top
    usual = settings.hold + round(2 / max(1 - subject.discount, 0.02))
    lookahead = settings.lookahead or min(
        usual, max(spare // (2 * fewest) - replayed, settings.hold)
    )
    remainder = Remainder(subject, subject.discount)
    experiment = Experiment(recording, wording.wanted, settings.hold, lookahead, remainder)
    pairs = spare // (2 * (replayed + min(lookahead, subject.environment.horizon)))
    count = settings.steps or int(np.clip(SCREENING * pairs / SCREENING_FORKS, 1, 384))
    if recording.rollouts is None and settings.steps is None:
        count = min(count, 2 * TIMES)  # Each logged step is forked at a time of its own.
    moments = random_moments(recording, count, max(TIMES, count // 8), seed)
    screened = experiment.losses(moments, SCREENING_FORKS, seed + 1)
    best = sorted(screened, key=lambda loss: -loss.samples.mean())[: settings.top]
    samples = settings.samples or int(np.clip((1 - SCREENING) * pairs / len(best), 2, 64))
    # Fresh noise, or the steps that were merely unlucky in the screening would look critical.
    confirmed = experiment.losses([loss.moment for loss in best], samples, seed + 2)
    return measured_report(wording, experiment, screened, confirmed)


METHOD = Method(Settings, explain)
