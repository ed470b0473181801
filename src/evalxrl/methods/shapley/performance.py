"""The performance game (SVERL-P): what the agent earns when it knows only some features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalxrl.analysis.aim import require_room
from evalxrl.analysis.forks import LOOKAHEAD, Estimate
from evalxrl.analysis.reliance import Parts, ranked, reliance
from evalxrl.analysis.remainder import Remainder
from evalxrl.core.forking import branch, forks_by_replay
from evalxrl.core.formatting import number
from evalxrl.core.rollout import Rollouts, run
from evalxrl.core.subject import Episodes
from evalxrl.methods.shared.figures import estimate_bars, estimate_table
from evalxrl.methods.shared.wording import key_moments

from .settings import Result, Setup

PLAYERS = 11
"""Each costs a batch of episodes, so the features that move the action least play as one."""
STEPS, ONE_BY_ONE = 32_000, 16_000
"""Simulator steps at most, unless `samples` is given: fewer if each is a call of the policy."""


@dataclass(frozen=True)
class ReturnGame:
    """How a coalition's return is measured. All starts share their noise, so returns are paired."""

    meaning: str
    rows: int
    steps: int
    start: Callable[[], Episodes]
    shown: Callable[[np.ndarray], np.ndarray]
    """Per row of observations: whether the agent sees all of it anyway."""
    score: Callable[[Rollouts], np.ndarray]


def performance(setup: Setup) -> Result:
    parts = _players(setup)
    players = len(parts.names)
    game = (_local if setup.recording.is_narrow else _global)(setup, players + 1)
    turns = setup.rng(2).random((game.rows, players)).argsort(1)
    returns = np.array(
        [_play(setup, game, turns[:, parts.of_column] < size) for size in range(players + 1)]
    )
    gains = np.diff(returns, axis=0)[turns, np.arange(game.rows)[:, None]]
    credit = {parts.names[i]: Estimate.of(gains[:, i]) for i in ranked(gains.mean(0))}
    text = (
        f"PERFORMANCE: what knowing each feature earns, {game.meaning} "
        f"({game.rows} sampled orders; ± is a 95% interval).\n  Knowing none "
        f"{number(returns[0].mean())} → knowing all {number(returns[-1].mean())}: "
        f"{', '.join(f'{k} {v:+}' for k, v in credit.items())}"
    )
    title = "What knowing each feature earns in the simulator"
    table = estimate_table("Performance", "feature", "credit", credit)
    return Result(
        lambda _: text, table, [estimate_bars(title, "Measured reward", "credit", credit)]
    )


def _players(setup: Setup) -> Parts:
    if setup.chosen:
        return setup.parts.keeping(setup.chosen[:PLAYERS])
    if len(setup.parts.names) <= PLAYERS + 1:
        return setup.parts
    recording = setup.recording
    sizes = reliance(recording.subject, recording.states, recording.seed, 128)
    return setup.parts.keeping(ranked(sizes[:, setup.wording.wanted].sum(1))[:PLAYERS])


def _play(setup: Setup, game: ReturnGame, known: np.ndarray) -> np.ndarray:
    rng, act = setup.rng(3), setup.recording.subject.policy.act
    blend = setup.background.blender(known)

    def control(seen: np.ndarray, step: int) -> np.ndarray:
        blends = blend(seen, setup.background.draw(seen, known, rng))
        return act(np.where(game.shown(seen)[:, None], seen, blends))

    return game.score(run(game.start(), control, game.steps))


def _sized(setup: Setup, batches: int, reach: int, replayed: int = 0) -> tuple[int, int]:
    """Rows for each batch, and their steps: fewer than `reach` only if two rows cannot have it."""
    recording, subject = setup.recording, setup.recording.subject
    most = STEPS if subject.policy.is_batched else ONE_BY_ONE
    spare = min(recording.spare_steps - 2 * recording.aimed.size, most) // (batches + 1)
    rows = setup.settings.samples or min(max(spare // (replayed + reach), 2), 64)
    require_room(subject, rows, subject.environment.horizon, "samples")
    return rows, reach if setup.settings.samples else min(max(spare // rows - replayed, 1), reach)


def _global(setup: Setup, batches: int) -> ReturnGame:
    environment = setup.recording.subject.environment
    rows, steps = _sized(setup, batches, environment.horizon)
    span = "per episode" if steps == environment.horizon else f"over the first {steps} steps"
    return ReturnGame(
        f"measured as reward {span}, with the others absent at every step",
        rows,
        steps,
        lambda: environment.start(rows, setup.recording.seed + 1),
        lambda seen: np.zeros(len(seen), bool),
        Rollouts.returns,
    )


def _local(setup: Setup, batches: int) -> ReturnGame:
    recording, subject = setup.recording, setup.recording.subject
    (moment,) = key_moments(recording, 1)
    reach = min(LOOKAHEAD, subject.environment.horizon - moment.step)
    rows, steps = _sized(setup, batches, reach, moment.step * forks_by_replay(subject.environment))
    state = recording.trace.observations[moment]
    ((_, episodes),) = recording.revisit([moment.step])
    (trunk,) = branch(episodes, [moment.episode] * rows, recording.seed + 1, 1)
    remainder = Remainder(subject, subject.discount)
    return ReturnGame(
        f"measured as discounted return from {moment}, with the others absent in that state only",
        rows,
        steps,
        trunk.fork,
        lambda seen: (seen != state).any(1),
        lambda played: played.returns(subject.discount) + sum(remainder.after(played).values()),
    )
