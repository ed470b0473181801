"""Formatting for states, decisions and episodes, however many features there are."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np

from evalxrl.analysis.aim import Aim, Moment, Recording, chosen_features
from evalxrl.analysis.importance import commonest, diverse_peaks, importance
from evalxrl.analysis.reliance import dimensions, ranked
from evalxrl.analysis.sampling import correlations
from evalxrl.core.explanation import TEXT_LIMIT
from evalxrl.core.formatting import SHOWN, counted, listed, number
from evalxrl.core.rollout import Rollouts
from evalxrl.core.spaces import ContinuousActions
from evalxrl.methods.shared.steps import Steps


def runs(items: Iterable[str]) -> list[tuple[str, int]]:
    """Consecutive repeats, counted."""
    return [(item, len(list(repeats))) for item, repeats in groupby(items)]


def fitted(head: Sequence[str], sections: Sequence[str], noun: str) -> str:
    """The head, then as many whole sections as the length limit allows."""
    parts, room = list(head), TEXT_LIMIT - 150
    for index, section in enumerate(sections):
        if index and sum(len(part) + 2 for part in parts) + len(section) > room:
            left = counted(len(sections) - index, f"more {noun}")
            parts.append(f"No room for {left}. Aim with episode, step or where.")
            break
        parts.append(section)
    return paragraphs(*parts)


def fullest(write: Callable[[int], str], most: int, least: int = 0) -> str:
    """The text at the highest level of detail that fits, so that all its parts shrink alike."""
    texts = map(write, range(most, least, -1))
    return next((text for text in texts if len(text) <= TEXT_LIMIT), None) or write(least)


def largest(values: Mapping[str, float], most: int) -> str:
    """The largest amounts that are not 0, signed and to two figures."""
    names = sorted(filter(values.get, values), key=lambda name: -abs(values[name]))[:most]
    return ", ".join(f"{name} {brief(values[name])}" for name in names)


def brief(value: float) -> str:
    return number(float(f"{value:.2g}"), "+")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def signal_summaries(*batches: Rollouts) -> list[dict[str, np.ndarray]]:
    """Per batch and episode: the total of each on-and-off signal, and the mean of any other."""
    summaries: list[dict[str, np.ndarray]] = [{} for _ in batches]
    for name in dict.fromkeys(name for batch in batches for name in batch.signals):
        columns = [batch.signals.get(name, np.zeros_like(batch.rewards)) for batch in batches]
        is_event = all(((column == 0) | (column == 1)).all() for column in columns)
        is_event &= not all(c[b.live].all() for c, b in zip(columns, batches, strict=True))
        for summary, batch, column in zip(summaries, batches, columns, strict=True):
            if is_event:
                summary[f"{name} total"] = column.sum(1)
            else:
                summary[f"mean {name}"] = column.sum(1) / batch.lengths
    return summaries


def means(columns: Mapping[str, np.ndarray]) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in columns.items()}


def key_moments(recording: Recording, count: int) -> dict[Moment, str]:
    """Different decisions worth explaining, each with the reason that it was chosen."""
    if not count:
        return {}
    scores, _ = importance(recording)
    peaks = diverse_peaks(recording, scores, count, before=0, after=0, interval=1)
    step, episode = np.argwhere(recording.aimed.T)[0]
    offers = [
        (peaks[0], "the most important"),
        *((moment, "the commonest state") for moment in commonest(recording, 1)),
        (Moment(int(episode), int(step)), "the earliest"),
        *((peak, "also important") for peak in peaks[1:]),
    ]
    if recording.aimed.sum() == 1:
        return {peaks[0]: "as aimed"}
    distinct: dict[bytes, tuple[Moment, str]] = {}
    for moment, reason in offers:
        distinct.setdefault(recording.trace.observations[moment].tobytes(), (moment, reason))
    return dict(list(distinct.values())[:count])


def leaders(scores: np.ndarray, chosen: Sequence[int], most: int, floor: float = 0) -> list[int]:
    """What to name, highest first: of those that were asked for, or else of those above `floor`."""
    order = ranked(scores)
    return ([i for i in order if i in chosen] or [i for i in order if scores[i] > floor])[:most]


def arrows(states: np.ndarray, credits: np.ndarray) -> np.ndarray:
    """Per feature: ↑ if its credit rises with it, ↓ if it falls. Both are `(n, feature)`."""
    trends = correlations(states, credits)
    return np.where(trends > 0.5, "↑", np.where(trends < -0.5, "↓", ""))


class Wording:
    """Words for one recording, about the features and actions that the aim asks for."""

    def __init__(self, recording: Recording, aim: Aim) -> None:
        self.recording, self.aim = recording, aim
        self.features = recording.subject.environment.features
        self.action = recording.subject.environment.actions.describe
        self.chosen = chosen_features(self.features, aim)
        self.wanted = dimensions(recording.subject.environment.actions, aim.action)
        self.steps = Steps(recording, aim)
        self._is_brief = len(self.steps.state) <= SHOWN

    def state(self, observation: np.ndarray) -> str:
        if self.features.image_shape and not self.chosen:
            return "an image"
        columns = self.chosen or range(len(observation))
        return listed([self.features.describe(observation, [i]) for i in columns])

    def state_at(self, moment: Moment) -> str:
        return ", ".join(column.named(moment) for column in self.steps.state) or "an image"

    def at(self, moment: Moment) -> str:
        """The moment, with its state if that is brief. `with_states` lists the longer ones."""
        is_told = self._is_brief and self.steps.state
        return f"{moment} ({self.state_at(moment)})" if is_told else str(moment)

    def with_states(
        self, write: Callable[[int], str], most: int, moments: Collection[Moment]
    ) -> str:
        """The `fullest` text, then the moments' states, unless they leave it no room at all."""
        if self._is_brief or not moments:
            return fullest(write, most)
        states = f"The states:\n{self.steps.states(moments)}"
        if len(paragraphs(write(0), states)) > TEXT_LIMIT:
            states = "No room for the states. Name some with features."
        return fullest(lambda detail: paragraphs(write(detail), states), most)

    def choice(self, observation: np.ndarray) -> str:
        """The action that the agent takes there."""
        action = self.recording.subject.policy.act(observation[None])[0]
        if len(action) == 1:
            return self.action(action)
        return ", ".join(self.setting(d, action[d]) for d in self.wanted)

    def setting(self, dimension: int, value: float) -> str:
        """`name=value` for one action dimension."""
        space = self.recording.subject.environment.actions
        told = (
            f"{value:.3g}"
            if isinstance(space, ContinuousActions)
            else space.labels[dimension][int(value)]
        )
        return f"{space.names[dimension]}={told}"

    def correlated(self, what: str, states: np.ndarray, values: np.ndarray) -> list[str]:
        """A line on the features that clearly correlate with `values`, if any do."""
        r, floor = correlations(states, values), max(0.3, 3 / np.sqrt(len(states)))
        clear = [i for i in ranked(np.abs(r))[:4] if abs(r[i]) > floor]
        if not clear or self.features.image_shape:
            return []
        told = ", ".join(f"{self.features.names[i]} {r[i]:+.2f}" for i in clear)
        return [f"Correlation of {what} with features: {told}."]

    def change(self, before: np.ndarray, after: np.ndarray, most: int = 4) -> str:
        """The features that moved most. Empty if none did."""
        moved = np.abs(after.astype(float) - before) / self.recording.scale
        if self.features.image_shape and not self.chosen:
            return f"{np.count_nonzero(moved)} pixel values" if moved.any() else ""
        among = np.array(self.chosen) if self.chosen else np.arange(len(moved))
        order = [i for i in among[ranked(moved[among])] if moved[i] > 0]
        names = self.features.names
        told = [f"{names[i]} {before[i]:.4g}→{after[i]:.4g}" for i in order]
        # Where noise moves nearly everything, a count of the rest says nothing.
        return listed(told if len(told) <= 2 * SHOWN else told[:most], most)

    def actions(self, actions: Iterable[np.ndarray], most: int = SHOWN) -> str:
        """A sequence, written as a plan that a method would accept."""
        steps = [text if n == 1 else f"{text}*{n}" for text, n in runs(map(self.action, actions))]
        if len(self.recording.subject.environment.actions.names) > 1:
            most = min(most, 2)
        return "; ".join(steps[:most]) + ("; …" if len(steps) > most else "")

    def scope(self) -> str:
        """What was looked at. How those episodes went is no part of any method."""
        trace = self.recording.trace
        source = "simulated" if self.recording.rollouts else "logged"
        text = counted(len(trace.lengths), f"{source} episode")
        if self.aim.explore:
            text += f" with {self.aim.explore:.0%} random actions"
        aimed, total = self.recording.aimed.sum(), trace.lengths.sum()
        share = f"aimed at {aimed} of " if aimed < total else ""
        return f"{text}, {share}{counted(total, 'step')}."
