"""Running a study, and reporting on one."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path

from evalxrl.api.results import StudyReport
from evalxrl.core.errors import InputError
from evalxrl.core.pool import Progress
from evalxrl.study.folder import StudyFolder
from evalxrl.study.outside import collect
from evalxrl.study.people import write_people
from evalxrl.study.prepare import prepare
from evalxrl.study.results import load_results
from evalxrl.study.runner import run_trials
from evalxrl.study.scores import write_scores
from evalxrl.study.workers import check_placement, open_workers

Names = str | Sequence[str] | None


def run(
    study: str | Path | None = None,
    *,
    suite: str | None = None,
    malfunctions: Names = None,
    arms: Names = None,
    coder: Names = None,
    access: Names = None,
    repeats: int | None = None,
    seed: int | None = None,
    sandbox: str | None = None,
    budgets: Mapping[str, float] | None = None,
    limits: Mapping[str, float] | None = None,
    sampling: Mapping[str, float | str] | None = None,
    caps: Mapping[str, float] | None = None,
    readme: str | None = None,
    images: bool | None = None,
    narrator: str | None = None,
    people: Mapping[str, str | int] | None = None,
    out: str | Path | None = None,
    wait: float = 0,
    expire: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> StudyReport:
    """Run or resume a study, and write its `scores.csv` and `report.html` into `out`.

    `study` is a TOML file, or the folder of a study to finish. The options from `suite` to
    `people` override the file; what neither gives comes from the default study. `jobs` trials
    run at once: in local processes, on the Dask cluster at `scheduler`, or on an `executor` of this
    machine. `progress` is called with the number of trials done and their total.

    Outside coders get `wait` seconds to submit; `expire` then submits what they began and left.
    The result's `waiting` has the handles that are still open.
    """
    options = {
        "suite": suite,
        "malfunctions": malfunctions,
        "arms": arms,
        "coder": coder,
        "access": access,
        "repeats": repeats,
        "seed": seed,
        "sandbox": sandbox,
        "budgets": budgets,
        "limits": limits,
        "sampling": sampling,
        "caps": caps,
        "readme": readme,
        "images": images,
        "narrator": narrator,
        "people": people,
    }
    if scheduler and executor:
        raise InputError("Give scheduler or executor, not both.")
    prepared, folder = prepare(study, options, out)
    check_placement(prepared.plan, jobs, where := scheduler or executor)
    with folder.claim(prepared):
        (account := folder.journal(prepared.caps)).write_off()
        with open_workers(prepared.plan, account, jobs, where) as workers:
            run_trials(prepared.plan, folder, workers, progress or (lambda *_: None))
        return conclude(folder, wait, expire)


def conclude(folder: StudyFolder, wait: float = 0, expire: bool = False) -> StudyReport:
    """Collect from outside coders, and write the outputs. The caller has claimed `folder`."""
    waiting = tuple(collect(folder.study().plan, folder, wait, expire))
    results = load_results(folder.path)
    write_scores(folder.scores, results.scores)
    write_people(folder)
    return StudyReport(results, waiting=waiting).save(folder.report)


def report(
    source: str | Path,
    *more: str | Path,
    coder: str | None = None,
    access: str | None = None,
    baseline: str | None = None,
) -> StudyReport:
    """Analyse studies' folders, finished or not, and CSV files of scores. Nothing is written.

    Lift is over `baseline`. Unless given, that is `rows` if present, and otherwise `none`.
    """
    paths = map(Path, (source, *more))
    return StudyReport(load_results(*paths, coder=coder, access=access, baseline=baseline))
