"""Running a method on a coder's source, in a sandbox of its own."""

import base64
import hashlib
import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evalxrl.core.errors import InputError
from evalxrl.core.explanation import Explanation
from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.sitelog import SITE_LOG
from evalxrl.core.world import Files, Tree, Variant
from evalxrl.harness.cache import machine
from evalxrl.harness.failures import SourceError, cached_outcome
from evalxrl.harness.limits import Limits
from evalxrl.harness.remote import Remote, remote_fingerprint
from evalxrl.harness.sandboxes.base import Sandbox
from evalxrl.harness.sandboxes.libraries import (
    METHOD_PACKAGES,
    PACKAGE,
    method_libraries,
    required_libraries,
)
from evalxrl.llm.usage import Usage
from evalxrl.methods.narration import narrate
from evalxrl.methods.registry import Dossier

MOST_IMAGES = 4
"""Per call, so that a method with many figures does not flood a model's context."""
REFUSALS = {
    "ParameterError": False,
    "UnavailableError": False,
    "InputError": True,
    "OverBudgetError": True,
}
"""A method's ways to refuse, and whether each is charged. "No step matches" is an answer too."""
NARRATOR_SHARES = 8
"""A budget of steps is split evenly among a narrator's briefing and its first queries."""


@cache
def _code(folder: Path) -> str:
    return _digest(b"\0".join(path.read_bytes() for path in sorted(folder.rglob("*.py"))))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class MethodJob:
    """All that a method is shown. The dossier is the installed one, not the coder's copy."""

    sandbox: Sandbox
    dossier: Dossier
    variant: Variant
    tree: Tree
    agent: Files
    limits: Limits
    apart: bool = False
    """Whether the project runs in a second sandbox, so that it cannot write the answer."""
    steps: int | None = None
    """Of the simulator, or forward passes, for one explanation. None sets no limit on steps."""

    def run(
        self, parameters: Mapping[str, Any], seed: int, query: str = ""
    ) -> tuple[Explanation, float]:
        """The explanation, and the CPU seconds that it first took. Raises SourceError."""
        files = self._files()
        world = self.variant.world
        request = [query, dict(parameters), seed, self.apart, self.steps]

        def work(folder: Path) -> dict[str, Any]:
            try:
                explanation, cpu_seconds = self._work(files, request)
            except SourceError as error:
                error.tries = 1 if error.kind in REFUSALS else error.tries
                raise
            (folder / "explanation.json").write_text(explanation.model_dump_json(), "utf-8")
            return {"cpu_seconds": cpu_seconds}

        contents = {name: _digest(content) for name, content in files.items()}
        place = [machine(), self._installed_code(), self.sandbox.name, asdict(self.limits)]
        key = [place, remote_fingerprint(world), contents, request]
        folder, result = cached_outcome("explanations", key, work)
        explanation = Explanation.model_validate_json((folder / "explanation.json").read_bytes())
        return explanation, result["cpu_seconds"]

    def explain(
        self, parameters: Mapping[str, Any], seed: int, narrator: str | None
    ) -> tuple[Explanation, float, Usage]:
        """As `run`, with what a narrator used. It talks from here; only its queries go inside."""
        if not self.dossier.narrated:
            return *self.run(parameters, seed), Usage()
        part = replace(self, steps=self.steps and self.steps // NARRATOR_SHARES)
        (briefing, spent), shares = part.run(parameters, seed), itertools.count(2)

        def ask(query: str, values: Mapping[str, Any]) -> Explanation:
            nonlocal spent
            if self.steps and next(shares) > NARRATOR_SHARES:
                raise InputError("The budget of simulator steps is spent. Give your account now.")
            try:
                answer, seconds = part.run(values, seed, query)
            except SourceError as error:
                spent += error.cpu_seconds
                raise InputError(error.without_data()) from None
            spent += seconds
            return answer

        explanation, usage = narrate(self.dossier, parameters, briefing, ask, narrator)
        return explanation, spent, usage

    def _work(self, files: Files, request: list) -> tuple[Explanation, float]:
        world, libraries = self.variant.world, self._libraries()
        start = partial(Remote, self.sandbox, world, limits=self.limits, libraries=libraries)
        project = start("apart:Host", {name: files[name] for name in files.keys() - {SITE_LOG}})

        def relay(*request: Any) -> Any:
            try:
                return project.answer(*request)
            except SourceError as error:
                raise error.without_text("under the method") from None

        server = start("explainer:Explainer", files, read_only=True)
        server.relay = relay if self.apart else None
        with project, server:
            server.parse(*request[:2])
            try:
                sent = server.explain(*request)
                explanation = Explanation.model_validate_json(sent).within_limit()
            except ValidationError:
                reason, spent = "the method returned no explanation", server.end_phase()
                raise SourceError("bad-output", reason, cpu_seconds=spent) from None
            except SourceError as error:
                error.cpu_seconds += project.end_phase() + server.end_phase()
                if error.kind in REFUSALS and self.tree != self.variant.broken:
                    error.kind = "InputError"  # A patch can cause any refusal, so none is free.
                raise
            return explanation, project.end_phase() + server.end_phase()

    def _files(self) -> dict[str, bytes]:
        texts = dict(self.variant.world.sandbox_files(self.variant, self.tree))
        texts |= {f"method/{name}": text for name, text in self.dossier.files().items()}
        return {name: text.encode() for name, text in texts.items()} | dict(self.agent)

    def _libraries(self) -> dict[str, Path]:
        if (origin := self.dossier.origin) is None:
            return method_libraries()
        own = {origin.package.replace(".", "/"): origin.folder}
        return required_libraries(origin.distribution) | own | method_libraries()

    def _installed_code(self) -> list[str]:
        layers = [_code(PACKAGE / layer) for layer in METHOD_PACKAGES]
        if (origin := self.dossier.origin) is None:
            return layers
        libraries = fingerprint(sorted(required_libraries(origin.distribution)))
        return [*layers, _code(origin.folder), metadata.version(origin.distribution), libraries]


def drawn(explanation: Explanation) -> list[str]:
    """The first figures, as PNG files in base64."""
    from evalxrl.figures import draw  # Matplotlib is slow to import.

    images = []
    for figure in explanation.figures[:MOST_IMAGES]:
        with suppress(InputError):  # The text stands without a figure that cannot be drawn.
            images.append(base64.b64encode(draw(figure, "png")).decode())
    return images
