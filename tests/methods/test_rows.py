"""The `rows` control and the overview, against the rollouts that they print."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from evalxrl.analysis.aim import simulate
from evalxrl.core.errors import InputError
from evalxrl.core.explanation import TEXT_LIMIT
from evalxrl.core.method import load_method
from evalxrl.methods.registry import get_arm
from evalxrl.methods.shared.overview import overview


def rows(subject, **aim):
    text = load_method(get_arm("rows").granted["rows"].folder).run(subject, aim).text
    return text, list(csv.DictReader(text.splitlines()[1:]))


def test_rows_are_the_aimed_steps_and_fill_the_text(continuous):
    played = simulate(continuous, None, 0, 0)
    text, found = rows(continuous, where="level_0 > 0.1", features="level_0", action="valve_2")
    assert TEXT_LIMIT - 40 < len(text) <= TEXT_LIMIT
    assert list(found[0]) == ["episode", "step", "level_0", "valve_2", "reward"]
    for row in found:
        at = int(row["episode"]), int(row["step"])
        true = [played.observations[at][0], played.actions[at][2], played.rewards[at]]
        assert true[0] > 0.1
        assert list(map(float, row.values()))[2:] == pytest.approx(true, abs=0.00501)


def test_steps_that_fit_are_all_shown_and_logs_have_no_reward(ferry, logged):
    subject = logged(ferry)
    _, found = rows(subject, source="logs", episode=1)
    assert [int(row["step"]) for row in found] == list(range(subject.logs.lengths[1]))
    assert found[0] == {"episode": "1", "step": "0", "position": "0", "rough": "0", "drive": "row"}


def test_the_overview_tells_of_the_simulator_and_never_of_the_logs(ferry, logged):
    text, played = overview(logged(ferry, lambda seen: seen + 7)), simulate(ferry, None, 0, 0)
    assert text == overview(replace(ferry, logs=None))
    assert f"Reward per episode: {played.returns().mean():.4g}\n  fare 6\n" in text
    assert f"rough {played.observations[played.live][:, 1].mean():.2f} (0 to 1)" in text
    assert f"row {np.mean(played.actions[played.live] == 1):.0%}" in text


@pytest.mark.parametrize("where", ["reward < 2,5", "0,5 < reward", "step < 1,000"])
def test_a_decimal_comma_is_refused(ferry, where):
    with pytest.raises(InputError, match="decimals with a point"):
        rows(ferry, where=where)


def test_a_comma_and_a_space_mean_and(ferry):
    assert rows(ferry, where="step < 3, 1 < step") == rows(ferry, where="step == 2")
