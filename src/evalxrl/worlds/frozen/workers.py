"""Measurements of one world on every core. The results are the same on any number of cores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from multiprocessing import parent_process
from typing import Self, TypeVar

from loky import cpu_count

from evalxrl.core.pool import LocalPool
from evalxrl.worlds.frozen.base import Base
from evalxrl.worlds.frozen.world import FrozenWorld

Item = TypeVar("Item")
Result = TypeVar("Result")

_loaded: dict[str, FrozenWorld] = {}
"""In a worker process: the world whose simulator it has loaded."""


class Workers:
    def __init__(self, world: FrozenWorld) -> None:
        self.base, self._pool = world.base, LocalPool()
        self._unloaded = replace(world)  # A loaded simulator cannot be pickled.
        self._jobs = 1 if parent_process() else cpu_count()  # A study's workers fill the cores.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def map(self, work: Callable[[Base, Item], Result], items: Sequence[Item]) -> list[Result]:
        if min(self._jobs, len(items)) < 2:
            return [work(self.base, item) for item in items]
        return self._pool.each(partial(_work_on, self._unloaded, work), items, self._jobs)


def _work_on(world: FrozenWorld, work: Callable[[Base, Item], Result], item: Item) -> Result:
    return work(_loaded.setdefault(world.id, world).base, item)
