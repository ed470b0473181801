"""The reward as a short formula in the readings, the actions and the numbers in `info`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from evalxrl.analysis.formula import Formula, fit_formula
from evalxrl.core.rollout import Rollouts
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.subject import Environment

MOST_PAIRED, MOST_COLUMNS, MOST_ROWS = 12, 64, 3000
EXACT, ROUGH = 1e-4, 0.2
"""Shares of the reward's variance left unexplained: by a formula, and by a single term."""
NOW, CHANGE, PREVIOUS = "", "the change in ", "the previous "
TENSES = {NOW: np.array([0, 1]), CHANGE: np.array([-1, 1]), PREVIOUS: np.array([1, 0])}
"""The weights on a quantity before and after the step."""
COST = re.compile(r"dist|err|cost|penalt|devia|offset|violat|colli|crash", re.I)
SPEED = re.compile(r"vel|speed|rate|^v_?[xyz]?$", re.I)


class Quantity(NamedTuple):
    name: str
    values: np.ndarray
    """`(2, row)`: before and after each step."""
    sources: frozenset[str]
    """The columns that it is made of."""
    is_cost: bool
    """Whether its size is the sort of thing that a reward charges for: a distance, or effort."""


class Term(NamedTuple):
    quantity: Quantity
    tense: str
    """A key of `TENSES`."""
    values: np.ndarray


@dataclass(frozen=True)
class RewardSteps:
    """Some steps of varied play, as rows."""

    environment: Environment
    batches: Sequence[Rollouts]

    def rows(self, tables: Sequence[np.ndarray]) -> np.ndarray:
        """From an `(episode, step, …)` table for each batch."""
        rows = np.concatenate([t[b.live] for t, b in zip(tables, self.batches, strict=True)])
        return rows[:: 1 + len(rows) // MOST_ROWS].astype(float)

    def signal(self, key: str) -> np.ndarray:
        """`(2, row)`. Its value before the first step is unknown, and taken to be the same."""
        after = [each.signals.get(key, np.zeros(each.live.shape)) for each in self.batches]
        before = [np.hstack([each[:, :1], each[:, :-1]]) for each in after]
        return np.array([self.rows(before), self.rows(after)])

    @cached_property
    def rewards(self) -> np.ndarray:
        return self.rows([each.rewards for each in self.batches])

    @cached_property
    def terms(self) -> dict[str, Term]:
        """Simple ones first, since they win a tie."""
        terms = {}
        for each in self._quantities():
            name = f"({each.name})" if " − " in each.name and each.name[0] != "|" else each.name
            forms = {name: each.values}
            if each.values.min() < 0:
                forms[f"|{each.name}|"] = np.abs(each.values)
            forms[f"{name}²"] = each.values**2
            for (words, values), (tense, weights) in product(forms.items(), TENSES.items()):
                terms[tense + words] = Term(each, tense, weights @ values)
        return terms

    @cached_property
    def formula(self) -> Formula | None:
        """Exact, if need be without the few steps that pay a bonus. Or else one term, roughly."""
        rewards = self.rewards
        if np.ptp(rewards) == 0 or len(rewards) < 100 or not self.terms:
            return None
        low, high = np.quantile(rewards, [0.1, 0.9])
        is_usual = np.abs(rewards - (low + high) / 2) <= (2 * (high - low) or np.inf)
        attempts = (slice(None), 8, EXACT), (is_usual, 8, EXACT), (is_usual, 1, ROUGH)
        for rows, most, allowed in attempts:
            columns = {name: term.values[rows] for name, term in self.terms.items()}
            if (formula := fit_formula(columns, rewards[rows], most)).unexplained < allowed:
                return formula
        return None

    def _quantities(self) -> Iterator[Quantity]:
        if len(names := self.environment.features.names) <= MOST_COLUMNS:
            yield from _of_readings(names, self._readings())
        keys = dict.fromkeys(key for each in self.batches for key in each.signals)
        for key in list(keys)[:MOST_COLUMNS]:
            values = self.signal(key)
            if np.isfinite(values).all() and not np.allclose(values[1], self.rewards):
                is_cost = bool(COST.search(key) and values.max() > 0)
                yield Quantity(f"info[{key!r}]", values, frozenset([key]), is_cost)
        lasts = [np.arange(b.live.shape[1]) == b.lengths[:, None] - 1 for b in self.batches]
        ends = self.rows(
            [last & b.terminated[:, None] for last, b in zip(lasts, self.batches, strict=True)]
        )
        yield Quantity("terminated", np.array([ends, ends]), frozenset(["terminated"]), False)
        if isinstance(space := self.environment.actions, ContinuousActions):
            taken = self.rows([each.actions for each in self.batches])
            sizes = np.linalg.norm([taken, taken], axis=-1)
            yield Quantity("|action|", sizes, frozenset(space.names), max(space.low) < 0)
            for name, values in zip(space.names, taken.T, strict=True):
                both = np.array([values, values])
                yield Quantity(name, both, frozenset([name]), False)

    def _readings(self) -> np.ndarray:
        """`(reading, 2, row)`."""
        afters = []
        for each in self.batches:
            afters.append(np.roll(each.observations, -1, 1))
            afters[-1][np.arange(len(each.lengths)), each.lengths - 1] = each.final_observations
        befores = [each.observations for each in self.batches]
        return np.array([self.rows(befores), self.rows(afters)]).transpose(2, 0, 1)


def _of_readings(names: Sequence[str], seen: np.ndarray) -> Iterator[Quantity]:
    """Each reading, and each run of two or three as a point. Then the gaps between like ones."""
    runs = [range(i, i + n) for n in (1, 2, 3) for i in range(len(names) - n + 1)]
    runs = [run for run in runs if np.ptp(seen[run], axis=(1, 2)).all()]

    def label(run: range) -> str:
        return names[run[0]] if len(run) == 1 else f"({', '.join(names[i] for i in run)})"

    def quantity(name: str, values: np.ndarray, *parts: range) -> Quantity:
        sources = frozenset(names[i] for run in parts for i in run)
        if len(sources) == 1:
            return Quantity(name, values[0], sources, bool(COST.search(name)))
        if len(values) == 1:
            return Quantity(name, values[0], sources, True)
        is_cost = len(parts) > 1 or not any(map(SPEED.search, sources))
        return Quantity(f"|{name}|", np.linalg.norm(values, axis=0), sources, is_cost)

    for run in runs:
        yield quantity(label(run), seen[run], run)
    for one, other in combinations(runs if len(names) <= MOST_PAIRED else (), 2):
        if len(one) == len(other) and one[-1] < other[0]:
            yield quantity(f"{label(one)} − {label(other)}", seen[one] - seen[other], one, other)
