"""Trials that wait for outside coders: handing out their handles, and collecting their verdicts."""

import time

from evalxrl.coders.external import ExternalCoder
from evalxrl.core.errors import InputError
from evalxrl.core.files import write_atomically
from evalxrl.harness.records import HarnessError
from evalxrl.study.folder import StudyFolder
from evalxrl.study.plan import Plan
from evalxrl.study.records import TrialRecord
from evalxrl.study.worker import describe, finished

LOOK_SECONDS = 1.0


def collect(plan: Plan, folder: StudyFolder, wait: float = 0, expire: bool = False) -> list[str]:
    """Record what has been submitted, for up to `wait` seconds. Returns the handles still open.

    With `expire`, a trial that was begun and not submitted is then submitted for its coder.
    """
    deadline = time.monotonic() + wait
    waiting = [record for job in folder.unfinished(plan) if (record := folder.read(job)).handle]
    if not waiting:
        return []
    while True:
        last = time.monotonic() >= deadline
        waiting = [record for record in waiting if not collect_one(record, folder, expire and last)]
        # Handles are random, so their own order is a shuffle that says nothing of the grid.
        handles = sorted(record.handle for record in waiting)
        write_atomically(folder.handles, "".join(f"{handle}\n" for handle in handles))
        if last or not waiting:
            return handles
        time.sleep(LOOK_SECONDS)


def collect_one(record: TrialRecord, folder: StudyFolder, expire: bool = False) -> bool:
    """Whether this trial waits no longer."""
    from evalxrl.harness.trial import Trial

    try:
        trial = Trial.open(record.handle)
    except InputError as error:
        path = folder.record_path(record.job)
        raise InputError(f"{error} If it is gone, delete {path} to start it anew.") from error
    try:
        if expire and trial.ledger():  # One that nobody began is missing, not a zero.
            trial.expire()
        if not trial.status().submitted:
            return False
        done = finished(record.job, trial, ExternalCoder().repair(trial, record.job.spec.seed))
        kept = {name: getattr(record, name) for name in ("handle", "failures", "fingerprints")}
        folder.write(done.model_copy(update=kept))
    except HarnessError as error:  # The next run judges the same source again.
        folder.write(record.model_copy(update={"failures": (*record.failures, describe(error))}))
    return True
