"""A witness: the episodes that show a finding, and the test of whether it still holds."""

import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from evalxrl.core.errors import InputError
from evalxrl.core.files import read_text, write_outputs
from evalxrl.core.mdp import FiniteMDP
from evalxrl.core.rollout import Rollouts, episode_seed
from evalxrl.core.trajectory import Trajectory

MAX_BYTES = 64 * 2**20
RENAMED_CHECKS = {
    "normaliser": "normalizer",
    "rivals": "baselines",
    "doubt": "cannot-tell",
    "standardizing": "wiring",
}
"""Stored witnesses may name these checks by their former names."""
FIRST_SIDE, OTHER_SIDE = "the first side", "the other side"
"""Labels of episodes in a comparison. The second is played in the other environment."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Source(_Record):
    """The options that a finding came from. A live object has no name, and is None here."""

    env: str | None = None
    env_kwargs: dict[str, Any] = {}
    policy: str | None = None
    normalizer: str | None = None
    logs: str | None = None
    columns: dict[str, str] | None = None
    curve: str | None = None
    objective: str | None = None
    gamma: float | None = None
    horizon: int | None = None
    feature_names: list[str] | None = None
    other_env: str | None = None
    other_env_kwargs: dict[str, Any] | None = None
    other_policy: str | None = None
    other_normalizer: str | None = None


class RecordedEpisode(_Record):
    """One episode: `reset(seed=seed)`, then these actions, a row of numbers per step."""

    label: str
    seed: int
    actions: list[list[int | float]]
    """Choices are numbered from 0."""
    total_reward: float | None = None
    objective: float | None = None

    @classmethod
    def of(
        cls, label: str, rollouts: Rollouts, row: int, seed: int, objective: float | None = None
    ) -> Self:
        """One row of the rollouts that began with `environment.start(n, seed)`."""
        return cls(
            label=label,
            seed=episode_seed(seed, int(row)),
            actions=rollouts.actions[row, : rollouts.lengths[row]].tolist(),
            total_reward=float(np.sum(rollouts.rewards[row])),
            objective=objective,
        )


class Witness(_Record):
    version: Literal[1] = 1
    kind: str
    """Of the finding."""
    claim: str
    """What holds while the fault is there, in one sentence."""
    test: str = "diagnose"
    """The check that tests the claim again, or its group if `arguments["check"]` names it."""
    arguments: dict[str, Any] = {}
    """Whatever else that check needs."""
    runs: list[RecordedEpisode] = []
    trajectory: Trajectory | None = None
    """In place of `runs`, where there is a finite MDP and no environment."""
    source: Source = Source()
    folders: list[str] | None = None
    """Where the paths in `source` start from: that folder as an absolute path and, first in a
    file, relative to the file, so that a project can move with its witnesses."""

    @property
    def check(self) -> str:
        name = str(self.arguments.get("check", self.test))
        return RENAMED_CHECKS.get(name, name)

    @property
    def was_alarm(self) -> bool:
        """Whether the finding was more than a note, if that was recorded."""
        return self.arguments.get("alarm", self.arguments.get("severity", "note") != "note")

    def replay(self, mdp: FiniteMDP) -> np.ndarray:
        """The reward in `mdp` at each step of `trajectory`."""
        if self.trajectory is None:
            raise InputError("This witness came from an environment. Use evalxrl.replay.")
        return self.trajectory.replay(mdp)

    @property
    def folder(self) -> Path:
        """The first of `folders` that holds the files that `source` names, or the working one."""
        named = [
            value.rpartition(":")[0] or value
            for value in dict(self.source).values()
            if isinstance(value, str)
        ]
        known = [*map(Path, self.folders or ()), Path.cwd()]
        return max(known, key=lambda each: sum((each / name).exists() for name in [".", *named]))

    def text(self, path: Path) -> str:
        """As a file at `path`."""
        folders = self.folders and [
            os.path.relpath(self.folder, path.resolve().parent),
            str(self.folder),
        ]
        return (
            self.model_copy(update={"folders": folders}).model_dump_json(exclude_none=True) + "\n"
        )

    def save(self, path: str | Path) -> Path:
        write_outputs({Path(path): self.text(Path(path))}, "witness")
        return Path(path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            witness = cls.model_validate_json(read_text(Path(path), MAX_BYTES))
            home = Path(path).resolve().parent
            folders = witness.folders and [str((home / each).resolve()) for each in witness.folders]
            return witness.model_copy(update={"folders": folders})
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the file"
            raise InputError(
                f"{path} is not a witness of format version 1 ({where}: {problem['msg']}). "
                "Give a file that diagnose, audit or compare wrote."
            ) from None
