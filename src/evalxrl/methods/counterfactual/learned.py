"""The learned foil (van der Waa et al. 2018): a question becomes rewards, and they a policy.

The foil maximises Q_agent + Q_I. Q_I is learned in the simulator from a reward that is imposed on
the asked action, wherever the question's condition holds, k steps after the decision:

    R_I = (max Q_agent − Q_agent of the asked action) · exp(1 − (k / reach)²)

So the asked action wins for `reach` steps, the foil may steer towards the states that the question
is about, and after that it is the agent again.
"""

from collections import defaultdict

import numpy as np

from evalxrl.analysis.aim import by_name
from evalxrl.analysis.conditions import Condition
from evalxrl.analysis.foils import Foil, action_edits
from evalxrl.core.errors import UnavailableError
from evalxrl.core.forking import forks_by_replay
from evalxrl.core.rollout import Rollouts, run
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.subject import Episodes, Subject

DISCOUNT = 0.5
"""Of the imposed rewards: how far out of its way the foil goes to meet them."""
EXPLORATION = 0.5


def is_learnable(subject: Subject) -> bool:
    """Q_I is a table that is added to the agent's own, so states must be countable."""
    environment = subject.environment
    space = environment.actions
    is_single = isinstance(space, DiscreteActions) and len(space.names) == 1
    is_tabular = environment.features.levels is not None and subject.policy.q_values is not None
    return is_single and is_tabular and not forks_by_replay(environment)


class Question:
    """Why not take this action, when this holds?"""

    def __init__(self, subject: Subject, action: str, when: str, reach: int) -> None:
        if not is_learnable(subject):
            raise UnavailableError(
                "foil=learned needs Q-values for one discrete action, whole-number features and a "
                "simulator that can be copied. Use foil=forced."
            )
        self.subject, self.condition, self.reach = subject, Condition(when), reach
        self.label = f"{action} when {when} (learned)"
        self.choice = int(action_edits(subject.environment.actions, action)[0].value)

    def own_q(self, seen: np.ndarray) -> np.ndarray:
        """`(n, choice)`."""
        assert self.subject.policy.q_values is not None
        return self.subject.policy.q_values(seen)[:, 0].astype(float)

    def imposed(self, seen: np.ndarray, elapsed: int) -> np.ndarray:
        """R_I, `(n, choice)`. The small extra settles ties in favour of the asked action."""
        q, names = self.own_q(seen), self.subject.environment.features.names
        holds = self.condition.holds({"elapsed": elapsed, **by_name(names, seen)}, (len(seen),))
        regret = q.max(1) - q[:, self.choice] + 1e-9
        rewards = np.zeros_like(q)
        rewards[:, self.choice] = holds * regret * np.exp(1 - (elapsed / self.reach) ** 2)
        return rewards

    def learn(self, episodes: Episodes, row: int, steps: int, seed: int) -> Foil:
        """The foil policy for one decision, from about `steps` steps of the simulator."""
        length, rng = 2 * self.reach, np.random.default_rng([seed, 8])
        space, act = self.subject.environment.actions, self.subject.policy.act

        def explore(seen: np.ndarray, elapsed: int) -> np.ndarray:
            is_asked = self.imposed(seen, elapsed).any(1, keepdims=True)
            usual = np.where(is_asked, self.choice, act(seen))
            is_random = rng.random((len(seen), 1)) < EXPLORATION
            return np.where(is_random, space.sample(len(seen), rng), usual)

        forks = episodes.fork([row] * min(max(steps // length, 1), 2000), seed + 2)
        table = ImposedValues(self, run(forks, explore, length))

        def control(seen: np.ndarray, elapsed: int) -> np.ndarray:
            if elapsed >= length:
                return act(seen)
            return (self.own_q(seen) + table.q(seen, elapsed)).argmax(1)[:, None]

        return Foil(self.label, control)


class ImposedValues:
    """Q_I by backward induction on sampled transitions. An untried action leads to no reward."""

    def __init__(self, question: Question, played: Rollouts) -> None:
        self.question = question
        self._next_values: dict[tuple[int, bytes], dict[int, list[float]]] = {}
        for k in reversed(range(played.live.shape[1] - 1)):
            values = self.q(played.observations[:, k + 1], k + 1).max(1) * played.live[:, k + 1]
            for row in np.flatnonzero(played.live[:, k]):
                key = (k, played.observations[row, k].tobytes())
                samples = self._next_values.setdefault(key, defaultdict(list))
                samples[int(played.actions[row, k, 0])].append(values[row])

    def q(self, seen: np.ndarray, elapsed: int) -> np.ndarray:
        """`(n, choice)`."""
        states, rows = np.unique(seen, axis=0, return_inverse=True)
        q = self.question.imposed(states, elapsed)
        for index, state in enumerate(states):
            for choice, values in self._next_values.get((elapsed, state.tobytes()), {}).items():
                q[index, choice] += DISCOUNT * np.mean(values)
        return q[rows.ravel()]
