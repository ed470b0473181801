"""The chapter "Be the debugger": one small agent, taken twice with two methods."""

import os
import secrets
import tempfile
from pathlib import Path

from evalxrl.core.world import REPAIRS
from evalxrl.harness.records import TrialSpec
from evalxrl.harness.trial import Trial
from evalxrl.playground.greenhouse.world import INSTANCE, write_world
from evalxrl.playground.trial.desk import Desk
from evalxrl.playground.trial.visit import Document, Visit, outcome, save_draft
from evalxrl.worlds.catalogue import WORLD_FOLDERS

METHODS = "shapley", "decision-tree", "regret", "rows"
MAX_VISITS = 300


class DebuggerVisit(Visit):
    def __init__(self, root: Path) -> None:
        super().__init__([], length=2)
        self._root = root

    def interlude(self) -> Document:
        used = [trial.spec.arm for trial in self.trials]
        return {"methods": [method for method in METHODS if method not in used]}

    def begin(self, choice: str) -> None:
        """The second trial starts from the first's repairs, to show what another method adds."""
        if choice not in self.interlude()["methods"]:
            return
        trial = Trial.start(TrialSpec(malfunction=INSTANCE, arm=choice, images=True), self._root)
        if self.trials:
            save_draft(trial, self.trials[0].submission().get(REPAIRS) or "")
        self.trials.append(trial)

    def results(self) -> list[Document | None]:
        """Between the trials only the score, or the second method would have nothing to find."""
        if len(self.trials) == 1 and self.current is None:
            first = outcome(self.trials[0])
            return [first and {name: first[name] for name in ("score", "methods")}]
        return super().results()


class Debugger:
    """The chapter's visits. They are kept in a temporary folder, which ends with the server."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="evalxrl-playground-")
        self._root = Path(self._folder.name)
        write_world(worlds := self._root / "worlds")
        # Trials find their world by its name, also in the workers, which inherit this.
        os.environ[WORLD_FOLDERS] = str(worlds)
        self._visits: dict[str, Visit] = {}
        self.desk = Desk(self._visits)

    def new_visit(self) -> str:
        """Returns its token. Past the limit, the oldest visit is forgotten."""
        if len(self._visits) >= MAX_VISITS:
            oldest = next(iter(self._visits))
            self.desk.activities.pop(oldest, None)
            for trial in self._visits.pop(oldest).trials:
                trial.discard()
        self._visits[token := secrets.token_hex(16)] = DebuggerVisit(self._root)
        return token

    def close(self) -> None:
        self.desk.close()
        self._folder.cleanup()
