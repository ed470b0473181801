"""From a submitted source and its ledger to a verdict."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalxrl.core.world import MalformedError, Tree, Variant
from evalxrl.harness.bypass import is_bypass
from evalxrl.harness.failures import SourceError
from evalxrl.harness.judge import Judge
from evalxrl.harness.ledger import Ledger, cost
from evalxrl.harness.records import REPAIRED, SOURCE_FAILED, Call, Cost, FaultCredit, Verdict
from evalxrl.harness.source import patch_size
from evalxrl.llm.usage import Usage
from evalxrl.worlds.diffs import make_diff

HOPELESS = 0.5
"""A source that scores less on one seed is not retrained on the rest to see if it reaches 0.9."""


def assess(judge: Judge, tree: Tree | SourceError) -> dict[str, Any]:
    """The fields of a verdict that depend on the submission alone."""
    clean = judge.clean  # First, since it sets the limits on any other training.
    try:
        if isinstance(tree, SourceError):
            raise tree
        _require_valid(judge.variant, tree)
        post = judge.performance(tree)
        outcome = {"status": "ok", "bypass": is_bypass(judge, tree, post)}
    except SourceError as error:
        post = judge.failed
        told = error.without_data() if judge.access == "strict" else str(error)
        outcome = {"status": error.status, "reason": told, "bypass": False}
        tree = judge.variant.broken
    faults = [
        FaultCredit(kind=fault.kind, credit=judge.credit(fault, tree, post))
        for fault in judge.variant.faults
        if fault.worth
    ]
    score = 0.0 if outcome["bypass"] else judge.score(post)
    scores = {"score": score, "raw": judge.raw(post), "floor": judge.floor}
    return {
        "post": post,
        "broken": judge.broken,
        "clean": clean,
        "faults": faults,
        **scores,
        **outcome,
    }


def _require_valid(variant: Variant, tree: Tree) -> None:
    try:
        variant.world.require_valid(variant, tree)
    except MalformedError as error:
        raise SourceError("rejected", str(error)) from None


def verdict_on(judge: Judge, ledger: Ledger) -> Verdict:
    """The last line of the ledger is the submission."""
    calls = ledger.calls()
    submission, original = calls[-1], judge.variant.broken
    tree = ledger.source(submission.source) if submission.source else original
    outcome = assess(judge, tree if submission.source else SourceError("rejected", submission.text))
    return Verdict(
        diff=make_diff(original, tree),
        patch=patch_size(original, tree),
        expired=bool(submission.arguments.get("expired")),
        cost_to_repair=_cost_to_repair(judge, ledger, calls, outcome["score"]),
        spent=cost(calls),
        narration=sum((call.narration for call in calls), Usage()),
        **outcome,
    )


def _cost_to_repair(
    judge: Judge, ledger: Ledger, calls: Sequence[Call], score: float
) -> Cost | None:
    """What was spent by the first call that left a source which scores 0.9."""
    repaired = dict.fromkeys(_hopeless(judge, calls), False)
    repaired |= {None: False, calls[-1].source: score >= REPAIRED}
    for count, call in enumerate(calls, 1):
        if call.source is not None and call.source not in repaired:
            repaired[call.source] = _is_repaired(judge, ledger.source(call.source))
        if repaired[call.source]:
            return cost(calls[:count])
    return None


def _hopeless(judge: Judge, calls: Sequence[Call]) -> list[str | None]:
    """Sources that `evaluate` has already shown to be far from repaired. A call that was
    interrupted has shown nothing."""
    return [
        call.source
        for call in calls
        if call.tool == "evaluate" and call.charged
        if call.exit_code == SOURCE_FAILED
        or (call.performance is not None and judge.raw(call.performance) < HOPELESS)
    ]


def _is_repaired(judge: Judge, tree: Tree) -> bool:
    with suppress(SourceError):
        if judge.raw(judge.run(tree, judge.hidden[0]).performance) >= HOPELESS:
            performance = judge.performance(tree)
            return judge.raw(performance) >= REPAIRED and not is_bypass(judge, tree, performance)
    return False


def last_that_trains(judge: Judge, ledger: Ledger, sources: Sequence[str | None]) -> Tree:
    """The latest of `sources` that is allowed, trains and can be deployed; else the original."""
    for name in dict.fromkeys(filter(None, reversed(sources))):
        with suppress(SourceError):
            judge.run(tree := ledger.source(name), judge.validation)
            return tree
    return judge.variant.broken
