"""A short formula for a column of numbers, chosen from many candidate terms."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalxrl.core.formatting import number

ROUNDING = 1e-8
"""The share of a variance that single precision may account for."""


@dataclass(frozen=True)
class Formula:
    weights: dict[str, float]
    intercept: float
    unexplained: float
    """The share of the target's variance."""

    def __str__(self) -> str:
        sized = [(w, f"{number(abs(w))} × {name}") for name, w in self.weights.items()]
        if self.intercept or not sized:
            sized.append((self.intercept, number(abs(self.intercept))))
        text = " ".join(f"{'−' if w < 0 else '+'} {t.removeprefix('1 × ')}" for w, t in sized)
        return text[0].strip("+") + text[2:]


def fit_formula(terms: Mapping[str, np.ndarray], target: np.ndarray, most: int = 8) -> Formula:
    """Forward selection by orthogonal least squares, then backward elimination.

    Each term and `target` are `(row,)`. Of terms that fit alike, the earlier is taken. A term
    stays only if the fit without it leaves half as much again unexplained.
    """
    names, table = list(terms), np.array(list(terms.values()), float).T
    variance = float(target.var()) or 1.0

    def fitted(columns: list[int]) -> tuple[np.ndarray, float]:
        inputs = np.column_stack([table[:, columns], np.ones(len(target))])
        weights = np.linalg.lstsq(inputs, target, rcond=None)[0]
        return weights, float((target - inputs @ weights).var() / variance)

    chosen: list[int] = []
    left = (table - table.mean(0)) / (table.std(0) + 1e-12)
    while len(chosen) < most and fitted(chosen)[1] > ROUNDING:
        sizes = (left**2).mean(0)
        gains = np.where(sizes > ROUNDING, (target @ left) ** 2 / (sizes + 1e-30), 0)
        if not gains.any():
            break
        chosen.append(int(np.argmax(gains >= (1 - 1e-6) * gains.max())))
        column = left[:, chosen[-1]]
        left = left - np.outer(column, column @ left / (column @ column))
    for spare in chosen[::-1]:
        others = [each for each in chosen if each != spare]
        if fitted(others)[1] < 1.5 * fitted(chosen)[1] + ROUNDING:
            chosen = others
    (*weights, intercept), unexplained = fitted(chosen)
    is_rounding = abs(intercept) < 1e-3 * target.std()
    named = {names[i]: float(weight) for i, weight in zip(chosen, weights, strict=True)}
    return Formula(named, 0.0 if is_rounding else float(intercept), unexplained)
