"""What `diagnose`, `audit` and `compare` report, and in which order."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

from evalxrl.core.witness import RecordedEpisode, Witness

Severity = Literal["error", "warning", "note"]
SEVERITIES = ("error", "warning", "note")

KINDS: dict[str, str | None] = {
    "reward-loop": "reward",
    "stalling": "reward",
    "early-exit": "reward",
    "objective-mismatch": "reward",
    "dead-reward": "reward",
    "late-reward": "reward",
    "reward-sign": "reward",
    "dropped-reward": "reward",
    "cumulative-reward": "reward",
    "late-termination": "episode",
    "unwinnable-start": "episode",
    "reset-leak": "episode",
    "nondeterminism": "episode",
    "fixed-seed": "episode",
    "termination-flag": "episode",
    "time-limit": "episode",
    "dead-sensor": "observation",
    "aliased-observation": "observation",
    "missing-state": "observation",
    "sensor-mismatch": "observation",
    "quantized-observation": "observation",
    "stale-observation": "observation",
    "look-ahead": "observation",
    "space-mismatch": "observation",
    "observation-scale": "observation",
    "final-observation": "observation",
    "missing-normalizer": "shift",
    "distribution-shift": "shift",
    "action-scale": "action",
    "action-mismatch": "action",
    "sampling-mode": "action",
    "random-policy": "action",
    "policy-state": "action",
    "lost-squashing": "action",
    "action-mutated": "action",
    "late-action": "action",
    "dead-action": "action",
    "action-type": "action",
    "action-repeat": "action",
    "stuck-policy": "learner",
    "undertrained": "learner",
    "short-sighted": "learner",
    "never-learned": "learner",
    "training-collapse": "learner",
    "low-success": None,
    "rare-failure": None,
    "unbounded-action": None,
    "open-loop": None,
    "regret": None,
    "divergence": None,
    "return-change": None,
    "cannot-tell": None,
}
"""Each kind of finding, and the family of faults that it points to. A symptom points to none."""


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: str
    severity: Severity
    message: str
    evidence: dict[str, Any] = {}
    """Numbers, names and lists of them. NaN and infinity are held as None, as JSON has neither."""
    next_step: str
    witness: Witness
    impact: float = 0.0
    """Roughly the share of performance at stake, from 0 to 1. It ranks within a severity."""

    @field_validator("evidence")
    @classmethod
    def _as_json(cls, evidence: dict[str, Any]) -> dict[str, Any]:
        return _plain(evidence)

    @property
    def family(self) -> str | None:
        return KINDS.get(self.kind)

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"

    def with_witness(self, arguments: dict[str, Any] | None = None, **fields: Any) -> Self:
        """A copy with these fields of its witness replaced, and `arguments` added to its own."""
        fields["arguments"] = self.witness.arguments | (arguments or {})
        return self.model_copy(update={"witness": self.witness.model_copy(update=fields)})


def finding(
    kind: str,
    severity: Severity,
    message: str,
    next_step: str,
    episodes: Iterable[RecordedEpisode] = (),
    impact: float = 0.0,
    /,
    **evidence: Any,
) -> Finding:
    """A finding whose witness holds `episodes` and claims what the message says."""
    return Finding(
        kind=kind,
        severity=severity,
        message=message,
        evidence=evidence,
        next_step=next_step,
        witness=Witness(kind=kind, claim=message, runs=list(episodes)),
        impact=impact,
    )


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """The most severe first, then by impact. In a tie, blame on the learner comes last."""
    return sorted(
        findings, key=lambda f: (SEVERITIES.index(f.severity), -f.impact, f.family == "learner")
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
