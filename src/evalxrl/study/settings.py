"""What a user asks of a study: a TOML file over the default study, and options over both."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from evalxrl.core.errors import InputError, unknown
from evalxrl.core.files import read_text
from evalxrl.harness.records import Access, Budgets, Record, SandboxName
from evalxrl.llm.sampling import Sampling
from evalxrl.llm.usage import Limits
from evalxrl.study.spending import Caps

SHIPPED = Path(__file__).with_name("studies")
MAX_BYTES = 2**20
LANGUAGE_ARMS = ["none", "oracle", "prompts", "token-attribution"]
"""In place of the default arms, whose methods explain only RL agents."""


def _split(value: Any) -> Any:
    """`"a, b"` means `["a", "b"]`, in a file as on the command line."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Several = BeforeValidator(_split), Field(min_length=1)


Readme = Literal["full", "minimal"]


class Condition(Record):
    """What an arm written `ARM@NAME` changes of the study's settings, for an ablation."""

    budgets: dict[str, float] = Field(default_factory=dict)
    readme: Readme | None = None
    images: bool | None = None


class People(Record):
    """How the coder `external:people` takes a frozen study, in a browser."""

    consent: str = ""
    """In Markdown."""
    practice: str = ""
    """The practice trial's instance. By default, the first of a world that the study leaves out."""
    feedback: bool = False
    """Whether the practice trial's answers are shown as soon as it is submitted."""
    trials: int = Field(default=6, ge=1, strict=True)
    """At most, for one participant."""
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    url: str = Field(default="", pattern=r"^(https?://[^/\s]+\S*)?$")
    """Where a reverse proxy shows the server, if one does."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str = "Study"
    suite: str | None = None
    malfunctions: Annotated[list[str], *Several] | None = None
    arms: Annotated[list[str], *Several]
    coder: Annotated[list[str], *Several]
    access: Annotated[list[Access], *Several] | None = None
    repeats: int = Field(ge=1, strict=True)
    seed: int = Field(ge=0, strict=True)
    sandbox: SandboxName | Literal["auto"]
    budgets: Budgets = Budgets()
    limits: Limits = Limits()
    sampling: Sampling = Sampling()
    caps: Caps = Caps()
    readme: Readme = "full"
    images: bool = False
    narrator: str | None = None
    conditions: dict[str, Condition] = {}
    people: People = People()


TABLES: dict[str, type[BaseModel]] = {
    "budgets": Budgets,
    "limits": Limits,
    "sampling": Sampling,
    "caps": Caps,
    "conditions": Condition,
    "people": People,
}


def load_settings(study: str | Path | None, given: Mapping[str, Any]) -> Settings:
    """`study` is a file or the name of a shipped study. `given` are the options."""
    path = None if study is None else _locate(study)
    # Only options that leave the default study's frozen instances in place are laid over it.
    leaves_default = (
        path
        or given.keys() & {"suite", "malfunctions"}
        or given.get("access", "frozen") != "frozen"
    )
    merged = _read(SHIPPED / ("tabular.toml" if leaves_default else "default.toml"))
    if path or given:
        merged["title"] = path.stem if path else "Study"
    layers = _read(path) if path else {}, given
    if _names_a_language_world({**layers[0], **given}.get("malfunctions")):
        merged["arms"] = LANGUAGE_ARMS
    for layer in layers:
        if "suite" in layer:
            merged.pop("malfunctions", None)  # Or the list below would override the suite.
        for name, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = {**merged[name], **value} if both_tables else value
    return validated(merged, path, given)


def _names_a_language_world(malfunctions: Any) -> bool:
    from evalxrl.worlds.catalogue import LANGUAGE_FOLDER, built_in_folders

    return any(
        f"{world}/frozen-" in str(malfunctions) for world in built_in_folders(LANGUAGE_FOLDER)
    )


def validated(values: Mapping[str, Any], path: Path | None, given: Mapping[str, Any]) -> Settings:
    """An error names `path`, unless the bad value is among the options `given`."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        where = "" if problem["loc"][0] in given else f"{path}: "
        raise InputError(where + _describe(problem)) from error


def _locate(study: str | Path) -> Path:
    shipped = {path.stem: path for path in SHIPPED.glob("*.toml")}
    if str(study) in shipped and not Path(study).is_file():
        return shipped[str(study)]
    if re.fullmatch(r"[\w-]+", str(study)) and not os.path.lexists(study):
        raise InputError(f"There is no file {study}. {unknown('ready study', str(study), shipped)}")
    return Path(study)


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_text(path, MAX_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError as error:
        raise InputError(f"{path} nests too deeply. A study needs two levels.") from error
    if not values:
        raise InputError(f"{path} holds no settings. For the default study, name no file.")
    return values


def _describe(problem: Mapping[str, Any]) -> str:
    names = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] == "extra_forbidden":
        model = TABLES[names[0]] if len(names) > 1 else Settings
        return str(unknown("setting", names[-1], model.model_fields))
    return f"{'.'.join(names)} is {problem['input']!r:.80}. {problem['msg']}."
