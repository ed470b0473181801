"""Findings as text and as a page: what `diagnose`, `compare` and `audit` share."""

from collections.abc import Sequence
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

from evalxrl.core.formatting import counted, number
from evalxrl.reports.text import inert

if TYPE_CHECKING:
    from evalxrl.core.explanation import Figure
    from evalxrl.core.finding import Finding
    from evalxrl.diagnosis.result import Result

BEST_BEHAVIOURS = 5


def headline(result: "Result") -> str:
    if alarms := sum(each.is_alarm for each in result.findings):
        return f"{counted(alarms, 'finding')} to act on."
    if result.stopped:
        return f"It stopped ({result.stopped}) before it could tell whether there is a fault."
    if any(each.kind in ("cannot-tell", "low-success") for each in result.findings):
        return "No cause was found. The notes say how the agent falls short."
    ran = f" {counted(len(result.checks), 'check')} ran" if result.checks else ""
    skipped = f"; {len(result.skipped)} skipped" if result.skipped else ""
    return "No fault found." + (f"{ran}{skipped}." if ran else "")


def line(finding: "Finding") -> str:
    return f"{finding.severity}: {finding.kind}: {finding.message}"


def command(witness: Path) -> str:
    return f"evalxrl replay {quote(str(witness))}"


def text(result: "Result", witnesses: Sequence[Path] = ()) -> str:
    parts = [result.opening, headline(result)]
    for index, finding in enumerate(result.findings):
        parts.append(f"{index + 1}. {line(finding)}\n   Next: {finding.next_step}")
        if witnesses:
            parts[-1] += f"\n   Replay: {command(witnesses[index])}"
    if tried := getattr(result, "tried", None):
        scored = "" if tried[0].objective is None else ", and the objective"
        parts.append(f"Highest discounted returns{scored}:")
        for each in tried[:BEST_BEHAVIOURS]:
            values = (v for v in (each.discounted_return, each.objective) if v is not None)
            parts[-1] += f"\n{''.join(f'  {number(v):>9}' for v in values)}  {each.behaviour}"
    return inert("\n\n".join(filter(None, [*parts, "\n".join(result.summary)])))


def page(
    result: "Result",
    kind: str,
    title: str,
    witnesses: Sequence[Path],
    replays: Sequence[Sequence["Figure"]],
    figures: Sequence["Figure"],
) -> str:
    """`replays` holds the figures of each finding."""
    from evalxrl.reports.pages import render_page

    return render_page(
        "findings.html",
        kind=kind,
        title=title,
        result=result,
        headline=headline(result),
        commands=list(map(command, witnesses)),
        replays=[list(map(_drawn, each)) for each in replays],
        figures=list(map(_drawn, figures)),
        number=number,
    )


def _drawn(figure: "Figure") -> dict[str, str]:
    from evalxrl.reports.explanation import drawn  # Matplotlib is slow to import.

    return drawn(figure)
