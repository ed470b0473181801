import csv

import gymnasium
import numpy as np
import pytest

from evalxrl.adapters.logs import load_logs
from evalxrl.adapters.subjects import load_subject
from evalxrl.core.errors import InputError

NAMES = ["cart_position", "cart_velocity", "pole_angle", "pole_angular_velocity"]
EPISODES, STEPS = 12, 9


def balance(observation):
    return int(observation[2] + 0.5 * observation[3] > 0)


def record():
    env, rows = gymnasium.make("CartPole-v1"), []
    for episode in range(EPISODES):
        observation = env.reset(seed=episode)[0]
        for step in range(STEPS):
            seen = dict(zip(NAMES, observation.tolist(), strict=True))
            action = balance(observation)
            rows.append({"episode": episode, "step": step, **seen, "action": action, "reward": 1})
            observation = env.step(action)[0]
    return rows


ROWS = record()


def changed(drop=(), rename=None, **columns):
    """The clean rows, with more columns that are each a function of a row and its index."""
    rows = [row | {k: f(row, i) for k, f in columns.items()} for i, row in enumerate(ROWS)]
    return [{(rename or {}).get(k, k): v for k, v in r.items() if k not in drop} for r in rows]


def named(*names):
    return changed(rename=dict(zip(NAMES, names, strict=True)))


def with_done(false, true):
    return changed(["episode", "step"], done=lambda r, _: true if r["step"] == STEPS - 1 else false)


def backwards(rows):
    return [dict(reversed(row.items())) for row in rows]


def save(folder, rows):
    with (folder / "log.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "log.csv"


TWO_WORKERS = changed(episode=lambda r, _: r["episode"] // 2, worker=lambda r, _: r["episode"] % 2)
SAME = {
    "clean": ROWS,
    "pandas index": [{"": i} | row for i, row in enumerate(ROWS)],
    "pandas index, saved twice": [{"Unnamed: 0": i} | row for i, row in enumerate(ROWS)],
    "note": changed(note=lambda *_: "ok", action_name=lambda *_: "push"),
    "datetime": changed(datetime=lambda _, i: f"2026-01-01T00:{i // 60:02}:{i % 60:02}"),
    "coarse time": changed(["step"], time=lambda _, i: i // 4),
    "constant timestep": changed(["step"], timestep=lambda *_: 0.02),
    "action probability": changed(action_prob=lambda *_: 0.9),
    "true and false actions": changed(action=lambda row, _: bool(row["action"])),
    "numpy.savetxt": with_done(f"{0:.18e}", f"{1:.18e}"),
    "Portuguese spreadsheet": with_done("FALSO", "VERDADEIRO"),
    "t and no episode": changed(["episode"], {"step": "t"}),
    "step beside a global timestep": changed(["episode"], timestep=lambda _, i: i),
    "newest first": changed(rename={"step": "timestep"})[::-1],
    "newest first and no episode": changed(["episode"])[::-1],
    "named episodes": changed(episode=lambda row, _: f"run-{row['episode']}"),
    "interleaved workers": sorted(TWO_WORKERS, key=lambda row: (row["episode"], row["step"])),
    "columns backwards": backwards(ROWS),
    "numbered backwards": backwards(named("obs_0", "obs_1", "obs_2", "obs_3")),
    "numbered from 1": named("x1", "x2", "x3", "x4"),
    "other names in order": named("x", "v", "theta", "omega"),
    "r is a radius": [
        {k: v for k, v in row.items() if k != "reward"} for row in named("r", "r_dot", "a", "a_dot")
    ],
}


@pytest.mark.parametrize("way", SAME)
def test_a_log_reads_as_the_clean_one(way, tmp_path):
    path = save(tmp_path, SAME[way])
    trace = load_subject("CartPole-v1", balance, logs=path).logs
    assert trace.lengths.tolist() == [STEPS] * EPISODES
    assert trace.observations[trace.live].tolist() == [[row[k] for k in NAMES] for row in ROWS]
    assert trace.actions.ravel().tolist() == [row["action"] for row in ROWS]
    assert load_logs(path).trace.observations.shape == (EPISODES, STEPS, 4)


def reordered(*columns):
    names = dict(zip(NAMES, ["x", "v", "theta", "omega"], strict=True))
    keys = ["episode", "step", *(NAMES[i] for i in columns), "action"]
    return [{names.get(key, key): row[key] for key in keys} for row in ROWS]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (reordered(2, 3, 0, 1), "Cannot tell which column"),
        (reordered(0, 2, 1, 3), "Cannot tell which column"),
        (changed(episode=lambda row, _: row["episode"] % 6), "rows 1 and 55 .* several workers"),
        (with_done("open", "closed"), "line 2: done is 'open'"),
        (changed(pole_angle=lambda row, i: "" if i == 3 else 0.1), "line 5: pole_angle is ''"),
        (changed(pole_angle=lambda *_: "0.1 rad"), "line 2: pole_angle is '0.1 rad'"),
        (changed(["pole_angle"]), "3 observation columns"),
    ],
)
def test_an_ambiguous_log_is_refused(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_subject("CartPole-v1", balance, logs=save(tmp_path, rows))


def test_feature_names_settle_the_order(tmp_path):
    path, names = save(tmp_path, reordered(2, 3, 0, 1)), ["x", "v", "theta", "omega"]
    trace = load_subject("CartPole-v1", logs=path, feature_names=names).logs
    assert trace.observations[0, 0].tolist() == [ROWS[0][name] for name in NAMES]


def test_a_feature_may_have_the_name_of_a_role(tmp_path):
    names = ["time", "r", "action_last", "next_gate"]
    path = save(tmp_path, named(*names))
    trace = load_subject("CartPole-v1", logs=path, feature_names=names).logs
    assert trace.observations[0, 1].tolist() == [ROWS[1][name] for name in NAMES]


def test_savetxt_with_its_defaults(tmp_path):
    table = [list(row.values()) for row in ROWS]
    np.savetxt(tmp_path / "log.txt", table, header=" ".join(ROWS[0]))
    logs = load_logs(tmp_path / "log.txt")
    assert (list(logs.feature_names), len(logs.trace.lengths)) == (NAMES, EPISODES)


def test_columns_maps_features_and_roles(tmp_path):
    rows = [{"u" if k == "action" else k: v for k, v in r.items()} for r in reordered(2, 3, 0, 1)]
    path = save(tmp_path, [row | {"command": 7} for row in rows])
    columns = dict(zip(NAMES, ["x", "v", "Theta", "omega"], strict=True)) | {"action": "u"}
    trace = load_subject("CartPole-v1", logs=path, columns=columns).logs
    assert trace.observations[trace.live].tolist() == [[row[k] for k in NAMES] for row in ROWS]
    assert trace.actions.ravel().tolist() == [row["action"] for row in ROWS]
    for wrong, message in (({"action": "w"}, "column of .* 'w'"), ({"u": "action"}, "name .* 'u'")):
        with pytest.raises(InputError, match=message):
            load_subject("CartPole-v1", logs=path, columns=wrong)


@pytest.mark.parametrize("start", [-1, 1])
def test_logged_actions_are_numbered_as_the_environment_numbers_them(tmp_path, start):
    space = gymnasium.spaces.Discrete(3, start=start)
    env = gymnasium.wrappers.TransformAction(gymnasium.make("CartPole-v1"), lambda _: 0, space)
    rows = changed(action=lambda row, _: row["action"] + start)[:-1]  # One episode is padded.
    trace = load_subject(env, logs=save(tmp_path, rows)).logs
    assert trace.actions.ravel().tolist() == [row["action"] for row in ROWS[:-1]] + [0]
