"""The search on a frozen trial: try the repairs that the arm's words suggest, in a simulator.

Unlike any other coder, it may test repairs. It does so on episodes of its own, within a budget.
"""

import random
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from evalxrl.core.errors import InputError
from evalxrl.core.spaces import DiscreteActions
from evalxrl.worlds.frozen.repairs import (
    Comparison,
    Language,
    Offset,
    Override,
    Repair,
    Scale,
    target,
)
from evalxrl.worlds.frozen.world import FrozenVariant

STEPS = 150_000
"""Of the simulator, for all tests together: as many as three calls of a method have."""
SHARE = 0.25
"""Of a measurement's episodes, for one test."""
TIMES_NOISE = 1.5
"""A repair is kept if it gains this many standard errors."""
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
FIRST_FEATURES = 4
"""A line's later features are taken to be less important."""
RANDOM_DRAWS = 2000
"""At most. A world with few features has fewer distinct repairs than the budget has tests."""


def search(variant: FrozenVariant, said: str, seed: int) -> str:
    """The best list that it finds. Of the variant it uses only the simulator and the quotas."""
    base, language, quotas = variant.base, variant.base.language, variant.quotas
    tests = STEPS // round(SHARE * base.episodes * base.environment.horizon) - 2

    def returns(repairs: list[Repair]) -> np.ndarray:
        return base.play(variant.agent(language.write(repairs)), seed, SHARE).returns

    broken = base.play(variant.agent(""), seed, SHARE, record=True)
    gains: dict[Repair, float] = {}
    best, tried = broken.returns, set[Repair]()
    for candidate in _candidates(language, said, broken.states, random.Random(seed)):
        if len(tried) >= tests:
            break
        if candidate in tried or not quotas[type(candidate)]:
            continue
        tried.add(candidate)
        kept = [repair for repair in gains if target(repair) != target(candidate)]
        if len(alike := [r for r in kept if type(r) is type(candidate)]) >= quotas[type(candidate)]:
            kept.remove(min(alike, key=gains.__getitem__))
        gain = (found := returns([*kept, candidate])) - best
        if gain.mean() > TIMES_NOISE * gain.std() / len(gain) ** 0.5:
            displaced = sum(value for repair, value in gains.items() if repair not in kept)
            gains = {repair: gains[repair] for repair in kept}
            gains[candidate] = gain.mean() + displaced
            best = found
    return language.write(gains)


def _candidates(
    language: Language, said: str, states: np.ndarray, rng: random.Random
) -> Iterator[Repair]:
    """Each action's best suggestion, then each one's second best, and so on; then at random."""
    by_action: dict[int, list[Repair]] = {}
    for action, repairs in _suggestions(language, said):
        by_action.setdefault(action, []).extend(repairs)
    ranked = [
        (rank, r) for each in by_action.values() for rank, r in enumerate(dict.fromkeys(each))
    ]
    yield from (repair for _, repair in sorted(ranked, key=lambda pair: pair[0]))
    for _ in range(RANDOM_DRAWS):
        action, feature = rng.randrange(len(language.actions.names)), rng.randrange(states.shape[1])
        operator, quantile = rng.choice([("<", 0.1), (">", 0.9)])
        edge = float(f"{np.quantile(states[:, feature], quantile):.4g}")
        options: list[Repair] = [
            Scale(action, feature, rng.choice([0.0, 2.5])),
            Override(action, (Comparison(feature, operator, edge),)),
            rng.choice(_offsets(language, action, "")),
        ]
        yield rng.choice(options)


def _suggestions(language: Language, said: str) -> Iterator[tuple[int, list[Repair]]]:
    """A sentence or a line is about the last action that was named."""
    actions, features = (
        "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        for names in (language.actions.names, language.features)
    )
    action = 0 if len(language.actions.names) == 1 else None
    for line in re.split(r"\n|(?<=\.) ", said.replace("−", "-")):
        if named := re.findall(rf"(?<!\w)(?:{actions})(?!\w)", line):
            action = language.actions.names.index(named[0])
        if action is None:
            continue
        name, found = language.actions.names[action], list[Repair]()
        if parts := re.findall(rf"(?<!\w)(?:{features}) ?[<>≤≥]=? ?{NUMBER}", line):
            with suppress(InputError):
                found += language.read(f"override {name} when {' and '.join(parts[:3])}")
        elif read := re.findall(rf"(?<!\w)(?:{features})(?!\w)", line):
            stated = re.findall(rf"({NUMBER}) times", line)
            factors = [min(abs(float(stated[0])), 10.0)] if stated else [0.0, 2.5]
            columns = [language.features.index(each) for each in read[:FIRST_FEATURES]]
            found += [Scale(action, column, factor) for column in columns for factor in factors]
        elif named:
            found += _offsets(language, action, line)
        yield action, found


def _offsets(language: Language, action: int, line: str) -> list[Offset]:
    """Either way, by the last number in the line or else by a moderate amount."""
    actions, numbers = language.actions, re.findall(rf"(?<![\w=.]){NUMBER}", line)
    if isinstance(actions, DiscreteActions):
        labels = list(enumerate(actions.labels[action]))
        choices, size = [i for i, label in labels if label in line] or [i for i, _ in labels], 2.0
    else:
        choices, size = [0], round(0.1 * (actions.high[action] - actions.low[action]), 3)
    size = min(abs(float(numbers[-1])), 10 * size) if numbers else size
    return [Offset(action, choice, sign * size) for choice in choices[:2] for sign in (-1, 1)]
