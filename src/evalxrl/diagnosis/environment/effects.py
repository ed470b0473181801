"""Actions that do nothing, or the same as another."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import counted, listed
from evalxrl.core.spaces import Actions, DiscreteActions
from evalxrl.diagnosis.environment.sample import (
    CIRCUMSTANTIAL,
    Played,
    Sample,
    environment_check,
    play_actions,
    recorded,
)
from evalxrl.diagnosis.rewirings import choices_swapped

MOST_DIMENSIONS, MOST_CHOICES = 24, 9
GLIMPSE, FEWEST_STEPS = 8, 200
"""Steps in which most changes show, and steps in which one must fail to."""

Change = Callable[[np.ndarray], np.ndarray]


@environment_check("dead-actions", CIRCUMSTANTIAL + 10)
def dead_actions(sample: Sample) -> Finding | None:
    """Only a note unless all are dead: an action may matter only where play did not get."""
    steps = sum(map(len, sample.episodes))
    if steps < FEWEST_STEPS or sample.unrepeatable is not None:
        return None
    driver, changes = Driver(sample.environment), dict(_changes(sample.environment.actions))

    def shows(change: Change, episode: Played, steps: int) -> bool:
        rows = change(episode.actions[:steps])
        other = play_actions(driver, episode.label, episode.seed, rows)
        if len(rows) < len(episode):
            episode = replace(episode.until(steps), terminated=False, truncated=False)
        return other.parts_from(episode) is not None

    dead = [
        words
        for words, change in changes.items()
        if not any(shows(change, each, GLIMPSE) for each in sample.episodes)
        and not any(shows(change, each, len(each)) for each in sample.episodes)
    ]
    if not dead:
        return None
    is_deaf = len(dead) == len(changes)
    told = "The environment ignores its actions" if is_deaf else listed(dead, 4, "; ")
    return finding(
        "dead-action",
        "warning" if is_deaf else "note",
        f"{told[0].upper()}{told[1:]}: in {counted(steps, 'step')}, no other choice there changed "
        "a reading, a reward or an ending.",
        "Follow the action from step to the simulator, and look for a wrong index or branch.",
        recorded(sample.episodes),
        0.9,
    )


def _changes(space: Actions) -> Iterator[tuple[str, Change]]:
    """Each with what is so if it changes nothing."""
    if isinstance(space, DiscreteActions) and len(space.sizes) == 1:
        labels = space.labels[0] if space.sizes[0] <= MOST_CHOICES else ()
        for (i, a), (j, b) in combinations(enumerate(labels), 2):
            yield f"the actions {a} and {b} do the same", partial(choices_swapped, 0, i, j)
    elif len(space.names) <= MOST_DIMENSIONS:
        for i, name in enumerate(space.names):
            yield f"{name} has no effect", partial(_redrawn, space, i)


def _redrawn(space: Actions, column: int, rows: np.ndarray) -> np.ndarray:
    changed = rows.copy()
    changed[:, column] = space.sample(len(rows), np.random.default_rng(1))[:, column]
    return changed
