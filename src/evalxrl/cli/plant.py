"""`plant`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evalxrl.cli import options
from evalxrl.cli.output import AsJson, print_json
from evalxrl.core.errors import InputError

app = typer.Typer()


@app.command()
def plant(
    name: Annotated[str, typer.Option(help="The id of the new world.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of worlds to make it in.")],
    env: options.Env = None,
    policy: options.PolicySpec = None,
    normalizer: options.NormalizerFile = None,
    env_kwargs: options.EnvKwargs = None,
    feature_names: options.FeatureNames = None,
    purpose: Annotated[
        str, typer.Option(help="What the agent is for, as the coder reads it.")
    ] = "",
    horizon: Annotated[int, typer.Option(min=5, help="Steps at which to cut an episode.")] = 100,
    episodes: Annotated[int, typer.Option(min=8, max=5000, help="In one measurement.")] = 32,
    instances: Annotated[int, typer.Option(min=0, help="To make now. Others come on demand.")] = 1,
    trust: options.Trust = False,
    as_json: AsJson = False,
) -> None:
    """Make a world of frozen instances from your own environment and policy."""
    from threadpoolctl import threadpool_limits

    from evalxrl.adapters.subjects import load_subject
    from evalxrl.worlds.frozen.new_world import Request, make_world

    if env is None or policy is None:
        raise InputError("plant needs --env and --policy: the agent to put faults into.")
    kwargs, names = options.parse_kwargs(env_kwargs), options.parse_names(feature_names)
    subject = load_subject(
        env, policy, env_kwargs=kwargs, normalizer=normalizer, feature_names=names, trust=trust
    )
    request = Request(name, out, env, kwargs or {}, purpose, horizon, episodes, instances)
    with threadpool_limits(1):
        made = make_world(subject, request, lambda step: print(f"{step}…", file=sys.stderr))
    rows = [
        {"id": f"{name}/frozen-{number}", "faults": len(each.faults), **each.certificate}
        for number, each in enumerate(made, 1)
    ]
    if as_json:
        return print_json({"world": name, "folder": str(out / name), "instances": rows})
    for row in rows:
        print(
            "{id}: {faults} faults take the return from {healthy:.4g} to {broken:.4g}.".format(
                **row
            )
        )
    print(f"Next: set EVALXRL_WORLDS={out}, then: evalxrl run --malfunctions {name}/frozen-1")
