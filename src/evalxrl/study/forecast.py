"""What a study will take and what it can find, before any of it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from loky import cpu_count

from evalxrl.coders.external import is_external
from evalxrl.coders.registry import is_model
from evalxrl.study.folder import Study, StudyFolder
from evalxrl.study.plan import Job, Plan
from evalxrl.study.statistics.grid import default_baseline
from evalxrl.study.statistics.power import Design, detectable_frozen_lift

# A typical trial, for want of measured ones. The real figures depend on the model above all.
TURNS, SECONDS_A_TURN = 25, 10
FIRST_PROMPT, REPLY, RESULT = 3000, 500, 1000
"""Tokens."""


@dataclass(frozen=True)
class Forecast:
    to_run: int
    seconds: float
    """On the clock, without the time of outside coders."""
    tokens: int
    dollars: float | None
    """None if a model has no known price."""
    most_tokens: int
    most_dollars: float | None
    """What the caps allow. None if there is no cap on money."""
    measured_on: int
    """Finished trials behind the estimates. A coder with none is assumed to be typical."""
    detectable_lift: float | None
    frozen: bool
    """Whether that assumes the spread of the published ranking, or else all-or-nothing scores."""


@dataclass(frozen=True)
class Outlay:
    """Of one trial."""

    seconds: float
    computing: float
    tokens: float = 0
    dollars: float | None = 0


def forecast(study: Study, folder: StudyFolder, jobs: int) -> Forecast:
    plan, left = study.plan, list[Job]()
    done: dict[str, list[Outlay]] = {coder: [] for coder in plan.coders}
    for job in plan.jobs():
        if (attempt := (record := folder.read(job)).attempt) is None:
            left.append(job)
        elif not is_external(job.coder):
            computing = _computing(job) if is_model(job.coder) else record.seconds
            bill = attempt.bill
            done[job.coder].append(Outlay(record.seconds, computing, bill.tokens, bill.dollars))
    measured = {coder: _mean(outlays) for coder, outlays in done.items() if outlays}
    paid = [job for job in left if is_model(job.coder)]
    lengths = {(job.coder, _turns(job)) for job in paid}
    typical = {each: _typical_bill(study, *each) for each in lengths}
    outlays = [measured.get(job.coder) or _assumed(job, typical) for job in left]
    waiting = sum(each.seconds for each in outlays) / max(min(jobs, len(left)), 1)
    spent_tokens, spent_dollars = folder.journal(study.caps).total()
    limits, caps = plan.limits, study.caps
    return Forecast(
        to_run=len(left),
        seconds=max(waiting, sum(each.computing for each in outlays) / min(jobs, cpu_count())),
        tokens=round(sum(each.tokens for each in outlays)),
        dollars=_total([each.dollars for each in outlays]),
        most_tokens=int(_most(limits.tokens, len(paid), caps.tokens, spent_tokens) or 0),
        most_dollars=_most(limits.dollars, len(paid), caps.dollars, spent_dollars),
        measured_on=sum(map(len, done.values())),
        detectable_lift=_detectable_lift(plan),
        frozen="frozen" in plan.access,
    )


def _detectable_lift(plan: Plan) -> float | None:
    methods = len(plan.arms) - 1 if default_baseline(plan.arms) in plan.arms else 0
    if "frozen" in plan.access:
        return detectable_frozen_lift(len(plan.malfunctions), methods)
    return Design(len(plan.malfunctions), plan.repeats, methods).detectable_lift()


def _turns(job: Job) -> int:
    """A frozen trial has only its calls of `explain`, its submission, and one refusal to spare."""
    turns = job.spec.budgets.explain + 2 if job.spec.access == "frozen" else TURNS
    return min(turns, job.limits.turns)


def _most(each: float | None, trials: int, cap: float | None, spent: float) -> float | None:
    """What a limit on `each` trial and the study's `cap` still allow. None if neither is set."""
    bounds = [] if each is None and trials else [(each or 0) * trials]
    return min(bounds if cap is None else [*bounds, max(cap - spent, 0)], default=None)


def _total(dollars: Sequence[float | None]) -> float | None:
    return None if None in dollars else sum(filter(None, dollars))


def _mean(outlays: Sequence[Outlay]) -> Outlay:
    dollars = _total([each.dollars for each in outlays])
    return Outlay(
        fmean(each.seconds for each in outlays),
        fmean(each.computing for each in outlays),
        fmean(each.tokens for each in outlays),
        None if dollars is None else dollars / len(outlays),
    )


def _assumed(job: Job, typical: dict[tuple[str, int], tuple[int, float | None]]) -> Outlay:
    computing, turns = _computing(job), _turns(job)
    if not is_model(job.coder):
        return Outlay(computing, computing)
    return Outlay(computing + turns * SECONDS_A_TURN, computing, *typical[job.coder, turns])


def _computing(job: Job) -> float:
    """The coder's trainings and the judge's. Arms share those of the broken and clean projects."""
    from evalxrl.worlds.catalogue import get_malfunction

    world = get_malfunction(job.spec.malfunction).world
    runs = (
        1 + world.training_seeds + (job.spec.budgets.evaluate if job.spec.access == "open" else 2)
    )
    return runs * world.seconds


def _typical_bill(study: Study, coder: str, turns: int) -> tuple[int, float | None]:
    """Each request finds the one before it in the provider's cache."""
    from pydantic_ai.usage import RequestUsage

    from evalxrl.llm.prices import price
    from evalxrl.llm.providers import listing

    model, limits = listing(coder), study.plan.limits
    prompts = [FIRST_PROMPT + turn * (REPLY + RESULT) for turn in range(turns)]
    requests = [
        RequestUsage(
            input_tokens=prompt,
            cache_read_tokens=cached,
            cache_write_tokens=prompt - cached,
            output_tokens=REPLY,
        )
        for cached, prompt in zip([0, *prompts], prompts, strict=False)
    ]
    dollars = _total([price(model, request) for request in requests])
    tokens = min(sum(request.total_tokens for request in requests), limits.tokens)
    return tokens, dollars and min(dollars, limits.dollars or dollars)
