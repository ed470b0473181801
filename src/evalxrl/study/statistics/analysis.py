"""Every statistic of a study. Coders and access levels are analysed apart, never pooled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

from evalxrl.methods.controls import NONE
from evalxrl.study.scores import Score
from evalxrl.study.statistics.arms import ArmSummary, summarise_arm
from evalxrl.study.statistics.ceiling import Ceiling, measure_ceiling
from evalxrl.study.statistics.cost import Curve, RepairCost, repair_costs, scores_by_budget
from evalxrl.study.statistics.credit import Credit, shapley_credits
from evalxrl.study.statistics.grid import Grid, default_baseline
from evalxrl.study.statistics.harm import Harm, find_harm
from evalxrl.study.statistics.interaction import Interaction, measure_interaction
from evalxrl.study.statistics.intervals import Estimate
from evalxrl.study.statistics.kinds import credit_grids, harm_by_kind, interaction_by_kind
from evalxrl.study.statistics.lift import Lift, ablations, lifts, lifts_without_each_world, pairwise
from evalxrl.study.statistics.profiles import (
    Clustering,
    Mean,
    arm_means,
    by_family,
    cluster,
    planted_minus_grown,
)

Key = TypeVar("Key")


@dataclass(frozen=True)
class Analysis:
    """One coder at one access level."""

    coder: str
    access: str
    baseline: str
    trials: int
    """With a score."""
    missing: int
    unpaired: int
    """Scored trials that the baseline has no trial for, on the same malfunction and seed."""
    bypass: int
    arms: dict[str, ArmSummary]
    lift: dict[str, Lift]
    pairwise: dict[str, dict[str, Lift]]
    lift_without_bypass: dict[str, Lift]
    lift_without_world: dict[str, dict[str, Estimate]]
    h1: Interaction
    h2: Ceiling
    h3: Harm
    ablations: dict[str, Lift]
    credit: tuple[Credit, ...]
    families: dict[str, dict[str, Mean]]
    planted_minus_grown: dict[str, Mean]
    kinds: dict[str, dict[str, Mean]]
    """By kind of fault, then by arm, with credits in place of scores."""
    clustering: Clustering
    cost_to_repair: dict[str, dict[str, RepairCost]]
    score_by_budget: dict[str, Curve]
    unenforced: int
    """Trials whose coder could have reached the host."""
    headroom: float | None
    """One minus the mean score of `none`: the most that any method could add."""
    floor: float | None
    """The mean, over malfunctions, of what a policy that learned nothing scores."""
    floors: dict[str, float]
    errors: dict[str, int]
    """Why trials are missing, and how many for each reason. The commonest comes first."""
    models: list[str]
    """The ids that the coder's server returned."""
    methods: list[str]
    """The arms that are not controls."""
    grid: Grid
    credit_grids: dict[str, Grid]
    """By kind of fault."""

    @property
    def frozen(self) -> bool:
        return self.access == "frozen" or bool(self.kinds)


def group_by(scores: Iterable[Score], key: Callable[[Score], Key]) -> dict[Key, list[Score]]:
    groups: dict[Any, list[Score]] = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return dict(sorted(groups.items()))


def analyse(scores: Iterable[Score], baseline: str | None = None) -> list[Analysis]:
    groups = group_by(scores, lambda s: (s.coder, s.access))
    return [_analyse_group(*key, group, baseline) for key, group in groups.items()]


def _analyse_group(
    coder: str, access: str, scores: Sequence[Score], baseline: str | None
) -> Analysis:
    by_arm = group_by(scores, lambda s: s.arm)
    baseline = baseline or default_baseline(by_arm)
    grid, credits = Grid.of(scores, baseline), credit_grids(scores, baseline)
    pairs, families = {s.pair for s in by_arm.get(baseline, scores)}, by_family(grid)
    arms = {arm: summarise_arm(arm, grid, by_arm[arm]) for arm in grid.arms}
    methods = [arm for arm, summary in arms.items() if summary.kind != "control"]
    unaided = arms[NONE.id].score.mean if NONE.id in arms else None
    floors = {
        malfunction: fmean(values)
        for malfunction, group in group_by(scores, lambda s: s.malfunction).items()
        if (values := [s.floor for s in group if s.floor is not None])
    }
    return Analysis(
        coder=coder,
        access=access,
        baseline=baseline,
        trials=sum(arm.trials for arm in arms.values()),
        missing=sum(arm.missing for arm in arms.values()),
        unpaired=sum(s.raw is not None and s.pair not in pairs for s in scores),
        bypass=sum(arm.bypass for arm in arms.values()),
        arms=arms,
        lift=lifts(grid),
        pairwise=pairwise(grid),
        lift_without_bypass=lifts(grid.without_bypass()),
        lift_without_world=lifts_without_each_world(grid),
        h1=interaction_by_kind(credits, methods) if credits else measure_interaction(grid, methods),
        h2=measure_ceiling(grid),
        h3=harm_by_kind(grid, credits, methods) if credits else find_harm(grid, methods),
        ablations=ablations(grid),
        credit=shapley_credits(grid),
        families=families,
        planted_minus_grown=planted_minus_grown(families),
        kinds={kind: arm_means(each) for kind, each in credits.items()},
        clustering=cluster(grid),
        cost_to_repair=repair_costs(scores, baseline),
        score_by_budget=scores_by_budget(scores, grid),
        unenforced=sum(s.isolation == "unenforced" for s in scores),
        headroom=None if unaided is None else 1 - unaided,
        floor=fmean(floors.values()) if floors else None,
        floors=floors,
        errors=dict(Counter(sorted(s.error for s in scores if s.error)).most_common()),
        models=sorted({model for s in scores for model in s.model.split()}),
        methods=methods,
        grid=grid,
        credit_grids=credits,
    )
