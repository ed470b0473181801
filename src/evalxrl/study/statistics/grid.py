"""The scores of one coder at one access level, as an array."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from evalxrl.core.errors import InputError
from evalxrl.methods.controls import NONE, ORACLE, PROMPTS, ROWS
from evalxrl.study.scores import Score

MAX_ENTRIES = 2_000_000
MAX_ARMS = 200
FIRST_ARMS = NONE.id, ORACLE.id, ROWS.id, PROMPTS.id
RAW = attrgetter("credited")


def default_baseline(arms: Collection[str]) -> str:
    """A method has to beat raw steps or plain prompting, where a study offers them."""
    return next((control.id for control in (ROWS, PROMPTS) if control.id in arms), NONE.id)


def mean_present(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of what is not NaN. NaN, with no warning, where there is nothing."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(present, values, 0.0).sum(axis) / present.sum(axis)


@dataclass(frozen=True)
class Grid:
    malfunctions: list[str]
    families: list[str]
    """One for each malfunction."""
    arms: list[str]
    raw: np.ndarray
    """(malfunction, arm, repeat); NaN where there is no score. A repeat's arms share a seed."""
    bypass: np.ndarray
    baseline: str = NONE.id

    @classmethod
    def of(
        cls,
        scores: Sequence[Score],
        baseline: str = NONE.id,
        value: Callable[[Score], float | None] = RAW,
    ) -> "Grid":
        """Sorted throughout, so that no result depends on the order of the rows."""
        families = _one_per_malfunction(scores, "family")
        _one_per_malfunction(scores, "version")
        rows = {name: index for index, name in enumerate(sorted(families))}
        arms = sorted({s.arm for s in scores}, key=lambda a: (*(a != c for c in FIRST_ARMS), a))
        columns = {name: index for index, name in enumerate(arms)}
        layers: dict[str, dict[tuple, int]] = defaultdict(dict)
        for pair in sorted({s.pair for s in scores}):
            layers[pair[0]][pair] = len(layers[pair[0]])
        shape = len(rows), len(arms), max(map(len, layers.values()))
        if len(arms) > MAX_ARMS or np.prod(shape, dtype=float) > MAX_ENTRIES:
            raise InputError(
                f"{shape[0]} malfunctions × {shape[1]} arms × {shape[2]} repeats is past the limit "
                f"of {MAX_ARMS} arms and {MAX_ENTRIES:,} in all. Check the column names."
            )
        raw, bypass = np.full(shape, np.nan), np.zeros(shape, bool)
        for s in scores:
            place = rows[s.malfunction], columns[s.arm], layers[s.malfunction][s.pair]
            raw[place], bypass[place] = np.nan if (found := value(s)) is None else found, s.bypass
        return cls(list(rows), [families[name] for name in rows], arms, raw, bypass, baseline)

    @cached_property
    def clipped(self) -> np.ndarray:
        return self.raw.clip(0, 1)

    def scores(self, arm: str) -> np.ndarray:
        """(malfunction, repeat). All NaN for an arm that the study lacks."""
        if arm not in self.arms:
            return np.full_like(self.raw[:, 0], np.nan)
        return self.clipped[:, self.arms.index(arm)]

    def means(self, arm: str) -> np.ndarray:
        """For each malfunction, the mean score over the repeats."""
        return mean_present(self.scores(arm))

    def differences(self, arm: str, baseline: str | None = None) -> np.ndarray:
        """For each malfunction, the mean difference over the repeats that both arms have."""
        return mean_present(self.scores(arm) - self.scores(baseline or self.baseline))

    def without_bypass(self) -> "Grid":
        return replace(self, raw=np.where(self.bypass, np.nan, self.raw))


def _one_per_malfunction(scores: Sequence[Score], column: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for score in scores:
        value, known = getattr(score, column), values.get(score.malfunction)
        if value and known and value != known:
            raise InputError(
                f"The malfunction {score.malfunction!r} has both {column} {known!r} and {value!r}. "
                "They cannot be pooled: keep the rows of one."
            )
        values[score.malfunction] = known or value
    return values
