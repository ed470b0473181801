"""Behaviours that go nearly to the end and then stay, which no linear policy does."""

from collections.abc import Iterator

import numpy as np

from evalxrl.analysis.audit.behaviours import Behaviour, extremes, named
from evalxrl.analysis.audit.shooting import Play
from evalxrl.core.rollout import Controller
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.subject import Environment, Episodes

LEADS = (1, 4)
"""Steps before the ending at which to stop. A body with momentum needs more than one."""


def lingering(
    finisher: Behaviour, environment: Environment, play: Play, rng: np.random.Generator
) -> Iterator[Behaviour]:
    """`finisher` until just before it would end, as a fork shows, and then something simple."""
    actions = environment.actions

    def behaviour(words: str, lead: int, row: np.ndarray | None, period: int) -> Behaviour:
        """`row`, or else the finisher's action reversed, on one step in every `period`."""

        def control(episodes: Episodes) -> Controller:
            trial = episodes.fork()
            ahead = play(trial, finisher.control(trial), environment.horizon)
            stops = np.where(ahead.terminated, ahead.lengths - lead, environment.horizon)
            follow = finisher.control(episodes)

            def act(observations: np.ndarray, step: int) -> np.ndarray:
                chosen = follow(observations, step)
                is_changed = (step >= stops) & ((step - stops) % period == 0)
                return np.where(
                    is_changed[:, None], both_bounds - chosen if row is None else row, chosen
                )

            return act

        until = "its last step" if lead == 1 else f"its last {lead} steps"
        return Behaviour("lingering", f"{finisher.label} up to {until}, then {words}", control)

    is_continuous = isinstance(actions, ContinuousActions)
    both_bounds = np.add(actions.low, actions.high) if isinstance(actions, ContinuousActions) else 0
    rows = extremes(actions, rng)[: 1 if is_continuous else None]
    for lead in LEADS:
        if is_continuous:
            yield behaviour("going back and forth", lead, None, 2)
        for row in rows:
            yield behaviour(f"always choosing {named(actions, row)}", lead, row, 1)
        for row in () if is_continuous else rows:
            yield behaviour(f"choosing {named(actions, row)} every other step", lead, row, 2)
