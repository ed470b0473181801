"""Two policies, or two environments, on paired seeds."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.witness import FIRST_SIDE, OTHER_SIDE
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.check import Rerun
from evalxrl.diagnosis.compare import environments, policies, tables
from evalxrl.diagnosis.paired import Change
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.result import Result, Runner


class Comparison(Result):
    change: Change
    """Of the objective if there is one, or else of the return: from the first side to the other."""
    measure: str
    covered: str = ""
    """On what the sides were compared."""

    @property
    def opening(self) -> str:
        return f"From the first side to the other, {self.measure} goes {self.change}."

    @property
    def details(self) -> list[str]:
        return [f"The sides were compared {self.covered}."]


def compare(request: Request) -> Comparison:
    has_other_env = request.other_env is not None or request.other_env_kwargs is not None
    has_other_policy = request.other_policy is not None or request.other_normalizer is not None
    if request.env is None or not (has_other_env or has_other_policy):
        raise InputError("Give --env, and --other-env or --other-policy.")
    if has_other_policy and request.policy is None:
        raise InputError("Give --policy too: it is the first side's.")
    first, other = _sides(request)
    first.require_objective({*first.baseline.signals, *first.random.signals})
    change = Change.of(first.scores(first.baseline), other.scores(other.baseline))
    measure = first.measure + " of random play" * (not first.has_policy)
    result = Comparison(change=change, measure=measure)
    result.covered = f"on {change.episodes} episodes of random play"
    result.covered += " and as many of the first policy" * first.has_policy
    with Runner(result, request, lambda _: None) as runner:
        found = list(environments.divergence(first, other)) if has_other_env else []
        if has_other_env and all(each.kind == "divergence" for each in found):
            try:
                found[:0] = tables.divergence(first, other)
                result.covered += ", and on every transition from the states that both can reach"
            except UnavailableError as error:
                result.skipped["the transition tables"] = str(error)
        if has_other_policy and first.has_policy:
            normalizers = request.normalizer, request.other_normalizer
            found += policies.divergence(first, other, normalizers)
        if change.low > 0 and first.has_policy:  # After a fix, the two sides are meant to differ.
            found = [each.model_copy(update={"severity": "note"}) for each in found]
        for each in _return_change(first, other, change) if first.has_policy else ():
            # What it costs makes the cause an error, which then ranks before its effect.
            if each.severity == "error":
                found = [
                    f.model_copy(update={"severity": "error"}) if f.is_alarm else f for f in found
                ]
            found.append(each)
        runner.keep(each.with_witness(test=COMPARE.name) for each in found)
    return result


def _sides(request: Request) -> tuple[Case, Case]:
    """One policy cannot read observations of two sizes, so random play then stands in for it."""
    requests = [request, request.other_side()]
    loaded = [request.environment()]
    try:
        loaded.append(requests[1].environment())
    except InputError as error:
        words = str(error).replace("--env-kwargs", "--other-env-kwargs")
        raise type(error)(f"On the other side: {words}") from error
    a, b = (getattr(each.actions, "sizes", len(each.actions.names)) for each in loaded)
    if a != b:
        raise InputError(
            f"The environments' actions differ in shape: {a} and {b}. Wrap one so that they match."
        )
    if len({len(each.features.names) for each in loaded}) > 1:
        requests = [replace(each, policy=None, normalizer=None) for each in requests]
    first, other = map(Case.load, requests)
    first.episodes = other.episodes = min(first.episodes, first.batch_limit, other.batch_limit)
    return first, other


def _return_change(first: Case, other: Case, change: Change) -> Iterator[Finding]:
    if change.low <= 0 <= change.high:
        return
    row = int(abs(first.scores(first.baseline) - other.scores(other.baseline)).argmax())
    sides, kind = ((FIRST_SIDE, first), (OTHER_SIDE, other)), "return-change"
    runs = [case.recorded(label, case.baseline, row) for label, case in sides]
    if change.low > 0:
        message, step = f"The other side does better: {first.measure} goes {change}.", "Keep it."
        yield finding(kind, "note", message, step, runs, **asdict(change))
        return
    message = f"The other side does worse: {first.measure} goes {change}."
    step = "Start from the first divergence."
    severity: Severity = "warning" if first.share(change) < 0.1 else "error"
    yield finding(kind, severity, message, step, runs, **asdict(change))


COMPARE = Rerun(
    "compare", lambda request: compare(request).findings, lambda replay: replay.request_with_policy
)
