"""The folder that a coder sees."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from evalxrl.core.files import write_atomically
from evalxrl.core.language import DIRECTIONS, words_of
from evalxrl.core.sitelog import SITE_LOG
from evalxrl.core.world import Tree
from evalxrl.harness import folders
from evalxrl.harness.failures import SourceError
from evalxrl.harness.sandboxes.base import WORKSPACE, make_home
from evalxrl.harness.source import read_source
from evalxrl.harness.training import RUNS
from evalxrl.methods.registry import MINIMAL_README, README, Arm

MAX_AGENT_FILE = 64 * 2**20


def dossier_files(arm: Arm, readme: str) -> dict[str, str]:
    """The arm's dossiers by their paths in a workspace, with the `full` or `minimal` README."""
    return {
        f"methods/{dossier.id}/{name}": text
        for dossier in arm.granted.values()
        for name, text in dossier.files(MINIMAL_README if readme == "minimal" else README).items()
    }


class Workspace:
    """Between calls no process of the coder's is alive, so what is checked here stays true."""

    def __init__(self, home: Path, original: Collection[str], trained: Collection[str]) -> None:
        """`original` names the submission's files, and `trained` those that training writes."""
        self.home, self.path = home, home / WORKSPACE
        self._original, self._trained = original, [f"{RUNS}/{name}" for name in trained]

    def create(self, task: str, tree: Tree, given: Mapping[str, str | bytes]) -> None:
        """Every file is written afresh, in the order of names, and given the same time."""
        files: dict[str, str | bytes] = {"TASK.md": task, **given}
        files |= {f"project/{name}": text for name, text in tree.items()}
        make_home(self.home)
        folders.put(self.path, files)
        folders.level_times(self.path)

    def source(self) -> Tree:
        return read_source(self.path / "project", self._original)

    def keep_directions(self, directions: Mapping[str, str]) -> None:
        if directions:
            write_atomically(
                self.home / DIRECTIONS, json.dumps({**self._directions(), **directions})
            )

    def directions_named_in(self, repairs: str) -> str:
        """As JSON. They become part of the submission, so that it can be judged again alone."""
        named = {
            name: each for name, each in self._directions().items() if name in words_of(repairs)
        }
        return json.dumps(named) if named else ""

    def _directions(self) -> dict[str, str]:
        path = self.home / DIRECTIONS
        return json.loads(path.read_bytes()) if path.exists() else {}

    def weights_stamp(self) -> list[tuple[int, int] | None]:
        """Changes when a training writes its files."""
        statuses = [folders.plain_file(self.path, name) for name in self._trained]
        return [status and (status.st_mtime_ns, status.st_size) for status in statuses]

    def agent_files(self) -> dict[str, bytes]:
        """What training wrote and the deployment log, as bytes that only a sandbox will open."""
        files = {}
        for name in (*self._trained, SITE_LOG):
            status = folders.plain_file(self.path, name)
            if status and status.st_size <= MAX_AGENT_FILE and status.st_mode & 0o400:
                files[name] = (self.path / name).read_bytes()
        if files.keys() <= {SITE_LOG}:
            limit = MAX_AGENT_FILE // 2**20
            reason = f"the weights in {RUNS}/ are missing or over {limit} MB, so train again"
            raise SourceError("rejected", reason)
        return files
