"""The `config.yml` and `args.yml` that RL Baselines3 Zoo saves beside a model."""

from functools import partial
from pathlib import Path
from typing import Any

import gymnasium

from evalxrl.adapters.code import load_object
from evalxrl.adapters.gym.loading import Wrap
from evalxrl.adapters.gym.wrappers import ObserveTimeLeft, StackFrames
from evalxrl.core.errors import InputError
from evalxrl.core.files import reading

MOVED = {"gym.": "gymnasium.", "gym_minigrid.": "minigrid.", "utils.wrappers.": "rl_zoo3.wrappers."}
"""Older runs name packages as they were called then."""
LIBRARIES = ("gymnasium.", "minigrid.", "rl_zoo3.", "sb3_contrib.", "stable_baselines3.")
"""Importing any other module that a downloaded file names takes --trust."""


def settings(folder: Path, name: str) -> dict[str, Any]:
    """The file `name` in `folder`, or in its one subfolder that has it. Empty if there is none."""
    paths = [*folder.glob(name)] or [*folder.glob(f"*/{name}")]
    # Subfolders that hold models are runs of their own.
    if len(paths) != 1 or (paths[0].parent != folder and any(paths[0].parent.glob("*.zip"))):
        return {}
    import yaml

    class Loader(yaml.SafeLoader):
        """Reads the zoo's OrderedDict and tuples, and any other Python object as its tag."""

    def construct(loader: Any, tag: str, node: Any) -> Any:
        if tag == "object/apply:collections.OrderedDict":
            return dict(*loader.construct_sequence(node, deep=True))
        if tag == "tuple":
            return tuple(loader.construct_sequence(node, deep=True))
        return tag.removeprefix("name:")

    Loader.add_multi_constructor("tag:yaml.org,2002:python/", construct)
    with reading(paths[0], "YAML") as file:
        found = yaml.load(file, Loader)
    return found if isinstance(found, dict) else {}


def wrappers(config: dict[str, Any], trust: bool) -> list[Wrap]:
    """From the inside out, as the zoo applies them."""
    if config.get("vec_env_wrapper"):
        raise InputError(
            f"The policy's config.yml has the vec_env_wrapper {config['vec_env_wrapper']}, which "
            "cannot wrap one environment. Give --env file.py:factory, with the same wrappers."
        )
    listed = config.get("env_wrapper") or []
    found = [_wrapper(each, trust) for each in (listed if isinstance(listed, list) else [listed])]
    frames = config.get("frame_stack") or 1
    return found if frames == 1 else [*found, partial(StackFrames, frames=frames)]


def _wrapper(entry: Any, trust: bool) -> Wrap:
    """`entry` is a class's dotted name, or a mapping from that to its arguments."""
    name, arguments = next(iter(entry.items())) if isinstance(entry, dict) else (str(entry), {})
    for old, new in MOVED.items():
        name = new + name.removeprefix(old) if name.startswith(old) else name
    module, _, attribute = name.rpartition(".")
    if attribute == "TimeFeatureWrapper" and name.startswith(LIBRARIES) and not arguments:
        return ObserveTimeLeft  # It is the commonest, and importing theirs needs PyTorch.
    if trust or (name.startswith(LIBRARIES) and "wrappers" in module):
        wrapper = load_object(f"{module}:{attribute}")
        if trust or (isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)):
            return partial(wrapper, **(arguments or {}))
    raise InputError(
        f"The policy's config.yml names the wrapper {name}, which is code. If you trust the file, "
        "add --trust. Or give --env file.py:factory, with the wrappers applied."
    )
