"""What an action of one environment amounts to in the other."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from evalxrl.adapters.gym.driver import Driver
from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.analysis.audit.behaviours import extremes
from evalxrl.analysis.formula import Formula, fit_formula
from evalxrl.core.formatting import counted, listed, number
from evalxrl.core.spaces import ContinuousActions, DiscreteActions
from evalxrl.diagnosis.compare.relations import differs
from evalxrl.diagnosis.environment.sample import Played, play_actions

EPISODES, STEPS = 12, 5
REPEATS, DELAYS = (2, 3, 4, 5, 6, 8, 10), (1, 2, 3, 4)
MOST_DIMENSIONS, MOST_READINGS, MOST_CHOICES = 12, 64, 32
GENTLE = 0.08
"""Of an action's range. What larger ones amount to may be beyond the bounds."""
EXACT = 1e-4

Cause = tuple[str, str]
"""A kind of finding, and a sentence."""


def relation(first: GymEnvironment, other: GymEnvironment, seed: int) -> Cause | None:
    """For environments that start alike, and whose readings are the same in number."""
    sides = (
        (first, other, "the other side", "the first"),
        (other, first, "the first side", "the other"),
    )
    for model, odd, name, models_name in sides:
        if cause := next(_timings(model, odd, seed), None):
            return cause[0], f" On {name}, {cause[1]}: {models_name} agrees when it is run so."
    for model, odd, name, models_name in sides:
        equivalent = _formulas if isinstance(odd.actions, ContinuousActions) else _choices
        if cause := equivalent(model, odd, seed):
            return cause[0], f" On {name}, an action does what {models_name} does with {cause[1]}"
    return None


def _played(driver: Driver, seed: int | None, rows: np.ndarray) -> Played:
    return play_actions(driver, "", seed, rows)


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    n = min(len(one), len(other))
    return not differs(one[:n], other[:n]).any()


def _timings(model: GymEnvironment, odd: GymEnvironment, seed: int) -> Iterator[Cause]:
    rng, driver, odd_driver = np.random.default_rng(seed), Driver(model), Driver(odd)
    episodes = [_played(odd_driver, seed + i, odd.actions.sample(12, rng)) for i in range(4)]
    if all(_agree(e.observations, e.again(driver).observations) for e in episodes):
        return
    for n in REPEATS:
        runs = (_played(driver, e.seed, np.repeat(e.actions, n, 0)) for e in episodes)
        pairs = [(e.observations, r.observations[::n]) for e, r in zip(episodes, runs, strict=True)]
        if all(_agree(*pair) for pair in pairs) and any(len(seen) > 1 for _, seen in pairs):
            yield "action-repeat", f"each action lasts {n} times as long"
    for n, rest in product(DELAYS, [*extremes(odd.actions, rng), None]):
        plans = (
            np.vstack([*[e.actions[0] if rest is None else rest] * n, e.actions]) for e in episodes
        )
        runs = (_played(driver, e.seed, p) for e, p in zip(episodes, plans, strict=True))
        if all(_agree(e.observations, r.observations) for e, r in zip(episodes, runs, strict=True)):
            yield "late-action", f"each action is applied {counted(n, 'step')} late"


def _choices(model: GymEnvironment, odd: GymEnvironment, seed: int) -> Cause | None:
    """For each choice, the one that has the same effect in the first step from every start."""
    assert isinstance(odd.actions, DiscreteActions)
    sizes = odd.actions.sizes
    if len(sizes) > 1 or sizes[0] > MOST_CHOICES:
        return None
    rows = np.arange(sizes[0])[:, None, None]
    wanted, offered = (
        np.array(
            [[_played(d, seed + i, row).observations for i in range(EPISODES)] for row in rows]
        )
        for d in (Driver(odd), Driver(model))
    )
    alike = np.array([[_agree(one, another) for another in offered] for one in wanted])
    if not alike.any(1).all() or alike.diagonal().all():
        return None
    name = odd.actions.describe
    told = [
        f"{name(rows[alike[i].argmax(), 0])} in place of {name(rows[i, 0])}"
        for i in np.flatnonzero(~alike.diagonal())
    ]
    return "action-mismatch", f"another: {listed(told)}."


def _formulas(model: GymEnvironment, odd: GymEnvironment, seed: int) -> Cause | None:
    """Solves for the actions with which `model` follows `odd`, and fits a formula to them."""
    space, names = odd.actions, odd.features.names
    assert isinstance(space, ContinuousActions)
    if len(space.names) > MOST_DIMENSIONS or len(names) > MOST_READINGS:
        return None
    rng, driver, odd_driver = np.random.default_rng(seed), Driver(model), Driver(odd)
    middle, steps = np.add(space.low, space.high) / 2, []
    for index in range(EPISODES + len(space.names)):
        rows = middle + 2 * GENTLE * (space.sample(STEPS, rng) - middle)
        episode = _played(odd_driver, seed + index, rows)
        solved = _solved(driver, space, episode)
        for t, row in enumerate(solved):
            earlier = (rows[t - 1], solved[t - 1]) if t else (0 * row, 0 * row)
            steps.append(np.concatenate([row, rows[t], *earlier, episode.observations[t]]))
        if index == 2 and not steps:
            break
    if len(steps) < 2 * EPISODES:
        return None
    targets, columns = np.split(np.transpose(steps), [len(space.names)])
    forms = "{}", "the previous {}", "what the previous {} amounted to"
    labels = [*(form.format(name) for form in forms for name in space.names), *names]
    terms = dict(zip(labels, columns, strict=True))
    formulas = {
        n: fit_formula(terms, each, 4) for n, each in zip(space.names, targets, strict=True)
    }
    if any(each.unexplained > EXACT for each in formulas.values()):
        return None
    changed = {name: each for name, each in formulas.items() if str(each) != name}
    return _described(changed, space.names, names) if changed else None


def _solved(driver: Driver, space: ContinuousActions, episode: Played) -> list[np.ndarray]:
    """Step by step, the action that gives the episode's next observation, while there is one."""
    low, width = np.array(space.low), np.subtract(space.high, space.low)
    solved: list[np.ndarray] = []

    def miss(wanted: np.ndarray, place: np.ndarray) -> np.ndarray:
        rows = np.array([*solved, low + (place - 1) * width])
        return _played(driver, episode.seed, rows).observations[-1] - wanted

    for wanted in episode.observations[1:].astype(float):
        # From 1 to 2 across the bounds, since the finite differences are relative.
        start = np.full(len(low), 1.5)
        fit = least_squares(
            partial(miss, wanted), start, bounds=(1, 2), diff_step=1e-2, gtol=1e-14, max_nfev=8
        )
        if not _agree(wanted + fit.fun, wanted) or fit.active_mask.any():
            break
        solved.append(low + (fit.x - 1) * width)
    return solved


def _described(
    formulas: dict[str, Formula], actions: tuple[str, ...], readings: tuple[str, ...]
) -> Cause:
    told = listed([f"{name} → {formula}" for name, formula in formulas.items()], 4, "; ")
    used = {term for formula in formulas.values() for term in formula.weights}
    if used & set(readings):
        return "divergence", (
            f"{told}. So one side takes the action relative to that reading and the other does not "
            "(a change against an absolute target), or a force that depends on it differs."
        )
    if used - set(actions):
        is_summed = any(
            number(w) == "1" and t.endswith("amounted to")
            for f in formulas.values()
            for t, w in f.weights.items()
        )
        how = "adds up its actions, as changes," if is_summed else "filters or delays its actions"
        return "action-mismatch", f"{told}. So that side {how} and the other does not."
    if any(set(f.weights) != {name} or f.weights[name] < 0 for name, f in formulas.items()):
        return "action-mismatch", f"{told}. So the actions differ in order or sign, or one is lost."
    return "action-scale", f"{told}. So the actions' scale or offset differs, or what they drive."
