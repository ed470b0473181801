"""What a dossier's `method.py` provides, and how it is loaded and run.

class Settings(Parameters):
    episodes: int = Field(8, ge=1, description="Episodes to run.")

def explain(subject: Subject, settings: Settings, seed: int) -> Explanation: ...

METHOD = Method(Settings, explain, needs=(forking,))
"""

import hashlib
import importlib.util
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from evalxrl.core.errors import InputError, UnavailableError, unknown
from evalxrl.core.explanation import Explanation
from evalxrl.core.needs import Need
from evalxrl.core.subject import Subject

NO_NARRATOR = (
    "This method needs a language model to narrate. Name one with --narrator PROVIDER:MODEL."
)
DECIMAL_COMMA = re.compile(r"(?<![\w.])\d+,\d+")
Ask = Callable[[str, Mapping[str, Any]], Explanation]
"""Runs a query by name. Raises InputError with words that the narrator may be told."""


class Parameters(BaseModel):
    """The base of every method's parameters. Text such as "3" is read as the field's type."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


P = TypeVar("P", bound=Parameters)


@dataclass(frozen=True)
class Method(Generic[P]):
    parameters: type[P]
    explain: Callable[[Any, P, int], Explanation]
    """From the Subject or LanguageSubject, the parameters and a seed. The same three give the same
    explanation."""
    needs: tuple[Need, ...] = ()
    queries: Mapping[str, "Method"] = field(default_factory=dict)
    """What a narrator may ask, if a model narrates this method. `explain` then only briefs it."""

    def parse(self, values: Mapping[str, Any]) -> P:
        for name in values:
            if name not in self.parameters.model_fields:
                raise unknown("parameter", name, self.parameters.model_fields)
        if found := DECIMAL_COMMA.search(re.sub("`[^`]*`", "", str(values.get("where")))):
            raise InputError(
                f"In a condition a comma means `and`, so {found[0]} is ambiguous. Write decimals "
                "with a point and thousands with no mark, or put a space after the comma."
            )
        try:
            return self.parameters.model_validate(dict(values))
        except ValidationError as error:
            raise InputError(" ".join(map(_complaint, error.errors()))) from None

    def run(self, subject: Subject, values: Mapping[str, Any], seed: int = 0) -> Explanation:
        if self.queries:
            raise UnavailableError(NO_NARRATOR)
        return self.answer(subject, values, seed)

    def part(self, query: str) -> "Method":
        """One of the queries, or the method itself for no name."""
        return self.queries[query] if query else self

    def answer(self, subject: Subject, values: Mapping[str, Any], seed: int) -> Explanation:
        parameters = self.parse(values)
        for need in self.needs:
            need(subject)
        return self.explain(subject, parameters, seed).within_limit()


def _complaint(problem: Mapping[str, Any]) -> str:
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return f"{reason}."
    return f"Parameter {problem['loc'][0]} cannot be {problem['input']!r:.80}. {reason}."


def load_method(dossier: Path) -> Method:
    """Import a dossier wherever it lies. Its `method.py` may import its siblings relatively."""
    source = dossier.resolve() / "method.py"
    name = f"_evalxrl_dossier_{hashlib.sha256(bytes(source)).hexdigest()[:16]}"
    if name not in sys.modules:
        _import_as_package(name, source)
    method = getattr(sys.modules[name], "METHOD", None)
    if not isinstance(method, Method):
        raise InputError(f"{source} must define METHOD = Method(parameters, explain).")
    return method


def _import_as_package(name: str, source: Path) -> None:
    spec = importlib.util.spec_from_file_location(
        name, source, submodule_search_locations=[str(source.parent)]
    )
    if not source.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{source.parent} is not a dossier: it has no method.py.")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except BaseException:
        del sys.modules[name]
        raise
