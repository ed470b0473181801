"""Spending a budget of steps on behaviours, from the simplest up."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from evalxrl.analysis.audit import shooting
from evalxrl.analysis.audit.behaviours import (
    OPEN_LOOP,
    Behaviour,
    Evaluation,
    at_random,
    constants,
    periodic,
)
from evalxrl.analysis.audit.lingering import lingering
from evalxrl.analysis.audit.training import LinearPolicies, evolve
from evalxrl.core.errors import UnavailableError
from evalxrl.core.forking import forks_by_replay
from evalxrl.core.rollout import Controller, Rollouts, run
from evalxrl.core.subject import Environment, Episodes

SCREENED, CONFIRMED = (2, 24), (4, 96)
"""The fewest and most episodes for every behaviour, and fresh ones for the few that stood out."""
MAX_PERIODIC, MAX_GENERATIONS = 40, 40
PLANNED = 8
"""The most episodes on which finalists are confirmed, if a planner is among them."""
TRAINED_STEPS = 300
"""Training sees only this much of a long episode."""
MAX_NUMBERS = 50_000_000
KEPT_FEATURES = 1024
"""Of larger observations, what was tried keeps only each episode's first."""

Scores = Callable[[Rollouts], np.ndarray]


class _Target(NamedTuple):
    family: str
    name: str
    fitness: Scores
    share: float
    """Of the budget."""
    steps: int
    """Of each episode."""


@dataclass
class Search:
    """The same arguments give the same results. If `run` is broken off, what it tried is kept."""

    environment: Environment
    discount: float
    objective: Scores | None
    steps: int
    """No new behaviour begins once its share of these is spent."""
    seed: int
    baselines: Sequence[Behaviour]
    """Further behaviours to try, such as a trained agent's."""

    spent: int = field(default=0, init=False)
    tried: list[Evaluation] = field(default_factory=list, init=False)
    finalists: list[Evaluation] = field(default_factory=list, init=False)
    """The few that stood out, again on fresh seeds, so that luck in the choice does not count."""
    skipped: dict[str, str] = field(default_factory=dict, init=False)
    """Why a family of behaviours was not tried."""
    is_deterministic: bool = field(default=False, init=False)
    """Whether every seed seems to give the same episode, so that one is enough."""
    _seen: list[np.ndarray] = field(default_factory=list, init=False)

    def run(self) -> None:
        actions, rng = self.environment.actions, np.random.default_rng(self.seed)
        self._screen([at_random(actions, self.seed)], np.inf)
        self.is_deterministic = self._repeats_itself(actions.sample(TRAINED_STEPS, rng))
        self._screen(self.baselines, np.inf)
        self._screen(constants(actions, rng), 0.15)
        self._screen(islice(periodic(actions, rng), MAX_PERIODIC), 0.15)
        self._screen(self._trained(rng), np.inf)
        self._screen(self._lingering(rng), 0.15)
        self._screen(self._planned(), np.inf)
        self.finalists = self._confirmed()

    def _play(self, episodes: Episodes, control: Controller, steps: int) -> Rollouts:
        rollouts = run(episodes, control, steps)
        self.spent += int(rollouts.lengths.sum()) + shooting.FORK_COST * len(rollouts.lengths)
        return rollouts

    def _try(self, behaviour: Behaviour, n: int, seed: int) -> Evaluation:
        is_one_enough = self.is_deterministic and behaviour.family != "random"
        episodes = self.environment.start(1 if is_one_enough else min(n, self._max_batch), seed)
        rollouts = self._play(episodes, behaviour.control(episodes), self.environment.horizon)
        scores = self.objective(rollouts) if self.objective else None
        if len(self._seen) < 6:
            seen = rollouts.observations[rollouts.live]
            self._seen.append(seen[:: 1 + len(seen) // 100].copy())
        if len(self.environment.features.names) > KEPT_FEATURES:
            rollouts = replace(rollouts, observations=rollouts.observations[:, :1].copy())
        return Evaluation(behaviour, seed, rollouts, rollouts.returns(self.discount), scores)

    def _screen(self, behaviours: Iterable[Behaviour], share: float) -> None:
        end, n = self.spent + share * self.steps, self._screened
        for behaviour in behaviours:
            try:
                self.tried.append(self._try(behaviour, n, self.seed))
            except UnavailableError as error:
                self.skipped[behaviour.family] = str(error)
            if self.spent >= end:
                return

    @property
    def _max_batch(self) -> int:
        """The most episodes in a batch, which keeps images within memory."""
        return max(
            MAX_NUMBERS // (len(self.environment.features.names) * self.environment.horizon), 4
        )

    @property
    def _screened(self) -> int:
        length = self._length + shooting.FORK_COST if self.tried else np.inf
        return int(np.clip(self.steps / (500 * length), *SCREENED))

    def _repeats_itself(self, rows: np.ndarray) -> bool:
        episodes, steps = self.environment.start(4, self.seed), self.environment.horizon
        played = self._play(episodes, lambda _, t: np.tile(rows[t], (4, 1)), min(len(rows), steps))
        return all((each == each[0]).all() for each in (played.observations, played.rewards))

    def _trained(self, rng: np.random.Generator) -> Iterator[Behaviour]:
        whole = self.environment.horizon
        start = min(whole, TRAINED_STEPS)
        targets = [
            _Target("training", "for the reward", lambda r: r.returns(self.discount), 0.3, start)
        ]
        if self.objective:  # It may be defined only on a whole episode.
            targets.append(_Target("training", "for the objective", self.objective, 0.15, whole))
        if any(each.ended for each in self.tried):
            targets.append(
                _Target("quit-early", "to end the episode", lambda r: -r.lengths, 0.04, start)
            )
        else:
            self.skipped["quit-early"] = "no simple behaviour ended an episode."
        policies = LinearPolicies(self.environment, np.vstack(self._seen), rng)
        return (self._train(target, policies, rng) for target in targets)

    def _train(
        self, target: _Target, policies: LinearPolicies, rng: np.random.Generator
    ) -> Behaviour:
        budget, length = (
            target.share * self.steps,
            min(self._length, target.steps) + shooting.FORK_COST,
        )
        end, episodes = self.spent + budget, min(budget / (8 * length), self._max_batch)
        starts = 1 if self.is_deterministic else int(np.clip(episodes / 16, 1, 8))
        population = int(np.clip(episodes / starts, 8, 48))

        def score(weights: np.ndarray) -> np.ndarray:
            batch = self._shared_starts(starts, population, int(rng.integers(2**10, 2**11)))
            control = policies.controller(np.tile(weights, (starts, 1, 1, 1)))
            return (
                target.fitness(self._play(batch, control, target.steps)).reshape(starts, -1).mean(0)
            )

        for generation, best in enumerate(evolve(policies.shape, score, population, rng), 1):  # noqa: B007
            if self.spent >= end or generation == MAX_GENERATIONS:
                break
        label, control = (
            f"following a linear policy trained {target.name}",
            policies.controller(best[None]),
        )
        return Behaviour(target.family, label, lambda _: control)

    def _shared_starts(self, starts: int, population: int, seed: int) -> Episodes:
        """The whole population meets the same starts, or luck would choose the winner."""
        if forks_by_replay(self.environment):
            return self.environment.start(starts * population, seed)
        rows = np.repeat(range(starts), population).tolist()
        return self.environment.start(starts, seed).fork(rows, seed)

    @property
    def _length(self) -> float:
        """Of an episode of random play."""
        return self.tried[0].length

    def _lingering(self, rng: np.random.Generator) -> Iterator[Behaviour]:
        """From the best behaviour whose endings are wanted: by the objective, or by a bonus."""
        ending = [each for each in self.tried if each.ended >= 0.5]
        best = max(each.score for each in self.tried)
        if self.objective:
            wanted = [each for each in ending if each.score == best]
        else:
            wanted = [each for each in ending if each.earns_terminal_bonus]
        if wanted:
            finisher = max(wanted, key=lambda each: each.value).behaviour
            yield from lingering(finisher, self.environment, self._play, rng)

    def _planned(self) -> Iterator[Behaviour]:
        episodes = 1 if self.is_deterministic else self._screened + PLANNED
        steps = min(int(0.25 * self.steps / (episodes * shooting.COST)), 200)
        if forks_by_replay(self.environment):
            self.skipped["planning"] = "the environment cannot be copied faithfully."
        elif steps < shooting.DEPTH:
            self.skipped["planning"] = "too few steps were allowed."
        else:
            actions = self.environment.actions
            yield shooting.planner(actions, self._play, self.discount, steps, self.seed)

    def _confirmed(self) -> list[Evaluation]:
        by_value = sorted(self.tried, key=lambda each: -each.value)
        chosen = [self.tried[0], *by_value[:2]]
        chosen += [each for each in by_value if each.behaviour.family in OPEN_LOOP][:1]
        if self.objective:
            chosen += sorted(self.tried, key=lambda each: -each.score)[:2]
        else:
            chosen += [max(self.tried, key=lambda each: each.length)]
            chosen += sorted(
                (t for t in by_value if t.earns_terminal_bonus), key=lambda t: t.length
            )[:1]
        unique = {id(each): each for each in chosen}.values()
        if self.is_deterministic:
            return list(unique)
        cost = sum(each.length + shooting.FORK_COST for each in unique)
        n = int(np.clip((self.steps - self.spent) / cost, *CONFIRMED))
        if any(each.behaviour.family == "planning" for each in unique):
            n = min(n, PLANNED)
        return [self._try(each.behaviour, n, self.seed + 1) for each in unique]
