"""A witness's episodes as a film strip."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from textwrap import shorten

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.analysis.aim import Moment
from evalxrl.analysis.film import pictures
from evalxrl.core.explanation import Clip, FilmStrip, Frame, Lines, Series
from evalxrl.core.formatting import number
from evalxrl.core.rollout import Rollouts
from evalxrl.core.subject import Episodes
from evalxrl.core.witness import OTHER_SIDE, RecordedEpisode
from evalxrl.diagnosis.replay import play
from evalxrl.diagnosis.request import Request

FRAMES, MOST_RUNS, MOST_POINTS, LONGEST_LABEL = 6, 2, 200, 60


def figures(request: Request, runs: list[RecordedEpisode]) -> list[FilmStrip | Lines]:
    """The reward as it adds up, and pictures if the environment draws."""
    sides = {
        run.label: request.other_side() if run.label == OTHER_SIDE else request for run in runs
    }
    environments = {label: side.environment() for label, side in sides.items()}
    played = [(run, play(environments[run.label], run)) for run in runs[:MOST_RUNS]]
    if not played:
        return []
    longest = max(int(rollouts.lengths[0]) for _, rollouts in played)
    steps = np.unique(np.linspace(0, longest, MOST_POINTS).astype(int))
    series = [
        Series(
            name=shorten(run.label, LONGEST_LABEL, placeholder="…"),
            values=np.r_[0, rollouts.rewards[0].cumsum()].take(steps, mode="clip").tolist(),
        )
        for run, rollouts in played
    ]
    title = f"Replay of seed {played[0][0].seed}"
    lines = Lines(
        title=title, x_axis="step", y_axis="reward so far", x=steps.tolist(), series=series
    )
    clips = []
    with suppress(Exception):  # The curves stand even if the environment's drawing fails.
        clips = [c for run, each in played if (c := _clip(environments[run.label], run, each))]
    return [FilmStrip(title=title, clips=clips), lines] if clips else [lines]


def _clip(environment: GymEnvironment, run: RecordedEpisode, rollouts: Rollouts) -> Clip | None:
    # The last frames are consecutive: evenly spaced ones can all fall on one state of a loop.
    last = rollouts.lengths[0] - 1
    spread = np.r_[np.linspace(0, last - 2, FRAMES - 2), last - 1, last]
    steps = np.unique(spread.clip(0).astype(int)).tolist()
    moments = [Moment(0, step) for step in steps]
    found = pictures(environment, rollouts, moments, partial(_revisit, environment, run, rollouts))
    if not found:
        return None
    frames = [Frame.of(found[moment], f"step {moment.step}") for moment in moments]
    return Clip(label=f"{run.label}: return {number(rollouts.returns()[0])}", frames=frames)


def _revisit(
    environment: GymEnvironment, run: RecordedEpisode, rollouts: Rollouts, steps: Iterable[int]
) -> Iterator[tuple[int, Episodes]]:
    episodes, wanted = environment.start_from([run.seed]), set(steps)
    for step in range(max(wanted) + 1):
        if step in wanted:
            yield step, episodes
        episodes.step(rollouts.actions[:, step])
