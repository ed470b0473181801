"""`run` and `report`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalxrl.cli.output import AsJson, print_json, print_table, progress_bar
from evalxrl.cli.people import serve_people, waits_for_people
from evalxrl.core.errors import InputError

if TYPE_CHECKING:
    from evalxrl.api.results import StudyReport

app = typer.Typer()


def option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Jobs = Annotated[int | None, option("N", "Trials at once.")]
MaxDollars = Annotated[float | None, option("N", "Cap on dollars, over all runs of the study.")]
MaxTokens = Annotated[int | None, option("N", "Cap on tokens, over all runs of the study.")]


def table_of(**options: Any) -> dict[str, Any] | None:
    """Those that were given, as a table of a study file."""
    return {name: value for name, value in options.items() if value is not None} or None


@app.command()
def run(
    study: Annotated[
        str | None,
        typer.Argument(
            metavar="[STUDY.toml]", help="A study file, a ready study, or a folder to finish."
        ),
    ] = None,
    suite: Annotated[str | None, option("NAME", "Every malfunction of this suite.")] = None,
    malfunctions: Annotated[str | None, option("A,B", "Ids, as world/name.")] = None,
    arms: Annotated[str | None, option("A,B", "Include rows or none, for lift.")] = None,
    coder: Annotated[
        str | None,
        option("NAME", "search, generic, noop, reference, external[:people] or PROVIDER:MODEL."),
    ] = None,
    access: Annotated[str | None, option("LEVEL", "open or strict.")] = None,
    repeats: Annotated[int | None, option("N", "Variants of each malfunction.")] = None,
    seed: Annotated[int | None, option("N", "Fixes all variants and seeds.")] = None,
    sandbox: Annotated[str | None, option("NAME", "auto, bubblewrap, docker or process.")] = None,
    narrator: Annotated[str | None, option("MODEL", "The model for methods that call one.")] = None,
    temperature: Annotated[float | None, option("T", "A model's sampling temperature.")] = None,
    reasoning_effort: Annotated[
        str | None, option("LEVEL", "none, minimal, low, medium, high, xhigh or max.")
    ] = None,
    max_dollars: MaxDollars = None,
    max_tokens: MaxTokens = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    out: Annotated[
        Path | None, option("DIR", "The same folder resumes. Default: in runs/.")
    ] = None,
    wait: Annotated[float, option("SECONDS", "How long to wait for outside coders.")] = 0,
    expire: Annotated[
        bool, typer.Option("--expire", help="Submit what outside coders began and left.")
    ] = False,
    consent: Annotated[Path | None, option("FILE", "For external:people, in Markdown.")] = None,
    host: Annotated[str | None, option("ADDRESS", "Where external:people are served.")] = None,
    port: Annotated[int | None, option("N", "Default: 8765, or any free port.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and its cost only.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a study: break agents, have a coder repair them under each arm, and report."""
    from evalxrl.core.files import read_text

    options: dict[str, Any] = {
        "suite": suite,
        "malfunctions": malfunctions,
        "arms": arms,
        "coder": coder,
        "access": access,
        "repeats": repeats,
        "seed": seed,
        "sandbox": sandbox,
        "narrator": narrator,
        "sampling": table_of(temperature=temperature, reasoning_effort=reasoning_effort),
        "caps": table_of(dollars=max_dollars, tokens=max_tokens),
        "people": table_of(consent=consent and read_text(consent, 2**20), host=host, port=port),
    }
    if dry_run:
        return _show_plan(study, options, out, jobs, as_json)
    from evalxrl.api import study as api

    try:
        with trial_bar() as progress:
            how: dict[str, Any] = {"out": out, "jobs": jobs, "wait": wait, "expire": expire}
            result = api.run(study, **options, **how, scheduler=scheduler, progress=progress)
    except KeyboardInterrupt:
        print("Stopped. Finished trials are kept: the same command resumes.", file=sys.stderr)
        raise typer.Exit(130) from None
    if result.waiting:
        (folder,) = result.results.folders
        if waits_for_people(folder, result.scores) and not expire:
            return serve_people(folder, as_json)
        return _show_handles(result, as_json)
    _show(result, as_json)
    if not any(analysis.trials for analysis in result.analyses):
        raise InputError("No trial got a score. The notes of the report say why.")


@app.command()
def report(
    sources: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Studies, or CSV files.")
    ],
    baseline: Annotated[str | None, option("ARM", "Default: rows if present, else none.")] = None,
    coder: Annotated[str | None, option("NAME", "Only this coder's trials.")] = None,
    access: Annotated[str | None, option("LEVEL", "Only the trials at this level.")] = None,
    out: Annotated[Path | None, option("FILE", "Where to write the page.")] = None,
    export: Annotated[Path | None, option("DIR", "Also write SVG figures and CSV tables.")] = None,
    as_json: AsJson = False,
) -> None:
    """Report on studies, finished or not, or on CSV files of scores."""
    from evalxrl.api import study as api

    result = api.report(*sources, coder=coder, access=access, baseline=baseline)
    if out is not None and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out is {str(out)!r}. Give a file name that ends in .html.")
    whole = len(sources) == 1 and not (coder or access or baseline)
    result = result.save(out or _page_path(sources[0], whole))
    if export is not None:
        print(f"Wrote {len(result.export(export))} files in {export}", file=sys.stderr)
    _show(result, as_json)


def _page_path(source: Path, whole: bool) -> Path:
    """A study's own report.html has every transcript, so nothing less may replace it."""
    from evalxrl.study.folder import StudyFolder

    folder = StudyFolder(source if source.is_dir() else source.parent)
    lesser = folder.manifest.exists() and not (whole and source.is_dir())
    return folder.extract if lesser else folder.report


@contextmanager
def trial_bar() -> Iterator[Callable[[int, int], None]]:
    """The bar appears with the first update, so that an error in the settings stands alone."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar("Trials")))
        yield lambda done, total: bar()(done, total)


def _show(result: "StudyReport", as_json: bool) -> None:
    if as_json:
        return print_json(result.to_dict())
    from rich.console import Console

    Console().print(result)
    print(f"Report: {result.path and result.path.resolve()}")


def _show_handles(result: "StudyReport", as_json: bool) -> None:
    """Nothing else, since whoever reads this may be a coder, and a report names malfunctions."""
    scored = sum(analysis.trials for analysis in result.analyses)
    if as_json:
        return print_json({"waiting": result.waiting, "scored": scored})
    print(*result.waiting, sep="\n")
    print(
        f"Waiting for a coder: {len(result.waiting)}. Scored: {scored}. Give each coder one handle "
        "and nothing else, for `evalxrl trial task HANDLE` or `evalxrl mcp HANDLE`. The same "
        "command collects what has been submitted.",
        file=sys.stderr,
    )


def _show_plan(
    source: str | None, options: dict[str, Any], out: Path | None, jobs: int | None, as_json: bool
) -> None:
    from evalxrl.reports.study.plans import plan_facts, plan_lines
    from evalxrl.study.forecast import forecast
    from evalxrl.study.prepare import prepare
    from evalxrl.study.workers import count_jobs

    study, folder = prepare(source, options, out, dry_run=True)
    jobs = count_jobs(jobs, study.plan)
    expected = forecast(study, folder, jobs)
    if as_json:
        return print_json({**plan_facts(study, folder), "jobs": jobs, **asdict(expected)})
    lines = plan_facts(study, folder) | plan_lines(expected, jobs)
    if study.plan.has_people:
        del lines["time"]  # That is up to them.
    print_table([{"setting": name, "value": value} for name, value in lines.items()])
