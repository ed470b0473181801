"""`power`, `probe`, `rescore` and `leaderboard`: checks on a design, a coder and records."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from evalxrl.cli.output import AsJson, print_json, print_table, progress_bar
from evalxrl.cli.study import Jobs, MaxDollars, MaxTokens, option, table_of, trial_bar
from evalxrl.core.errors import InputError, unknown

app = typer.Typer()

Number = TypeVar("Number", int, float)
MAX_SIMULATED = 100_000
"""Trials in one simulated study."""
RESULTS = Path("results")
SIZES = "0.1,0.2,0.3,0.4,0.5"


@app.command()
def power(
    malfunctions: Annotated[str, typer.Option(metavar="A,B")] = "9,24,48",
    repeats: Annotated[str, typer.Option(metavar="A,B")] = "2,6",
    sizes: Annotated[str, typer.Option(metavar="A,B", help="0 measures false positives.")] = SIZES,
    methods: Annotated[int, typer.Option(min=1, max=199, help="Arms other than none.")] = 3,
    noise: Annotated[
        str, typer.Option(help="two-peaked (all or nothing), or steady, which is nearer frozen.")
    ] = "two-peaked",
    studies: Annotated[int, typer.Option(min=1, help="Simulations per estimate.")] = 200,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: AsJson = False,
) -> None:
    """How often a design finds a planted lift, reversal or harm, by simulation."""
    from evalxrl.study.statistics.power import EFFECTS, NOISES, Design

    if noise not in NOISES:
        raise unknown("noise", noise, NOISES)
    effects = _numbers("sizes", sizes, float, 0, 1)
    counts = _numbers("malfunctions", malfunctions, int, 2, MAX_SIMULATED)
    layers = _numbers("repeats", repeats, int, 1, MAX_SIMULATED)
    if max(counts) * max(layers) * (methods + 1) > MAX_SIMULATED:
        raise InputError(f"A simulated study may have {MAX_SIMULATED:,} trials. Ask for fewer.")
    planted = [effect for effect in EFFECTS if methods > 1 or effect != "reversal"]
    rows: list[dict[str, Any]] = []
    with progress_bar("Designs") as progress:
        for effect, count, layer in (cases := list(product(planted, counts, layers))):
            design = Design(count, layer, methods, noise)
            found = {f"{size:g}": design.power(effect, size, studies, seed) for size in effects}
            rows.append({"effect": effect, "malfunctions": count, "repeats": layer, "power": found})
            progress(len(rows), len(cases))
    if as_json:
        return print_json(rows)
    shares = [{size: f"{share:.0%}" for size, share in row.pop("power").items()} for row in rows]
    print_table([row | found for row, found in zip(rows, shares, strict=True)])


@app.command()
def probe(
    coder: Annotated[str, option("PROVIDER:MODEL", "One or several.")],
    suite: Annotated[str | None, option("NAME", "Default: full.")] = None,
    malfunctions: Annotated[str | None, option("A,B", "Ids, as world/name.")] = None,
    repeats: Annotated[int, option("N", "Variants of each malfunction.")] = 1,
    max_dollars: MaxDollars = None,
    max_tokens: MaxTokens = None,
    jobs: Jobs = None,
    out: Annotated[Path | None, option("DIR", "The same folder resumes.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask a model to name each fault from the task's text alone, as a check on memorisation."""
    from evalxrl.reports.study.formats import percent, with_interval
    from evalxrl.study.memorisation import run_probe
    from evalxrl.study.prepare import prepare
    from evalxrl.study.workers import count_jobs

    options = {"title": "Probe", "coder": coder, "arms": "none", "access": "open"}
    chosen = {"suite": suite or "full", "malfunctions": malfunctions, "repeats": repeats}
    caps = {"caps": table_of(dollars=max_dollars, tokens=max_tokens)}
    study, folder = prepare(None, {**options, **chosen, **caps}, out)
    with trial_bar() as progress:
        found = run_probe(study, folder.path, count_jobs(jobs), progress)
    if as_json:
        return print_json({name: asdict(each) for name, each in found.items()})
    for name, each in found.items():
        print(
            f"{name}: right in {percent(each.accuracy)} of {each.answered} answers, where chance "
            f"is {percent(each.chance)}. Excess {with_interval(each.excess.mean, each.excess)}. "
            f"Replies with no choice: {each.unanswered}."
        )
    print(f"What it said before it saw the options: {folder.path.resolve()}")


@app.command()
def rescore(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")],
    sandbox: Annotated[str, typer.Option(help="Where its submissions run.")] = "bubblewrap",
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Judge a study's submissions again, into rescored.csv. Exits with 1 if a score differs."""
    from evalxrl.core.files import require_replaceable
    from evalxrl.harness.sandboxes import get_sandbox
    from evalxrl.study.folder import StudyFolder
    from evalxrl.study.rescoring import rescore_study
    from evalxrl.study.scores import OUTPUT, write_scores
    from evalxrl.study.workers import count_jobs

    get_sandbox(sandbox)  # Refuses an unknown name before any work.
    (folder := StudyFolder(source)).adopt_outputs()
    require_replaceable([path := folder.rescored], OUTPUT)
    with trial_bar() as progress:
        pairs = rescore_study(folder, sandbox, count_jobs(jobs), progress)
    if not pairs:
        raise InputError(f"{source} has no scored trial yet.")
    write_scores(path, [pair.after for pair in pairs])
    differing = [
        {"trial": list(pair.before.key), "was": pair.before.raw, "now": pair.after.raw}
        | {"error": pair.after.error}
        for pair in pairs
        if pair.differs
    ]
    if as_json:
        print_json({"trials": len(pairs), "differing": differing, "scores": str(path)})
    else:
        print_table(differing)
        print(f"Judged {len(pairs)} again; {len(differing)} differ. Scores: {path}")
    raise typer.Exit(1 if differing else 0)


@app.command()
def leaderboard(
    root: Annotated[Path, typer.Argument(metavar="[DIR]", help="Holds PROTOCOL/ENTRY.")] = RESULTS,
    sandbox: Annotated[str, typer.Option(help="Where submitted code runs.")] = "bubblewrap",
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Judge every entry again and write DIR/leaderboard.html. Exits with 1 if one is refused."""
    from evalxrl.core.files import require_replaceable, write_outputs
    from evalxrl.harness.sandboxes import get_sandbox
    from evalxrl.reports.study.formats import interval, number
    from evalxrl.reports.study.leaderboard import page
    from evalxrl.reports.text import printable
    from evalxrl.study.leaderboard import verify_entries
    from evalxrl.study.workers import count_jobs

    get_sandbox(sandbox)
    require_replaceable([path := root / "leaderboard.html"], "leaderboard")
    with trial_bar() as progress:
        board = verify_entries(root, sandbox, count_jobs(jobs), progress)
    write_outputs({path: page(board)}, "leaderboard")
    if as_json:
        print_json({**asdict(board), "page": str(path)})
    else:
        names = "protocol", "coder", "entry", "arm"
        rows = [
            {name: getattr(each, name) for name in names}
            | {"score": number(each.score.mean), "95% interval": interval(each.score, number)}
            for each in board.standings
        ]
        print_table(rows)
        for entry, reason in board.refused.items():
            print(printable(f"Refused {entry}. {reason}"))
        print(f"Leaderboard: {path.resolve()}")
    raise typer.Exit(1 if board.refused else 0)


def _numbers(
    name: str, text: str, kind: Callable[[str], Number], low: int, high: int
) -> list[Number]:
    with suppress(ValueError):
        values = [kind(word) for word in text.split(",")]
        if all(low <= value <= high for value in values):
            return values
    raise InputError(
        f"--{name} is {text!r}. Give numbers from {low} to {high:,}, joined by commas."
    )
