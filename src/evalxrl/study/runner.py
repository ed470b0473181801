"""Runs the trials that a study still lacks, and records each as it ends."""

import random
from collections import Counter, deque
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait

from evalxrl.coders.external import is_external
from evalxrl.core.errors import UnavailableError
from evalxrl.core.pool import Progress
from evalxrl.harness.cache import require_room
from evalxrl.study.folder import StudyFolder
from evalxrl.study.plan import Job, Plan
from evalxrl.study.records import TrialRecord
from evalxrl.study.worker import describe, run_trial
from evalxrl.study.workers import Workers

TRIES = 3
"""Of one trial in one run. After that it is missing, until the study is run again."""
LOOK_SECONDS = 5
"""Between looks at how many workers there are."""


def run_trials(plan: Plan, folder: StudyFolder, workers: Workers, progress: Progress) -> None:
    """Keep the workers busy until no trial is left. The caller has claimed `folder`."""
    waiting = _to_start(plan, folder)
    running: dict[Future, Job] = {}
    tries: Counter[str] = Counter()
    fatal = ""
    while running or (waiting and not fatal):
        progress(plan.size - len(waiting) - len(running), plan.size)
        slots = workers.slots()
        if waiting and not fatal:
            fatal = _lack_of_room(folder)
        while waiting and not fatal and len(running) < slots:
            job = waiting.popleft()
            running[workers.executor.submit(run_trial, job, workers.account)] = job
        for future in wait(running, LOOK_SECONDS, FIRST_COMPLETED).done:
            job = running.pop(future)
            record = _save(folder, job, future)
            if record.attempt is not None or record.handle:
                continue
            tries[job.name] += 1
            if record.failures[-1].fatal:
                fatal = record.failures[-1].error  # Trials in flight are paid for: let them end.
            elif tries[job.name] < TRIES:
                waiting.append(job)  # At the back, which gives an outage time to pass.
    if fatal:
        raise UnavailableError(
            f"{fatal}\nFinished trials are kept. To resume: evalxrl run {folder.path}"
        )
    progress(plan.size, plan.size)


def _to_start(plan: Plan, folder: StudyFolder) -> deque[Job]:
    """Outside coders' trials come first, and shuffled: their ages must not give the grid away."""
    jobs = [job for job in folder.unfinished(plan) if not folder.read(job).handle]
    outside = [job for job in jobs if is_external(job.coder)]
    random.SystemRandom().shuffle(outside)
    return deque([*outside, *(job for job in jobs if not is_external(job.coder))])


def _lack_of_room(folder: StudyFolder) -> str:
    """A trial whose record could not be kept is not worth paying for."""
    try:
        require_room(folder.path)
    except UnavailableError as error:
        return str(error)
    return ""


def _save(folder: StudyFolder, job: Job, future: Future) -> TrialRecord:
    """Earlier failures stay on the record, since they too cost money."""
    lost = CancelledError("The task was dropped.") if future.cancelled() else future.exception()
    record = TrialRecord(job=job, failures=(describe(lost),)) if lost else future.result()
    record = record.model_copy(update={"failures": folder.read(job).failures + record.failures})
    folder.write(record)
    return record
