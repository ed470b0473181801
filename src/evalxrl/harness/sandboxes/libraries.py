"""Which installed files a sandboxed Python is given. Never a whole `site-packages`."""

import re
from collections.abc import Container
from functools import cache
from importlib import metadata
from pathlib import Path

import evalxrl
from evalxrl.core.errors import UnavailableError

PACKAGE = Path(evalxrl.__file__).resolve().parent
METHOD_PACKAGES = ("core", "adapters", "analysis", "methods/shared")
"""All of evalxrl that a method's sandbox mounts. A contract in pyproject.toml keeps these closed
under imports. `__init__.py` names the worlds, so there `evalxrl` is a namespace package."""


def _top_level(distribution: metadata.Distribution, with_metadata: bool = False) -> dict[str, Path]:
    """Its packages, modules and bundled binaries, without start-up hooks. Some libraries read
    their own metadata as they are imported."""
    hidden = (".pth",) if with_metadata else (".pth", ".dist-info", ".egg-info")
    record = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
    names = {re.split("[/,]", line)[0] for line in record.splitlines()} | {distribution.name}
    names -= {"", "..", "__pycache__", "bin"}
    paths = {name: Path(str(distribution.locate_file(name))) for name in sorted(names)}
    return {
        name: path.resolve()
        for name, path in paths.items()
        if not name.endswith(hidden) and path.exists()
    }


def requirements(distribution: metadata.Distribution, extras: Container[str] = ()) -> list[str]:
    def applies(line: str) -> bool:
        extra = re.search(r"""\bextra\s*==\s*["']([^"']+)""", line)
        return not extra or extra[1] in extras

    lines = filter(applies, distribution.requires or ())
    return [re.split(r"[^\w.-]", line)[0].lower() for line in lines]


def _installed(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except (metadata.PackageNotFoundError, ValueError):
        raise UnavailableError(
            f"A world needs the library {name!r}, which is not installed beside evalxrl. Install "
            f"it, or correct `libraries` in the world.toml."
        ) from None


@cache
def library_versions(*names: str) -> list[str]:
    return [_installed(name).version for name in names]


@cache
def project_libraries(*names: str) -> dict[str, Path]:
    """NumPy, and these distributions with all that they need. That includes an extra which is
    named after another of them, as `gymnasium[mujoco]` is."""
    libraries = _top_level(_installed("numpy"))
    for name in sorted(set(names) - {"numpy", "evalxrl"}):
        extras = frozenset(map(str.lower, names))
        libraries |= _top_level(_installed(name), True) | required_libraries(name, True, extras)
    return libraries


@cache
def method_libraries() -> dict[str, Path]:
    """METHOD_PACKAGES, and the libraries that evalxrl depends on."""
    packages = {f"evalxrl/{name}": PACKAGE / name for name in METHOD_PACKAGES}
    return packages | required_libraries("evalxrl")


@cache
def required_libraries(
    dependant: str, with_metadata: bool = False, extras: frozenset[str] = frozenset()
) -> dict[str, Path]:
    """All that a distribution depends on, however indirectly, but for evalxrl itself."""
    libraries: dict[str, Path] = {}
    pending, seen = requirements(metadata.distribution(dependant), extras), {"evalxrl"}
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        # One that is required only on another system is not installed, and yields nothing.
        if distribution := next(iter(metadata.distributions(name=name)), None):
            libraries |= _top_level(distribution, with_metadata)
            pending += requirements(distribution)
    return libraries
