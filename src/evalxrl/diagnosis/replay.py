"""Playing a witness again, and deciding whether its fault is still there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.rollout import Rollouts, run
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.witness import OTHER_SIDE, RecordedEpisode, Witness
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.objectives import load_objective
from evalxrl.diagnosis.request import Request


@dataclass(frozen=True)
class Replay:
    witness: Witness
    request: Request
    """The witness's source and budget, with whatever the caller put in their place."""
    recheck: Callable[["Replay"], bool]

    @cached_property
    def environment(self) -> GymEnvironment:
        if self.request.env is None:
            raise InputError("The witness came from a live environment. Give one with --env.")
        return self.request.environment()

    @property
    def request_with_policy(self) -> Request:
        """For a check that runs the policy, and not only the recorded actions."""
        arguments = self.witness.arguments
        if arguments.get("policy") and self.request.policy is None:
            raise InputError("The witness came from a live policy. Give one with --policy.")
        if "normalizer" in arguments.get("live", ()) and self.request.normalizer is None:
            raise InputError("The witness came from a live normalizer. Give one with --normalizer.")
        return self.request

    @cached_property
    def case(self) -> Case:
        return Case.load(replace(self.request_with_policy, env=self.environment))

    @cached_property
    def played(self) -> list[Rollouts]:
        """Each of the witness's episodes as it goes today, as a batch of one."""
        other = self.request.other_side().environment
        runs = self.witness.runs
        return [play(other() if e.label == OTHER_SIDE else self.environment, e) for e in runs]

    @cached_property
    def scores(self) -> list[float | None]:
        """Each episode's objective, if there is one."""
        objective = load_objective(self.request.objective)
        return [float(objective.scores(e)[0]) if objective else None for e in self.played]

    @cached_property
    def holds(self) -> bool:
        try:
            return bool(self.recheck(self))
        except UnavailableError as error:
            raise UnavailableError(f"The check {self.witness.check} cannot run: {error}") from None


def play(environment: GymEnvironment, recorded: RecordedEpisode) -> Rollouts:
    space = environment.actions
    if not recorded.actions or any(len(row) != len(space.names) for row in recorded.actions):
        raise InputError(
            f"The episode {recorded.label!r} needs {len(space.names)} numbers for each step to fit "
            "this environment. Replay it on the environment that it came from."
        )
    actions = np.array(recorded.actions)
    if isinstance(space, DiscreteActions) and ((actions < 0) | (actions >= space.sizes)).any():
        raise InputError(f"The episode {recorded.label!r} takes an action that does not exist.")
    episode = environment.start_from([recorded.seed])
    return run(episode, lambda _, t: actions[None, t], len(actions))
