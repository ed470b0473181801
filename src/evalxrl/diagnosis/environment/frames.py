"""Wrappers that repeat an action for several frames, watched from between the layers."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evalxrl.adapters.gym import mujoco
from evalxrl.adapters.gym.driver import Driver, by_name
from evalxrl.core.finding import Finding, Severity, finding
from evalxrl.core.formatting import number
from evalxrl.diagnosis.environment.attributes import attributes
from evalxrl.diagnosis.environment.sample import Sample, environment_check, recorded

STEPS, GLIMPSE = 1000, 10
SETTING = re.compile(r"(frame_?skip|skip_?frames?|action_?repeat)$", re.I)


class Call(NamedTuple):
    """One call of a layer's `step`."""

    reward: float
    ended: bool
    frames: list["Call"]
    """The calls that it made of the layer below."""


@environment_check("frame-skip", 35)
def frame_skip(sample: Sample) -> Finding | None:
    # A wrapper that repeats in the first steps may stop doing so later.
    if not (repeaters := _repeaters(sample, GLIMPSE) and _repeaters(sample, STEPS)):
        return None
    runs = recorded(sample.episodes)
    for name, count, calls in repeaters:
        told = f"{name} repeats each action for {count} frames"
        if any(frame.ended for call in calls for frame in call.frames[:-1]):
            message = f"{told}, and goes on stepping after one of them has ended the episode."
            step = "Leave the loop at terminated or truncated."
            return finding("late-termination", "error", message, step, runs, 1)
        paid = np.array([call.reward for call in calls])
        earned = np.array([sum(frame.reward for frame in call.frames) for call in calls])
        for which, index in (("last", -1), ("first", 0)):
            one = [call.frames[index].reward for call in calls]
            if np.allclose(paid, one) and not np.allclose(paid, earned):
                message = (
                    f"{told}, and returns the reward of the {which} alone. In {len(calls)} steps "
                    f"the frames earned {number(earned.sum())}, and it paid {number(paid.sum())}."
                )
                # A reward that is paid at every frame is only sampled, and keeps its meaning.
                severity: Severity = "error" if earned[paid == 0].any() else "note"
                step = "Return the sum of the frames' rewards."
                return finding("dropped-reward", severity, message, step, runs, 1)
    (name, count, _), *others = repeaters
    inner = None if others else _own_skip(sample)
    if others:
        inner = f"{others[0][0]} repeats it", others[0][1], "warning"
    if inner is None:
        return None
    what, again, severity = inner
    return finding(
        "action-repeat",
        severity,
        f"Frames are skipped twice. {name} repeats each action {count} times, and within that "
        f"{what} for {again} frames. So one action lasts {count * again} frames.",
        "Skip frames in one place only.",
        runs,
        1,
        frames=count * again,
    )


def _repeaters(sample: Sample, steps: int) -> list[tuple[str, int, list[Call]]]:
    """From the outside in: each wrapper that steps the next layer several times, and how often."""
    driver = Driver(sample.environment)
    layers = list(driver.layers())
    logs: list[list[Call]] = [[] for _ in range(len(layers) + 1)]
    for layer, (own, below) in zip(layers, pairwise(logs), strict=True):
        vars(layer)["step"] = _logged(layer.step, own, below)
    for episode in sample.episodes:
        if (room := steps - len(logs[0])) > 0:
            episode.until(room).again(driver)
    return [
        (type(layer).__name__, count, [call for call in calls if call.frames])
        for layer, calls in zip(layers, logs, strict=False)
        if (count := int(np.median([len(call.frames) for call in calls] or 0))) > 1
    ]


def _logged(step: Callable[[Any], Any], own: list[Call], below: list[Call]) -> Callable[[Any], Any]:
    def logged(action: Any) -> Any:
        before = len(below)
        _, reward, terminated, truncated, _ = result = step(action)
        own.append(Call(np.asarray(reward).item(), terminated or truncated, below[before:]))
        return result

    return logged


def _own_skip(sample: Sample) -> tuple[str, int, Severity] | None:
    """Of the innermost environment: a setting, or else a counter that moves by several a step."""
    inner = Driver(sample.environment).env.unwrapped
    if mujoco.is_mujoco(inner) or inner.action_space != sample.environment.action_codec.space:
        return None  # MuJoCo's frames are steps of its integrator.
    driver, episode = Driver(sample.environment, inner), sample.episodes[0]
    inner.reset(seed=episode.seed)
    held = [attributes(driver)]
    for name, value in held[0].items():
        if SETTING.search(name) and value > 1:
            return f"{name} holds it", int(value), "warning"
    for row in episode.actions[:GLIMPSE]:
        if any(inner.step(sample.environment.action_codec.rebuild(row))[2:4]):
            break
        held.append(attributes(driver))
    paces = {
        name: int(abs(moves[0]))
        for name, values in by_name(held).items()
        if len(moves := np.diff(values)) > 3 and np.ptp(moves) == 0 and moves[0] % 1 == 0
    }
    if 1 in paces.values() or not any(paces.values()):
        return None
    name = min(filter(paces.get, paces), key=paces.__getitem__)
    return f"the environment, going by its counter {name}, runs", paces[name], "note"
