"""Interestingness (Sequeira and Gervasio): an agent's competence, from its own estimates."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from evalxrl.analysis.aim import Aim, Moment, Recording, Text, most_varied, record, split_names
from evalxrl.analysis.importance import diverse_peaks, has_values
from evalxrl.analysis.reliance import ranked
from evalxrl.core.errors import UnavailableError, unknown
from evalxrl.core.explanation import Explanation, Lines, Table
from evalxrl.core.formatting import counted, listed
from evalxrl.core.method import Method
from evalxrl.core.subject import Subject
from evalxrl.methods.shared.figures import series
from evalxrl.methods.shared.wording import Wording, arrows, brief, fullest, paragraphs

from .critic import fit_values
from .dimensions import DIMENSIONS, OF_VALUES
from .surrogate import shap_values

NAMED = 10
"""Features in one line, at most."""
APART = 5
"""Steps between two extremes of one episode, at least."""
FENCE = 1.5
"""An outlier lies this many interquartile ranges outside the quartiles."""


class Settings(Aim):
    dimensions: Text = Field("", description="The dimensions to analyse; by default all it has.")
    top: int = Field(2, ge=1, le=6, description="Steps shown at each end of each dimension.")


@dataclass(frozen=True)
class Analysis:
    """Of one dimension, over the aimed steps at which it is defined."""

    name: str
    scores: np.ndarray
    """`(episode, step)`."""
    among: np.ndarray
    columns: list[int]
    credits: np.ndarray
    """`(episode, step, column)`: the surrogate's SHAP values."""
    explained: float
    extremes: list[tuple[str, Moment]]


def explain(subject: Subject, settings: Settings, seed: int) -> Explanation:
    for name in (asked := split_names(settings.dimensions)):
        if name not in DIMENSIONS:
            raise unknown("dimension", name, DIMENSIONS)
    recording, fitting = record(subject, settings, seed), ""
    if not has_values(subject.policy) and OF_VALUES.intersection(asked or DIMENSIONS):
        value, steps = fit_values(recording, settings)
        policy = replace(subject.policy, value=value)
        recording = replace(recording, subject=replace(subject, policy=policy))
        fitting = (
            " The agent has no values of its own, so what it thinks or expects below are values "
            f"fitted to {counted(steps, 'step')} of its episodes in the simulator."
        )
    wording = Wording(recording, settings)
    scores = {name: DIMENSIONS[name][0](recording, wording.wanted) for name in asked or DIMENSIONS}
    found = {
        k: v for k, v in scores.items() if v is not None and np.isfinite(v[recording.aimed]).any()
    }
    if not found:
        raise UnavailableError(
            f"Not available here: {listed([*scores])}. Confidence and riskiness need Q-values or "
            "probabilities of choices, and incongruity needs a simulated step after the first."
        )
    analyses = [_analyse(wording, name, values, settings.top) for name, values in found.items()]
    legend = "Each dimension runs from -1 to 1. Features have their SHAP values in a model of it."
    legend += fitting
    if missing := [name for name in scores if name not in found]:
        legend += f" Not available here: {', '.join(missing)}."

    def write(most: int) -> str:
        return paragraphs(wording.scope(), legend, *(_section(wording, a, most) for a in analyses))

    rows: list[list] = [
        [a.name, end, *at, a.scores[at]] for a in analyses for end, at in a.extremes
    ]
    columns = ["dimension", "end", "episode", "step", "score"]
    return Explanation(
        text=fullest(write, NAMED),
        tables=[
            Table(title="Extremes", columns=columns, rows=rows),
            _importance(wording, analyses),
        ],
        figures=[_through_time(recording, analyses)],
    )


def _analyse(wording: Wording, name: str, scores: np.ndarray, top: int) -> Analysis:
    recording = wording.recording
    among = recording.aimed & np.isfinite(scores)
    columns = wording.chosen or most_varied(recording.states)
    # The model is fitted to every step, since a narrow aim leaves too few.
    known, credits = np.isfinite(scores), np.zeros((*scores.shape, len(columns)))
    credits[known], explained = shap_values(
        recording.trace.observations[known][:, columns], scores[known]
    )
    defined = Recording(recording.subject, recording.trace, among, recording.seed)
    extremes = {
        moment: end
        for end, sign in (("low", -1), ("high", 1))
        for moment in diverse_peaks(defined, sign * scores, top, 0, 0, APART)
    }
    ends = [(end, moment) for moment, end in extremes.items()]
    return Analysis(name, scores, among, columns, credits, explained, ends)


def _section(wording: Wording, analysis: Analysis, most: int) -> str:
    scores, credits = analysis.scores[analysis.among], analysis.credits[analysis.among]
    names = [wording.features.names[column] for column in analysis.columns]
    states = wording.recording.trace.observations[..., analysis.columns]
    marks, sizes = arrows(states[analysis.among], credits), np.abs(credits).mean(0)
    overall = [
        f"{names[i]}{marks[i]} {sizes[i]:.2g}" for i in ranked(sizes)[: most + 2] if sizes[i]
    ]
    lines = [
        f"{analysis.name.upper()} ({DIMENSIONS[analysis.name][1]}): mean {scores.mean():+.2f}, "
        f"deviation {scores.std():.2f}. The model explains {analysis.explained:.0%}: "
        f"{', '.join(overall) or 'no feature'}."
    ]
    first, third = np.nanquantile(analysis.scores, [0.25, 0.75])
    for end, at in analysis.extremes:
        score, credit = analysis.scores[at], analysis.credits[at]
        is_outlier = max(first - score, score - third) > FENCE * (third - first)
        text = f"- {end}{' outlier' * bool(is_outlier)} {score:+.2f} at {at}"
        if most > 1:
            text += f", choosing {wording.choice(wording.recording.trace.observations[at])}"
        leading = [i for i in ranked(np.abs(credit))[:most] if credit[i]]
        local = [f"{names[i]}={states[at][i]:.4g} {brief(credit[i])}" for i in leading]
        lines.append(f"{text}: {', '.join(local)}" if local else text)
    return "\n".join(lines)


def _importance(wording: Wording, analyses: list[Analysis]) -> Table:
    sizes = np.transpose([np.abs(a.credits[a.among]).mean(0) for a in analyses]).tolist()
    names = [wording.features.names[column] for column in analyses[0].columns]
    rows: list[list] = [[name, *row] for name, row in zip(names, sizes, strict=True)]
    return Table(
        title="Feature importance", columns=["feature", *(a.name for a in analyses)], rows=rows
    )


def _through_time(recording: Recording, analyses: list[Analysis]) -> Lines:
    steps = np.flatnonzero(recording.aimed.any(0))
    means = {
        a.name: np.ma.array(a.scores, mask=~a.among).mean(0).filled(np.nan)[steps] for a in analyses
    }
    return Lines(
        title="Interestingness through an episode",
        x_axis="Step",
        y_axis="Mean over the episodes",
        x=steps.tolist(),
        series=series(means),
    )


METHOD = Method(Settings, explain)
