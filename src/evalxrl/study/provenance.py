"""Fingerprints of what made each score, so that two versions are never pooled under one name."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalxrl.coders.registry import BUILT_IN, is_model
from evalxrl.core.errors import InputError
from evalxrl.core.fingerprints import (
    code_fingerprint,
    files_fingerprint,
    fingerprint,
    imports_fingerprint,
)
from evalxrl.methods.registry import MINIMAL_README, README, Dossier, get_arm
from evalxrl.study.plan import Job
from evalxrl.study.scores import CONDITION, Score

PACKAGE = Path(__file__).resolve().parents[1]


def _arm(job: Job) -> str:
    """Its part of the task, and each dossier's README and code, with the code that this imports."""
    arm, readme = get_arm(job.spec.arm), README if job.spec.readme == "full" else MINIMAL_README
    dossiers = [
        [
            each.files(readme)[README].split(),
            _method_code(each),
            each.narrated and job.spec.narrator,
        ]
        for each in arm.granted.values()
    ]
    return fingerprint([arm.paragraph(""), dossiers])


def _method_code(dossier: Dossier) -> str:
    packages = {f"evalxrl.{layer}": PACKAGE / layer for layer in ("analysis", "methods")}
    if dossier.origin:
        packages[dossier.origin.package] = dossier.origin.folder
    return imports_fingerprint(dossier.folder.glob("*.py"), packages)


def _world(job: Job) -> str:
    from evalxrl.worlds.catalogue import get_malfunction

    variant = get_malfunction(job.spec.malfunction).variant(0)
    world, trees = variant.world, (variant.broken, variant.repaired, variant.deployment)
    texts = [world.purpose, world.judging, world.rules(variant), variant.description]
    return fingerprint([texts, [*map(code_fingerprint, trees)], world.measuring_fingerprint()])


def _prompt(job: Job) -> str:
    """The task's template, the coder's own prompts and code, and the settings of both."""
    other = "evalxrl.coders.llm" if is_model(job.coder) else "evalxrl.coders.mcp_server"
    module = BUILT_IN.get(job.coder, other).partition(":")[0]
    coder = PACKAGE.parent / f"{module.replace('.', '/')}.py"
    code = imports_fingerprint([coder], {"evalxrl.coders": PACKAGE / "coders"})
    task = files_fingerprint(sorted(PACKAGE.glob("harness/*task.py")))
    terms = job.spec.model_dump(include={"budgets", "readme", "images"})
    model = job.model_dump(include={"limits", "sampling"}) if is_model(job.coder) else None
    return fingerprint([code, task, terms, model])


@dataclass(frozen=True)
class Part:
    name: str
    subject: Callable[[Score], str]
    """Scores with the same subject must have the same fingerprint. It is worded for a message."""
    compute: Callable[[Job], str]


def _prompted(score: Score) -> str:
    condition = "".join(score.arm.partition(CONDITION)[1:])
    return f"the prompt, code or settings of {score.coder!r} ({score.access} access{condition})"


PARTS = (
    Part("arm", lambda s: f"the arm {s.arm!r} (its code, README or narrator)", _arm),
    Part("world", lambda s: f"{s.malfunction!r} or its world", _world),
    Part("prompt", _prompted, _prompt),
)


def fingerprints_of(job: Job) -> dict[str, str]:
    """Of what is installed now."""
    return {part.name: part.compute(job) for part in PARTS}


def require_one_version(scores: Iterable[Score]) -> dict[str, str]:
    """Returns the fingerprint of each subject. A score with none goes with any version."""
    known: dict[str, str] = {}
    for score in scores:
        for part in PARTS:
            found, subject = getattr(score, f"{part.name}_fingerprint"), part.subject(score)
            if found and known.setdefault(subject, found) != found:
                raise InputError(
                    f"These trials ran with two versions of {subject}, so they cannot be pooled. "
                    f"Their {part.name}_fingerprint is {known[subject]} or {found}. Report on "
                    "them apart, or remove those of one version."
                )
    return known


def warn_of_changed_arms(jobs: Iterable[Job], scores: Sequence[Score]) -> None:
    """An arm with no trial left to run is not refused, but its scores are of its earlier self."""
    finished = zip(jobs, scores, strict=True)
    stored = {job.arm: (job, s.arm_fingerprint) for job, s in finished if s.arm_fingerprint}
    for arm, (job, was) in stored.items():
        if was != _arm(job):
            logging.getLogger(__name__).warning(
                "The arm %r has changed since its trials ran, and keeps its old scores. To run "
                "it anew, move its records out of the study's trials/, or choose another --out.",
                arm,
            )


def require_unchanged(jobs: Iterable[Job], scores: Sequence[Score]) -> None:
    """Refuse to run a study's remaining trials on other versions than its finished ones had."""
    known = require_one_version(scores)
    for job, score in zip(jobs, scores, strict=True):
        if score.raw is not None:
            continue
        for part in PARTS:
            subject = part.subject(score)
            # Popped, so that each fingerprint is computed once.
            if (was := known.pop(subject, "")) and was != part.compute(job):
                raise InputError(
                    f"Since this study's finished trials ran, there has been a change to "
                    f"{subject}. Going on would pool two versions. Restore it, or choose another "
                    "--out. A changed method can also join the study under a new name."
                )
