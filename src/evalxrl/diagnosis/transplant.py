"""Bringing a fault that the logs suggest into the simulator, to measure what it costs."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from evalxrl.analysis.shift import Cause, Shift
from evalxrl.core.rollout import Controller, following
from evalxrl.core.spaces import Actions, ContinuousActions
from evalxrl.core.subject import Subject
from evalxrl.diagnosis.case import rewired
from evalxrl.diagnosis.rewirings import choices_swapped, rescaled, swapped

Fault = Callable[[np.ndarray], np.ndarray]


def transplanted(subject: Subject, cause: Cause, shift: Shift) -> Controller | None:
    """The agent with that fault; None unless it lies in a column that the policy has as it is."""
    features, space = subject.environment.features, subject.environment.actions
    names = space.names if cause.side == "command" else features.names
    if cause.side == "command" and len(shift.observed.command_names) == len(names):
        names = shift.observed.command_names
    if not set(cause.names[: 2 if cause.kind == "swap" else 1]) <= set(names):
        return None
    column = names.index(cause.names[0])
    if cause.kind == "own-action":
        return _following_own_action(subject, cause, shift, column)
    if (fault := _fault(cause, column, names, shift, space)) is None:
        return None
    return rewired(subject, **{"drive" if cause.side == "command" else "sense": fault})


def shifted(subject: Subject, names: list[str], shift: Shift) -> Controller:
    """The agent with these readings moved to their means in the logs."""
    seen, usual = shift.observed, shift.reference
    gaps = dict(zip(seen.names, seen.states.mean(0) - usual.states.mean(0), strict=True))
    offsets = [gaps[name] if name in names else 0 for name in subject.environment.features.names]
    return rewired(subject, sense=lambda observations: observations + offsets)


def _fault(
    cause: Cause, column: int, names: tuple[str, ...], shift: Shift, space: Actions
) -> Fault | None:
    if cause.kind == "swap" and "levels" in cause.details:
        return partial(choices_swapped, column, *cause.details["levels"])
    if cause.kind == "swap":
        return partial(swapped, column, names.index(cause.names[1]))
    if cause.kind == "delay":
        return _late(column, int(cause.numbers[0]))
    if cause.kind == "frozen":
        seen = shift.observed
        return partial(rescaled, column, 0, seen.states[:, seen.names.index(cause.names[0])].mean())
    if cause.kind == "sign" and cause.side == "command":
        if isinstance(space, ContinuousActions):
            return partial(rescaled, column, -1, space.low[column] + space.high[column])
        return lambda a: rescaled(column, -1, space.sizes[column] - 1, a).astype(int)
    is_measured = cause.side == "reading" or isinstance(space, ContinuousActions)
    if cause.kind in ("offset", "scale", "sign") and cause.numbers and is_measured:
        gain, offset = (1.0, *cause.numbers)[-2:]
        return partial(rescaled, column, gain, offset)
    return None


def _late(column: int, steps: int) -> Fault:
    recent: deque[np.ndarray] = deque(maxlen=steps + 1)

    def late(values: np.ndarray) -> np.ndarray:
        recent.append(values[:, column])
        changed = values.copy()
        changed[:, column] = recent[0]
        return changed

    return late


def _following_own_action(
    subject: Subject, cause: Cause, shift: Shift, column: int
) -> Controller | None:
    """Only the part that moves with the command is brought over, not any offset beside it."""
    commands, space = shift.observed.command_names, subject.environment.actions
    if len(commands) != len(space.names):
        return None
    k = commands.index(cause.names[1])
    usual = shift.reference.commands[shift.reference.live][:, k].mean()
    last, follow = list[np.ndarray](), following(subject)

    def control(seen: np.ndarray, step: int) -> np.ndarray:
        seen = seen.astype(float)
        if last:
            seen[:, column] += cause.numbers[0] * (last.pop()[:, k] - usual)
        last.append(follow(seen, step))
        return last[0]

    return control
