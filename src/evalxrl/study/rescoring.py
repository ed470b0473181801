"""Judging a study's submissions again, from their records alone."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.pool import Progress, each_of
from evalxrl.harness.records import HarnessError
from evalxrl.harness.sandboxes import get_sandbox
from evalxrl.harness.scoring import assess
from evalxrl.harness.source import is_source
from evalxrl.harness.trial import judge_for
from evalxrl.study.folder import StudyFolder
from evalxrl.study.plan import Job
from evalxrl.study.records import TrialRecord, credits_by_kind
from evalxrl.study.scores import Score
from evalxrl.worlds.released import variants_in_every_release
from evalxrl.worlds.tree import digest


@dataclass(frozen=True)
class Rescored:
    before: Score
    after: Score
    """Missing, with the reason in `error`, if the submission could not be judged."""

    @property
    def differs(self) -> bool:
        return not agree(self.before, self.after)


def agree(first: Score, second: Score) -> bool:
    """Whether both have a score, and the same one with the same credits."""
    if first.raw is None or second.raw is None or first.credits.keys() != second.credits.keys():
        return False
    a, b = ([s.raw, s.credited, *map(s.credits.get, first.credits)] for s in (first, second))
    return np.allclose(np.array(a), np.array(b), rtol=0, atol=1e-9)


def rescore_study(
    folder: StudyFolder, sandbox: str, jobs: int, progress: Progress
) -> list[Rescored]:
    """The record's own sandbox is not trusted: the study may be somebody else's."""
    records = (folder.read(job) for job in folder.study().plan.jobs())
    scored = [record.job for record in records if record.attempt]
    return each_of(partial(_rescore, folder, sandbox), scored, jobs, progress)


def _rescore(folder: StudyFolder, sandbox: str, job: Job) -> Rescored:
    record = folder.read(job)
    before = record.score()
    try:
        outcome = _assess(record, sandbox)
    except UnavailableError:
        raise
    except (InputError, HarnessError) as error:
        return Rescored(before, replace(before, raw=None, status="missing", error=str(error)))
    found = {name: outcome[name] for name in ("raw", "status", "bypass", "floor")}
    credits = credits_by_kind(outcome.get("faults", ()))
    return Rescored(before, replace(before, **found, credits=credits, bypass_stands=False))


def _assess(record: TrialRecord, sandbox: str) -> dict[str, Any]:
    if not record.ledger or (source := record.ledger[-1].source) is None:
        raise InputError("The submitted source could not be read, so the record does not have it.")
    if record.job.spec.access != "frozen":  # Its repairs are data.
        get_sandbox(sandbox).require()
    spec = record.job.spec.model_copy(update={"sandbox": sandbox})
    for variant in variants_in_every_release(spec.malfunction, spec.seed, int(record.job.version)):
        if odd := [name for name in record.submission if not is_source(name, variant.broken)]:
            raise InputError(f"The record names the file {odd[0]!r:.80}, outside the project.")
        files = {**variant.broken, **record.submission}
        tree = {name: text for name, text in files.items() if text is not None}
        if digest(tree) == source:
            return assess(judge_for(spec, variant), tree)
    raise InputError("The world or the record has changed: this is not what was submitted.")
