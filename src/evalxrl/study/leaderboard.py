"""Checking the entries of a leaderboard against their protocols and their own records."""

import re
from dataclasses import dataclass
from pathlib import Path

from evalxrl.core.errors import InputError, UnavailableError, unknown
from evalxrl.core.pool import Progress
from evalxrl.study.folder import StudyFolder, changes
from evalxrl.study.plan import Plan, make_plan
from evalxrl.study.rescoring import agree, rescore_study
from evalxrl.study.results import load_results
from evalxrl.study.scores import CONDITION, Score, read_scores
from evalxrl.study.settings import SHIPPED, load_settings
from evalxrl.study.statistics.analysis import analyse
from evalxrl.study.statistics.arms import Kind
from evalxrl.study.statistics.grid import default_baseline
from evalxrl.study.statistics.intervals import Estimate

PINNED = {"malfunctions", "access", "repeats", "seed", "budgets", "readme", "images"}
"""The settings that a protocol fixes. An entry chooses its coders and arms."""


@dataclass(frozen=True)
class Standing:
    """One arm of one entry."""

    protocol: str
    coder: str
    access: str
    entry: str
    arm: str
    kind: Kind
    score: Estimate
    baseline: str
    lift: Estimate | None
    """Over the entry's own trials of the protocol's baseline."""
    credits: dict[str, Estimate]
    unenforced: bool


@dataclass(frozen=True)
class Leaderboard:
    standings: list[Standing]
    """By protocol and coder, with the best score first."""
    refused: dict[str, str]
    """The reason, by entry."""


def verify_entries(root: Path, sandbox: str, jobs: int, progress: Progress) -> Leaderboard:
    """Each study under `root` is an entry, for the protocol that its parent folder names."""
    if not (paths := sorted(each.parent for each in root.rglob("study.json"))):
        raise InputError(f"{root} has no entry. Put a study's folder in {root}/PROTOCOL/NAME.")
    standings: dict[tuple, Standing] = {}
    refused = {}
    # Smallest first, so that copied trials are credited to the entry that they were copied from.
    for path in sorted(paths, key=lambda path: len(list(path.glob("trials/*")))):
        try:
            protocol = _protocol(name := path.resolve().parent.name, root)
            scores = _verified(StudyFolder(path), protocol, sandbox, jobs, progress)
            # An entry that extends another holds copies of its trials, which are listed once.
            for results, standing in _standings(name, path.name, protocol, scores).items():
                standings.setdefault(results, standing)
        except UnavailableError:
            raise
        except InputError as error:
            refused[path.relative_to(root).as_posix()] = str(error)
    order = sorted(standings.values(), key=lambda s: -(s.score.mean or 0))
    return Leaderboard(sorted(order, key=lambda s: (s.protocol, s.coder, s.access)), refused)


def _protocol(name: str, root: Path) -> Plan:
    """A study file named `NAME-vN`: one of ours, or else one in `root`."""
    files = (*root.glob("*.toml"), *SHIPPED.glob("*.toml"))
    known = {path.stem: path for path in files if re.search(r"-v\d+$", path.stem)}
    if name not in known:
        problem = unknown("protocol", name, known)
        raise InputError(f"Its parent folder must be named after its protocol. {problem}")
    return make_plan(load_settings(known[name], {"coder": "noop"}))


def _verified(
    folder: StudyFolder, protocol: Plan, sandbox: str, jobs: int, progress: Progress
) -> list[Score]:
    plan = folder.study().plan
    if found := changes(protocol.model_dump(include=PINNED), plan.model_dump(include=PINNED)):
        raise InputError(f"It does not follow its protocol, where {'; '.join(found)}.")
    if varied := [arm for arm in plan.arms if CONDITION in arm]:
        raise InputError(f"The arm {varied[0]!r} is under a condition, which no protocol allows.")
    scores = load_results(folder.path).scores
    if missing := sum(score.raw is None for score in scores):
        raise InputError(f"{missing} of its trials have no score. `evalxrl run` finishes it.")
    for job in plan.jobs():
        calls = sum(call.tool == "explain" and call.charged for call in folder.read(job).ledger)
        if calls > protocol.budgets.explain:
            raise InputError(f"The trial {job.name} made {calls} explain calls, past its budget.")
    if folder.scores.exists():
        listed = {score.trial: score for score in read_scores(folder.scores)}
        if len(listed) != len(scores) or not all(
            score.trial in listed and agree(score, listed[score.trial]) for score in scores
        ):
            raise InputError("Its scores.csv does not match its records.")
    for each in rescore_study(folder, sandbox, jobs, progress):
        if each.differs:
            was, now = each.before, each.after
            raise InputError(
                f"Judged again, {was.arm} on {was.malfunction} does not match its record, which "
                f"says {was.raw:.4g}. {now.error or f'It scores {now.raw:.4g}, or other credits.'}"
            )
    return scores


def _standings(name: str, entry: str, protocol: Plan, scores: list[Score]) -> dict[tuple, Standing]:
    """By the trials behind each."""
    standings = {}
    for analysis in analyse(scores, default_baseline(protocol.arms)):
        for column, (arm, about) in enumerate(analysis.arms.items()):
            group, lift = (name, analysis.coder, analysis.access), analysis.lift.get(arm)
            standings[*group, arm, analysis.grid.raw[:, column].tobytes()] = Standing(
                *group,
                entry=entry,
                arm=arm,
                kind=about.kind,
                score=about.score,
                baseline=analysis.baseline,
                lift=lift if lift and lift.mean is not None else None,
                credits={kind: means[arm].score for kind, means in analysis.kinds.items()},
                unenforced=analysis.unenforced > 0,
            )
    return standings
