"""How one table of numbers follows from another, column by column."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evalxrl.analysis.formula import fit_formula
from evalxrl.core.formatting import counted, number

MOST_MIXED = 64
LAGS = (1, -1, 2, -2, 3, -3)
CASTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cut to a whole number": np.trunc,
    "rounded to a whole number": np.rint,
    "rounded down to a whole number": np.floor,
    "cast to uint8": lambda values: values.astype(np.int64).astype(np.uint8),
    "cast to int8": lambda values: values.astype(np.int64).astype(np.int8),
    "cast to float16": lambda values: values.astype(np.float16),
}


class Relation(NamedTuple):
    form: str
    """constant, moved, late, early, cast, clipped, wrapped, line, mixed, squashed or unsquashed."""
    words: str


def differs(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By more than the rounding of single precision, which an export may change."""
    return ~np.isclose(a, b, rtol=1e-4, atol=1e-5)


def relations(
    first: np.ndarray, other: np.ndarray, live: np.ndarray, names: Sequence[str]
) -> list[Relation] | None:
    """One for each column that differs, or None if any has no simple account.

    The tables are `(episode, step, column)`, and `live` marks the steps that both have.
    """
    found = []
    for i in np.flatnonzero(differs(first[live], other[live]).any(0)).tolist():
        own, values = first[live][:, i].astype(float), other[live][:, i].astype(float)
        relation = (
            _lag(first[..., i], other[..., i], live)
            or _moved(first[live], values, names)
            or _function(own, values)
            or _mixture(first, live, values, names)
        )
        if relation is None:
            return None
        found.append(Relation(relation.form, f"{names[i]} {relation.words}"))
    return found


def _lag(own: np.ndarray, values: np.ndarray, live: np.ndarray) -> Relation | None:
    for lag in LAGS:
        (early, late), n = (own, values) if lag > 0 else (values, own), abs(lag)
        expected, found = early[:, :-n][live[:, n:]], late[:, n:][live[:, n:]]
        if len(np.unique(expected)) > 1 and not differs(expected, found).any():
            form = "late" if lag > 0 else "early"
            return Relation(form, f"comes {counted(n, 'step')} {form}")
    return None


def _moved(first: np.ndarray, values: np.ndarray, names: Sequence[str]) -> Relation | None:
    if np.ptp(values) > 0 and (same := ~differs(first, values[:, None]).any(0)).any():
        return Relation("moved", f"holds the first side's {names[int(same.argmax())]}")
    return None


def _mixture(
    first: np.ndarray, live: np.ndarray, values: np.ndarray, names: Sequence[str]
) -> Relation | None:
    """Such as a position relative to a goal, a change in place of a value, or a filter."""
    if len(names) > MOST_MIXED or len(np.unique(values)) < 20:
        return None
    follows = np.nonzero(live)[1] > 0
    terms = dict(zip(names, first[live][follows].T, strict=True))
    for words, table in (
        ("previous", np.roll(first, 1, 1)),
        ("starting", first[:, :1] + 0 * first),
    ):
        terms |= {f"the {words} {n}": c for n, c in zip(names, table[live][follows].T, strict=True)}
    formula = fit_formula(terms, values[follows], 3)
    return (
        Relation("mixed", f"is the first side's {formula}") if formula.unexplained < 1e-7 else None
    )


def _function(own: np.ndarray, values: np.ndarray) -> Relation | None:
    if np.ptp(values) == 0:
        return Relation("constant", f"is always {number(values[0])}") if np.ptp(own) else None
    if line := _line(own, values):
        return Relation("line", f"is {line}")
    for words, cast in CASTS.items():
        with np.errstate(over="ignore"):
            if not differs(cast(own), values).any():
                return Relation("cast", f"is the first side's, {words}")
            if not differs(cast(values), own).any():
                return Relation("cast", f"is finer than the first side's, which is {words}")
    if not differs(own.clip(values.min(), values.max()), values).any():
        limits = f"{number(values.min())} to {number(values.max())}"
        return Relation("clipped", f"is the first side's, clipped to the range from {limits}")
    if not differs(np.exp(1j * own), np.exp(1j * values)).any():
        return Relation("wrapped", "is the same angle, wrapped to another range or not at all")
    inside = (values > values.min()) & (values < values.max())  # The rest may have been clipped.
    if _line(np.tanh(values[inside]), own[inside]):
        return Relation("unsquashed", "lacks the tanh that the first side's has passed through")
    if _line(np.tanh(own), values):
        return Relation("squashed", "has passed through a tanh that the first side's lacks")
    return None


def _line(x: np.ndarray, y: np.ndarray) -> str | None:
    """`y` as a line through `x`, in words. Two points would fit any line."""
    if len(np.unique(x)) < 3:
        return None
    gain, offset = np.polyfit(x, y, 1)
    if np.abs(gain * x + offset - y).max() > 1e-3 * y.std():
        return None
    shifted = f" {number(offset, '+')}" if abs(offset) > 1e-3 * y.std() else ""
    return f"{number(gain)} × the first side's{shifted}"
