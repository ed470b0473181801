"""The slow jobs. They run in worker processes, so that no visitor's click waits for another's.

Each keeps its result in the trial's folder, where a restarted server finds it.
"""

import json
from pathlib import Path
from typing import Any

from evalxrl.core.files import write_atomically
from evalxrl.core.world import REPAIRS
from evalxrl.harness.trial import Trial, judge_for

OUTCOME = "outcome.json"


def figures_file(folder: Path, call: int) -> Path:
    return folder / f"figures-{call}.json"


def explain(folder: Path, method: str, parameters: dict[str, str]) -> None:
    """The ledger keeps the text, and not the figures."""
    trial = Trial.open(folder.name, folder.parent)
    if images := trial.explain(method, parameters).images:
        write_atomically(figures_file(folder, len(trial.ledger()) - 1), json.dumps(images))


def judge(folder: Path) -> None:
    """For a trial that has been handed in."""
    write_atomically(folder / OUTCOME, json.dumps(_outcome(Trial.open(folder.name, folder.parent))))


def _outcome(trial: Trial) -> dict[str, Any]:
    """A line earns the raw score of the whole list, less that of the list without it."""
    verdict, variant = trial.submit(), trial.variant()
    referee = judge_for(trial.spec, variant)
    written = map(str.strip, (trial.submission().get(REPAIRS) or "").splitlines())
    lines = [line for line in dict.fromkeys(written) if line and not line.startswith(("#", "```"))]

    def earned(line: str) -> float:
        others = trial.repair_files("".join(f"{other}\n" for other in lines if other != line))
        return verdict.raw - referee.raw(referee.performance({**variant.broken, **others}))

    credited = [fault for fault in variant.faults if fault.worth]
    faults = [
        {
            "kind": fault.kind,
            "description": fault.description,
            "repair": fault.repair(variant.broken)[REPAIRS].strip(),
            "credit": judged.credit,
        }
        for fault, judged in zip(credited, verdict.faults, strict=True)
    ]
    return {
        **verdict.model_dump(include={"score", "broken", "post", "clean"}),
        "title": variant.world.title,
        "methods": trial.status().methods,
        "repairs": [{"line": line, "earned": earned(line)} for line in lines],
        "faults": faults,
    }
