"""Foils: what the agent might have done or seen instead, read from a coder's words."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from evalxrl.analysis.aim import by_name
from evalxrl.analysis.conditions import Condition
from evalxrl.analysis.importance import action_span
from evalxrl.core.errors import ParameterError, unknown
from evalxrl.core.rollout import Controller
from evalxrl.core.spaces import Actions, DiscreteActions
from evalxrl.core.subject import Subject

MAX_FOILS = 16
NUDGE = 0.25
"""The share of its range by which a continuous command is moved, where no foil is given."""
_OPERATORS: dict[str, Callable] = {
    "=": lambda _, value: value,
    "+=": np.add,
    "-=": np.subtract,
    "*=": np.multiply,
}


@dataclass(frozen=True)
class Foil:
    label: str
    control: Controller


@dataclass(frozen=True)
class Edit:
    """A change to one column of a batch, kept within that column's bounds."""

    column: int
    operator: str
    value: float
    low: float = -math.inf
    high: float = math.inf


def edited(batch: np.ndarray, edits: Sequence[Edit]) -> np.ndarray:
    batch = batch.copy()
    for edit in edits:
        values = _OPERATORS[edit.operator](batch[:, edit.column].astype(float), edit.value)
        batch[:, edit.column] = np.clip(values, edit.low, edit.high)
    return batch


def plan(subject: Subject, text: str) -> Foil:
    """Set actions, as in `left*2; up` or `fan=0.3, valve+=0.1 *5`. Then the agent takes over."""
    space, steps = subject.environment.actions, []
    for part in re.split("[;,]" if len(space.names) == 1 else ";", text.strip(" ;")):
        action, repeats = re.findall(r"(?s)^(.*?)(?:\*\s*(\d+))?$", part.strip())[0]
        steps += [action_edits(space, action)] * min(int(repeats or 1), subject.environment.horizon)
    return _planned(subject, text.strip(), steps)


def _planned(subject: Subject, label: str, steps: Sequence[Sequence[Edit]]) -> Foil:
    def control(observations: np.ndarray, step: int) -> np.ndarray:
        actions = subject.policy.act(observations)
        return edited(actions, steps[step]) if step < len(steps) else actions

    return Foil(label, control)


def rule(subject: Subject, text: str, when: str) -> Foil:
    """One action, taken at every step where a condition holds. Elsewhere the agent chooses."""
    if ";" in text or re.search(r"\*\s*\d", text):
        raise ParameterError(f"With `when`, give one action and not the sequence {text!r}.")
    edits = action_edits(subject.environment.actions, text)
    always = Foil(text.strip(), lambda seen, _: edited(subject.policy.act(seen), edits))
    return only_when(subject, always, when)


def misreading(subject: Subject, text: str) -> Foil:
    """The agent sees changed features, as in `speed+=2, wet=0`. The simulator is untouched."""
    features, edits = subject.environment.features, []
    for part in text.split(","):
        name, operator, value = _assignment(part, "feature=3 or feature+=1")
        column = features.index(name)
        bounds = (0, features.levels[column] - 1) if features.levels else (-math.inf, math.inf)
        edits.append(_numeric_edit(name, column, operator, value, *bounds))
        if features.levels and not edits[-1].value.is_integer():
            raise ParameterError(
                f"{name} is a whole number, so {part.strip()!r} is no possible state."
            )
    return Foil(f"seeing {text.strip()}", lambda seen, _: subject.policy.act(edited(seen, edits)))


def only_when(subject: Subject, foil: Foil, when: str) -> Foil:
    """The condition reads the true features, and `elapsed`: the steps since the fork."""
    condition, names = Condition(when), subject.environment.features.names

    def control(observations: np.ndarray, step: int) -> np.ndarray:
        columns = {"elapsed": step, **by_name(names, observations)}
        holds = condition.holds(columns, (len(observations),))[:, None]
        return np.where(holds, foil.control(observations, step), subject.policy.act(observations))

    return Foil(f"{foil.label} when {when}", control)


def alternatives(text: str) -> list[str]:
    """Several foils in one parameter are separated by `|`."""
    parts = list(dict.fromkeys(filter(None, map(str.strip, text.split("|")))))
    if len(parts) > MAX_FOILS:
        raise ParameterError(f"Give at most {MAX_FOILS} alternatives, not {len(parts)}.")
    return parts


def neighbours(subject: Subject, observation: np.ndarray, wanted: Sequence[int]) -> list[Foil]:
    """One step of the actions that differ from the agent's in one of the `wanted` dimensions.

    There are up to MAX_FOILS, or two for each dimension if that is more.
    """
    own = subject.policy.act(observation[None])[0]
    by_dimension = [_others(subject, observation, own, i) for i in wanted]
    in_turn = [pair for row in zip_longest(*by_dimension) for pair in row if pair]
    kept = in_turn[: max(MAX_FOILS, 2 * len(wanted))]
    return [_planned(subject, label, [[edit]]) for label, edit in kept]


def _others(
    subject: Subject, observation: np.ndarray, own: np.ndarray, column: int
) -> list[tuple[str, Edit]]:
    """The other settings of one dimension, those that the agent rates highest first."""
    space = subject.environment.actions
    name = space.names[column]
    if isinstance(space, DiscreteActions):
        labels = space.labels[column]
        rate = subject.policy.q_values or subject.policy.probabilities
        scores = rate(observation[None])[0, column] if rate else np.zeros(len(labels))
        order = [i for i in np.argsort(-scores[: len(labels)], kind="stable") if i != own[column]]
        prefix = f"{name}=" if len(space.names) > 1 else ""
        return [(prefix + labels[i], Edit(column, "=", i)) for i in order]
    nudge = NUDGE * action_span(space)[column]
    moved = np.clip(own[column] + np.array([nudge, -nudge]), space.low[column], space.high[column])
    apart = moved[np.abs(moved - own[column]) > 1e-3 * nudge]
    return [(f"{name}={value:.3g}", Edit(column, "=", value)) for value in apart]


def action_edits(space: Actions, text: str) -> list[Edit]:
    """From `left`, or `fan=0.3, valve+=0.1`."""
    if len(space.names) == 1 and "=" not in text:
        text = f"{space.names[0]}={text}"
    return [_action_edit(space, part) for part in text.split(",")]


def _action_edit(space: Actions, text: str) -> Edit:
    name, operator, value = _assignment(text, f"NAME=VALUE, for any of {', '.join(space.names)}")
    if name not in space.names:
        raise unknown("action dimension", name, space.names)
    column = space.names.index(name)
    if not isinstance(space, DiscreteActions):
        return _numeric_edit(name, column, operator, value, space.low[column], space.high[column])
    labels = space.labels[column]
    choices = {str(i): i for i in range(len(labels))}
    choices |= {label.casefold(): i for i, label in enumerate(labels)}
    if operator != "=":
        raise ParameterError(f"{name} is a choice, so set it with =, as in {name}={labels[0]}.")
    if value.casefold() not in choices:
        raise unknown("action", value, labels)
    return Edit(column, "=", choices[value.casefold()])


def _assignment(text: str, form: str) -> tuple[str, str, str]:
    if not (match := re.fullmatch(r"(?s)(.+?)\s*([-+*]?=)\s*(.*)", text.strip())):
        raise ParameterError(f"Cannot read {text.strip()!r}. Write {form}.")
    return match[1].strip("`"), match[2], match[3].strip("'\"")


def _numeric_edit(
    name: str, column: int, operator: str, text: str, low: float, high: float
) -> Edit:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ParameterError(f"{name} takes a finite number, not {text!r}.")
    if operator == "=" and not low <= value <= high:
        raise ParameterError(f"{name} runs from {low:g} to {high:g}, so it cannot be {text}.")
    return Edit(column, operator, value, low, high)
