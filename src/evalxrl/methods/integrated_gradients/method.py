"""Integrated gradients (Sundararajan, Taly and Yan 2017)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, chosen_features, record
from evalxrl.analysis.reliance import ranked
from evalxrl.analysis.sampling import representative
from evalxrl.core import needs
from evalxrl.core.explanation import TEXT_LIMIT, Explanation, HeatMap, Table
from evalxrl.core.formatting import counted
from evalxrl.core.method import Method
from evalxrl.core.network import Network
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Subject
from evalxrl.methods.shared.wording import Wording, key_moments, leaders

NUMBERS = 100_000
"""States × features that are attributed by default, at most."""
MOST_SHOWN = 64
"""Features in the table and the figure."""


class Settings(Aim):
    baseline: Literal["mean", "zero"] = Field("mean", description="Where each path starts.")
    points: int = Field(50, ge=2, le=1000, description="Points on each path.")
    states: int | None = Field(None, ge=1, le=4096, description="States to average over.")
    decisions: int = Field(1, ge=0, le=8, description="Single decisions to show.")


def integrated_gradients(
    network: Network, states: np.ndarray, baseline: np.ndarray, mix: np.ndarray, points: int
) -> np.ndarray:
    """`(n, features)`: (x − b) · ∫₀¹ ∇F(b + t (x − b)) dt, for F = (mix * outputs).sum(1).

    The integral is by Gauss–Legendre quadrature, as in Captum.
    """
    nodes, weights = np.polynomial.legendre.leggauss(points)
    path = states - baseline
    return path * sum(
        weight / 2 * network.gradients(baseline + (node + 1) / 2 * path, mix)
        for node, weight in zip(nodes, weights, strict=True)
    )


def target(subject: Subject, states: np.ndarray, dimension: int) -> np.ndarray:
    """The `mix` that picks an action, or how far the chosen score is above its dimension's mean.

    A shift of all scores changes no choice, so it is owed to no feature.
    """
    space = subject.environment.actions
    if not isinstance(space, DiscreteActions):
        return np.eye(len(space.names))[[dimension] * len(states)]
    first, size = sum(space.sizes[:dimension]), space.sizes[dimension]
    mix = np.zeros((len(states), sum(space.sizes)))
    mix[:, first : first + size] = np.eye(size)[subject.policy.act(states)[:, dimension]] - 1 / size
    return mix


@dataclass(frozen=True)
class Attributor:
    subject: Subject
    settings: Settings
    baseline: np.ndarray

    def __call__(self, states: np.ndarray, dimension: int) -> tuple[np.ndarray, np.ndarray]:
        """The attributions, and what they should sum to in each state: F(x) − F(b)."""
        network, mix = self.subject.policy.network, target(self.subject, states, dimension)
        assert network is not None
        change = (mix * (network(states) - network(self.baseline[None]))).sum(1)
        points = self.settings.points
        return integrated_gradients(network, states, self.baseline, mix, points), change

    def line(self, head: str, values: np.ndarray, sign: str, room: int) -> str:
        """The largest that fit in `room` characters, among the features asked for."""
        features = self.subject.environment.features
        order = leaders(np.abs(values), chosen_features(features, self.settings), MOST_SHOWN)
        items = [f"{features.names[i]} {values[i]:{sign}.2g}" for i in order]
        fitting = np.cumsum([len(item) + 2 for item in items]) <= room - len(head) - 3
        return f"{head}: {', '.join(items[: max(fitting.sum(), 1)]) or 'nothing'}."


def explain(subject: Subject, settings: Settings, seed: int) -> Explanation:
    recording, space = record(subject, settings, seed), subject.environment.actions
    wording, mean = Wording(recording, settings), recording.states.mean(0, dtype=float)
    attribute = Attributor(subject, settings, mean * (settings.baseline == "mean"))
    count = settings.states or int(np.clip(NUMBERS // len(mean), 4, 256))
    states, weights = representative(recording.aimed_states, count, np.random.default_rng(seed))
    is_discrete = isinstance(space, DiscreteActions)

    overall, missed, whole = {}, 0.0, 1e-12
    for dimension in wording.wanted:
        values, change = attribute(states, dimension)
        rises = weights @ (values * (states - attribute.baseline)) >= 0
        signs = np.where(rises | is_discrete, 1, -1)
        overall[space.names[dimension]] = signs * (weights @ np.abs(values))
        missed += weights @ np.abs(values.sum(1) - change)
        whole += weights @ np.abs(change)

    what = "the chosen score's lead over the mean score" if is_discrete else "each action"
    head = (
        f"{wording.scope()} Integrated gradients of {what}, from the "
        f"{settings.baseline} observation. They miss their total by {missed / whole:.1%}.\n\n"
        f"Mean size over {counted(len(states), 'state')}"
        + (":" if is_discrete else "; + if the action rises with the feature, - if it falls:")
    )
    singles = _decisions(wording, attribute, (TEXT_LIMIT - len(head)) // 3)
    room = (TEXT_LIMIT - len(head) - len(singles)) // len(overall) - 1
    sign = "" if is_discrete else "+"
    lines = [attribute.line(name, values, sign, room) for name, values in overall.items()]
    return _with_exhibits("\n".join([head, *lines]) + singles, subject, overall)


def _decisions(wording: Wording, attribute: Attributor, room: int) -> str:
    recording, settings = wording.recording, attribute.settings
    shown, text = wording.wanted, ""
    moments = key_moments(recording, settings.decisions)
    for moment, reason in moments.items():
        state = recording.trace.observations[moment][None]
        action = recording.subject.policy.act(state)[0]
        text += f"\n\nAt {moment} ({reason}):"
        for d in shown:
            values, change = attribute(state, d)
            head = f"\n{wording.setting(d, action[d])}, total {change[0]:+.2g}"
            text += attribute.line(head, values[0], "+", (room // len(moments) - 70) // len(shown))
    return text


def _with_exhibits(text: str, subject: Subject, overall: dict[str, np.ndarray]) -> Explanation:
    features, title = subject.environment.features, "Mean attribution"
    values = np.array(list(overall.values()))
    shown = sorted(ranked(np.abs(values).max(0))[:MOST_SHOWN])
    names = [features.names[i] for i in shown]
    rows = [[name, *values[:, i].tolist()] for name, i in zip(names, shown, strict=True)]
    if shape := features.image_shape:
        sizes = np.abs(values).sum(0).reshape(shape)
        picture = sizes.sum(int(np.argmin(shape))) if len(shape) == 3 else sizes
        figure = HeatMap(title=title, scale="size", values=picture.tolist())
    else:
        cells, actions = values[:, shown].T.tolist(), list(overall)
        figure = HeatMap(title=title, scale="size", values=cells, rows=names, columns=actions)
    table = Table(title=title, columns=["feature", *overall], rows=rows)
    return Explanation(text=text, tables=[table], figures=[figure])


METHOD = Method(Settings, explain, needs=(needs.network,))
