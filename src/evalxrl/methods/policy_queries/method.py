"""Policy queries (Hayes and Shah 2017): when do you, what do you do when, and why did you not."""

import typing
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import (
    Aim,
    Moment,
    Recording,
    Text,
    columns_of,
    most_varied,
    record,
    spread,
)
from evalxrl.analysis.conditions import Condition, choice_values
from evalxrl.analysis.foils import alternatives
from evalxrl.core.explanation import Bars, Explanation, Table
from evalxrl.core.method import Method
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Subject
from evalxrl.methods.shared.figures import series
from evalxrl.methods.shared.wording import Wording, fullest, key_moments, paragraphs

from .cover import LITERALS, Clause, Cover, Literal, holds

CLAUSES = 6
ALL_CLAUSES = 60
"""Shared among the behaviours asked about. The text has no room for more."""
EXTREME = 0.15
"""By default a command counts as low, or high, at this share of the steps."""


class Settings(Aim):
    question: typing.Literal["when", "what", "why-not"] = Field("when", description="What to ask.")
    do: Text = Field("", description="Behaviours, as conditions on actions, separated by |.")
    predicates: Text = Field("", description="Conditions to answer in terms of, separated by |.")
    decisions: int = Field(3, ge=1, le=8, description="How many steps to ask why-not about.")


@dataclass(frozen=True)
class Predicates:
    """What answers are made of: the given conditions, or else thresholds on features."""

    names: list[str]
    values: np.ndarray
    """`(episode, step, predicate)`."""
    are_given: bool

    def words(self, literal: Literal) -> str:
        name = self.names[literal.column]
        if self.are_given:
            return f"({name})" if literal.is_above else f"not ({name})"
        return f"{name} {'>' if literal.is_above else '<='} {literal.threshold:.10g}"

    def clause(self, clause: Clause) -> str:
        return " and ".join(map(self.words, clause))


@dataclass(frozen=True)
class Answer:
    """When the agent shows one behaviour."""

    behaviour: str
    shown: np.ndarray
    """Per state asked about: whether it does."""
    clauses: list[Clause]


def explain(subject: Subject, settings: Settings, seed: int) -> Explanation:
    recording = record(subject, settings, seed)
    wording, columns = Wording(recording, settings), _columns(recording, settings)
    among = recording.aimed if settings.question == "when" else recording.trace.live
    behaviours = _conditions(settings.do, columns) or _usual(wording, columns, among)
    predicates = _predicates(wording, settings, columns)
    shares = {name: float(shown[recording.aimed].mean()) for name, shown in behaviours.items()}
    rows: list[list] = [*map(list, shares.items())]
    tables = [Table(title="Behaviours", columns=["behaviour", "share of aimed steps"], rows=rows)]
    if settings.question == "what":
        text = paragraphs(wording.scope(), _what(wording, columns, shares, bool(settings.do)))
    else:
        cover, most = (
            Cover(predicates.values[among]),
            min(ALL_CLAUSES // len(behaviours) + 1, CLAUSES),
        )
        answers = [
            Answer(k, v[among], cover.clauses(v[among], most)) for k, v in behaviours.items()
        ]
        tables.append(_clauses(answers, predicates, cover.table))
        if settings.question == "when":
            text = fullest(_when(wording, answers, predicates, cover.table), LITERALS + most - 1)
        else:
            moments = list(key_moments(recording, settings.decisions))
            text = fullest(_why_not(wording, answers, predicates, behaviours, moments), 2)
    figure = Bars(
        title="What the agent does at the aimed steps",
        axis="Share of steps",
        labels=list(shares),
        series=series({"share": list(shares.values())}),
    )
    return Explanation(text=text, tables=tables, figures=[figure])


def _columns(recording: Recording, settings: Settings) -> dict[str, np.ndarray]:
    """Questions are about what the agent would do, so random actions give way to its own."""
    trace = recording.trace
    if settings.explore:
        trace = replace(trace, actions=trace.actions.copy())
        trace.actions[trace.live] = recording.subject.policy.act(recording.states)
    columns = columns_of(recording.subject, trace)
    # Here a name that a feature and an action share must mean the action.
    actions = {k.removeprefix("action."): v for k, v in columns.items() if k.startswith("action.")}
    return columns | actions


def _conditions(text: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    shape = columns["step"].shape
    return {part: Condition(part).holds(columns, shape) for part in alternatives(text)}


def _usual(
    wording: Wording, columns: dict[str, np.ndarray], among: np.ndarray
) -> dict[str, np.ndarray]:
    """Each choice, or each command being low and being high."""
    space = wording.recording.subject.environment.actions
    found: dict[str, np.ndarray] = {}
    for dimension in wording.wanted:
        name = space.names[dimension]
        values = columns[f"action.{name}"]
        if isinstance(space, DiscreteActions):
            choices = zip(labels := space.labels[dimension], choice_values(labels), strict=True)
            found |= {f"{name}={label}": values == value for label, value in choices}
            continue
        low, high = np.quantile(values[among], [EXTREME, 1 - EXTREME], method="nearest")
        found |= {f"{name} <= {low:.3g}": values <= low, f"{name} >= {high:.3g}": values >= high}
    return found


def _predicates(wording: Wording, settings: Settings, columns: dict[str, np.ndarray]) -> Predicates:
    recording = wording.recording
    features = {
        k.removeprefix("feature."): v for k, v in columns.items() if k.startswith("feature.")
    }
    if given := _conditions(settings.predicates, columns | features):
        return Predicates(list(given), np.stack(list(given.values()), -1).astype(float), True)
    offered = wording.chosen or most_varied(recording.states)
    values = np.nan_to_num(recording.trace.observations[..., offered].astype(float))
    return Predicates([wording.features.names[i] for i in offered], values, False)


def _what(
    wording: Wording, columns: dict[str, np.ndarray], shares: dict[str, float], are_given: bool
) -> str:
    space, aimed = wording.recording.subject.environment.actions, wording.recording.aimed
    if are_given or isinstance(space, DiscreteActions):
        told = [f"{name}: {share:.0%}" for name, share in shares.items() if share or are_given]
        return "\n".join(["What it does there, as a share of those steps:", *told])
    lines = ["What it does there, as the median (and the middle 90%):"]
    for name in (space.names[dimension] for dimension in wording.wanted):
        low, middle, high = np.quantile(columns[f"action.{name}"][aimed], [0.05, 0.5, 0.95])
        lines.append(f"{name} {middle:.3g} ({low:.3g} to {high:.3g})")
    return "\n".join(lines)


def _quality(answer: Answer, clause: Clause, table: np.ndarray) -> tuple[float, float]:
    """Precision and recall."""
    inside = holds(clause, table)
    return float(answer.shown[inside].mean()), float(inside[answer.shown].mean())


def _when(
    wording: Wording, answers: list[Answer], predicates: Predicates, table: np.ndarray
) -> Callable[[int], str]:
    legend = (
        "When it does each thing, with its share of the steps. After a clause: how often it does "
        "so when the clause holds / how much of that behaviour the clause covers."
    )

    def line(answer: Answer, detail: int) -> str:
        """Detail first lengthens one clause, then adds more."""
        if answer.shown.all() or not answer.shown.any():
            return f"{answer.behaviour}: {'always' if answer.shown.any() else 'never'}"
        shown = [
            clause[: max(detail, 1)] for clause in answer.clauses[: max(detail - LITERALS, 0) + 1]
        ]
        told = [
            "{} [{:.0%}/{:.0%}]".format(predicates.clause(c), *_quality(answer, c, table))
            for c in shown
        ]
        when = "\n  or ".join(told) or "no predicate tells"
        return f"{answer.behaviour} ({answer.shown.mean():.0%}) when {when}"

    return lambda detail: paragraphs(
        wording.scope(), "\n".join([legend, *(line(answer, detail) for answer in answers)])
    )


def _why_not(
    wording: Wording,
    answers: list[Answer],
    predicates: Predicates,
    behaviours: dict[str, np.ndarray],
    moments: list[Moment],
) -> Callable[[int], str]:
    scale = spread(predicates.values[wording.recording.trace.live])

    def reason(answer: Answer, state: np.ndarray, detail: int) -> str:
        """What sets the state apart from the nearest region in which the agent does that."""
        if not answer.clauses:
            return "no predicate tells" if answer.shown.any() else "it never does"

        def unmet(clause: Clause) -> Clause:
            return [literal for literal in clause if not literal.holds(state)]

        def distance(clause: Clause) -> float:
            return sum(abs(state[k.column] - k.threshold) / scale[k.column] for k in unmet(clause))

        if not unmet(nearest := min(answer.clauses, key=distance)):
            return "it usually would, here"
        needs = [
            predicates.words(k)
            + ("" if predicates.are_given or not detail else f" (is {state[k.column]:.4g})")
            for k in unmet(nearest)[: None if detail else 1]
        ]
        rest = [literal for literal in nearest if literal.holds(state)]
        given = f", given {predicates.clause(rest)}" if rest and detail > 1 else ""
        return f"needs {' and '.join(needs)}{given}"

    def section(at: Moment, detail: int) -> str:
        choice = wording.choice(wording.recording.trace.observations[at])
        others = [answer for answer in answers if not behaviours[answer.behaviour][at]]
        lines = [f"- {a.behaviour}: {reason(a, predicates.values[at], detail)}" for a in others]
        return "\n".join([f"At {wording.at(at)} it chooses {choice}. Why not:", *lines])

    return lambda detail: paragraphs(wording.scope(), *(section(at, detail) for at in moments))


def _clauses(answers: list[Answer], predicates: Predicates, table: np.ndarray) -> Table:
    rows: list[list] = [
        [answer.behaviour, predicates.clause(clause), *_quality(answer, clause, table)]
        for answer in answers
        for clause in answer.clauses
    ]
    return Table(title="Clauses", columns=["behaviour", "when", "precision", "recall"], rows=rows)


METHOD = Method(Settings, explain)
