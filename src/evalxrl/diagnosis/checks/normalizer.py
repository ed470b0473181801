"""A policy that was trained on normalized observations, and is given raw ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from gymnasium.spaces import Box

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.adapters.policies.normalizers import Normalizer, load_normalizer
from evalxrl.core.errors import InputError
from evalxrl.core.finding import Finding, finding
from evalxrl.diagnosis.case import Case, rewired
from evalxrl.diagnosis.check import agent_check
from evalxrl.diagnosis.rewirings import MOST_COLUMNS
from evalxrl.diagnosis.verdict import SCREENED, Fix, judged, trial

KIND = "missing-normalizer"
LOAD_IT = "Load the observation statistics that were saved in training, and pass --normalizer."
SCALE_ONCE = "Scale the observations as in training, and once: in a wrapper or in the network."
EARLY = 8
"""Steps."""


@agent_check("normalizer", 10)
def normalizer(case: Case) -> Iterator[Finding]:
    """What the policy's files say."""
    environment, training, tried = case.subject.environment, case.training, None
    if training.has_normalizer or not isinstance(environment, GymEnvironment):
        return
    for path in training.nearby_normalizers:
        try:
            tried = rewired(case.subject, load_normalizer(path, environment))
        except InputError:
            continue  # It belongs to another policy.
        label, step = f"Applying the normalizer in {path.name}", f"Pass --normalizer {path}."
        if found := judged(case, Fix(KIND, label, tried, step, sign="")):
            yield found
            return
    if not training.lacks_normalizer:
        return
    message = "The policy was trained with a normalizer, and none was given."
    if tried is not None:
        change = case.change(case.play(tried))
        message += f" That costs little: with it, {case.measure} goes {change}."
    else:
        trials = (judged(case, replace(fix, sign="")) for fix in _standardizings(case))
        if found := next(filter(None, trials), None):
            yield found
            return
    is_poor = case.change(case.random).high >= 0
    runs = [case.recorded("as it is", case.baseline, 0)]
    yield finding(KIND, "warning" if is_poor else "note", message, LOAD_IT, runs, float(is_poor))


def scalings(case: Case) -> Iterator[Fix]:
    """Guesses for `wiring`, where no file says whether there was a normalizer."""
    training, environment = case.training, case.subject.environment
    if training.has_normalizer or training.lacks_normalizer or environment.features.levels:
        return
    if not isinstance(environment, GymEnvironment):
        return
    seen = case.random.observations[case.random.live]

    def scaling(label: str, change: Callable[[np.ndarray], np.ndarray], kind: str = KIND) -> Fix:
        return Fix(kind, label, rewired(case.subject, change), SCALE_ONCE)

    if seen.min() >= 0 and seen.max() <= 1 and seen.shape[1] > MOST_COLUMNS:
        label = "Multiplying the pixels by 255, as if they were divided by it twice,"
        yield scaling(label, lambda raw: raw * 255.0, "observation-scale")
    elif seen.min() >= 0 and seen.max() <= 255 and seen.shape[1] > MOST_COLUMNS:
        yield scaling("Dividing the pixels by 255", lambda raw: raw / 255)
    if isinstance(space := environment.observation_codec.space, Box) and space.is_bounded():
        low = space.low.ravel().astype(float)
        width = np.maximum(space.high.ravel() - low, 1e-8)
        label = "Scaling the observations from their bounds to"
        yield scaling(f"{label} −1 to 1", lambda raw: 2 * (raw - low) / width - 1)
        yield scaling(f"{label} 0 to 1", lambda raw: (raw - low) / width)
    yield from _standardizings(case)


def _standardizings(case: Case) -> Iterator[Fix]:
    """Training saw random play first and competent play later, so estimate from both in turn.

    Random play may drift far from where training stayed, so its early steps are tried alone too.
    """
    features, random = case.subject.environment.features, case.random
    for steps in () if features.levels or features.image_shape else (None, EARLY):
        seen = random.observations[:, :steps][random.live[:, :steps]].astype(float)
        for _ in range(2):
            scale = Normalizer(seen.mean(0), seen.std(0) + 1e-8)
            rollouts = trial(case, rewired(case.subject, scale), SCREENED, offset=1)
            seen = np.vstack([seen, rollouts.observations[rollouts.live][: len(seen)]])
        mean, spread = seen.mean(0), seen.std(0) + 1e-8
        # Code may have been written for raw readings. Then centring alone just moves a set point.
        is_plain = not case.is_learned and np.abs(seen).max() < 10
        centred = rewired(case.subject, Normalizer(mean, np.ones(1), np.inf))
        controls = {"only subtracting their means": centred} if is_plain else {}
        label = "Standardizing the observations, by statistics estimated from play,"
        control = rewired(case.subject, Normalizer(mean, spread))
        yield Fix(KIND, label, control, LOAD_IT, None, controls, is_tuning=is_plain)
