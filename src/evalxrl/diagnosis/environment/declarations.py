"""Whether observations keep to the space that the environment declares."""

import numpy as np
from gymnasium.spaces import Box

from evalxrl.core.finding import Finding, finding
from evalxrl.core.formatting import listed, number
from evalxrl.diagnosis.environment.sample import (
    CIRCUMSTANTIAL,
    Sample,
    environment_check,
    recorded,
)

SLACK = 0.01
"""Of the range of a reading's values."""


@environment_check("declared-type", 33)
def declared_type(sample: Sample) -> Finding | None:
    space, seen = sample.environment.observation_codec.space, sample.observations
    if not isinstance(space, Box) or space.dtype is None or space.dtype.kind == "f":
        return None
    if not (lost := seen[seen.astype(space.dtype) != seen]).size:
        return None
    return finding(
        "space-mismatch",
        "error",
        f"The observation space declares {space.dtype}, but the observations are {seen.dtype} from "
        f"{number(seen.min())} to {number(seen.max())}. A buffer or a network input of the "
        f"declared type turns {number(lost[0])} into {lost[:1].astype(space.dtype)[0]}.",
        "Declare the type and bounds of what is returned, in every wrapper that changes them.",
        recorded(sample.episodes[:4]),
    )


@environment_check("declared-bounds", CIRCUMSTANTIAL + 40)
def declared_bounds(sample: Sample) -> Finding | None:
    """Only a note, since few learners read the bounds."""
    space, seen = sample.environment.observation_codec.space, sample.observations
    if not isinstance(space, Box):
        return None
    low, high, least, most = space.low.ravel(), space.high.ravel(), seen.min(0), seen.max(0)
    slack, names = SLACK * (most.astype(float) - least) + 1e-6, sample.environment.features.names
    if not (columns := np.flatnonzero((least < low - slack) | (most > high + slack))).size:
        return None
    told = [
        f"{names[i]} goes from {number(least[i])} to {number(most[i])}, and is declared from "
        f"{number(low[i])} to {number(high[i])}"
        for i in columns
    ]
    return finding(
        "space-mismatch",
        "note",
        f"Observations leave the declared space: {listed(told, 3, '; ')}. Whatever scales or clips "
        "by those bounds gets them wrong.",
        "Correct the bounds, or the reading.",
        recorded(sample.episodes),
        readings=[names[i] for i in columns[:100]],
    )
