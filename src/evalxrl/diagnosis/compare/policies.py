"""Two policies, shown the same observations."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.policies.normalizers import load_normalizer
from evalxrl.analysis.reliance import action_gap
from evalxrl.core.errors import InputError
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed
from evalxrl.core.rollout import Rollouts, actions_along
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.subject import Act
from evalxrl.core.witness import FIRST_SIDE, OTHER_SIDE
from evalxrl.diagnosis import rewirings
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.compare.relations import relations

ROUNDING = 1e-3
"""Of an action's range."""
NEAR_TIES = 0.01
"""The share of steps on which rounding alone may tip a choice."""
MOST_STEPS = 2000
ACTION_KINDS = {
    "unsquashed": "lost-squashing",
    "squashed": "lost-squashing",
    "late": "late-action",
    "moved": "action-mismatch",
}
"""By the form of the relation. Any other is an `action-scale`."""


def divergence(first: Case, other: Case, normalizers: tuple[Any, Any]) -> Iterator[Finding]:
    """On the first policy's episodes, and if they agree there on those of random play."""
    space = first.subject.environment.actions
    for whose, played in (("the first policy", first.baseline), ("random play", first.random)):
        wanted, chosen = (actions_along(each.subject.policy, played) for each in (first, other))
        apart = action_gap(space, wanted, chosen).max(1) > ROUNDING
        if not apart.any():
            continue
        rows, steps = (each[apart] for each in np.nonzero(played.live))
        at = int(steps.argmin())
        sides = ((FIRST_SIDE, first), (OTHER_SIDE, other))
        runs = [case.recorded(label, case.baseline, int(rows[at])) for label, case in sides]
        message = (
            f"Shown the observations of {whose}, the policies differ on {apart.mean():.1%} of "
            f"{len(apart):,} steps, first at step {steps[at] + 1} of seed {runs[0].seed}: "
            f"{space.describe(wanted[apart][at])} against {space.describe(chosen[apart][at])}."
        )
        facts = {"seed": runs[0].seed, "step": steps[at] + 1, "share": apart.mean()}
        if apart.mean() <= NEAR_TIES:
            step = "Nothing, if one is an export of the other: rounding can change a near tie."
            yield finding("divergence", "note", message, step, runs, **facts)
            return
        kind, cause = _cause(first, other, normalizers)
        step = "Mend that, and compare again." if cause else "Explain both at that step."
        yield finding(kind, "warning", message + cause, step, runs, 1, **facts)
        return


def _cause(first: Case, other: Case, normalizers: tuple[Any, Any]) -> tuple[str, str]:
    """An account must hold in random play too: a policy's own states may be all alike."""
    environment = other.subject.environment
    assert isinstance(environment, GymEnvironment)
    traces = [_shortened(each) for each in (first.baseline, first.random)]

    def actions(case: Case, sense: Act = np.asarray) -> np.ndarray:
        policy = case.subject.policy.wrapped(lambda act: lambda seen: act(sense(seen)))
        return np.vstack([actions_along(policy, each) for each in traces])

    def agree(one: np.ndarray, another: np.ndarray) -> bool:
        gaps = action_gap(environment.actions, one, another).max(1)
        return bool((gaps > ROUNDING).mean() <= NEAR_TIES)

    wanted, chosen = actions(first), actions(other)
    for label, case, own, goal, given in (
        (OTHER_SIDE, other, chosen, wanted, normalizers[0]),
        (FIRST_SIDE, first, wanted, chosen, normalizers[1]),
    ):
        if not agree(own, actions(case)):
            return "random-policy", f" On {label}, the same observations give different actions."
        for path in filter(None, (given, *case.training.nearby_normalizers)):
            with suppress(InputError):  # It belongs to another policy.
                if agree(goal, actions(case, load_normalizer(path, environment))):
                    return "missing-normalizer", f" They agree if {label} gets the normalizer too."
    for guess in rewirings.of_actions(environment.actions):
        if agree(wanted, guess.apply(chosen)):
            return guess.kind, f" {guess.label} makes the other policy agree."
    if isinstance(environment.actions, ContinuousActions) and (found := _relation(first, other)):
        return found
    seen = first.baseline.observations[first.baseline.live]
    pixels = [
        rewirings.Rewiring(
            "missing-normalizer", "Dividing the observations by 255", lambda x: x / 255
        ),
        rewirings.Rewiring(
            "observation-scale", "Multiplying the observations by 255", lambda x: x * 255.0
        ),
    ]
    for guess in (*pixels, *rewirings.of_observations(environment, seen)):
        if agree(wanted, actions(other, guess.apply)):
            return guess.kind, f" {guess.label} makes the other policy agree."
    return "divergence", ""


def _relation(first: Case, other: Case) -> tuple[str, str] | None:
    played = first.baseline
    tables = np.zeros((2, *played.actions.shape))
    for table, case in zip(tables, (first, other), strict=True):
        table[played.live] = actions_along(case.subject.policy, played)
    names = first.subject.environment.actions.names
    if not (told := relations(tables[0], tables[1], played.live, names)):
        return None
    words = listed([each.words for each in told])
    return ACTION_KINDS.get(told[0].form, "action-scale"), f" On the other side, {words}."


def _shortened(played: Rollouts) -> Rollouts:
    return replace(
        played, lengths=np.minimum(played.lengths, MOST_STEPS // len(played.lengths) + 1)
    )
