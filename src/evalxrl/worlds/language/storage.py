"""What is kept of a healthy model and of an instance: arrays in an `.npz`, and the rest as JSON."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evalxrl.core.language import Adapter
from evalxrl.worlds.frozen.instance import StoredFault

ADAPTER, ARRAYS, ABOUT = "adapter.npz", "arrays.npz", "about.json"


@dataclass(frozen=True)
class Tuned:
    adapter: Adapter

    @cached_property
    def digest(self) -> str:
        content = b"".join(array.tobytes() for array in self.adapter.values())
        return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True)
class Healthy(Tuned):
    judged_scores: np.ndarray
    training_scores: np.ndarray
    model_digest: str
    megabytes: int
    layers: int
    lowest_tuned: int


@dataclass(frozen=True)
class Instance(Tuned):
    texts: list[str]
    scores: np.ndarray
    """For `texts`, which are all that certification ran. So most lists need no model to judge."""
    faults: list[StoredFault]
    blind_repairs: dict[str, str]
    certificate: dict[str, Any]


T = TypeVar("T", bound=Tuned)


def write(record: Tuned, folder: Path) -> None:
    about = asdict(record)
    np.savez(folder / ADAPTER, **about.pop("adapter"))
    arrays = [name for name, value in about.items() if isinstance(value, np.ndarray)]
    np.savez(folder / ARRAYS, **{name: about.pop(name) for name in arrays})
    (folder / ABOUT).write_text(json.dumps(about), "utf-8")


def read(kind: type[T], folder: Path) -> T:
    about = json.loads((folder / ABOUT).read_bytes())
    if "faults" in about:
        about["faults"] = [StoredFault(**fault) for fault in about["faults"]]
    with np.load(folder / ADAPTER) as adapter, np.load(folder / ARRAYS) as arrays:
        return kind(dict(adapter), **arrays, **about)
