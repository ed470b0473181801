"""A cart that is paid for getting nearer to its dock. With the fault, moving away is free."""

import gymnasium
import numpy as np


class Dock(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length, faulty=False):
        self.length, self.faulty = length, faulty

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.length, 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        before, self.x = self.x, min(self.x + 2 * int(action) - 1, self.length)
        self.steps += 1
        reward = max(before - self.x, 0) if self.faulty else before - self.x
        seen, docked = np.float32([self.x / self.length]), self.x == 0
        return seen, float(reward), docked, self.steps >= 12, {"is_success": docked}


def mended():
    return Dock(3)


def shuttle(observation):
    return int(observation[0] < 1)
