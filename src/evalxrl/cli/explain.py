"""`explain`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evalxrl.cli import options
from evalxrl.cli.output import AsJson, print_json
from evalxrl.cli.trial_io import parse_settings
from evalxrl.core.errors import InputError

app = typer.Typer()


@app.command()
def explain(
    method: Annotated[
        str,
        typer.Argument(metavar="METHOD", help="See `evalxrl list methods`. Or the control rows."),
    ],
    env: options.Env = None,
    policy: options.PolicySpec = None,
    malfunction: Annotated[
        str | None, typer.Option(metavar="ID", help="A broken benchmark agent, as world/name.")
    ] = None,
    world: Annotated[str | None, typer.Option(help="A world's healthy agent.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A method's parameter. Repeatable."),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with the figures.")
    ] = None,
    narrator: Annotated[
        str | None, typer.Option(metavar="PROVIDER:MODEL", help="For a method that needs a model.")
    ] = None,
    env_kwargs: options.EnvKwargs = None,
    normalizer: options.NormalizerFile = None,
    logs: options.LogsFile = None,
    columns: options.Columns = None,
    gamma: options.Gamma = None,
    feature_names: options.FeatureNames = None,
    horizon: options.Horizon = None,
    trust: options.Trust = False,
    seed: options.Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Explain your own agent, or a benchmark agent, with one method."""
    from evalxrl.api.explain import OUTPUT
    from evalxrl.api.explain import explain as run
    from evalxrl.core.files import require_replaceable
    from evalxrl.llm.errors import ProviderError

    if html and not html.parent.is_dir():
        raise InputError(f"Cannot write {html}: there is no folder {html.parent}.")
    require_replaceable([html] if html else [], OUTPUT)
    try:
        report = run(
            method,
            env,
            policy,
            malfunction=malfunction,
            world=world,
            seed=seed,
            narrator=narrator,
            env_kwargs=options.parse_kwargs(env_kwargs),
            normalizer=normalizer,
            gamma=gamma,
            feature_names=options.parse_names(feature_names),
            horizon=horizon,
            logs=logs,
            columns=options.parse_columns(columns),
            trust=trust,
            parameters=parse_settings(settings),
        )
    except ProviderError as error:
        raise InputError(str(error)) from None
    print_json(report.to_dict()) if as_json else print(report)
    if used := report.narration.tokens:
        print(f"The narrator used {used:,} tokens.", file=sys.stderr)
    if html:
        report.save(html)
        print(f"Wrote {html}", file=sys.stderr)
