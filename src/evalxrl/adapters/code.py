"""The user's own Python: loading it, and saying where it failed."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from evalxrl.core.errors import InputError, unknown

CALLERS = (Path(__file__).parent, Path(__file__).parents[1] / "diagnosis")
"""Our code that calls the user's. A line in it tells them nothing."""


def described(error: BaseException) -> str:
    """An exception in one line, with the last place outside our callers that it came through."""
    words = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not any(map(Path(frame.filename).is_relative_to, CALLERS)):
            return f"{words} ({Path(frame.filename).name}, line {frame.lineno})"
    return words


@contextmanager
def blame(who: str) -> Iterator[None]:
    """Whatever the user's code raises is theirs to fix, and needs no traceback through ours."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{who} raised {described(error)}.") from error


def load_object(spec: str) -> Any:
    """What `file.py:name` or `module:name` names."""
    place, _, name = spec.rpartition(":")
    if not place:
        raise InputError(f"Say what to use from {spec}, as in {spec}:name.")
    with blame(f"Importing {place}"):
        module = _from_file(Path(place)) if place.endswith(".py") else import_module(place)
    if not hasattr(module, name):
        names = [key for key, each in vars(module).items() if callable(each) and key[0] != "_"]
        raise unknown(f"name in {place}:", name, names)
    return getattr(module, name)


def import_module(name: str) -> ModuleType:
    """The working folder counts, as it does for `python -m`."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _from_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    # By content too, so that a notebook sees an edit.
    digest = hashlib.sha256(bytes(path.resolve()) + path.read_bytes()).hexdigest()
    name = f"_evalxrl_user_{digest[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.append(folder)  # It may import its neighbours.
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
