"""The Subject: an environment and a policy, which is all that a method ever sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn, Protocol

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.mdp import FiniteMDP
from evalxrl.core.network import Network
from evalxrl.core.spaces import Actions, Features

RESIDUAL = "residual"
"""The reward term that holds whatever the named terms leave out, such as clipping."""
STEP_BUDGET = 50_000


@dataclass(frozen=True)
class Step:
    """What one step of a batch of episodes produced. Every array has one row per episode."""

    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    terms: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The reward by name. Empty when the environment does not split it."""
    signals: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other numbers that the environment reports, such as Gymnasium's `info`."""
    commands: np.ndarray | None = None
    """What the actions became on their way to the simulator, where the two differ."""


class Episodes(Protocol):
    """Episodes that run in lock step. One that has ended may be stepped; ignore what it returns."""

    @property
    def observations(self) -> np.ndarray:
        """`(n, features)`. Later steps never overwrite it."""

    @property
    def readings(self) -> np.ndarray | None:
        """The raw signals that the observations were made from, where the two differ."""

    def step(self, actions: np.ndarray) -> Step: ...

    def fork(self, rows: Sequence[int] | None = None, seed: int | None = None) -> "Episodes":
        """An independent copy.

        `fork()` meets the same noise as the original, so two branches differ only by their
        actions. `fork(rows, seed)` holds the given rows, repeats allowed, each with fresh noise.
        """

    def render(self, row: int) -> np.ndarray | None:
        """An RGB picture of one episode, if the environment draws."""


class Environment(Protocol):
    """A source of episodes."""

    @property
    def features(self) -> Features: ...

    @property
    def actions(self) -> Actions: ...

    @property
    def horizon(self) -> int:
        """No episode is followed for more steps than this."""

    @property
    def reading_names(self) -> tuple[str, ...]:
        """The columns of `Episodes.readings`; empty without them."""

    @property
    def command_names(self) -> tuple[str, ...]:
        """The columns of `Step.commands`; empty without them."""

    def start(self, n: int, seed: int) -> Episodes:
        """`n` fresh episodes. The same arguments give the same episodes."""

    def draw(self, readings: np.ndarray) -> np.ndarray | None:
        """A picture from one row of readings alone, which also serves logs, if that is possible."""

    def finite_mdp(self) -> FiniteMDP | None:
        """The exact model, if the environment is finite."""


Act = Callable[[np.ndarray], np.ndarray]


class Actor(NamedTuple):
    """One copy of a policy that has memory. It follows one episode at a time."""

    act: Act
    """Takes a batch of one observation, and remembers it."""
    reset: Callable[[], None]
    """What the user's own loop calls between episodes. It may fail to forget."""

    @classmethod
    def restarting(cls, new_act: Callable[[], Act]) -> "Actor":
        """One whose `reset` forgets everything, by calling `new_act` again."""
        current = [new_act()]

        def reset() -> None:
            current[0] = new_act()

        return cls(lambda observations: current[0](observations), reset)


def refuse_memory(*_: object) -> NoReturn:
    raise UnavailableError(
        "The policy has memory, and this needs one whose action depends on the observation alone."
    )


@dataclass(frozen=True)
class Policy:
    """Functions of a batch of observations. All but `act` are optional.

    Values here are the agent's own estimates, not measurements. Where dimensions have different
    numbers of choices, Q-values are padded with −inf and probabilities with 0.
    """

    act: Act
    """The actions as deployed, `(n, dimensions)`. Deterministic. Refuses if there is memory."""
    sample: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None
    """Actions drawn from the policy's own distribution."""
    q_values: Callable[[np.ndarray], np.ndarray] | None = None
    """`(n, dimensions, choices)`."""
    probabilities: Callable[[np.ndarray], np.ndarray] | None = None
    """`(n, dimensions, choices)`."""
    value: Callable[[np.ndarray], np.ndarray] | None = None
    """`(n,)`, in the units of the environment's reward."""
    is_batched: bool = True
    """False if each observation is a call of its own, so that methods should ask about fewer."""
    new_actor: Callable[[], Actor] | None = None
    """Only for a policy with memory: a copy that has seen nothing. `rollout.acting` uses it."""
    network: Network | None = None
    """Input gradients, activations and weights."""
    unclipped: Act | None = None
    """The network's own outputs, where its loader clips them to the bounds."""

    @classmethod
    def with_memory(cls, new_actor: Callable[[], Actor]) -> "Policy":
        """Its `act` refuses, so that no batch can mix the memories of different episodes."""
        return cls(refuse_memory, is_batched=False, new_actor=new_actor)

    def wrapped(self, wrap: Callable[[Act], Act]) -> "Policy":
        """With `wrap` around whatever chooses the deployed actions."""
        if (new_actor := self.new_actor) is None:
            return replace(self, act=wrap(self.act))

        def new_wrapped_actor() -> Actor:
            actor = new_actor()
            return Actor(wrap(actor.act), actor.reset)

        return Policy.with_memory(new_wrapped_actor)


@dataclass(frozen=True)
class Trace:
    """Recorded episodes, `(episode, step, …)`, padded past each episode's length."""

    observations: np.ndarray
    """What the policy saw before each step."""
    actions: np.ndarray
    lengths: np.ndarray
    readings: np.ndarray | None
    commands: np.ndarray | None

    @property
    def live(self) -> np.ndarray:
        """True where a step really happened: `trace.observations[trace.live]` drops the padding."""
        return np.arange(self.actions.shape[1]) < self.lengths[:, None]


class Transitions(NamedTuple):
    """A row for each step of each episode, in the order in which training took them."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    next_observations: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


@dataclass(frozen=True)
class TrainingRun:
    checkpoints: Mapping[int, Policy]
    """By the number of transitions seen so far, from the untrained policy to the final one."""
    transitions: Transitions
    is_original: bool
    """Whether it ended in the subject's very weights, and not those of another seed."""


@dataclass(frozen=True)
class Subject:
    """An agent to explain."""

    environment: Environment
    policy: Policy
    discount: float
    """The discount that the agent was trained with."""
    logs: Trace | None = None
    """The same agent in deployment."""
    step_budget: int = STEP_BUDGET
    """Simulator steps that one call of a method may take, counting every row of every batch.

    Methods size their defaults by it. Only `core.metering.metered` enforces it.
    """
    retrain: Callable[[int], TrainingRun] | None = None
    """Runs the agent's training again from a seed, which takes as long as it first did."""
