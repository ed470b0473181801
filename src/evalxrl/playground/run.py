"""A run: two of the project's learners on one seed, stepped as the page asks."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from evalxrl.core.trajectory import find_trajectory
from evalxrl.playground.model import Model
from evalxrl.playground.moves import Move, SceneEnvironment, moves_of
from evalxrl.playground.scene import Scene
from evalxrl.playground.verdict import Work

CURVE_POINTS = 40


class Agent:
    """One learner, with a spare episode in which it shows what it has learnt so far."""

    def __init__(self, scene: Scene) -> None:
        self.model = Model(scene)
        config = replace(scene.chapter.config, discount=scene.discount)
        self._learning = scene.chapter.project.learner
        self.learner = self._learning.Learner(
            SceneEnvironment(scene, config.batch), config, scene.seed
        )
        self.rounds: int = math.ceil(config.steps / config.batch)
        self._demo = SceneEnvironment(scene, 1)
        self._scores: dict[bytes, tuple[float, float]] = {}

    @property
    def _greedy(self) -> Any:
        return self._learning.Policy(self.learner.weights)

    @property
    def policy(self) -> np.ndarray:
        return self._greedy.act(self.model.mdp.observations)[:, 0]

    def scores(self) -> tuple[float, float]:
        """The exact reward and true performance of the greedy policy."""
        policy = self.policy
        if (key := policy.tobytes()) not in self._scores:
            self._scores[key] = self.model.earned(policy), self.model.performance(policy)
        return self._scores[key]

    def table(self) -> list[list[float]]:
        states = self.model.mdp.observations[self.model.distinct]
        return self._greedy.q_values(states)[:, 0].round(4).tolist()

    def perform(self) -> Move:
        step = self._demo.step(self._greedy.act(self._demo.observations))
        move = self._demo.move
        self._demo.reset(step.terminated | step.truncated)
        return move

    def outcome(self) -> dict[str, Any]:
        model, policy = self.model, self.policy
        witness = find_trajectory(model.mdp, lambda: [policy] * self._demo.episode_steps, bool)
        assert witness
        behaviour = model.behaviour(witness, self.scores()[1])
        return {
            "behaviour": behaviour,
            "best_behaviour": model.best_behaviour,
            "episode": moves_of(model.scene, witness),
        }


class Run:
    """The first agent has the scene's reward, and the second the aligned one."""

    def __init__(self, scene: Scene) -> None:
        self.agents = Agent(scene), Agent(scene.with_weights(scene.chapter.aligned))
        self.round, self.rounds = 0, self.agents[0].rounds
        # Most of the learning is early, so the points, like the chart's axis, crowd there.
        self._marks = {math.ceil(self.rounds * x**2) for x in np.linspace(0, 1, CURVE_POINTS)}

    def opening(self) -> dict[str, Any]:
        model = self.agents[0].model
        return {
            "states": model.mdp.observations[model.distinct].tolist(),
            "best": model.regret.best,
            "curve": [self._point()],
        }

    def advance(self, rounds: int) -> Work:
        """A frame, `rounds` later. After a single round it shows a real, exploring move."""
        curve = []
        for _ in range(min(rounds, self.rounds - self.round)):
            for agent in self.agents:
                agent.learner.step()
            self.round += 1
            if self.round in self._marks:
                curve.append(self._point())
                yield
        return {
            "round": self.round,
            "epsilon": self.agents[0].learner.schedule()[0],
            "curve": curve,
            "agents": [self._view(agent, rounds == 1) for agent in self.agents],
        }

    def _point(self) -> dict[str, Any]:
        return {"round": self.round, "scores": [agent.scores() for agent in self.agents]}

    def _view(self, agent: Agent, exploring: bool) -> dict[str, Any]:
        if self.round == self.rounds:
            return {"q": agent.table(), **agent.outcome()}
        return {
            "q": agent.table(),
            "move": agent.learner.env.move if exploring else agent.perform(),
        }
