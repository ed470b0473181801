"""`diagnose`, `compare`, `replay` and `audit`."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from evalxrl.cli import options
from evalxrl.cli.findings import report_findings, tell
from evalxrl.cli.output import AsJson, print_json, print_table
from evalxrl.reports.text import inert

app = typer.Typer()

Episodes = Annotated[int | None, Option(help="Episodes in each measurement. By default 20.")]
OtherEnv = Annotated[str | None, Option(metavar="E", help="The environment to compare with.")]
OtherPolicy = Annotated[str | None, Option(metavar="P", help="The policy to compare with.")]
OtherEnvKwargs = Annotated[
    str | None, Option(metavar="JSON", help="Arguments for the other environment.")
]
OtherNormalizer = Annotated[Path | None, Option(help="The other policy's vecnormalize.pkl.")]


def _parsed(given: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments as the keywords of its Python verb."""
    parsed = {name: value for name, value in given.items() if name not in ("out", "as_json")}
    for name in parsed.keys() & {"env_kwargs", "other_env_kwargs"}:
        parsed[name] = options.parse_kwargs(parsed[name], "--" + name.replace("_", "-"))
    if "feature_names" in parsed:
        parsed["feature_names"] = options.parse_names(parsed["feature_names"])
    if "columns" in parsed:
        parsed["columns"] = options.parse_columns(parsed["columns"])
    return parsed


@app.command()
def diagnose(
    folder: options.Folder = None,
    env: options.Env = None,
    policy: options.PolicySpec = None,
    logs: options.LogsFile = None,
    columns: options.Columns = None,
    curve: options.Curve = None,
    objective: options.ObjectiveSpec = None,
    normalizer: options.NormalizerFile = None,
    gamma: options.Gamma = None,
    seconds: options.Seconds = None,
    steps: Annotated[int | None, Option(help="For each search. By default 60,000.")] = None,
    episodes: Episodes = None,
    seed: options.Seed = 0,
    env_kwargs: options.EnvKwargs = None,
    feature_names: options.FeatureNames = None,
    horizon: options.Horizon = None,
    trust: options.Trust = False,
    timeout: options.Timeout = 10.0,
    out: options.Out = Path("evalxrl-diagnosis"),
    as_json: AsJson = False,
) -> None:
    """Find why your agent does badly, by trying the likely fixes."""
    keywords = _parsed(locals())
    from evalxrl.api import diagnosis

    report_findings(partial(diagnosis.diagnose, tell=tell, **keywords), out, as_json)


@app.command()
def compare(
    env: options.Env = None,
    policy: options.PolicySpec = None,
    other_env: OtherEnv = None,
    other_policy: OtherPolicy = None,
    objective: options.ObjectiveSpec = None,
    normalizer: options.NormalizerFile = None,
    other_normalizer: OtherNormalizer = None,
    env_kwargs: options.EnvKwargs = None,
    other_env_kwargs: OtherEnvKwargs = None,
    episodes: Episodes = None,
    seed: options.Seed = 0,
    feature_names: options.FeatureNames = None,
    horizon: options.Horizon = None,
    trust: options.Trust = False,
    timeout: options.Timeout = 10.0,
    out: options.Out = Path("evalxrl-comparison"),
    as_json: AsJson = False,
) -> None:
    """Two policies or two environments on paired seeds: where they first differ, and why."""
    keywords = _parsed(locals())
    from evalxrl.api import diagnosis

    report_findings(partial(diagnosis.compare, **keywords), out, as_json)


@app.command()
def replay(
    witness: Annotated[Path, typer.Argument(help="A file from diagnose, audit or compare.")],
    env: options.Env = None,
    env_kwargs: options.EnvKwargs = None,
    policy: options.PolicySpec = None,
    normalizer: options.NormalizerFile = None,
    objective: options.ObjectiveSpec = None,
    logs: options.LogsFile = None,
    other_env: OtherEnv = None,
    other_env_kwargs: OtherEnvKwargs = None,
    other_policy: OtherPolicy = None,
    other_normalizer: OtherNormalizer = None,
    trust: options.Trust = False,
    timeout: options.Timeout = 10.0,
    check: Annotated[bool, Option("--check", help="Exit with 1 if it still holds.")] = False,
    as_json: AsJson = False,
) -> None:
    """Play a finding's episodes again, and say whether it still holds.

    The witness names the environment and files to load, so replay only one that you trust.
    """
    keywords = _parsed(locals())
    del keywords["check"]
    from evalxrl.adapters.gym.guard import watching
    from evalxrl.api import diagnosis

    with redirect_stdout(sys.stderr), watching(timeout):
        replayed = diagnosis.replay(**keywords)
        runs = [
            {
                "run": then.label,
                "seed": then.seed,
                "steps": int(now.lengths[0]),
                "recorded_return": then.total_reward,
                "return": float(now.returns()[0]),
            }
            for then, now in zip(replayed.witness.runs, replayed.played, strict=True)
        ]
    kind, claim = replayed.witness.kind, replayed.witness.claim
    if as_json:
        print_json({"kind": kind, "claim": claim, "holds": replayed.holds, "runs": runs})
    else:
        print(inert(f"{kind}: {claim}"))
        print_table(runs)
        if runs and any((policy, normalizer, other_policy, other_normalizer)):
            print("These episodes repeat the recorded actions, whatever the policy.")
        print("It still holds." if replayed.holds else "It no longer holds.")
    raise typer.Exit(int(check and replayed.holds))


@app.command()
def audit(
    env: options.Env = None,
    objective: options.ObjectiveSpec = None,
    gamma: Annotated[float, Option(help="The discount that you will train with.")] = 0.99,
    seconds: options.Seconds = None,
    steps: Annotated[int | None, Option(help="For the search. By default 200,000.")] = None,
    seed: options.Seed = 0,
    env_kwargs: options.EnvKwargs = None,
    feature_names: options.FeatureNames = None,
    horizon: options.Horizon = None,
    timeout: options.Timeout = 10.0,
    out: options.Out = Path("evalxrl-audit"),
    as_json: AsJson = False,
) -> None:
    """Before training: find which behaviour your reward favours, and check reset and step."""
    keywords = _parsed(locals())
    from evalxrl.api.audit import audit as run

    report_findings(partial(run, tell=tell, **keywords), out, as_json)
