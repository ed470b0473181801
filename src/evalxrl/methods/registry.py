"""Finding dossiers and composing arms. No method's code is imported here."""

import logging
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata, util
from pathlib import Path

from evalxrl.core.errors import InputError, unknown
from evalxrl.methods.controls import CONTROLS, NONE, PLACEBO, PROMPTS, Control

METADATA = "method.toml"
README, MINIMAL_README = "README.md", "README.minimal.md"
ENTRY_POINTS = "evalxrl.methods"
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Origin:
    """The installed code that a dossier from an entry point may import."""

    distribution: str
    package: str
    """The dossier's top-level package; within evalxrl, its layer."""
    folder: Path


@dataclass(frozen=True)
class Dossier:
    """A method's folder."""

    id: str
    folder: Path
    summary: str
    published: bool
    """Whether the method comes from the literature. Reports keep our own apart."""
    papers: tuple[str, ...] = ()
    narrated: bool = False
    """Whether a language model questions it and writes the answer."""
    origin: Origin | None = None
    adaptation: str = ""
    """Where it does not follow its papers. Empty if it does."""
    language: bool = False
    """Whether it explains a language model, and not an RL agent."""

    @classmethod
    def read(cls, folder: Path) -> "Dossier":
        try:
            fields = tomllib.loads((folder / METADATA).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {folder / METADATA}: {error}.") from error
        if not isinstance(fields.get("summary"), str):
            raise InputError(f'{folder / METADATA} needs a line summary = "One sentence."')
        if not (folder / README).is_file():
            raise InputError(f"{folder} needs a {README} for the coder.")
        name, papers = folder.name.replace("_", "-"), tuple(fields.get("papers", ()))
        optional = {
            key: fields[key] for key in fields.keys() & {"narrated", "adaptation", "language"}
        }
        return cls(name, folder, fields["summary"], bool(papers), papers, **optional)

    def files(self, readme: str = README) -> dict[str, str]:
        """What a coder is given, by name: the code, and one of the READMEs as README.md."""
        if not (self.folder / readme).is_file():
            raise InputError(f"The method {self.id!r} has no {readme} in {self.folder}. Add one.")
        code = {path.name: path.read_text("utf-8") for path in sorted(self.folder.glob("*.py"))}
        return {README: (self.folder / readme).read_text("utf-8"), **code}


@dataclass(frozen=True)
class Arm:
    """What a coder is given: methods, controls, or several of either joined by `+`."""

    id: str
    methods: tuple[Dossier, ...] = ()
    controls: tuple[Control, ...] = ()

    @property
    def summary(self) -> str:
        parts: tuple[Control | Dossier, ...] = (*self.controls, *self.methods)
        return " ".join(part.summary for part in parts)

    @property
    def granted(self) -> dict[str, Dossier]:
        """All that the `explain` tool runs, by the id that the coder knows it by."""
        stand_ins = [Dossier.read(control.dossier) for control in self.controls if control.dossier]
        return {d.id: d for d in sorted([*self.methods, *stand_ins], key=lambda d: d.id)}

    def is_placebo(self, method: str) -> bool:
        return PLACEBO in self.controls and self.granted[method].folder == PLACEBO.dossier

    def paragraph(self, description: str) -> str:
        """The arm's own part of TASK.md. Only the oracle passes `description` on."""
        told = [control.template.format(description=description) for control in self.controls]
        return "\n\n".join(filter(None, [*told, self._offer()]))

    def _offer(self) -> str:
        if not (granted := self.granted.values()):
            return "You have no explanation method, so the `explain` tool has nothing to run."
        lines = [f"- `{m.id}`: {m.summary} See `methods/{m.id}/{README}`." for m in granted]
        return "\n".join(["The `explain` tool runs these methods on the agent:", "", *lines])


@cache
def dossiers() -> dict[str, Dossier]:
    """Every folder beside this file that has a method.toml, then the entry points, by id."""
    found = dict(_dossiers_in(FOLDER))
    for entry in sorted(metadata.entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            if entry.name in (*found, *language_dossiers(), *CONTROLS):
                raise InputError("Another arm has that name. Rename the entry point.")
            found[entry.name] = _installed(entry)
        except InputError as error:  # One broken package must not take the other methods down.
            logging.getLogger(__name__).warning("Skipped the method %r. %s", entry.name, error)
    return found


def language_dossiers() -> dict[str, Dossier]:
    return _dossiers_in(FOLDER / "language")


def every_dossier() -> dict[str, Dossier]:
    return dossiers() | language_dossiers()


@cache
def _dossiers_in(folder: Path) -> dict[str, Dossier]:
    found = map(Dossier.read, sorted(path.parent for path in folder.glob(f"*/{METADATA}")))
    return {dossier.id: dossier for dossier in found}


def require_fit(chosen: Iterable[Dossier], language: bool) -> None:
    """`language` is whether the agent to explain is a language model."""
    for dossier in chosen:
        if dossier.language and not language:
            raise InputError(f"{dossier.id!r} explains only a language model.")
        if language and not dossier.language:
            fitting = [PROMPTS.id, *(each.id for each in every_dossier().values() if each.language)]
            raise InputError(
                f"{dossier.id!r} cannot explain a language model. These can: {', '.join(fitting)}."
            )


def _installed(entry: metadata.EntryPoint) -> Dossier:
    if not entry.name.replace("-", "_").isidentifier():
        raise InputError("Its name may hold only letters, digits, hyphens and underscores.")
    top, *inner = entry.module.split(".")
    spec = util.find_spec(top)  # Looking up a dotted name would import the parents.
    if spec is None or not spec.submodule_search_locations or entry.dist is None:
        raise InputError(f"Its entry point must name an installed package, not {entry.value!r}.")
    root = Path(next(iter(spec.submodule_search_locations))).resolve()
    layer = inner[:1] if top == "evalxrl" else []
    origin = Origin(entry.dist.name, ".".join([top, *layer]), root.joinpath(*layer))
    return replace(Dossier.read(root.joinpath(*inner)), id=entry.name, origin=origin)


def get_dossier(name: str) -> Dossier:
    if name not in every_dossier():
        raise unknown("method", name, every_dossier())
    return every_dossier()[name]


def get_arm(name: str) -> Arm:
    """Parts are sorted, so that `a+b` and `b+a` are one arm with one id and one TASK.md."""
    parts = sorted({part.strip() for part in name.split("+")})
    for part in parts:
        if part not in CONTROLS and part not in every_dossier():
            raise unknown("arm", part, [*CONTROLS, *every_dossier()])
    if NONE.id in parts and len(parts) > 1:
        raise InputError(f"The arm {name!r} joins 'none' to something. Leave 'none' out.")
    methods = tuple(every_dossier()[part] for part in parts if part not in CONTROLS)
    for method in methods:
        if PLACEBO.id in parts and method.folder == PLACEBO.dossier:
            raise InputError(f"The placebo poses as {method.id!r}, so one arm cannot hold both.")
    return Arm("+".join(parts), methods, tuple(CONTROLS[p] for p in parts if p in CONTROLS))


def arms() -> dict[str, Arm]:
    """The arms of one control or one method, by id."""
    return {name: get_arm(name) for name in (*CONTROLS, *every_dossier())}
