"""Aiming a method: at the simulator or the logs, an episode, a step, or a condition."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from evalxrl.analysis.conditions import Condition, choice_values
from evalxrl.core import needs
from evalxrl.core.errors import InputError, ParameterError
from evalxrl.core.forking import replay
from evalxrl.core.method import Parameters
from evalxrl.core.rollout import Rollouts, run
from evalxrl.core.spaces import DiscreteActions, Features
from evalxrl.core.subject import Episodes, Subject, Trace

DEFAULT_STEPS = 4000
"""Steps to record by default: a count and not a time, so that results repeat on any machine."""
BATCHED, ONE_BY_ONE = 400_000, 60_000
"""Observations that one call of a method may put to a policy, by default."""
MAX_NUMBERS = 200_000_000
"""Episodes × steps × features that one batch may hold."""
MAX_COLUMNS = 128
"""Features that are offered to a fit, unless some are asked for."""


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={item}" for name, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


Text = Annotated[str, BeforeValidator(_as_text), Field(max_length=2000)]
"""Comma-separated text, which callers who write JSON may give as a list or a mapping."""


class Aim(Parameters):
    """The parameters that every aimable method shares."""

    source: Literal["simulator", "logs"] = Field("simulator", description="Whose episodes.")
    episodes: int | None = Field(None, ge=1, le=2000, description="How many episodes to look at.")
    episode: int | None = Field(None, ge=0, description="Only this episode, counted from 0.")
    step: int | None = Field(None, description="Only this step, from 0; −1 is an episode's last.")
    where: Text = Field("", description="Only steps where this condition holds.")
    explore: float = Field(0, ge=0, le=1, description="Share of random actions in the episodes.")
    features: Text = Field("", description="The features to show, separated by commas.")
    action: Text = Field("", description="The action dimensions to look at; by default all.")


def chosen_features(features: Features, aim: Aim) -> list[int]:
    return [features.index(name) for name in split_names(aim.features)]


def split_names(text: str) -> list[str]:
    """The different names in comma-separated text, in order."""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


class Moment(NamedTuple):
    """An index into any `(episode, step, …)` array."""

    episode: int
    step: int

    def __str__(self) -> str:
        return f"episode {self.episode}, step {self.step}"


@dataclass(frozen=True)
class Recording:
    """Episodes of a subject, and the steps among them that were aimed at."""

    subject: Subject
    trace: Trace
    aimed: np.ndarray
    """`(episode, step)`: true where the aim holds."""
    seed: int

    @property
    def rollouts(self) -> Rollouts | None:
        """The trace with its rewards. Logs have none."""
        return self.trace if isinstance(self.trace, Rollouts) else None

    @cached_property
    def states(self) -> np.ndarray:
        """Every observation, without the padding."""
        return self.trace.observations[self.trace.live]

    @property
    def aimed_states(self) -> np.ndarray:
        return self.trace.observations[self.aimed]

    @property
    def is_narrow(self) -> bool:
        """Whether the aim leaves some steps out."""
        return bool(self.aimed.sum() < self.trace.lengths.sum())

    @cached_property
    def scale(self) -> np.ndarray:
        return spread(self.states)

    @property
    def spare_steps(self) -> int:
        """What is left of the step budget, less a little for the checks of a method's needs."""
        spent = 0 if self.rollouts is None else self.aimed.size
        return max(int(0.98 * self.subject.step_budget) - spent - 30, 0)

    def revisit(self, steps: Iterable[int]) -> Iterator[tuple[int, Episodes]]:
        """The live simulator before each of `steps`. Logs cannot be revisited."""
        if self.rollouts is not None:
            yield from replay(self.subject.environment, self.trace, self.seed, steps)


def spread(states: np.ndarray) -> np.ndarray:
    """The unit of distance for each feature: its standard deviation, or 1 if it never varies."""
    deviation = states.std(0, dtype=np.float64)
    return np.where(deviation > 1e-9, deviation, 1.0)


def most_varied(states: np.ndarray) -> list[int]:
    """The columns of `(n, features)` in order: all, or the MAX_COLUMNS that vary most."""
    return sorted(np.argsort(-states.std(0), kind="stable")[:MAX_COLUMNS].tolist())


def record(subject: Subject, aim: Aim, seed: int) -> Recording:
    """The same source, episodes, explore and seed give every method the same episodes."""
    if aim.source == "logs":
        trace = _logged(subject, aim)
    else:
        trace = simulate(subject, aim.episodes, aim.explore, seed)
    return Recording(subject, trace, _aimed(subject, trace, aim), seed)


def simulate(subject: Subject, episodes: int | None, explore: float, seed: int) -> Rollouts:
    """Episodes of the policy, with a share `explore` of its actions drawn at random."""
    environment, rng = subject.environment, np.random.default_rng([seed, 1])
    n = episodes or default_episodes(subject)
    require_room(subject, n, environment.horizon, "episodes")

    def control(observations: np.ndarray, step: int) -> np.ndarray:
        actions = subject.policy.act(observations)
        if not explore:
            return actions
        return np.where(rng.random((n, 1)) < explore, environment.actions.sample(n, rng), actions)

    return run(environment.start(n, seed), control, environment.horizon)


def default_episodes(subject: Subject) -> int:
    """About DEFAULT_STEPS steps' worth, and at most a tenth of the step budget if two fit in it."""
    horizon = subject.environment.horizon
    usual = min(max(DEFAULT_STEPS // horizon, 4), 32)
    return max(min(usual, subject.step_budget // (10 * horizon)), 2)


def policy_budget(subject: Subject) -> int:
    return BATCHED if subject.policy.is_batched else ONE_BY_ONE


def require_room(subject: Subject, rows: int, steps: int, parameter: str) -> None:
    most = MAX_NUMBERS // (steps * len(subject.environment.features.names))
    if rows > max(most, 4):
        raise ParameterError(
            f"{parameter}={rows} would not fit in memory. Use {max(most, 4)} at most."
        )


def _logged(subject: Subject, aim: Aim) -> Trace:
    needs.logs(subject)
    if aim.explore:
        raise InputError("Logs are already recorded, so explore applies only to the simulator.")
    assert subject.logs is not None
    return some_episodes(subject.logs, slice(aim.episodes))


def some_episodes(logs: Trace, rows: slice | list[int]) -> Trace:
    parts = {name: getattr(logs, name) for name in Trace.__dataclass_fields__}
    kept: dict[str, Any] = {k: v if v is None else v[rows] for k, v in parts.items()}
    return Trace(**kept)


def require_episode(trace: Trace, episode: int) -> None:
    if episode >= (count := len(trace.lengths)):
        raise InputError(f"There is no episode {episode}: the episodes are 0 to {count - 1}.")


def _aimed(subject: Subject, trace: Trace, aim: Aim) -> np.ndarray:
    episode, step = np.indices(trace.live.shape)
    aimed = trace.live
    if aim.episode is not None:
        require_episode(trace, aim.episode)
        aimed = aimed & (episode == aim.episode)
    if aim.step is not None:
        longest = aimed.sum(1).max()
        aimed = aimed & (step == (aim.step if aim.step >= 0 else trace.lengths[:, None] + aim.step))
        if not aimed.any():
            raise InputError(f"There is no step {aim.step}: the steps are 0 to {longest - 1}.")
    if not aim.where.strip():
        return aimed
    return _matching(
        Condition(aim.where), columns_of(subject, trace), aimed, isinstance(trace, Rollouts)
    )


def _matching(
    condition: Condition, columns: Mapping[str, Any], among: np.ndarray, is_simulated: bool
) -> np.ndarray:
    matching = among & condition.holds(columns, among.shape)
    if matching.any():
        return matching
    # The ranges of the logs would hand every method the `summary` control's output.
    read = {name: columns[name][among] for name in condition.names if is_simulated}
    seen = "".join(f" {name} was {_extent(values)}." for name, values in read.items())
    raise InputError(
        f"No step matches {condition.text!r}.{seen} Loosen the condition, or reach more states "
        "in the simulator with explore=0.3 or more episodes."
    )


def _extent(values: np.ndarray) -> str:
    if values.dtype.kind == "U":
        return " or ".join(np.unique(values))
    return f"{values.min():.4g} to {values.max():.4g}"


def by_name(names: Sequence[str], array: np.ndarray | None) -> dict[str, np.ndarray]:
    """The columns of an array's last axis."""
    return {} if array is None else dict(zip(names, np.moveaxis(array, -1, 0), strict=False))


def columns_of(subject: Subject, trace: Trace) -> dict[str, Any]:
    """All that a condition can name. Later groups win a shared name; `group.name` always works."""
    environment = subject.environment
    rollouts = trace if isinstance(trace, Rollouts) else None
    columns: dict[str, Any] = dict(
        zip(("episode", "step"), np.indices(trace.live.shape), strict=True)
    )
    columns |= {"reward": rollouts.rewards} if rollouts else {}
    actions = by_name(environment.actions.names, trace.actions)
    if isinstance(environment.actions, DiscreteActions):
        for name, labels in zip(environment.actions.names, environment.actions.labels, strict=True):
            actions[name] = np.array(choice_values(labels))[actions[name].astype(int)]
            actions[f"{name}.labels"] = np.array(labels)
    if len(environment.actions.names) == 1:
        only = environment.actions.names[0]
        actions |= {name.replace(only, "action", 1): values for name, values in actions.items()}
    groups = {
        "command": by_name(environment.command_names, trace.commands),
        "term": rollouts.terms if rollouts else {},
        "signal": rollouts.signals if rollouts else {},
        "reading": by_name(environment.reading_names, trace.readings),
        "action": actions,
        "feature": by_name(environment.features.names, trace.observations),
    }
    for group, members in groups.items():
        columns |= {**members, **{f"{group}.{name}": values for name, values in members.items()}}
    return columns
