"""Controls: arms that give the coder something other than an explanation of its agent."""

from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
OVERVIEW = FOLDER / "overview"


@dataclass(frozen=True)
class Control:
    id: str
    summary: str
    template: str = ""
    """Its part of TASK.md. `{description}` is the malfunction's cause in words."""
    dossier: Path | None = None
    """What the `explain` tool runs for it."""


NONE = Control("none", "No explanation: the lower control.")
ORACLE = Control(
    "oracle",
    "The cause of the malfunction in words, but not the patch: the upper control.",
    "The cause of the problem is known: {description}",
)
CHECKLIST = Control(
    "checklist",
    "One fixed list of common faults in reinforcement learning: advice with no evidence.",
    (FOLDER / "checklist.md").read_text("utf-8").strip(),
)
SUMMARY = Control(
    "summary",
    "Plain means and ranges of the deployment logs: sight of the data with no analysis.",
    dossier=FOLDER / "summary",
)
ROWS = Control(
    "rows",
    "Raw steps, with the same aiming and limits as a method: the same queries with no analysis.",
    dossier=FOLDER / "rows",
)
PROMPTS = Control(
    "prompts",
    "A language model's answers to tickets, with the same aiming and limits as a method.",
    dossier=FOLDER / "prompts",
)
PLACEBO = Control(
    "placebo",
    "A real method's dossier, with output about a healthy agent of another world.",
    dossier=FOLDER.parent / "highlights",
)
CONTROLS = {
    control.id: control for control in (NONE, ORACLE, CHECKLIST, SUMMARY, ROWS, PROMPTS, PLACEBO)
}
