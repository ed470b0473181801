"""Two environments, given the same seeds and the same actions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evalxrl.adapters.gym.driver import Driver
from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed, number
from evalxrl.core.rollout import Rollouts
from evalxrl.core.spaces import ContinuousActions
from evalxrl.core.witness import FIRST_SIDE, OTHER_SIDE
from evalxrl.diagnosis import rewirings
from evalxrl.diagnosis.case import Case
from evalxrl.diagnosis.compare import actions
from evalxrl.diagnosis.compare.relations import differs, relations
from evalxrl.diagnosis.environment.attributes import attributes
from evalxrl.diagnosis.reward_formula import EXACT, RewardSteps

NEXT_STEP = "Make the two agree at that step, then compare again."
PAIRED_STEPS = 500
READING_KINDS = {
    "late": "stale-observation",
    "early": "look-ahead",
    "cast": "quantized-observation",
    "constant": "dead-sensor",
}
"""By the form of the relation. Any other is a `sensor-mismatch`."""


def divergence(first: Case, other: Case) -> Iterator[Finding]:
    """On the policy's episodes, and if those agree on random ones, which go elsewhere."""
    own, theirs = _paired_columns(first, other)
    names = [first.subject.environment.features.names[i] for i in own]
    yield from _unpaired(first, other, own, theirs)
    for played in [first.baseline, first.random] if first.has_policy else [first.random]:
        recorded, again = _only(played, own), _replayed(other, played)
        if (moment := _first_difference(recorded, _only(again, theirs), names)) is None:
            continue
        row, step, what = moment
        runs = [first.recorded(FIRST_SIDE, played, row), other.recorded(OTHER_SIDE, again, row)]
        kind, cause = _by_readings(recorded, _only(again, theirs), names)
        # From rest, a late or weak action looks like a late or weak reading. The reward tells.
        if step and not (cause and _rewards_agree(played, again)):
            kind, cause = _by_actions(first, other, played, own, theirs, names) or (kind, cause)
        cause += _reward_formulas(first, other) if kind == "divergence" else ""
        cause += _settings(first, other)
        message = f"With the same seed ({runs[0].seed}) and actions, the environments first differ"
        facts = {"seed": runs[0].seed, "step": step}
        yield finding(kind, "warning", f"{message} {what}.{cause}", NEXT_STEP, runs, 1, **facts)
        return


def _by_actions(
    first: Case, other: Case, played: Rollouts, own: list[int], theirs: list[int], names: list[str]
) -> actions.Cause | None:
    assert first.gymnasium
    assert other.gymnasium
    if cause := _by_clipping(first, other, played, own, theirs, names):
        return cause
    for guess in rewirings.of_actions(other.gymnasium.actions):
        mended = _only(_replayed(other, played, guess.apply), theirs)
        if _first_difference(_only(played, own), mended, names) is None:
            return guess.kind, f" {guess.label} makes them agree at every step."
    if len(first.gymnasium.features.names) != len(other.gymnasium.features.names):
        return None
    return actions.relation(first.gymnasium, other.gymnasium, first.seed)


def _by_clipping(
    first: Case, other: Case, played: Rollouts, own: list[int], theirs: list[int], names: list[str]
) -> actions.Cause | None:
    """The sides agree within the bounds, and one of them takes what is beyond as the bound."""
    if not isinstance(space := first.subject.environment.actions, ContinuousActions):
        return None
    clip, taken = partial(np.clip, a_min=space.low, a_max=space.high), played.actions[played.live]
    if not (beyond := differs(taken, clip(taken)).any(1).mean()):
        return None
    sides = {FIRST_SIDE: (first, own), OTHER_SIDE: (other, theirs)}
    clipped = [_only(_replayed(case, played, clip), columns) for case, columns in sides.values()]
    if _first_difference(clipped[0], clipped[1], names):
        return None
    for (side, (case, columns)), within in zip(sides.items(), clipped, strict=True):
        if _first_difference(_only(_replayed(case, played), columns), within, names) is None:
            return "unbounded-action", (
                f" Only {side} clips actions to their bounds, which the policy leaves in "
                f"{beyond:.0%} of steps. With clipped actions they agree at every step."
            )
    return None


def _rewards_agree(a: Rollouts, b: Rollouts) -> bool:
    steps, both = _shared(a, b)
    return not differs(a.rewards[:, steps][both], b.rewards[:, steps][both]).any()


def _reward_formulas(first: Case, other: Case) -> str:
    a, b = (RewardSteps(each.subject.environment, [each.random]).formula for each in (first, other))
    if not (a and b) or max(a.unexplained, b.unexplained) >= EXACT or str(a) == str(b):
        return ""
    return f" The reward is {a} on the first side, and {b} on the other."


def _settings(first: Case, other: Case) -> str:
    """The attributes that differ and that play leaves alone, such as a gain or a time step."""

    def constants(case: Case) -> dict[str, float]:
        assert case.gymnasium
        driver, held = Driver(case.gymnasium), []
        for row in range(2):
            driver.reset(row)
            held.append(attributes(driver))
            driver.step(case.random.actions[row, 0])
            held.append(attributes(driver))
        steady = (name for name in held[0] if all(h.get(name) == held[0][name] for h in held))
        return {name.partition(".")[2]: held[0][name] for name in steady}

    own, theirs = constants(first), constants(other)
    told = [
        f"{name} is {number(value)} against {number(theirs[name])}"
        for name, value in own.items()
        if theirs.get(name, value) != value
    ]
    return f" Settings differ: {listed(told, 6)}." if told else ""


def _replayed(case: Case, recorded: Rollouts, drive: Callable = np.asarray) -> Rollouts:
    last = recorded.actions.shape[1] - 1
    return case.play(lambda _, step: drive(recorded.actions[:, min(step, last)]))


def _only(rollouts: Rollouts, columns: list[int]) -> Rollouts:
    return replace(rollouts, observations=rollouts.observations[..., columns])


def _paired_columns(first: Case, other: Case) -> tuple[list[int], list[int]]:
    """By position. Where the sizes differ: by equal values, or else by a name of their own."""
    own, theirs = (each.subject.environment.features.names for each in (first, other))
    if len(own) == len(theirs):
        return list(range(len(own))), list(range(len(own)))
    a, b = first.random, _replayed(other, first.random)
    steps, both = _shared(a, b)
    left, right = (each.observations[:, steps][both][:PAIRED_STEPS] for each in (a, b))
    pairs: dict[int, int] = {}
    for i, name in enumerate(own):
        equal = np.flatnonzero(~differs(left[:, [i]], right).any(0)).tolist()
        named = [theirs.index(name)] if name in theirs and not name[-1].isdigit() else []
        if free := [j for j in equal + named if j not in pairs.values()]:
            pairs[i] = free[0]
    return list(pairs), list(pairs.values())


def _unpaired(first: Case, other: Case, own: list[int], theirs: list[int]) -> Iterator[Finding]:
    names = [each.subject.environment.features.names for each in (first, other)]
    if len(names[0]) == len(names[1]):
        return
    lacking, extra = (
        [name for i, name in enumerate(side) if i not in paired]
        for side, paired in zip(names, (own, theirs), strict=True)
    )
    message = f"The first side has {len(names[0])} readings, and the other {len(names[1])}."
    for side, unpaired in ((FIRST_SIDE, lacking), (OTHER_SIDE, extra)):
        message += f" Only {side} has {listed(unpaired)}." if unpaired else ""
    if moved := [
        f"{names[0][i]} from {i} to {j}" for i, j in zip(own, theirs, strict=True) if i != j
    ]:
        message += f" Columns move: {listed(moved, 4)}."
    step = "Give both the same readings, in the same order."
    yield finding("sensor-mismatch", "warning", message, step, (), 1, lacking=lacking, extra=extra)


def _shared(a: Rollouts, b: Rollouts) -> tuple[slice, np.ndarray]:
    steps = slice(min(a.rewards.shape[1], b.rewards.shape[1]))
    return steps, a.live[:, steps] & b.live[:, steps]


def _first_difference(a: Rollouts, b: Rollouts, names: list[str]) -> tuple[int, int, str] | None:
    """The episode, the number of steps taken, and what differs."""
    steps, both = _shared(a, b)
    seen = differs(a.observations[:, steps], b.observations[:, steps]) & both[..., None]
    rewards = differs(a.rewards[:, steps], b.rewards[:, steps]) & both
    found = []
    for step, row, i in np.argwhere(seen.swapaxes(0, 1))[:1].tolist():
        values = " against ".join(number(each.observations[row, step, i]) for each in (a, b))
        when = f"after step {step}" if step else "at reset"
        found.append((row, step, f"{when}, where {names[i]} is {values}"))
    for step, row in np.argwhere(rewards.T)[:1].tolist():
        values = " against ".join(number(each.rewards[row, step]) for each in (a, b))
        found.append((row, step + 1, f"at step {step + 1}, where the reward is {values}"))
    for row in np.flatnonzero((a.lengths != b.lengths) | (a.terminated != b.terminated)).tolist():
        ends = [
            f"{'ends' if e.terminated[row] else 'is truncated'} at {e.lengths[row]}" for e in (a, b)
        ]
        step = int(min(a.lengths[row], b.lengths[row]))
        found.append((row, step, f"at step {step}: the first {ends[0]}, and the other {ends[1]}"))
    return min(found, key=lambda each: each[1], default=None)


def _by_elimination(a: Rollouts, b: Rollouts, names: list[str]) -> tuple[str, str]:
    """Where rewards, endings and other readings agree throughout, only sensors can differ."""
    steps, both = _shared(a, b)
    own, theirs = (each.observations[:, steps][both].astype(float) for each in (a, b))
    apart, rewards = differs(own, theirs).any(0), a.rewards[:, steps][both]
    if (a.lengths != b.lengths).any() or not _rewards_agree(a, b):
        return "divergence", ""
    if np.ptp(rewards) == 0 and np.ptp(a.lengths) == 0:
        return "divergence", ""
    told = listed([names[i] for i in np.flatnonzero(apart)])
    cause = f" The rewards and endings agree throughout, so what differs is the reading of {told}."
    if not differs(*(np.linalg.norm(each[:, apart], axis=1) for each in (own, theirs))).any():
        cause += " Their joint length agrees, so they are given in another frame."
    elif not differs(own, theirs)[np.nonzero(both)[1] > 0].any():
        cause += " They differ only in the observation that reset returns."
    return "sensor-mismatch", cause


def _by_readings(a: Rollouts, b: Rollouts, names: list[str]) -> tuple[str, str]:
    steps, both = _shared(a, b)
    told = relations(a.observations[:, steps], b.observations[:, steps], both, names)
    if told is None:
        return _by_elimination(a, b, names)
    if told:
        forms = {each.form for each in told}
        kind = next((READING_KINDS[f] for f in READING_KINDS if f in forms), "sensor-mismatch")
        words = listed([each.words for each in told])
        return kind, f" The dynamics agree, but on the other side {words}."
    gaps = set((b.lengths - a.lengths)[a.terminated & b.terminated].tolist()) - {0}
    if gaps == {1}:
        return "late-termination", " The observations agree, but the other side ends a step later."
    paid = relations(a.rewards[:, steps, None], b.rewards[:, steps, None], both, ["the reward"])
    if paid:
        kind = "late-reward" if paid[0].form == "late" else "divergence"
        return kind, f" The observations agree throughout, but on the other side {paid[0].words}."
    if paid is None:
        return "divergence", " The observations agree throughout, so the rewards are what differs."
    shorter_ends = np.where(a.lengths < b.lengths, a.terminated, b.terminated)
    if (is_uneven := a.lengths != b.lengths).any() and not shorter_ends[is_uneven].any():
        return "time-limit", " All else agrees, so the time limits differ."
    return "termination-flag", " All else agrees, so the rule that ends an episode differs."
