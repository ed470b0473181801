"""Scores and their analysis, from the folders of studies or from CSV files alone."""

from collections import ChainMap
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from evalxrl.core.errors import InputError, unknown
from evalxrl.study.folder import StudyFolder
from evalxrl.study.provenance import require_one_version
from evalxrl.study.scores import Score, read_scores
from evalxrl.study.spending import Caps
from evalxrl.study.statistics.agreement import Agreement, agreements
from evalxrl.study.statistics.analysis import Analysis, analyse


@dataclass(frozen=True)
class Results:
    title: str
    scores: list[Score]
    analyses: list[Analysis]
    folders: list[StudyFolder]
    """The inputs that are studies."""
    homes: dict[tuple, StudyFolder | None]
    """For each `Score.trial`, where its record is. None if there is only the score."""
    repeated: int
    """Scores that were left out because an earlier input has the same trial."""

    @cached_property
    def agreements(self) -> list[Agreement]:
        return agreements(self.analyses)

    @property
    def bill(self) -> dict[str, float] | None:
        """All that the study has spent, with the trials that a kill cut short, if counted."""
        if not self.folders:
            return None
        # A study that was copied and extended holds its original's tickets too.
        charges = ChainMap(*(folder.journal(Caps()).charges() for folder in self.folders)).values()
        if not charges and all(score.tokens is None for score in self.scores):
            return None
        return {
            "tokens": sum(each[0] for each in charges),
            "dollars": sum(each[1] for each in charges),
        }


def load_results(
    *sources: Path, coder: str | None = None, access: str | None = None, baseline: str | None = None
) -> Results:
    titles, inputs, folders = zip(*map(_read, sources), strict=True)
    trials: dict[tuple, Score] = {}
    homes, repeated = {}, 0
    for each, folder in zip(inputs, folders, strict=True):
        for score in each:
            earlier = trials.get(score.trial)
            if earlier is None or earlier.raw is None:
                trials[score.trial], homes[score.trial] = score, folder
            elif score.raw is not None:
                repeated += 1
    scores = _select(list(trials.values()), coder, access)
    require_one_version(_select([*chain(*inputs)], coder, access))
    if baseline is not None and baseline not in (arms := {score.arm for score in scores}):
        raise unknown("baseline", baseline, arms)
    title, studies = " and ".join(dict.fromkeys(titles)), filter(None, folders)
    unique = {folder.path.resolve(): folder for folder in studies}
    return Results(title, scores, analyse(scores, baseline), list(unique.values()), homes, repeated)


def _read(source: Path) -> tuple[str, list[Score], StudyFolder | None]:
    folder = StudyFolder(source)
    if source.is_dir() and folder.manifest.exists():
        return (study := folder.study()).title, folder.read_scores(study.plan), folder
    if source.is_dir() and not folder.scores.exists():
        raise InputError(f"{source} holds neither a study nor a scores.csv. Make one: evalxrl run")
    path = folder.scores if source.is_dir() else source
    return path.name, read_scores(path), None


def _select(scores: list[Score], coder: str | None, access: str | None) -> list[Score]:
    for column, wanted in ("coder", coder), ("access", access):
        if wanted is not None:
            known = {getattr(score, column) for score in scores}
            if wanted not in known:
                raise unknown(column, wanted, known - {""})
            scores = [score for score in scores if getattr(score, column) == wanted]
    return scores
