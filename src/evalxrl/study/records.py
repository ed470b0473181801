"""What is kept of a trial: enough to rerun it, rescore it and read what its coder did."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from pydantic import Field

from evalxrl.coders.base import Attempt
from evalxrl.harness.records import Call, FaultCredit, Record
from evalxrl.llm.usage import Usage
from evalxrl.study.plan import FORMAT, Job
from evalxrl.study.scores import Score, without_uncounted

ERROR_CHARACTERS = 300


class Failure(Record):
    """A try that the harness, the provider or the worker ended. It is not the coder's fault."""

    error: str
    fatal: bool = False
    """Every trial would fail alike, as with a refused key, so the study stops."""
    traceback: str = ""
    usage: Usage = Usage()

    def billed(self, usage: Usage) -> "Failure":
        return self.model_copy(update={"usage": usage})


class TrialRecord(Record):
    format: int = FORMAT
    job: Job
    attempt: Attempt | None = None
    """The verdict and the transcript. None while the trial is missing."""
    handle: str = ""
    """For an outside coder. The trial waits under it until it is submitted."""
    isolation: str = ""
    """The sandbox; `none` for plain processes; `unenforced` if the coder could reach the host."""
    ledger: tuple[Call, ...] = ()
    submission: dict[str, str | None] = Field(default_factory=dict)
    """The files that the coder changed, whole, so that the trial can be scored again."""
    paragraph: str = ""
    """The arm's own part of the task, which for the oracle holds the cause."""
    fingerprints: dict[str, str] = Field(default_factory=dict)
    """Of its arm, world and prompt as the trial began. The first release kept none."""
    failures: tuple[Failure, ...] = ()
    seconds: float = 0

    def score(self) -> Score:
        job, spec, attempt = self.job, self.job.spec, self.attempt
        spent = sum((f.usage for f in self.failures), attempt.bill if attempt else Usage())
        missing = Score(
            malfunction=spec.malfunction,
            family=job.family,
            arm=job.arm,
            repeat=job.repeat,
            raw=None,
            coder=job.coder,
            access=spec.access,
            status="missing" if self.failures else "waiting" if self.handle else "not-run",
            isolation=self.isolation,
            version=job.version,
            tokens=spent.tokens,
            dollars=spent.dollars,
            seed=spec.seed,
            arm_fingerprint=self.fingerprints.get("arm", ""),
            world_fingerprint=self.fingerprints.get("world", ""),
            prompt_fingerprint=self.fingerprints.get("prompt", ""),
        )
        missing = without_uncounted(missing)
        if attempt is None:
            error = self.failures[-1].error if self.failures else ""
            return replace(missing, error=_one_line(error))
        verdict, repair = attempt.verdict, attempt.verdict.cost_to_repair
        tokens = attempt.tokens_by_call[: repair.calls] if repair else []
        return replace(
            missing,
            raw=verdict.raw,
            status=verdict.status,
            bypass=verdict.bypass,
            bypass_stands=verdict.bypass and verdict.score > 0,
            floor=verdict.floor,
            explain_calls=verdict.spent.explanations,
            evaluate_calls=verdict.spent.evaluations,
            calls=verdict.spent.calls,
            calls_to_repair=repair.calls if repair else None,
            # Only for a coder that is not seeded: the others' scores.csv must repeat exactly.
            seconds=None if job.seeded else verdict.spent.seconds,
            seconds_to_repair=repair.seconds if repair and not job.seeded else None,
            tokens_to_repair=tokens[-1] if tokens else None,
            patch_lines=verdict.patch.lines,
            model=" ".join(attempt.served_by),
            explain_error=_explain_error(self.ledger),
            credits=credits_by_kind(verdict.faults),
        )


def _explain_error(ledger: Sequence[Call]) -> str:
    calls = [call for call in ledger if call.tool == "explain"]
    if not calls or any(call.ok for call in calls):
        return ""
    return _one_line(calls[-1].text.strip().rpartition("\n")[2])  # A traceback ends in its cause.


def _one_line(text: str) -> str:
    return " ".join(text.split())[:ERROR_CHARACTERS]


def credits_by_kind(faults: Sequence[FaultCredit]) -> dict[str, float]:
    kinds = sorted({fault.kind for fault in faults})
    return {kind: fmean(f.credit for f in faults if f.kind == kind) for kind in kinds}
