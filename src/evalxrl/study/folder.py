"""A study on disk. Only the runner that holds the lock writes trials, each file in one step."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from evalxrl.core.errors import InputError
from evalxrl.core.files import WRITTEN, note_written, require_replaceable, write_atomically
from evalxrl.harness.records import Record
from evalxrl.study.plan import FORMAT, Job, Plan
from evalxrl.study.records import TrialRecord
from evalxrl.study.scores import OUTPUT, Score
from evalxrl.study.settings import People
from evalxrl.study.spending import Caps, Journal

Model = TypeVar("Model", bound=BaseModel)


class Study(Record):
    format: int = FORMAT
    title: str
    plan: Plan
    caps: Caps = Caps()
    people: People = People()


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "study.json"
        self.scores = path / "scores.csv"
        self.report = path / "report.html"
        self.extract = path / "report-extract.html"
        self.rescored = path / "rescored.csv"
        self.handles = path / "handles.txt"
        self.people = path / "people"

    def journal(self, caps: Caps) -> Journal:
        return Journal(self.path / "spending.jsonl", caps)

    def record_path(self, job: Job) -> Path:
        return self.path / "trials" / f"{job.name}.json"

    def study(self) -> Study:
        return load(self.manifest, Study, "Restore it, or start again in another folder.")

    def read(self, job: Job) -> TrialRecord:
        """A trial that has not run has an empty record."""
        path = self.record_path(job)
        if not path.exists():
            return TrialRecord(job=job)
        remedy = "Move it away, and that trial will run again."
        record = load(path, TrialRecord, remedy)
        if record.job != job:
            raise InputError(f"{path} is from a study with other settings. {remedy}")
        return record

    def read_scores(self, plan: Plan) -> list[Score]:
        return [self.read(job).score() for job in plan.jobs()]

    def unfinished(self, plan: Plan) -> list[Job]:
        """The trials with no score: not yet run, or missing."""
        return [job for job in plan.jobs() if self.read(job).attempt is None]

    def write(self, record: TrialRecord) -> None:
        # The standard encoder escapes the lone surrogates that a model or a shell can produce.
        text = json.dumps(record.model_dump(), indent=1)
        write_atomically(self.record_path(record.job), text)

    @contextmanager
    def claim(self, study: Study) -> Iterator[None]:
        """Start `study` here or resume it. The system frees the lock however its holder ends."""
        self.check(study.plan)
        lock = FileLock(self.path / ".lock")
        try:
            (self.path / "trials").mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout as error:
            raise InputError(
                f"Another runner is working in {self.path}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from error
        try:
            self.check(study.plan)  # Another runner may have come and gone since the first check.
            self.adopt_outputs()
            require_replaceable([self.scores, self.report], OUTPUT)
            write_atomically(self.manifest, study.model_dump_json(indent=1))
            yield
        finally:
            lock.release()

    def adopt_outputs(self) -> None:
        """A study of an earlier release, or a copy without hidden files, has no list of them."""
        if self.manifest.exists() and not (self.path / WRITTEN).exists():
            for path in filter(
                Path.is_file, (self.scores, self.report, self.extract, self.rescored)
            ):
                note_written(path, path.read_bytes(), OUTPUT)

    def check(self, plan: Plan) -> None:
        """Refuse a folder that holds other results than those of `plan`, or of a part of it."""
        if not self.manifest.exists():
            outputs = self.scores, self.report, self.handles
            if taken := [path.name for path in outputs if path.exists()]:
                raise InputError(
                    f"{self.path} has a {taken[0]} but no study.json. Choose another --out."
                )
        elif found := changes(_extended(self.study().plan, plan), plan.model_dump()):
            raise InputError(
                f"{self.path} holds a study with other settings: {'; '.join(found)}. "
                f"Choose another --out, or finish that study with: evalxrl run {self.path} "
                "(which also takes --arms to add, and more --repeats)"
            )


def load(path: Path, model: type[Model], remedy: str) -> Model:
    try:
        document = json.loads(path.read_bytes())
        found = document.get("format", FORMAT) if isinstance(document, dict) else FORMAT
        if found == FORMAT:
            return model.model_validate(document)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged. {remedy}") from error
    raise InputError(
        f"{path} has format {found!r}, and this evalxrl reads format {FORMAT}. "
        "Use the version that wrote it."
    )


def _extended(old: Plan, new: Plan) -> dict[str, Any]:
    """`old` with the arms, conditions and repeats that `new` adds. They change no trial."""
    more = {
        "arms": sorted({*old.arms, *new.arms}),
        "conditions": new.conditions | old.conditions,
        "repeats": max(old.repeats, new.repeats),
    }
    return old.model_copy(update=more).model_dump()


def changes(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> list[str]:
    found = []
    for name, was in old.items():
        now = new[name]
        if isinstance(was, dict) and was.keys() == now.keys():
            found += changes(was, now, f"{prefix}{name}.")
        elif was != now:
            found.append(f"{prefix}{name} was {_brief(was)} and is now {_brief(now)}")
    return found


def _brief(value: Any) -> str:
    if not isinstance(value, list | dict):
        return str(value)
    names = [f"{v['id']} v{v['version']}" if isinstance(v, dict) else v for v in value]
    return f"[{', '.join(names)}]"
