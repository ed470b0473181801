"""A study with people: who takes which trials in what order, and when they opened each."""

import itertools
import math
import random
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from evalxrl.core.errors import InputError
from evalxrl.core.files import write_atomically, write_outputs
from evalxrl.core.tables import table_text
from evalxrl.harness.records import Record, TrialSpec
from evalxrl.methods.controls import NONE
from evalxrl.methods.registry import get_arm
from evalxrl.study.folder import Study, StudyFolder, load
from evalxrl.study.plan import FORMAT, PEOPLE, Job
from evalxrl.study.records import TrialRecord
from evalxrl.study.scores import CONDITION, OUTPUT

if TYPE_CHECKING:
    from evalxrl.harness.trial import Trial

COLUMNS = "participant", "position", "malfunction", "arm", "repeat", "opened", "seconds", "score"


class Opening(Record):
    time: datetime
    elapsed: float
    """On the clock of the trial's ledger."""


class Participant(Record):
    format: int = FORMAT
    name: str
    token: str
    """The secret part of the link."""
    practice: str
    """The handle of the practice trial, which is in no score."""
    jobs: list[Job]
    consent: str = ""
    """The text that was agreed to, at the first opening."""
    openings: tuple[Opening, ...] = ()
    """Of the practice trial, and then of each job."""

    def having_opened(self, trial: "Trial", consent: str) -> Self:
        openings = (*self.openings, Opening(time=datetime.now(UTC), elapsed=trial.elapsed()))
        return self.model_copy(update={"consent": self.consent or consent, "openings": openings})


def williams_square(n: int, mirrored: bool = False) -> list[list[int]]:
    """`n` orders of `range(n)`, in which each number takes each place once (Williams, 1949).

    For even `n` each also follows each other once. For odd `n` it does so twice, over a square and
    its mirror image.
    """
    first = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(n)]
    rows = [[(number + shift) % n for number in first] for shift in range(n)]
    return [row[::-1] for row in rows] if mirrored else rows


def orders(jobs: Sequence[Job], most: int, seed: int) -> Iterator[list[Job]]:
    """The jobs, shared out into lists of at most `most` that hold no instance twice.

    A repeat's instances are split into blocks, and a block takes one person for each arm. They all
    meet its instances in one order, so the trials that lift pairs come after equal practice.
    """
    for repeat in sorted({job.repeat for job in jobs}):
        grid = {(job.spec.malfunction, job.arm): job for job in jobs if job.repeat == repeat}
        instances, arms = (sorted(set(names)) for names in zip(*grid, strict=True))
        random.Random(f"{seed} {repeat}").shuffle(instances)
        blocks = math.ceil(len(instances) / most)
        for block in range(blocks):
            for row in williams_square(len(arms), mirrored=(repeat * blocks + block) % 2 == 1):
                cells = zip(instances[block::blocks], itertools.cycle(arms[i] for i in row))
                if order := [grid[cell] for cell in cells if cell in grid]:
                    yield order


def participants(folder: StudyFolder) -> list[Participant]:
    paths = sorted(folder.people.glob("p[0-9]*.json"))
    return [load(path, Participant, "Restore it from a copy.") for path in paths]


def save(participant: Participant, folder: StudyFolder) -> None:
    path = folder.people / f"{participant.name}.json"
    write_atomically(path, participant.model_dump_json(indent=1))


def records_of(participant: Participant, folder: StudyFolder) -> list[TrialRecord]:
    records = [folder.read(job) for job in participant.jobs]
    if lacking := [record for record in records if not record.handle]:
        raise InputError(
            f"A trial of {participant.name} could not be started. {lacking[0].score().error} "
            f"To try again: evalxrl run {folder.path}"
        )
    return records


def enroll(study: Study, folder: StudyFolder) -> list[Participant]:
    """Everybody, with new participants for the trials that nobody has yet. The caller has claimed
    `folder`."""
    from evalxrl.harness.trial import Trial

    enrolled, plan = participants(folder), study.plan
    taken = {job.name for participant in enrolled for job in participant.jobs}
    free = [job for job in folder.unfinished(plan) if job.coder == PEOPLE and job.name not in taken]
    numbers = itertools.count(max((int(each.name[1:]) for each in enrolled), default=0) + 1)
    # All are made before any is saved, so that Ctrl+C leaves no Latin square half given out.
    new = [
        Participant(
            name=f"p{next(numbers):03}",
            token=secrets.token_hex(16),
            practice=Trial.start(_practice(study, jobs[0].spec)).handle,
            jobs=jobs,
        )
        for jobs in orders(free, study.people.trials, plan.seed)
    ]
    folder.people.mkdir(mode=0o700, exist_ok=True)
    for participant in new:
        save(participant, folder)
    return [*enrolled, *new]


def _practice(study: Study, like: TrialSpec) -> TrialSpec:
    """The same for everybody: an instance outside the study, with every method of the study."""
    plan = study.plan
    used = [entry.id for entry in plan.malfunctions]
    spare = (f"{used[0].partition('/')[0]}/frozen-{number}" for number in itertools.count(1))
    arms = [get_arm(label.partition(CONDITION)[0]) for label in plan.arms]
    methods = {method for arm in arms for method in arm.granted}
    calls = max(plan.budgets.explain, len(methods))
    changes = {
        **plan.terms(""),
        "malfunction": study.people.practice or next(name for name in spare if name not in used),
        "arm": "+".join(sorted(methods)) or NONE.id,
        "budgets": plan.budgets.model_copy(update={"explain": calls}),
        "seed": plan.seed,
    }
    return like.model_copy(update=changes)


def write_people(folder: StudyFolder) -> None:
    """`people.csv`, if the study has any: a row for each trial, with its place in their order."""
    rows = []
    for participant in participants(folder):
        trials = itertools.zip_longest(map(folder.read, participant.jobs), participant.openings[1:])
        for position, (record, opening) in enumerate(trials, 1):
            job, is_timed = record.job, opening and record.ledger
            opened = opening.time.isoformat(timespec="seconds") if opening else None
            seconds = round(record.ledger[-1].elapsed - opening.elapsed, 1) if is_timed else None
            trial = job.spec.malfunction, job.arm, job.repeat
            rows.append((participant.name, position, *trial, opened, seconds, record.score().score))
    if rows:
        write_outputs({folder.path / "people.csv": table_text(COLUMNS, rows)}, OUTPUT)
