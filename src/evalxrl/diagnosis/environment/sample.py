"""The episodes that the environment checks look at."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from evalxrl.adapters.gym.driver import Driver, by_name
from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.analysis.audit.behaviours import extremes
from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding
from evalxrl.core.mdp import FiniteMDP
from evalxrl.core.rollout import Controller, episode_seed
from evalxrl.core.witness import RecordedEpisode
from evalxrl.diagnosis.check import Rerun
from evalxrl.diagnosis.environment.attributes import attributes
from evalxrl.diagnosis.replay import Replay

STEPS, LONGEST = 5000, 2500
FEWEST_EPISODES, MOST_EPISODES = 8, 120
MAX_NUMBERS = 2_000_000
"""In one episode's observations, which keeps images within memory."""
INSPECTED = 1500
"""Steps after which the environment's attributes are read."""
GROUP = "environment"
AFTER_SEARCH = 100
"""From this order on, checks say that something never happened, and gain from more episodes."""
CIRCUMSTANTIAL = 200
"""From this order on, checks find what is true of many tasks in which agents do well."""

FindModel = Callable[[], FiniteMDP | None]


@dataclass(frozen=True)
class Played:
    label: str
    seed: int | None
    actions: np.ndarray
    observations: np.ndarray
    """One more than there are actions."""
    rewards: np.ndarray
    terminated: bool
    truncated: bool
    drew: bool
    """Whether any step drew a random number."""
    overwritten: int | None
    """The first step that changed the object which held the observation before it."""
    signals: dict[str, np.ndarray]
    """The numbers in `info`, at each step."""

    def __len__(self) -> int:
        return len(self.rewards)

    def again(self, driver: Driver) -> "Played":
        return play_actions(driver, self.label, self.seed, self.actions)

    def changed(self, driver: Driver, step: int, row: np.ndarray, steps: int = 1) -> "Played":
        """Again with `row` as the action of one step, for so many `steps` from there."""
        actions = np.vstack([self.actions[:step], row, self.actions[step + 1 : step + steps]])
        return play_actions(driver, self.label, self.seed, actions)

    def until(self, steps: int) -> "Played":
        """Its first steps, for a witness."""
        return replace(self, actions=self.actions[:steps], rewards=self.rewards[:steps])

    def parts_from(self, other: "Played") -> int | None:
        """The first step after which the two differ: 0 for the reset. None if they never do."""
        n = min(len(self), len(other))
        close = np.isclose(self.observations[: n + 1], other.observations[: n + 1], 1e-6, 1e-9)
        agrees = close.all(1)
        agrees[1:] &= np.isclose(self.rewards[:n], other.rewards[:n], 1e-6, 1e-9)
        ends = [(len(each), each.terminated, each.truncated) for each in (self, other)]
        agrees[n] &= ends[0] == ends[1]
        return None if agrees.all() else int(agrees.argmin())


def global_random_state() -> tuple[Hashable, Hashable]:
    """The states of NumPy's and Python's global generators."""
    _, key, position, *_ = np.random.get_state()
    return (np.asarray(key).tobytes(), position), random.getstate()


def play(
    driver: Driver,
    label: str,
    seed: int | None,
    choose: Callable[[np.ndarray, int], np.ndarray],
    steps: int,
) -> Played:
    seen, actions, rewards, overwritten = [driver.reset(seed)], [], [], None
    chance = driver.chance(), global_random_state()
    flatten, signals = driver.environment.observation_codec.flatten, []
    for step in range(steps):
        actions.append(choose(seen[-1], step))
        held, outcome = driver.returned, driver.step(actions[-1])
        if overwritten is None and not np.array_equal(flatten(held), seen[-1]):
            overwritten = step + 1
        seen.append(outcome.observation)
        rewards.append(outcome.reward)
        signals.append(outcome.signals)
        if outcome.terminated or outcome.truncated:
            break
    arrays = np.array(actions), np.array(seen), np.array(rewards)
    ends = outcome.terminated, outcome.truncated
    drew = (driver.chance(), global_random_state()) != chance
    return Played(label, seed, *arrays, *ends, drew, overwritten, by_name(signals))


def play_actions(driver: Driver, label: str, seed: int | None, actions: np.ndarray) -> Played:
    return play(driver, label, seed, lambda _, step: actions[step], len(actions))


class Internals(NamedTuple):
    """A row for each step, with the environment as that step left it."""

    observations: np.ndarray
    actions: np.ndarray
    ages: np.ndarray
    """Steps before it in its episode."""
    attributes: dict[str, np.ndarray]
    """Those that vary."""


@dataclass(frozen=True)
class Sample:
    """Episodes that one environment played in turn, as in training."""

    environment: GymEnvironment
    episodes: list[Played]
    model: FindModel
    """The exact model, which can say whether what never happened is possible."""

    @classmethod
    def drawn(
        cls, environment: GymEnvironment, seed: int, control: Controller | None, model: FindModel
    ) -> Self:
        """Two episodes share each seed, which shows what depends on the actions."""
        driver, rng, episodes = Driver(environment), np.random.default_rng(seed), list[Played]()
        room = max(MAX_NUMBERS // len(environment.features.names), 10)
        longest, spent = min(environment.horizon, LONGEST, room), 0
        for index in range(MOST_EPISODES):
            if index >= FEWEST_EPISODES and spent >= min(STEPS, 4 * room):
                break
            label, choose = _style(environment, index, longest, rng, control)
            episodes.append(play(driver, label, episode_seed(seed, index // 2), choose, longest))
            spent += len(episodes[-1])
        return cls(environment, episodes, model)

    @classmethod
    def replayed(cls, environment: GymEnvironment, runs: Iterable[RecordedEpisode]) -> Self:
        driver = Driver(environment)
        episodes = [play_actions(driver, e.label, e.seed, np.array(e.actions)) for e in runs]
        return cls(environment, episodes, environment.finite_mdp)

    def joined(self, runs: Sequence[RecordedEpisode]) -> "Sample":
        """What was measured on the first episodes, at some cost, is kept."""
        more = Sample.replayed(self.environment, runs).episodes if runs else []
        joined = replace(self, episodes=[*self.episodes, *more])
        vars(joined).update(
            {k: v for k, v in vars(self).items() if k in ("internals", "unrepeatable")}
        )
        return joined

    @cached_property
    def observations(self) -> np.ndarray:
        return np.vstack([each.observations for each in self.episodes])

    @cached_property
    def extremes(self) -> np.ndarray:
        return extremes(self.environment.actions, np.random.default_rng(0))

    @cached_property
    def internals(self) -> Internals:
        driver, steps, held = Driver(self.environment), [], list[dict[str, float]]()
        for episode in self.episodes:
            if (room := min(INSPECTED // 4, INSPECTED - len(held))) <= 0:
                break
            driver.reset(episode.seed)
            for age, row in enumerate(episode.actions[:room]):
                outcome = driver.step(row)
                steps.append((outcome.observation, row, age))
                held.append(attributes(driver))
                if outcome.terminated or outcome.truncated:
                    break
        columns = by_name(held).items()
        varying = {name: v for name, v in columns if np.isfinite(v).all() and np.ptp(v) > 0}
        seen, taken, ages = (np.array(each, float) for each in zip(*steps, strict=True))
        return Internals(seen, taken, ages, varying)

    def responds(self, table: Callable[[Played], np.ndarray]) -> np.ndarray:
        """Per column of `table`: whether it differs between episodes that share a seed."""
        responds = np.zeros(table(max(self.episodes, key=len)).shape[1], bool)
        firsts: dict[int | None, Played] = {}
        for episode in self.episodes:
            other = firsts.setdefault(episode.seed, episode)
            n = min(len(episode), len(other))
            responds |= (table(episode)[:n] != table(other)[:n]).any(0)
        return responds

    @cached_property
    def unrepeatable(self) -> Played | None:
        """An episode that goes otherwise when another environment plays them all in reverse."""
        driver = Driver(self.environment)
        backwards = reversed(self.episodes)
        return next((e for e in backwards if e.again(driver).parts_from(e) is not None), None)


def _style(
    environment: GymEnvironment,
    index: int,
    steps: int,
    rng: np.random.Generator,
    control: Controller | None,
) -> tuple[str, Callable[[np.ndarray, int], np.ndarray]]:
    """Held actions go to places that jitter never reaches."""
    if control and index % 4 == 1:
        return "the policy", lambda observation, step: control(observation[None].copy(), step)[0]
    rows, hold = environment.actions.sample(steps, rng), (1, 3, 1, 12)[index % 4]
    return "random play", lambda _, step: rows[step // hold]


def recorded(episodes: Iterable[Played]) -> list[RecordedEpisode]:
    return [
        RecordedEpisode(
            label=each.label,
            seed=each.seed or 0,
            actions=each.actions.tolist(),
            total_reward=each.rewards.sum(),
        )
        for each in episodes
    ]


def environment_check(
    name: str, order: int
) -> Callable[[Callable[[Sample], Finding | None]], Rerun[Sample]]:
    """Makes a check of `audit` and `diagnose` from a function of a `Sample`."""

    def load(replay: Replay) -> Sample:
        if not replay.played:  # Playing them also tests that they fit the environment.
            raise UnavailableError("the witness holds no episodes.")
        return Sample.replayed(replay.environment, replay.witness.runs)

    return lambda find: Rerun(name, lambda on: filter(None, [find(on)]), load, order, GROUP)
