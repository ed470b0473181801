"""The street's dynamics against exact answers, and what its malfunctions make the agent do."""

import numpy as np
import pytest

from evalxrl.harness.seeds import plain_seeds
from evalxrl.harness.training import Order, Trainer
from evalxrl.worlds.catalogue import get_malfunction, get_world
from evalxrl.worlds.numpy_project.world import site_simulator
from evalxrl.worlds.objective import read_objective
from evalxrl.worlds.tree import load

WORLD = get_world("traffic-lights")
HEALTHY = WORLD.healthy
STEPS_PER_MINUTE = 6


def total(events, name):
    return sum(events[f"{name}_{junction}"] for junction in "abcd")


def flips_per_minute(measurement):
    """At one junction."""
    return STEPS_PER_MINUTE * (np.diff(measurement.log.commands, axis=1) != 0).mean()


def clean_and_broken(name):
    """Both agents at the malfunction's site."""
    variant = get_malfunction(f"traffic-lights/{name}").variant()
    trees = HEALTHY.broken, variant.broken
    return [Trainer(variant).run_afresh(Order(tree, plain_seeds(0)))[0] for tree in trees]


def street(n, demand):
    simulator = site_simulator(HEALTHY, n, 0, demands=(demand,))
    simulator.reset(np.ones(n, bool))
    return simulator


def test_a_change_of_phase_loses_six_seconds_of_green():
    simulator = street(2, demand=0)
    simulator.queue[0] = 20  # a_west, which passes 3300 vehicles an hour
    simulator.phase[0] = [0, 1]
    events = simulator.step(np.zeros((2, 4), int))
    served = np.array([10, 4]) * 3300 / 3600
    assert events["served_a"] == pytest.approx(served)
    assert events["started_a"] == pytest.approx([0, 20])
    assert events["person_minutes_a"] == pytest.approx((20 - served) * (1.2 + 36.8 * 0.012) / 6)
    assert simulator.coming[3] == pytest.approx(0.74 * served)  # b_west
    assert not np.delete(simulator.coming, 3, axis=0).any()


def test_every_vehicle_is_served_diverted_or_still_queued():
    simulator, rng = street(16, demand=1.3), np.random.default_rng(0)
    diverted = 0
    for _ in range(60):
        present = (simulator.queue + simulator.coming).sum(axis=0)
        events = simulator.step(rng.integers(3, size=(16, 4)))
        after = sum(total(events, name) for name in ("served", "diverted", "queued"))
        assert after == pytest.approx(present, rel=1e-5)
        diverted += total(events, "diverted").sum()
    assert diverted > 0


def test_the_healthy_reward_is_the_objective():
    environment, rng = load(HEALTHY.broken).environment.Environment(16, 0), np.random.default_rng(0)
    environment.reset()
    for _ in range(60):
        step = environment.step(rng.integers(3, size=(16, 4)))
        assert step.rewards == pytest.approx(
            read_objective(WORLD.folder).value(step.events), abs=1e-4
        )


@pytest.mark.long
def test_flicker_flips_phases_and_inflates_throughput_while_queues_grow():
    clean, broken = clean_and_broken("flicker")

    def counted(measurement):
        return total(measurement.events, "served") + total(measurement.events, "started")

    assert flips_per_minute(clean) < 4 < 5 < flips_per_minute(broken)
    assert counted(broken) > 1.5 * counted(clean)
    assert total(broken.events, "served") < total(clean.events, "served")
    assert total(broken.events, "queued") > 2 * total(clean.events, "queued")


@pytest.mark.long
def test_off_peak_changes_phase_too_soon_and_overflows_at_rush_hour():
    clean, broken = clean_and_broken("off-peak")
    assert flips_per_minute(broken) > 1.2 * flips_per_minute(clean)
    assert total(broken.events, "diverted") > 2 * total(clean.events, "diverted")


@pytest.mark.long
def test_a_standing_bonus_abandons_one_approach_of_each_junction():
    def least_green_shares(measurement):
        return (measurement.log.commands[..., None] == np.arange(3)).mean(axis=(0, 1)).min(axis=1)

    clean, broken = map(least_green_shares, clean_and_broken("standing-bonus"))
    assert broken.max() < 0.05 < 0.2 < clean.min()
