"""What the results of `diagnose`, `compare` and `audit` can all do."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import ClassVar, Self

from evalxrl.adapters.gym.guard import watching
from evalxrl.core.explanation import Figure
from evalxrl.core.files import is_replaceable, require_replaceable, write_outputs
from evalxrl.core.finding import KINDS
from evalxrl.core.witness import Witness
from evalxrl.diagnosis.environment.sample import GROUP
from evalxrl.diagnosis.request import Request
from evalxrl.diagnosis.result import Result
from evalxrl.reports import findings as rendering

PAGE, REPORT = "report.html", "report of findings"
FILMED = 3
"""Findings whose replays the page shows."""


class FindingsReport(Result):
    """Prints as text, and shows as a page in a notebook."""

    KIND: ClassVar[str]
    env: str
    _request: Request | None = None

    def filmed(self, request: Request) -> Self:
        """Lets the page replay its first findings in the environment of `request`."""
        self._request = request
        return self

    def text(self, witnesses: Sequence[Path] = ()) -> str:
        return rendering.text(self, witnesses)

    def html(self, witnesses: Sequence[Path] = ()) -> str:
        replays: list[list[Figure]] = [[] for _ in self.findings]
        for shown, found in zip(replays[:FILMED], self.findings, strict=False):
            if self._request and found.witness.test != GROUP and self.stopped is None:
                from evalxrl.reports.replays import figures  # Matplotlib is slow to import.

                # Drawing runs the user's code, and the finding stands without its picture.
                with watching(), suppress(Exception):
                    shown += figures(self._request, found.witness.runs)
        return rendering.page(self, self.KIND, self.env, witnesses, replays, self._figures())

    def _figures(self) -> list[Figure]:
        return []

    def save(self, folder: str | Path) -> list[Path]:
        """Writes a witness for each finding, and `report.html`. Returns the witnesses' paths.

        The witnesses of an earlier run, which may be tests by now, move to `earlier/N`.
        """
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{i}-{each.kind}.json" for i, each in enumerate(self.findings, 1)]
        texts = {path: f.witness.text(path) for f, path in zip(self.findings, paths, strict=True)}
        require_free(folder)
        page = self.html(paths)
        _set_aside(folder, texts)
        write_outputs(texts, "witness")
        write_outputs({folder / PAGE: page}, REPORT)
        return paths

    def __repr__(self) -> str:
        return self.text()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from evalxrl.reports.pages import notebook_frame

        return notebook_frame(self.html(), self.env)


def require_free(folder: Path) -> None:
    """Refuses a folder whose page, or a file named like a witness, is somebody else's."""
    require_replaceable([folder / PAGE], REPORT)
    for path in witnesses_in(folder):
        Witness.load(path)


def witnesses_in(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[0-9]*-*.json") if p.stem.partition("-")[2] in KINDS)


def _set_aside(folder: Path, texts: dict[Path, str]) -> None:
    """Moves every witness that this run would not write again just as it is."""
    earlier = next(p for n in count(1) if not (p := folder / "earlier" / str(n)).exists())
    for path in witnesses_in(folder):
        if not is_replaceable(path, "witness") or path.read_text("utf-8") != texts.get(path):
            earlier.mkdir(parents=True, exist_ok=True)
            Witness.load(path).save(earlier / path.name)  # Its relative folder changes.
            path.unlink()


def name_of(env: object) -> str:
    if isinstance(env, str | Path):
        return str(env)
    return getattr(getattr(env, "spec", None), "id", "your environment")
