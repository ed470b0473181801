"""Runs the dossier in the working folder on the agent beside it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from evalxrl.core.errors import InputError, ParameterError
from evalxrl.core.language import LanguageSubject
from evalxrl.core.metering import metered
from evalxrl.core.method import load_method

from .apart import Client


class Explainer:
    tell: Callable[[dict], None]
    hear: Callable[[], Any]

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.folder, self.settings = folder, settings

    def parse(self, query: str, parameters: dict[str, Any]) -> None:
        """A call of its own, whose answer the project has had no chance to forge."""
        try:
            load_method(self.folder / "method").part(query).parse(parameters)
        except InputError as error:
            raise ParameterError(*error.args) from None

    def explain(
        self, query: str, parameters: dict[str, Any], seed: int, apart: bool, steps: int | None
    ) -> bytes:
        method = load_method(self.folder / "method").part(query)
        if apart:
            subject = Client(self.folder, self._ask).subject()
        else:
            subject = import_module(".program", __package__).subject(self.folder, **self.settings)
        if isinstance(subject, LanguageSubject):
            subject.passes = steps or subject.passes
        elif steps is not None:
            subject = metered(subject, steps)
        return method.answer(subject, parameters, seed).model_dump_json().encode()

    def _ask(self, request: list) -> Any:
        self.tell({"request": request})
        return self.hear()
