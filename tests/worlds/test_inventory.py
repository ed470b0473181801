"""The inventory world's books, and the behaviour that its malfunctions claim."""

from functools import cache

import numpy as np
import pytest

from evalxrl.harness.seeds import plain_seeds
from evalxrl.harness.training import Order, Trainer
from evalxrl.worlds.catalogue import get_malfunction, get_world
from evalxrl.worlds.numpy_project.world import site_simulator
from evalxrl.worlds.tree import load

HEALTHY = get_world("inventory").healthy
BREAD, FISH, BERRIES, SALAD, POULTRY = range(5)
TWO_DAYS = [BERRIES, SALAD, POULTRY]


def store(n, seed=0):
    simulator = site_simulator(HEALTHY, n, seed)
    simulator.reset(np.ones(n, bool))
    return simulator


def idle_store():
    """No stock, nothing on its way, and no demand for two days."""
    simulator = store(1)
    for name in ("stock", "ordered", "forecast", "outlook"):
        getattr(simulator, name)[:] = 0
    return simulator


@cache
def measured(name=None):
    variant = get_malfunction(f"inventory/{name}").variant() if name else HEALTHY
    return Trainer(variant).run_afresh(Order(variant.broken, plain_seeds(0)))[0]


def test_orders_arrive_after_their_lead_time_and_spoil():
    simulator = idle_store()
    events = simulator.step(np.array([[2, 0, 0, 0, 1]]))
    assert simulator.stock[:, 0] == pytest.approx([40 * 0.38, 0, 0, 0, 0])
    assert events["fees_eur"] == pytest.approx([9 + 16])
    assert events["waste_eur"] == pytest.approx([40 * 0.62 * 1.7])
    assert events["holding_eur"] == pytest.approx([40 * 0.38 * 1.7 * 0.02])
    simulator.step(np.zeros((1, 5), int))
    assert simulator.stock[:, 0] == pytest.approx([40 * 0.38**2, 0, 0, 0, 10 * 0.76])


def test_unmet_demand_costs_its_margin_and_is_not_carried_over():
    simulator = idle_store()
    simulator.forecast[FISH] = 10
    nothing = np.zeros((1, 5), int)
    assert simulator.step(nothing)["lost_margin_eur"] == pytest.approx([46], rel=0.13)
    assert simulator.step(nothing)["lost_margin_eur"] == [0]


def test_every_kilogram_is_sold_binned_or_still_there():
    simulator, rng = store(24), np.random.default_rng(1)
    products = load(HEALTHY.deployment).tables.PRODUCTS

    def held():
        return simulator.stock + (products["lead_days"] == 2) * simulator.ordered

    owed = held().astype(float)
    for commands in rng.integers(6, size=(28, 24, 5)):
        simulator.step(commands)
        owed += commands.T * products["crate_kg"] - simulator.sold - simulator.wasted
        assert simulator.stock.min() >= 0
    np.testing.assert_allclose(held(), owed, atol=1e-2)


def test_demand_follows_the_seasons():
    by_month = store(12_000).forecast[BERRIES].reshape(-1, 12).mean(axis=0)
    assert by_month[[0, 6]] == pytest.approx([12, 20], rel=0.05)


def test_orders_do_not_change_the_demand_to_come():
    first, second = store(4), store(4)
    for _ in range(3):
        first.step(np.zeros((4, 5), int))
        second.step(np.full((4, 5), 5))
    assert np.array_equal(first.outlook, second.outlook)


@pytest.mark.long
def test_a_partly_copied_target_stops_the_slow_orders_only():
    broken, sound = (measured(name).log.commands.mean((0, 1)) for name in ("partial-target", None))
    assert (broken[TWO_DAYS] < 0.1 * sound[TWO_DAYS]).all()
    assert broken[BREAD] > 0.8 * sound[BREAD]


def test_a_time_limit_taken_for_an_ending_cuts_the_orders_for_monday():
    log = measured("limit-as-ending").log
    before_sunday = log.readings[..., log.reading_names.index("weekday")] == 6
    slow = log.commands[..., TWO_DAYS]
    assert slow[before_sunday].mean() < 0.7 * slow[~before_sunday].mean()


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "event", "times"),
    [
        ("daily-bonus", "waste_eur", 1.5),
        ("counted-twice", "lost_margin_eur", 1.3),
        ("minimum-order", "lost_margin_eur", 1.5),
        ("across-reset", "lost_margin_eur", 1.2),
    ],
)
def test_the_loss_is_of_the_kind_described(name, event, times):
    assert measured(name).events[event] > times * measured().events[event]


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "event"), [("free-deliveries", "fees_eur"), ("loss-leader", "waste_eur")]
)
def test_what_the_reward_undercharges_is_overspent(name, event):
    variant = get_malfunction(f"inventory/{name}").variant()
    repaired = Trainer(variant).run_afresh(Order(variant.repaired, plain_seeds(0)))[0]
    assert measured(name).events[event] > 1.3 * repaired.events[event]
