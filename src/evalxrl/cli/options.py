"""The options of the commands that work on a user's own environment and policy."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from evalxrl.core.errors import InputError

Env = Annotated[
    str | None,
    Option(
        "--env",
        metavar="E",
        help="A Gymnasium id, module:id or file.py:name of a class or function.",
    ),
]
EnvKwargs = Annotated[
    str | None, Option("--env-kwargs", metavar="JSON", help="Arguments for the environment.")
]
PolicySpec = Annotated[
    str | None,
    Option(
        "--policy",
        metavar="P",
        help="A Stable-Baselines3 .zip, an .onnx, TorchScript (.pt), a Q-table (.npy, .csv), "
        "file.py:function or file.py:Class@weights.pt.",
    ),
]
NormalizerFile = Annotated[
    Path | None, Option("--normalizer", help="The policy's vecnormalize.pkl.")
]
LogsFile = Annotated[
    Path | None, Option("--logs", help="Deployment logs: .csv, .npz or a Minari folder.")
]
Columns = Annotated[
    str | None,
    Option("--columns", metavar="NAME=COLUMN,…", help="The log's names, as in action=u,angle=th."),
]
Curve = Annotated[
    Path | None, Option("--curve", help="Training's Monitor files or TensorBoard folder.")
]
Folder = Annotated[
    Path | None,
    Argument(help="A training folder: gives the environment, policy, normalizer and curve."),
]
ObjectiveSpec = Annotated[
    str | None,
    Option(
        "--objective", metavar="O", help="What you want: info:KEY, sum:KEY or file.py:function."
    ),
]
Gamma = Annotated[
    float | None, Option("--gamma", help="The discount. By default the policy file's, or 0.99.")
]
FeatureNames = Annotated[
    str | None, Option("--feature-names", metavar="A,B", help="A name for each reading.")
]
Horizon = Annotated[
    int | None, Option("--horizon", min=1, help="Steps at which to cut an episode.")
]
Trust = Annotated[
    bool, Option("--trust", help="Run the code that is pickled in a policy file, if it is needed.")
]
Seed = Annotated[int, Option("--seed", min=0, help="The same seed gives the same episodes.")]
Seconds = Annotated[
    float | None, Option("--seconds", min=0, help="Stop after this long, and keep what was found.")
]
Timeout = Annotated[
    float, Option("--timeout", min=0.01, help="Seconds after which one reset or step is a hang.")
]
Out = Annotated[Path, Option("--out", help="The folder for the report and the witnesses.")]


def parse_kwargs(text: str | None, option: str = "--env-kwargs") -> dict[str, Any] | None:
    if text is None:
        return None
    example = f"""as in {option} '{{"is_slippery": false}}'"""
    try:
        values = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{option} is not JSON ({error}). Write it {example}.") from None
    if not isinstance(values, dict):
        raise InputError(f"{option} must be a JSON object, {example}.")
    return values


def parse_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def parse_columns(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    pairs = [[part.strip() for part in pair.split("=", 1)] for pair in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise InputError(f"Write --columns as in action=u,angle=theta, not {text!r}.")
    return dict(pairs)
