"""A greenhouse that is heated and watered once a day. Each day's weather is drawn afresh."""

from typing import Any

import gymnasium
import numpy as np

SENSORS = {
    "outside_c": (0, 20),
    "wind_km_h": (0, 40),
    "sun_h": (0, 10),
    "soil_pct": (20, 60),
    "noise_db": (40, 80),
    "visitors": (0, 50),
}
"""Each is uniform over its range."""
LOW, HIGH = np.array(list(SENSORS.values()), np.float32).T
SLOPES = np.array([[-0.3, 0.05, 0, 0, 0, 0], [0, 0, 0.4, -0.05, 0, 0]])
INTERCEPTS = np.array([7.0, 4.0])
"""The plants need `SLOPES @ readings + INTERCEPTS` of heat and of water."""


class Greenhouse(gymnasium.Env):
    """
    ## Action Space
    | Num | Action |
    |-----|--------|
    | 0   | heat   |
    | 1   | water  |
    """

    observation_space = gymnasium.spaces.Box(LOW, HIGH)
    action_space = gymnasium.spaces.Box(0, 12, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self._next_day(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        heat, water = (action - SLOPES @ self.readings - INTERCEPTS).tolist()
        excesses = {"too_hot": heat, "too_cold": -heat, "too_wet": water, "too_dry": -water}
        terms = {name: -max(excess, 0.0) for name, excess in excesses.items()}
        return self._next_day(), sum(terms.values()), False, False, {"reward_terms": terms}

    def _next_day(self) -> np.ndarray:
        self.readings = (LOW + (HIGH - LOW) * self.np_random.random(len(LOW))).astype(np.float32)
        return self.readings
