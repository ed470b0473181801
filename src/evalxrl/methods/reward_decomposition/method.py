"""Reward decomposition: the value of an action by reward term, and why it beats another.

Every term is valued under the agent's one policy. A separate best policy per term would give
values that sum to nothing real.
"""

import re
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, Moment, Recording, Text, record
from evalxrl.analysis.foils import NUDGE, Edit, action_edits, alternatives, edited
from evalxrl.analysis.importance import action_span
from evalxrl.core import needs
from evalxrl.core.errors import InputError, ParameterError
from evalxrl.core.explanation import Bars, Explanation, Figure, Table
from evalxrl.core.formatting import counted, number
from evalxrl.core.method import Method
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import RESIDUAL, Subject
from evalxrl.methods.shared.figures import series
from evalxrl.methods.shared.wording import Wording, brief, key_moments, largest, paragraphs

from .components import QNetwork, QTable, learn
from .experience import gather
from .msx import minimal_sufficient

DETAIL = 8
"""Reward terms in one line, at most."""
MAX_NUMBERS, ONE_BY_ONE = 20_000_000, 20_000
"""By default: steps × features to learn from, and steps where each is a call of the policy."""
ROUNDING = 1e-6
"""Below this share of the largest value by term, a difference is rounding."""


class Settings(Aim):
    versus: Text = Field("", description="Actions to compare with, separated by |.")
    decisions: int = Field(3, ge=1, le=8, description="How many decisions to explain.")
    steps: int | None = Field(None, ge=1, le=500_000, description="Simulator steps to learn from.")
    discount: float | None = Field(None, ge=0, le=1, description="In place of the agent's own.")


@dataclass(frozen=True)
class Decision:
    moment: Moment
    action: str
    terms: dict[str, float]
    """The Q-values of the agent's action. Empty if nothing was learned of them."""
    differences: dict[str, dict[str, float]]
    """The reward difference explanation (RDX) against each alternative, the best first."""
    untried: list[str]


def explain(subject: Subject, settings: Settings, seed: int) -> Explanation:
    recording = record(subject, settings, seed)
    wording = Wording(recording, settings)
    others = _given(subject, settings.versus) or _neighbours(wording)
    varied = [edit.column for edits in others.values() for edit in edits]
    names, steps = gather(subject, varied, settings.steps or _affordable(recording), seed)
    if not names:
        raise InputError("The reward named no term in so few steps. Raise steps.")
    discount = subject.discount if settings.discount is None else settings.discount
    q = learn(subject, steps, discount, seed)
    moments = list(key_moments(recording, settings.decisions))
    decisions = [_decision(wording, q, names, others, moment) for moment in moments]
    legend = (
        f"Q-values by reward term at a discount of {discount:g}, learned by a "
        f"{'table' if isinstance(q, QTable) else 'network'} from "
        f"{counted(len(steps.states), 'simulated step')}. Each alternative has the advantage of "
        "the agent's choice over it: below 0 the alternative is better. * marks the fewest terms "
        "that decide it, ! those that they must outweigh."
    )
    if RESIDUAL in names:
        legend += f" '{RESIDUAL}' is the reward that was paid minus the sum of its named terms."

    def write(detail: int) -> str:
        sections = (_section(wording, decision, detail) for decision in decisions)
        return paragraphs(wording.scope(), legend, *sections)

    return Explanation(
        text=wording.with_states(write, DETAIL, moments),
        tables=[_values(decisions, names), _differences(decisions, names)],
        figures=[_bars(decision, names) for decision in decisions],
    )


def _affordable(recording: Recording) -> int:
    """Looking for reward terms may already have taken an episode."""
    environment, policy = recording.subject.environment, recording.subject.policy
    most = min(
        recording.spare_steps - environment.horizon, MAX_NUMBERS // len(environment.features.names)
    )
    return most if policy.is_batched else min(most, ONE_BY_ONE)


def _given(subject: Subject, versus: str) -> dict[str, list[Edit]]:
    if re.search(r";|\*\s*\d", versus):
        raise ParameterError(
            f"A Q-value is of one action, so versus cannot be the plan {versus!r}."
        )
    return {text: action_edits(subject.environment.actions, text) for text in alternatives(versus)}


def _neighbours(wording: Wording) -> dict[str, list[Edit]]:
    """Each choice of one action dimension, or one command moved up or down."""
    space = wording.recording.subject.environment.actions
    if isinstance(space, DiscreteActions):
        prefix = f"{space.names[0]}=" if len(space.names) == 1 else ""
        choices = [(d, choice) for d in wording.wanted for choice in range(space.sizes[d])]
        return {wording.setting(d, c).removeprefix(prefix): [Edit(d, "=", c)] for d, c in choices}
    nudges = NUDGE * action_span(space)
    edits = [
        Edit(d, sign, nudges[d], space.low[d], space.high[d])
        for d in wording.wanted
        for sign in ("+=", "-=")
    ]
    return {f"{space.names[e.column]}{e.operator}{e.value:.2g}": [e] for e in edits}


def _decision(
    wording: Wording,
    q: QTable | QNetwork,
    names: list[str],
    others: dict[str, list[Edit]],
    moment: Moment,
) -> Decision:
    state = wording.recording.trace.observations[moment][None]
    own, action = wording.recording.subject.policy.act(state), wording.choice(state[0])
    if np.isnan(chosen := q(state, own, own)[0]).any():
        return Decision(moment, action, {}, {}, [])
    actions = {label: edited(own, edits) for label, edits in others.items()}
    gaps = {k: chosen - q(state, a, own)[0] for k, a in actions.items() if (a != own).any()}
    untried = [label for label, gap in gaps.items() if np.isnan(gap).any()]
    tried = sorted((k for k in gaps if k not in untried), key=lambda label: gaps[label].sum())

    def by_term(values: np.ndarray) -> dict[str, float]:
        kept = np.where(np.abs(values) > ROUNDING * np.abs(chosen).max(), values, 0)
        return dict(zip(names, kept.tolist(), strict=True))

    return Decision(moment, action, by_term(chosen), {k: by_term(gaps[k]) for k in tried}, untried)


def _section(wording: Wording, decision: Decision, detail: int) -> str:
    text = f"At {wording.at(decision.moment)} it chooses {decision.action}"
    if not decision.terms:
        return f"{text}. The simulator never showed that, so nothing was learned of it."
    if not detail:
        gaps = (f"{k} {brief(sum(terms.values()))}" for k, terms in decision.differences.items())
        return f"{text}. {'; '.join(gaps)}"
    worth = number(sum(decision.terms.values()))
    lines = [f"{text}, worth {worth} ({largest(decision.terms, DETAIL) or 'no term pays'})."]
    lines += [f"- {k}: {_contrast(terms, detail)}" for k, terms in decision.differences.items()]
    lines += [f"Never tried here: {', '.join(decision.untried)}."] if decision.untried else []
    return "\n".join(lines)


def _contrast(terms: dict[str, float], most: int) -> str:
    if not any(terms.values()):
        return "no difference in any term"
    total = sum(terms.values())
    plus, minus = minimal_sufficient({name: np.sign(total) * gap for name, gap in terms.items()})
    marks = dict.fromkeys(plus, "*") | dict.fromkeys(minus, "!")
    marked = {name + marks.get(name, ""): gap for name, gap in terms.items()}
    return f"{brief(total)} ({largest(marked, most)})"


def _values(decisions: list[Decision], names: list[str]) -> Table:
    rows: list[list] = []
    for decision in decisions:
        own = np.array([decision.terms.get(name, np.nan) for name in names])
        rows.append([*decision.moment, decision.action, "yes", own.sum(), *own])
        for label, terms in decision.differences.items():
            q = own - [*terms.values()]
            rows.append([*decision.moment, label, "no", q.sum(), *q])
    columns = ["episode", "step", "action", "chosen", "value", *names]
    return Table(title="Q-values by reward term", columns=columns, rows=rows)


def _differences(decisions: list[Decision], names: list[str]) -> Table:
    rows: list[list] = []
    for decision in decisions:
        for label, terms in decision.differences.items():
            plus, minus = map(", ".join, minimal_sufficient(terms))
            rows.append(
                [*decision.moment, label, sum(terms.values()), plus, minus, *terms.values()]
            )
    columns = ["episode", "step", "against", "advantage", "MSX+", "MSX−", *names]
    return Table(title="Advantage of the chosen action (RDX)", columns=columns, rows=rows)


def _bars(decision: Decision, names: list[str]) -> Figure:
    closest = dict(list(decision.differences.items())[:5])
    return Bars(
        title=f"Advantage of the chosen action at {decision.moment}",
        axis="chosen minus alternative, learned Q-value",
        labels=[f"over {label}" for label in closest],
        series=series({name: [terms[name] for terms in closest.values()] for name in names}),
    )


METHOD = Method(Settings, explain, needs=(needs.reward_terms,))
