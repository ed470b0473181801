"""`trial`: work a trial by hand, or from any coding agent that can run commands."""

import shlex
import string
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalxrl.cli.output import AsJson, print_json
from evalxrl.cli.play import NoBrowser, Port, open_browser
from evalxrl.cli.trial_io import draw_figures, parse_settings, pass_on, print_status
from evalxrl.core.errors import InputError
from evalxrl.core.extras import missing_extra
from evalxrl.reports.text import inert

if TYPE_CHECKING:
    from evalxrl.harness.records import ToolResult
    from evalxrl.harness.trial import Trial

HARNESS_FAILED = 3
PAGE_ARM, PAGE_HOST = "shapley", "127.0.0.1"

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(commands, name="trial", help="Repair one malfunction, a call at a time.")

Handle = Annotated[str, typer.Argument(metavar="HANDLE", help="What `trial start` printed.")]


@commands.command()
def start(
    malfunction: Annotated[str, typer.Argument(metavar="ID", help="As world/name.")],
    arm: Annotated[str, typer.Option(help="Methods or controls, joined by +.")] = "none",
    access: Annotated[
        str, typer.Option(help="open or strict. Not for a frozen instance.")
    ] = "open",
    seed: Annotated[int, typer.Option(help="Fixes the variant and all seeds.")] = 0,
    budget: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as explain=1. Repeatable.")
    ] = None,
    sandbox: Annotated[str, typer.Option(help="bubblewrap or docker.")] = "bubblewrap",
    readme: Annotated[str, typer.Option(help="The methods' README: full or minimal.")] = "full",
    images: Annotated[bool, typer.Option(help="Return figures from `explain`.")] = False,
    narrator: Annotated[str | None, typer.Option(help="provider:model, for axis.")] = None,
    as_json: AsJson = False,
) -> None:
    """Start a trial, and print its handle: all that a coder needs."""
    from pydantic import ValidationError

    from evalxrl.harness.records import TrialSpec
    from evalxrl.harness.trial import Trial
    from evalxrl.worlds.catalogue import get_malfunction

    if sandbox == "process" and "frozen" not in get_malfunction(malfunction).world.access:
        raise InputError("The sandbox 'process' isolates nothing. Use bubblewrap or docker.")
    given = {"malfunction": malfunction, "arm": arm, "access": access, "seed": seed}
    given |= {"sandbox": sandbox, "readme": readme, "images": images, "narrator": narrator}
    try:
        spec = TrialSpec.model_validate(given | {"budgets": parse_settings(budget)})
    except ValidationError as error:
        raise InputError(_complaint(error.errors()[0])) from None
    with _harness():
        handle = Trial.start(spec).handle
    if as_json:
        print_json({"trial": handle})
    else:
        print(handle)
        print(f"Next: evalxrl trial task {handle}", file=sys.stderr)


@commands.command("open")
def open_page(
    name: Annotated[
        str, typer.Argument(metavar="ID|HANDLE", help="A frozen instance, or a trial of one.")
    ],
    arm: Annotated[
        str | None, typer.Option(help=f"For an instance. Default: {PAGE_ARM}.", show_default=False)
    ] = None,
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Take a frozen trial in a browser."""
    from evalxrl.playground.server import address_of, listen
    from evalxrl.playground.trial.site import serve_visits
    from evalxrl.playground.trial.visit import Visit

    with listen(PAGE_HOST, port) as listener:
        trial = _frozen_trial(name, arm)
        link = address_of(listener, PAGE_HOST) + trial.handle
        print(f"The trial is at {link} (Ctrl+C stops it)", flush=True)
        print(f"To come back to it: evalxrl trial open {trial.handle}", file=sys.stderr)
        if not no_browser:
            open_browser(link)
        serve_visits({trial.handle: Visit([trial])}, listener, PAGE_HOST)


def _frozen_trial(name: str, arm: str | None) -> "Trial":
    from evalxrl.harness.records import TrialSpec
    from evalxrl.harness.trial import Trial
    from evalxrl.worlds.catalogue import get_malfunction

    if "/" not in name:
        if not set(name) <= set(string.hexdigits):
            raise InputError(
                f"{name!r} is neither an instance, such as datacenter/frozen-1, nor a handle."
            )
        if (trial := _open(name)).spec.access == "frozen" and arm is None:
            return trial
        if arm is not None:
            raise InputError("A trial keeps the arm that it started with. Leave out --arm.")
    elif "frozen" in get_malfunction(name).world.access:
        return Trial.start(TrialSpec(malfunction=name, arm=arm or PAGE_ARM, images=True))
    raise InputError(f"{name} is not frozen. Name an instance, such as datacenter/frozen-1.")


@commands.command()
def task(handle: Handle, as_json: AsJson = False) -> None:
    """Print the task, the rules and the budgets. This is free."""
    text = _open(handle).task()
    print_json({"task": text}) if as_json else print(text, end="")


@commands.command()
def shell(
    handle: Handle,
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]")] = None,
) -> None:
    """Run a command in the workspace, and pass on its output and exit status.

    One word is a line of bash; several are a program and its arguments. With none, a script is read
    from standard input, or on a terminal you get a prompt with all the tools.
    """
    trial = _open(handle)
    with _harness():
        if command:
            line = command[0] if len(command) == 1 else shlex.join(command)
            piped = sys.stdin is not None and not sys.stdin.isatty()
            result = trial.shell(line, sys.stdin.buffer) if piped else trial.shell(line)
        elif sys.stdin.isatty():
            from evalxrl.cli.console import Console

            return Console(trial).run()
        else:
            result = trial.shell(sys.stdin.read().removeprefix("\ufeff").replace("\r\n", "\n"))
    pass_on(result)
    raise typer.Exit(result.exit_code)


@commands.command()
def evaluate(handle: Handle, as_json: AsJson = False) -> None:
    """Train the current source, deploy it, and print its performance. Not under strict."""
    with _harness():
        _report(_open(handle).evaluate(), as_json)


@commands.command()
def check(handle: Handle, as_json: AsJson = False) -> None:
    """Say whether the patch is allowed and trains."""
    with _harness():
        _report(_open(handle).check(), as_json)


@commands.command()
def explain(
    handle: Handle,
    method: Annotated[str, typer.Argument(metavar="METHOD", help="One that the trial grants.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the method. Repeatable."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also draw its figures there, as PNG.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an explanation method on the agent."""
    trial, parameters = _open(handle), parse_settings(settings)
    if figures:
        _make_folder(figures)  # Before the call is spent.
    with _harness():
        result = trial.explain(method, parameters)
    if figures and result.ok:
        draw_figures(result.data, figures / f"{len(trial.ledger()):02}-{method}")
    _report(result, as_json)


@commands.command()
def status(handle: Handle, as_json: AsJson = False) -> None:
    """Print the budgets that are left and the methods that are granted. This is free."""
    now = _open(handle).status()
    if as_json:
        return print_json(now.model_dump(mode="json"))
    print_status(now)


@commands.command()
def submit(
    handle: Handle,
    repairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A frozen trial's repairs; - reads the input."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Hand in the source or the repairs, and print the score. This is final."""
    from evalxrl.core.files import read_text

    trial, text = _open(handle), None
    if repairs:
        text = sys.stdin.read() if str(repairs) == "-" else read_text(repairs, 2**20)
    with _harness():
        if trial.status().submitted:
            if repairs:
                print("Already submitted: this is the earlier list's verdict.", file=sys.stderr)
        elif trial.spec.access == "frozen" and not repairs:
            raise InputError(
                "A frozen trial takes a list of repairs, and submitting is final. Give --repairs "
                "FILE, or --repairs - to read the input. An empty list scores 0."
            )
        verdict = trial.submit(text)
    if as_json:
        return print_json(verdict.model_dump(mode="json"))
    print(f"Score: {verdict.score:.3f} (raw {verdict.raw:.3f}, floor {verdict.floor:.3f})")
    print(
        f"Performance: {verdict.post:.6g}; broken {verdict.broken:.6g}, clean {verdict.clean:.6g}"
    )
    print(inert(f"Status: {verdict.status}{f' ({verdict.reason})' if verdict.reason else ''}"))
    for kind in sorted({fault.kind for fault in verdict.faults}):
        credits = [f"{fault.credit:.2f}" for fault in verdict.faults if fault.kind == kind]
        print(f"Credit for {kind}: {', '.join(credits)}")
    if verdict.bypass:
        print("A bypass, which scores 0: the gain was not learned in training.")


@app.command()
def mcp(
    handle: Handle,
    config: Annotated[
        bool, typer.Option("--config", help="Only print the JSON that sets up a client.")
    ] = False,
) -> None:
    """Serve a trial's tools to a coding agent, over standard input and output."""
    trial = _open(handle)
    try:
        from evalxrl.coders.mcp_server import client_configuration, serve
    except ImportError as error:
        raise missing_extra("mcp", "This command", error) from error
    if config:
        return print_json(client_configuration(trial))
    serve(trial)


def _open(handle: str) -> "Trial":
    from evalxrl.harness.trial import Trial

    return Trial.open(handle)


def _complaint(problem: Any) -> str:
    from evalxrl.core.errors import unknown
    from evalxrl.harness.records import Budgets

    name = problem["loc"][-1]
    if problem["type"] == "extra_forbidden":
        return str(unknown("budget", name, Budgets.model_fields))
    return f"{name} cannot be {problem['input']!r}. {problem['msg']}."


@contextmanager
def _harness() -> Iterator[None]:
    from evalxrl.harness.records import HarnessError
    from evalxrl.llm.errors import ProviderError

    try:
        yield
    except (HarnessError, ProviderError) as error:
        print(f"The harness failed, and nothing was spent: {error}", file=sys.stderr)
        raise typer.Exit(HARNESS_FAILED) from None


def _report(result: "ToolResult", as_json: bool) -> None:
    if as_json:
        print_json({**result.data, "ok": result.ok, "text": result.text})
    else:
        print(inert(result.text), file=sys.stdout if result.ok else sys.stderr)
    raise typer.Exit(result.exit_code)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
