"""`list` and `train`."""

import os
from enum import StrEnum
from typing import Annotated, Any

import typer

from evalxrl.cli.output import AsJson, print_json, print_table

app = typer.Typer()


class Kind(StrEnum):
    worlds = "worlds"
    malfunctions = "malfunctions"
    instances = "instances"
    methods = "methods"
    arms = "arms"


@app.command("list")
def list_command(kind: Annotated[Kind, typer.Argument()], as_json: AsJson = False) -> None:
    """List the worlds, malfunctions, frozen instances, methods or arms."""
    (print_json if as_json else print_table)(_rows(kind))


def _rows(kind: Kind) -> list[dict[str, Any]]:
    from evalxrl.methods.registry import arms, every_dossier
    from evalxrl.worlds.catalogue import language_worlds, malfunctions, suite, worlds

    if kind is Kind.worlds:
        every = worlds() | language_worlds()
        return [_fields(w, "id", "title", "env_id", "learner") for w in every.values()]
    if kind is Kind.malfunctions:
        return [
            {"id": m.id, "world": m.world.id, **_fields(m, "family", "suites", "version", "source")}
            for m in malfunctions().values()
        ]
    if kind is Kind.instances:
        return [_fields(each, "id", "family", "version") for each in suite("frozen")]
    if kind is Kind.methods:
        return [
            _fields(dossier, "id", "published", "summary") for dossier in every_dossier().values()
        ]
    return [_fields(arm, "id", "summary") for arm in arms().values()]


def _fields(item: object, *names: str) -> dict[str, Any]:
    return {name: getattr(item, name, None) for name in names}


@app.command()
def train(
    world: Annotated[str, typer.Argument(help="See `evalxrl list worlds`.")],
    malfunction: Annotated[str | None, typer.Option(help="Train the broken project.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    steps: Annotated[int | None, typer.Option(min=0, help="Environment steps.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a world's agent, and measure it in deployment."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The arrays are too small for threads.
    from evalxrl.adapters.code import blame
    from evalxrl.harness.seeds import plain_seeds
    from evalxrl.harness.training import Order, Trainer
    from evalxrl.worlds.catalogue import select_variant

    variant = select_variant(world, malfunction)
    with blame(f"Training {world}"):
        order = Order(variant.broken, plain_seeds(seed), steps)
        measurement, taken, seconds = Trainer(variant).run_afresh(order)
    if as_json:
        print_json({"performance": measurement.performance, "steps": taken, "seconds": seconds})
    else:
        print(
            f"Performance {measurement.performance:.4g} after {taken:,} steps "
            f"({seconds:.2f} s of training)."
        )
