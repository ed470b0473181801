"""`doctor`: what this machine can do, and how to get the rest."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, NamedTuple

import typer

from evalxrl.cli.output import AsJson, print_json
from evalxrl.core.errors import InputError

app = typer.Typer()

PROVIDERS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "compatible": ("COMPATIBLE_BASE_URL",),
}
"""Each needs one of its variables. Without any, its client, a second to import, is left alone."""


class Check(NamedTuple):
    kind: str
    id: str
    usable: bool
    detail: str


@app.command()
def doctor(
    docker: Annotated[bool, typer.Option("--docker", help="Also run a job in Docker.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say which sandboxes, extras and model keys are usable, and how to get the rest."""
    extras = list(_extras())
    has_llm = any(check.id == "llm" and check.usable for check in extras)
    # Lines are printed as they come, since importing the providers' libraries takes seconds.
    checks = chain(_folders(), _sandboxes(docker), extras, _models(has_llm))
    if as_json:
        return print_json([check._asdict() for check in checks])
    for check in checks:
        print(f"{'yes' if check.usable else 'NO ':3}  {check.kind:8}{check.id:12}{check.detail}")


def _folders() -> Iterator[Check]:
    from evalxrl.core.home import cache_dir, data_dir

    remedy = "Set EVALXRL_HOME to a folder that you can write to."
    for name, place, inner in (("cache", cache_dir, ""), ("trials", data_dir, "trials")):
        try:
            folder = place(inner)
        except OSError as error:
            yield Check("folder", name, False, f"{error}. {remedy}")
        else:
            usable = os.access(folder, os.W_OK)
            yield Check("folder", name, usable, str(folder) if usable else f"{folder}: {remedy}")


def _sandboxes(docker: bool) -> Iterator[Check]:
    from evalxrl.harness.records import HarnessError
    from evalxrl.harness.sandboxes import SANDBOXES
    from evalxrl.harness.shell import try_python

    for name, sandbox in SANDBOXES.items():
        if name == "docker" and not docker:  # Trying it builds an image, which takes minutes.
            yield Check("sandbox", name, False, "Not tried. To try it: evalxrl doctor --docker")
            continue
        use = "For every coder." if sandbox.isolates else "No isolation: for built-in coders only."
        try:
            try_python(sandbox)
        except (InputError, HarnessError, OSError) as error:
            yield Check("sandbox", name, False, str(error))
        else:
            yield Check("sandbox", name, True, use)


def _extras() -> Iterator[Check]:
    from importlib import metadata

    from evalxrl.core.extras import extras, install_advice

    for extra, requirements in extras().items():
        if extra == "dev":
            continue
        names = [re.split(r"[^\w.-]", requirement)[0] for requirement in requirements]
        missing = [name for name in names if not list(metadata.distributions(name=name))]
        remedy = f"{', '.join(missing)} missing. {install_advice(extra)}"
        yield Check("extra", extra, not missing, remedy if missing else ", ".join(names))


def _models(has_llm: bool) -> Iterator[Check]:
    """Opening a client makes no request, and no key is ever printed."""
    if not has_llm:
        yield from (Check("model", name, False, "Needs the llm extra.") for name in PROVIDERS)
        return
    for name, variables in PROVIDERS.items():
        if not any(map(os.environ.get, variables)):
            yield Check("model", name, False, f"Set {variables[0]}.")
            continue
        from evalxrl.llm.providers import open_model

        try:
            open_model(f"{name}:MODEL")
        except InputError as error:
            yield Check("model", name, False, str(error))
        else:
            yield Check("model", name, True, f"Set up, not contacted. Use --coder {name}:MODEL.")
