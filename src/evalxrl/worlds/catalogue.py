"""Finding worlds and malfunctions. Each is one folder, and is listed nowhere else.

A folder is read only when it is asked for, so a broken one never affects another.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from evalxrl.core.errors import InputError, unknown
from evalxrl.core.language import MODEL_VARIABLE
from evalxrl.core.world import Variant
from evalxrl.worlds.settings import build, read_settings
from evalxrl.worlds.source_world import SourceWorld
from evalxrl.worlds.variant import SourceMalfunction

WORLD_FOLDERS = "EVALXRL_WORLDS"
"""Names folders of worlds, separated like PATH."""
PRIVATE_FOLDERS = "EVALXRL_MALFUNCTIONS"
"""Names folders of private malfunctions, laid out as `<world>/<name>/`, separated like PATH."""
WORLD_FILE, MALFUNCTION_FILE = "world.toml", "malfunction.toml"
FROZEN_SUITES = ("frozen", "frozen-v1")
LANGUAGE_FOLDER = Path(__file__).with_name("language")

KINDS = {
    "numpy": "evalxrl.worlds.numpy_project.world:NumpyProject",
    "gymnasium": "evalxrl.worlds.outside_project.world:OutsideProject",
    "frozen": "evalxrl.worlds.frozen.world:FrozenWorld",
    "language": "evalxrl.worlds.language.world:RoutingWorld",
}
"""The implementations of World, by the `kind` in a world.toml."""

T = TypeVar("T")


def built_in_folders(root: Path = Path(__file__).parent) -> dict[str, Path]:
    paths = sorted(root.glob(f"*/{WORLD_FILE}"))
    return {path.parent.name.replace("_", "-"): path.parent for path in paths}


def _listed(variable: str) -> list[Path]:
    names = os.environ.get(variable, "").split(os.pathsep)
    return list(dict.fromkeys(Path(name).expanduser().resolve() for name in names if name))


def _other_folders() -> Iterator[tuple[str, Path | InputError]]:
    """Those of EVALXRL_WORLDS, then those of packages with an `evalxrl.worlds` entry point."""
    from importlib.metadata import entry_points  # Slow, and a built-in world does without it.

    for root in _listed(WORLD_FOLDERS):
        paths = sorted(root.glob(WORLD_FILE)) or sorted(root.glob(f"*/{WORLD_FILE}"))
        yield from ((path.parent.name, path.parent) for path in paths)
        if not paths:
            yield str(root), InputError(f"{WORLD_FOLDERS}: {root} has no <name>/{WORLD_FILE}.")
    for entry in entry_points(group="evalxrl.worlds"):
        top, *inner = entry.module.split(".")
        spec = find_spec(top)  # Looking up a dotted name would run the package's code.
        folders = [Path(root, *inner) for root in (spec and spec.submodule_search_locations) or ()]
        problem = InputError(
            f"The entry point '{entry.name} = {entry.value}' names no package with a {WORLD_FILE}. "
            f"Check that the package's build includes its data files."
        )
        yield entry.name, next((f for f in folders if (f / WORLD_FILE).is_file()), problem)


def world_ids() -> list[str]:
    built_in, others = built_in_folders(), dict(_other_folders())
    for name in sorted(others.keys() & {*built_in, *built_in_folders(LANGUAGE_FOLDER)}):
        _warn(f"Skipped {others.pop(name)}: a built-in world is called {name!r}. Rename it.")
    return sorted({*built_in, *others})


def get_world(name: str) -> SourceWorld:
    if name in (built_in := built_in_folders() | built_in_folders(LANGUAGE_FOLDER)):
        return read_world(name, built_in[name])
    others = list(_other_folders())
    if not (places := {place for other, place in others if other == name}):
        problems = [str(place) for _, place in others if isinstance(place, InputError)]
        known = [*built_in, *(other for other, place in others if isinstance(place, Path))]
        raise InputError(" ".join([str(unknown("world", name, known)), *problems]))
    if len(places) > 1:
        both = " and ".join(sorted(map(str, places)))
        raise InputError(f"Two worlds are called {name!r}: {both}. Rename one.")
    if isinstance(place := places.pop(), InputError):
        raise place
    return read_world(name, place)


def read_world(name: str, folder: Path) -> SourceWorld:
    return _read_world(name, folder, os.environ.get(MODEL_VARIABLE))


@cache
def _read_world(name: str, folder: Path, model: str | None) -> SourceWorld:
    """`model` is for the cache alone: a language world that was read under another is stale."""
    values = read_settings(path := folder / WORLD_FILE)
    if (kind := str(values.pop("kind", "numpy"))) not in KINDS:
        raise InputError(f"{path}: {unknown('kind', kind, KINDS)}")
    return build(resolve_name(KINDS[kind]), path, values, id=name, folder=folder)


def worlds() -> dict[str, SourceWorld]:
    """All that can be read. Each of the others is named on standard error."""
    return _readable(get_world, world_ids())


def language_worlds() -> dict[str, SourceWorld]:
    """The built-in ones. They have no project or simulator, so `worlds` leaves them out."""
    return _readable(get_world, built_in_folders(LANGUAGE_FOLDER))


def _malfunction_folders(world: SourceWorld) -> dict[str, list[Path]]:
    roots = [world.folder / "malfunctions", *(r / world.id for r in _listed(PRIVATE_FOLDERS))]
    folders: dict[str, list[Path]] = {}
    for path in (path for root in roots for path in root.glob(f"*/{MALFUNCTION_FILE}")):
        folders.setdefault(f"{world.id}/{path.parent.name}", []).append(path.parent)
    return folders


def _private_problems() -> Iterator[str]:
    for root in _listed(PRIVATE_FOLDERS):
        if not (files := list(root.glob(f"*/*/{MALFUNCTION_FILE}"))):
            yield f"{PRIVATE_FOLDERS}: {root} has no <world>/<name>/{MALFUNCTION_FILE}."
        for name in sorted({file.parents[1].name for file in files} - set(world_ids())):
            yield f"{PRIVATE_FOLDERS}: {root / name} is named after no world."


def get_malfunction(name: str) -> Any:
    """A SourceMalfunction, a FrozenMalfunction or a RoutingMalfunction."""
    world, slash, own = name.partition("/")
    if not slash:
        raise unknown("malfunction", name, malfunctions())
    if frozen := re.fullmatch(r"frozen-([0-9]{1,30})", own):
        from evalxrl.worlds.frozen.instances import FrozenMalfunction
        from evalxrl.worlds.language.instances import RoutingMalfunction, RoutingWorld

        host = _frozen_world(get_world(world))
        kind = RoutingMalfunction if isinstance(host, RoutingWorld) else FrozenMalfunction
        return kind(host, int(frozen[1]))
    return read_malfunction(get_world(world), name)


@cache
def _frozen_world(world: SourceWorld) -> Any:
    """The world itself if `plant` made it, or else the frozen agents of its healthy project."""
    from evalxrl.worlds.frozen.world import FrozenWorld

    if "frozen" in world.access:
        return world
    if not (path := world.folder / "frozen" / "frozen.toml").exists():
        raise InputError(
            f"{world.id} has no frozen agents. `evalxrl plant` makes a world that has."
        )
    known: dict[str, Any] = {
        name: getattr(world, name) for name in ("id", "title", "purpose", "judging")
    }
    known["project"] = world.code_that_runs(world.healthy.broken, "simulator")
    return build(FrozenWorld, path, read_settings(path), folder=path.parent, **known)


def read_malfunction(world: SourceWorld, name: str, is_part: bool = False) -> SourceMalfunction:
    if name not in (folders := _malfunction_folders(world)):
        problem = unknown("malfunction", name, folders)
        frozen = [f"A frozen instance is named as in {world.id}/frozen-1."] * ("frozen" in name)
        raise InputError(" ".join([str(problem), *frozen, *_private_problems()]))
    folder, *twins = folders[name]
    if twins and not folder.is_relative_to(world.folder):
        raise InputError(f"Both {folder} and {twins[0]} are {name}. Rename one.")
    for twin in twins:
        _warn(f"Skipped {twin}: its world has {name} already. Rename it.")
    values = read_settings(path := folder / MALFUNCTION_FILE)
    if isinstance(parts := values.get("parts"), list):
        if is_part:
            raise InputError(f"{path}: a part may not have parts of its own. List them instead.")
        values["parts"] = [read_malfunction(world, f"{world.id}/{part}", True) for part in parts]
    return build(SourceMalfunction, path, values, name=folder.name, folder=folder, world=world)


def malfunctions() -> dict[str, SourceMalfunction]:
    """All that can be read. Each of the others is named on standard error."""
    for problem in _private_problems():
        _warn(problem)
    found: dict[str, SourceMalfunction] = {}
    for world in worlds().values():
        names = sorted(_malfunction_folders(world))
        found |= _readable(partial(read_malfunction, world), names)
    return found


def select_variant(world: str, malfunction: str | None = None) -> Variant:
    """The healthy world, or a malfunction of it, unvaried. The world's prefix is optional."""
    if malfunction is None:
        if "frozen" in (chosen := get_world(world)).access:
            raise InputError(f"{world} has only frozen agents. Name one, such as {world}/frozen-1.")
        return chosen.healthy
    return get_malfunction(f"{world}/{malfunction.removeprefix(f'{world}/')}").variant(None)


def select_malfunctions(names: Sequence[str]) -> list[SourceMalfunction]:
    """By id, or all those of a world by the world's id. No names means all."""
    if not names:
        return list(malfunctions().values())
    chosen: dict[str, SourceMalfunction] = {}
    for name in names:
        world = get_world(name.partition("/")[0])
        for each in [name] if "/" in name else _malfunction_folders(world):
            chosen[each] = get_malfunction(each)
    return [chosen[name] for name in sorted(chosen)]


def suite(name: str) -> list[SourceMalfunction]:
    if name in FROZEN_SUITES:
        from evalxrl.worlds.frozen.instances import suite_ids

        return [get_malfunction(each) for each in suite_ids()]
    everything = malfunctions().values()
    if members := [malfunction for malfunction in everything if name in malfunction.suites]:
        return members
    raise unknown("suite", name, {"frozen", *(each for m in everything for each in m.suites)})


def _readable(read: Callable[[str], T], names: Iterable[str]) -> dict[str, T]:
    found = {}
    for name in names:
        try:
            found[name] = read(name)
        except InputError as error:
            _warn(f"Skipped {name}. {error}")
    return found


@cache
def _warn(message: str) -> None:
    """Once for each message."""
    print(f"Warning: {message}", file=sys.stderr)
