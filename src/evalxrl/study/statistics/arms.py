"""What each arm scored and spent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, mode
from typing import Literal

from evalxrl.core.errors import InputError
from evalxrl.harness.records import REPAIRED
from evalxrl.methods.registry import get_arm
from evalxrl.study.scores import CONDITION, Score
from evalxrl.study.statistics.grid import Grid
from evalxrl.study.statistics.intervals import Estimate, clustered_mean

Kind = Literal["control", "published", "adapted", "own", "installed", "other"]


@dataclass(frozen=True)
class ArmSummary:
    kind: Kind
    package: str
    """Where the methods of an `installed` arm come from."""
    score: Estimate
    trials: int
    """With a score."""
    missing: int
    failed: int
    """Scored, with a submission that crashed, hung or broke a rule."""
    bypass: int
    uptake: float | None
    """The share of trials that called `explain`."""
    unexplained: int
    """Trials that called it and never got an explanation."""
    explain_error: str
    """The commonest reason for that."""
    tokens: float | None
    dollars: float | None
    patch_lines: float | None
    """The median, among the trials that scored 0.9."""


def arm_kind(name: str) -> tuple[Kind, str]:
    """With its package. `own` has a method with no paper, and `other` is not installed here."""
    try:
        methods = get_arm(name.partition(CONDITION)[0]).methods
    except InputError:
        return "other", ""
    if not methods:
        return "control", ""
    packages = {method.origin.distribution for method in methods if method.origin} - {"evalxrl"}
    if packages:
        return "installed", " and ".join(sorted(packages))
    if not all(method.published for method in methods):
        return "own", ""
    return "adapted" if any(method.adaptation for method in methods) else "published", ""


def summarise_arm(arm: str, grid: Grid, scores: Sequence[Score]) -> ArmSummary:
    """`scores` are this arm's."""
    (kind, package), scored = arm_kind(arm), [s for s in scores if s.raw is not None]
    calls = _known(s.explain_calls for s in scored)
    bills = _known(s.dollars for s in scores)
    tokens = _known(s.tokens for s in scores)
    patches = _known(s.patch_lines for s in scored if (s.score or 0) >= REPAIRED)
    errors = [s.explain_error for s in scored if s.explain_error]
    return ArmSummary(
        kind=kind,
        package=package,
        score=clustered_mean(grid.means(arm), bounds=(0, 1)),
        trials=len(scored),
        missing=len(scores) - len(scored),
        failed=sum(s.status not in ("", "ok") for s in scored),
        bypass=sum(s.bypass for s in scored),
        uptake=fmean(count > 0 for count in calls) if calls and kind != "control" else None,
        unexplained=len(errors),
        explain_error=mode(errors) if errors else "",
        tokens=sum(tokens) if tokens else None,
        dollars=sum(bills) if bills else None,
        patch_lines=median(patches) if patches else None,
    )


def _known(values: Iterable[float | None]) -> list[float]:
    return [value for value in values if value is not None]
