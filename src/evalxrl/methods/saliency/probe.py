"""The parameters, and asking the policy about perturbed observations."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, Recording
from evalxrl.methods.shared.wording import Wording

from .scores import Score, choose_score


class Settings(Aim):
    score: Literal["auto", "sarfa", "greydanus", "value"] = Field(
        "auto", description="How a perturbation's effect is scored."
    )
    perturbation: Literal["resample", "mean", "nudge"] = Field(
        "resample", description="What replaces a feature. Images are always blurred."
    )
    decisions: int = Field(3, ge=0, le=8, description="How many single decisions to show.")
    states: int | None = Field(None, ge=1, le=2000, description="Aimed states to average over.")


@dataclass(frozen=True)
class Probe:
    recording: Recording
    settings: Settings
    wording: Wording
    score: Score

    @classmethod
    def of(cls, recording: Recording, settings: Settings) -> "Probe":
        score = choose_score(recording.subject, settings.score)
        return cls(recording, settings, Wording(recording, settings), score)

    @property
    def outputs(self) -> list[str]:
        """What the columns of `saliency` stand for."""
        names, wanted = self.recording.subject.environment.actions.names, self.wording.wanted
        return ["value"] if self.settings.score == "value" else [names[d] for d in wanted]

    def saliency(self, state: np.ndarray, perturbed: np.ndarray) -> np.ndarray:
        """`(perturbation, output)`."""
        outputs = self.score.outputs(np.concatenate([state[None], perturbed])).astype(float)
        scores = self.score.compare(outputs[:1], outputs[1:])
        scores[(perturbed == state).all(1)] = 0
        return scores if self.settings.score == "value" else scores[:, self.wording.wanted]
