"""What a design can find: effects planted in simulated studies, then sought by the real tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalxrl.methods.controls import NONE
from evalxrl.study.statistics.grid import Grid
from evalxrl.study.statistics.harm import find_harm
from evalxrl.study.statistics.interaction import measure_interaction
from evalxrl.study.statistics.intervals import ALPHA, detectable
from evalxrl.study.statistics.lift import lifts
from evalxrl.study.statistics.reversal import find_reversal

MEAN_SCORES = 2, 2
"""The beta distribution of the malfunctions' mean scores."""
STEADY_SPREAD = 0.1
PERMUTATIONS = 99


def _two_peaked(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A repair mostly works or fails whole."""
    return rng.beta(0.05 * means + 1e-9, 0.05 * (1 - means) + 1e-9)


def _steady(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(means, STEADY_SPREAD)


NOISES = {"two-peaked": _two_peaked, "steady": _steady}
TWO_PEAKED_VARIANCE = 0.2 / 1.05
"""Of one score about its cell's mean: E[m(1 − m)] under MEAN_SCORES, over the beta's 1 + 0.05."""
FROZEN_SPREAD = 0.19
"""The standard deviation, over frozen instances, of a method's paired difference from `rows`: the
median of the eleven methods in results/frozen/scores.csv."""


def detectable_frozen_lift(instances: int, methods: int) -> float | None:
    """As `Design.detectable_lift`. Repeats are given no credit, since none were measured."""
    if instances < 2 or methods < 1:
        return None
    return float(detectable(FROZEN_SPREAD / instances**0.5, instances - 1, ALPHA / 2 / methods))


@dataclass(frozen=True)
class Design:
    malfunctions: int
    repeats: int
    methods: int = 3
    noise: str = "two-peaked"

    def detectable_lift(self) -> float | None:
        """About the least that is found four times in five, after Holm, with two-peaked scores."""
        if self.malfunctions < 2 or self.methods < 1:
            return None
        error = (2 * TWO_PEAKED_VARIANCE / self.malfunctions / self.repeats) ** 0.5
        return float(detectable(error, self.malfunctions - 1, ALPHA / 2 / self.methods))

    def power(self, effect: str, size: float, studies: int, seed: int = 0) -> float:
        """The share of `studies` in which it is found. Of size zero, that is the false alarms."""
        plant, is_found = EFFECTS[effect]
        rng = np.random.default_rng(seed)
        return float(np.mean([is_found(self._study(plant, size, rng)) for _ in range(studies)]))

    def _study(self, plant: Callable, size: float, rng: np.random.Generator) -> Grid:
        """`plant` marks the cells that score `size` more than the others of their malfunction."""
        raised = np.zeros((self.malfunctions, 1 + self.methods))
        plant(raised)
        means = rng.beta(*MEAN_SCORES, (self.malfunctions, 1)) * (1 - size) + raised * size
        raw = NOISES[self.noise](means[:, :, None].repeat(self.repeats, 2), rng)
        names = [str(row) for row in range(self.malfunctions)]
        arms = [NONE.id, *(f"method-{number}" for number in range(self.methods))]
        return Grid(names, [""] * len(names), arms, raw, np.zeros(raw.shape, bool))


def _plant_lift(raised: np.ndarray) -> None:
    """The first method helps everywhere."""
    raised[:, 1] = 1


def _plant_reversal(raised: np.ndarray) -> None:
    """The first method helps on half the malfunctions, and the second on the rest."""
    raised[::2, 1] = raised[1::2, 2] = 1


def _plant_harm(raised: np.ndarray) -> None:
    """The first method hurts on one malfunction."""
    raised[:] = 1
    raised[0, 1] = 0


def _finds_lift(grid: Grid) -> bool:
    return lifts(grid)[grid.arms[1]].significant


def _finds_reversal(grid: Grid) -> bool:
    reversal = find_reversal(grid.clipped[:, 1:], grid.malfunctions, grid.arms[1:])
    if reversal is None or reversal.p >= ALPHA:  # Spares most of the permutations.
        return False
    return measure_interaction(grid, grid.arms[1:], PERMUTATIONS).supported


def _finds_harm(grid: Grid) -> bool:
    planted = grid.malfunctions[0], grid.arms[1]
    return planted in [(c.malfunction, c.arm) for c in find_harm(grid, grid.arms[1:]).harmful]


EFFECTS: dict[str, tuple[Callable[[np.ndarray], None], Callable[[Grid], bool]]] = {
    "lift": (_plant_lift, _finds_lift),
    "reversal": (_plant_reversal, _finds_reversal),
    "harm": (_plant_harm, _finds_harm),
}
