"""Saliency of named features, perturbed one at a time."""

import numpy as np

from evalxrl.analysis.aim import Moment, policy_budget
from evalxrl.analysis.reliance import ranked
from evalxrl.analysis.sampling import representative
from evalxrl.core.explanation import Bars, Explanation, Figure, HeatMap, Table
from evalxrl.core.formatting import counted, listed
from evalxrl.methods.shared.figures import series
from evalxrl.methods.shared.wording import fullest, key_moments, leaders, paragraphs

from .probe import Probe

FAINT = 0.001
"""Below this share of the highest saliency, a feature is not listed."""
DONORS = 16
NUDGE = 0.25
NAMED = 24
"""Features in one line, at most."""
TIMELINE = 36
"""Steps in the figure of one episode, at most."""
PERTURBATIONS = {
    "resample": "takes the values that it has in other recorded states",
    "mean": "is set to its mean",
    "nudge": f"moves up and down by {NUDGE} standard deviations, or by 1 if it is a whole number",
}


class Perturber:
    def __init__(self, probe: Probe) -> None:
        self.probe, self.recording = probe, probe.recording
        self.features = probe.wording.features
        self.rng = np.random.default_rng([probe.recording.seed, 4])
        self.donors = representative(probe.recording.states, DONORS, self.rng)
        self.centre = probe.recording.states.mean(0)

    def replacements(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of values for every feature, and the rows' weights. Zero never stands for absent."""
        kind, levels = self.probe.settings.perturbation, self.features.levels
        if kind == "resample":
            return self.donors
        step = 1 if levels else NUDGE * self.recording.scale
        rows = self.centre[None] if kind == "mean" else state + np.array([[-1], [1]]) * step
        if levels:
            rows = np.clip(np.rint(rows), 0, np.subtract(levels, 1))
        return rows.astype(state.dtype), np.full(len(rows), 1 / len(rows))

    def at(self, state: np.ndarray) -> np.ndarray:
        """`(feature, output)`."""
        rows, weights = self.replacements(state)
        alone = np.eye(len(state), dtype=bool)[:, None]
        perturbed = np.where(alone, rows, state).reshape(-1, len(state))
        return weights @ self.probe.saliency(state, perturbed).reshape(len(state), len(rows), -1)

    def line(self, scores: np.ndarray, most: int, state: np.ndarray | None = None) -> str:
        items = [
            f"{self.features.names[i]} {scores[i]:.2g}"
            + ("" if state is None else f" (at {state[i]:.4g})")
            for i in leaders(scores, self.probe.wording.chosen, most, FAINT * scores.max())
        ]
        return ", ".join(items) or "no feature matters"


def explain_features(probe: Probe) -> Explanation:
    perturber, recording = Perturber(probe), probe.recording
    names = perturber.features.names
    affordable = policy_budget(recording.subject) // (DONORS * len(names)) - TIMELINE
    count = probe.settings.states or min(max(affordable, 8), 256)
    states, weights = representative(recording.aimed_states, count, perturber.rng)
    scores = np.tensordot(weights, [perturber.at(state) for state in states], 1)
    moments = key_moments(recording, probe.settings.decisions)
    local = {at: perturber.at(recording.trace.observations[at]).mean(1) for at in moments}
    legend = (
        f"One feature at a time {PERTURBATIONS[probe.settings.perturbation]}. "
        f"Saliency is {probe.score.meaning}.{_untested(probe)}"
    )

    def write(most: int) -> str:
        mean = [f"Mean saliency over {counted(len(states), 'different state')}:"]
        mean += [
            f"  {o}: {perturber.line(scores[:, i], most)}" for i, o in enumerate(probe.outputs)
        ]
        single = [_decision(perturber, at, found, most // 2 + 1) for at, found in local.items()]
        return paragraphs(probe.wording.scope(), legend, "\n".join(mean), "\n".join(single))

    rows: list[list] = [
        [names[i], float(scores[i].mean()), *scores[i].tolist()] for i in ranked(scores.mean(1))
    ]
    columns = ["feature", "saliency", *(f"for {output}" for output in probe.outputs)]
    return Explanation(
        text=fullest(write, NAMED, least=1),
        tables=[Table(title="Saliency", columns=columns, rows=rows)],
        figures=_figures(perturber, scores, next(iter(key_moments(recording, 1))).episode),
    )


def _untested(probe: Probe) -> str:
    still = (probe.recording.states == probe.recording.states[0]).all(0)
    if not still.any() or probe.settings.perturbation == "nudge":
        return ""
    idle = listed([probe.wording.features.names[i] for i in np.flatnonzero(still)])
    return f" These never vary here, so only perturbation=nudge tests them: {idle}."


def _decision(perturber: Perturber, moment: Moment, scores: np.ndarray, most: int) -> str:
    state = perturber.recording.trace.observations[moment]
    action = perturber.probe.wording.choice(state)
    return f"At {moment} it chooses {action}: {perturber.line(scores, most, state)}."


def _figures(perturber: Perturber, scores: np.ndarray, episode: int) -> list[Figure]:
    trace, outputs = perturber.recording.trace, perturber.probe.outputs
    shown = perturber.probe.wording.chosen or ranked(scores.mean(1))[:20]
    labels, length = [perturber.features.names[i] for i in shown], int(trace.lengths[episode])
    steps = range(0, length, (length - 1) // TIMELINE + 1)
    timeline = np.array([perturber.at(trace.observations[episode, t])[shown] for t in steps])
    bars = series({"saliency": scores.mean(1)[shown]})
    figures: list[Figure] = [
        Bars(title="Mean saliency", axis="Saliency", labels=labels, series=bars),
        HeatMap(
            title=f"Saliency through episode {episode}",
            scale="Saliency",
            values=timeline.mean(2).T.tolist(),
            x_axis="Step",
            columns=list(map(str, steps)),
            rows=labels,
        ),
    ]
    if len(outputs) > 1:
        title, values = "Saliency for each action dimension", scores[shown].tolist()
        figures.append(
            HeatMap(title=title, scale="Saliency", values=values, columns=outputs, rows=labels)
        )
    return figures
