"""More small tasks that are sound unless a fault is named: of scale, of frames, of reward terms."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Crane(gymnasium.Env):
    """Bring a trolley with momentum to a mark, by a force of up to 3."""

    feature_names = ("trolley", "speed", "mark")
    observation_space, action_space = Box(-50, 50, (3,)), Box(-3, 3, (1,))

    def __init__(self, fault=None, drag=0.5):
        self.fault, self.drag = fault, drag
        if fault == "narrow bounds":
            self.observation_space = Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.mark = self.np_random.uniform([-0.3, -2], [0.3, 2])
        self.speed = self.total = self.last = 0.0
        self.t, self.start = 0, abs(self.at - self.mark)
        return self.observe(), {}

    def observe(self):
        at = self.at - self.mark * (self.fault == "relative reading")
        speed = np.sin(self.speed) + at**3 if self.fault == "odd sensor" else self.speed
        return np.float32([at, speed, self.mark])

    def step(self, action):
        force = {
            "biased motor": 0.5 * action[0] + 0.2,
            "position target": action[0] - self.at,
            "summed": self.last + action[0],
            "late": self.last,
        }.get(self.fault, action[0])
        self.last = action[0] if self.fault == "late" else force
        self.speed += 0.1 * (float(np.clip(force, -3, 3)) - self.drag * self.speed)
        self.at, self.t = self.at + 0.1 * self.speed, self.t + 1
        error = self.at - self.mark
        self.total -= abs(error)
        reward = {
            "pays for distance": abs(error),
            "no abs": -error,
            "pays for effort": 0.05 * action[0] ** 2 - abs(error),
            "running total": self.total,
            "paid for before": -abs(error - 0.1 * self.speed) - 0.05 * action[0] ** 2,
            "never updated": self.start - abs(error),
            "wrong variable": -abs(self.mark),
        }.get(self.fault, -abs(error))
        is_over, info = self.t >= 30, {"on_mark": abs(error) < 0.25}
        if is_over and self.fault == "resets itself":
            return self.reset()[0], float(reward), False, True, info
        ends = (is_over, False) if self.fault == "deadly limit" else (False, is_over)
        return self.observe(), float(reward), *ends, info


def steer(seen):
    """From −1 to 1."""
    return np.tanh([2 * (seen[2] - seen[0]) - 1.1 * seen[1]])


def hoist(seen):
    return 3 * steer(seen)


class Heater(gymnasium.Env):
    """Hold a room at its set point, in kelvin, with a power from 0 to 6."""

    feature_names = ("kelvin", "set_point")
    observation_space, action_space = Box(0, np.inf, (2,)), Box(0, 6, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.t = self.np_random.normal(293, 2, 2), 0
        return np.float32(self.state), {}

    def step(self, action):
        self.state[0] += 0.3 * (np.clip(action[0], 0, 6) - 2)
        self.t += 1
        return np.float32(self.state), -abs(np.diff(self.state)[0]), False, self.t >= 30, {}


def heat_standardized(seen):
    return 3 + 3 * np.tanh([-0.35 + 1.9 * seen[1] - 2.1 * seen[0]])


def heat(seen):
    return heat_standardized((seen - 293) / 2)


def heat_scaled_twice(seen):
    return 3 + 3 * np.clip(heat(seen), -1, 1)


class Orchard(gymnasium.Env):
    """Stand under the one tree of four that drops an apple in each frame, at times."""

    feature_names = ("place", "tree")
    observation_space, action_space = Box(0, 3, (2,)), Discrete(4)

    def __init__(self, fault=None, frames=1):
        self.fault, self.frameskip = fault, frames

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tree, self.apples, self.t = self.np_random.integers(4), 0, 0
        return np.float32([0, self.tree]), {}

    def step(self, action):
        place = {
            "wants an int": action if isinstance(action, int) else 0,
            "lost branch": min(action, 2),
            "deaf": 0,
            "shuffled": (2, 0, 3, 1)[action],
        }.get(self.fault, action)
        caught = [
            place == self.tree and self.np_random.random() < 0.4 for _ in range(self.frameskip)
        ]
        self.apples, self.t = self.apples + sum(caught), self.t + 1
        if self.t % 7 == 0:
            self.tree = self.np_random.integers(4)
        reward = float(caught[-1] if self.fault == "keeps the last" else sum(caught))
        ended = self.fault == "ends at 3" and self.apples >= 3
        return np.float32([place, self.tree]), reward, ended, self.t >= 48, {"apples": self.apples}


def pick(seen):
    return int(seen[1])


class Repeat(gymnasium.Wrapper):
    def __init__(self, env, fault=None):
        super().__init__(env)
        self.fault = fault

    def step(self, action):
        total = 0.0
        for _ in range(3):
            seen, reward, *ends, info = self.env.step(action)
            total = reward if self.fault == "keeps the last" else total + reward
            if any(ends) and self.fault != "never breaks":
                break
        return seen, total, *ends, info


class Screen(gymnasium.ObservationWrapper):
    """The orchard as a picture: the tree is bright in the top row."""

    def __init__(self, divisor=1, dtype=np.float32):
        super().__init__(Orchard())
        self.divisor, self.observation_space = divisor, Box(0, 255, (4, 4), dtype)

    def observation(self, seen):
        picture = np.zeros((4, 4), np.float32)
        picture[0, int(seen[1])], picture[3, int(seen[0])] = 200, 90
        return picture / self.divisor


def pick_by_sight(picture):
    return int(np.argmax(picture[0] / 255 + [0.3, 0, 0, 0]))


class Maze(gymnasium.Env):
    """Nine cells look alike. In the third, forwards is action 0, and elsewhere it is action 1."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(3)

    def __init__(self, fault=None):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.t = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.at, self.t = self.at + (action == (self.at != 2)), self.t + 1
        ends = bool(self.at == 9), self.t >= 32
        reward = -float(any(ends)) if self.fault == "charges at the end" else -1.0
        return np.float32([ends[0]]), reward, *ends, {}


class Exchange(gymnasium.Env):
    """Sell, wait or buy, at the latest quote of a random walk."""

    feature_names = ("earlier_quote", "quote", "owned")
    observation_space, action_space = Box(-99, 99, (3,)), Discrete(3)

    def __init__(self, fault=None):
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.quotes, self.t, self.owned = self.np_random.normal(size=100).cumsum(), 0, 0
        return np.float32([*self.quotes[:2], 0]), {}

    def step(self, action):
        self.owned, self.t = (0, self.owned, 1)[action], self.t + 1
        filled = self.t - (self.fault == "fills at the earlier quote")
        reward = self.owned * (self.quotes[filled + 1] - self.quotes[filled])
        seen = np.float32([*self.quotes[self.t : self.t + 2], self.owned])
        return seen, reward, False, self.t >= 40, {}
