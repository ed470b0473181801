"""One line per trial: all that the statistics need, and the `scores.csv` that holds it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from unicodedata import normalize

from evalxrl.coders.external import is_external
from evalxrl.core.errors import InputError
from evalxrl.core.files import write_outputs
from evalxrl.core.tables import Row, column_key, read_table, table_text
from evalxrl.methods.controls import CONTROLS

REQUIRED = ("malfunction", "family", "arm", "repeat", "raw")
CONDITION = "@"
"""Joins an arm to the condition of an ablation, as in `highlights@one-call`."""
CREDIT = "credit_"
"""Leads the name of each kind's column."""
MAX_TRIALS = 200_000
MAX_RAW = 1e100
OUTPUT = "study result"
"""The kind of every file made from scores: a page, a table or a figure."""


@dataclass(frozen=True, slots=True)
class Score:
    malfunction: str
    family: str
    arm: str
    repeat: int
    raw: float | None
    """None for a missing trial, which is never counted as zero."""
    coder: str = ""
    access: str = ""
    status: str = ""
    bypass: bool = False
    floor: float | None = None
    version: str = ""
    explain_calls: float | None = None
    evaluate_calls: float | None = None
    calls: float | None = None
    calls_to_repair: float | None = None
    seconds: float | None = None
    seconds_to_repair: float | None = None
    tokens_to_repair: float | None = None
    patch_lines: float | None = None
    tokens: float | None = None
    dollars: float | None = None
    seed: float | None = None
    isolation: str = ""
    error: str = ""
    """Why a trial is missing."""
    bypass_stands: bool = False
    """For a trial of the first release, which flagged a bypass and left its score."""
    model: str = ""
    """The ids that the model's server returned."""
    arm_fingerprint: str = ""
    world_fingerprint: str = ""
    prompt_fingerprint: str = ""
    explain_error: str = ""
    """The last answer of `explain`, if it was called and never gave an explanation."""
    credits: dict[str, float] = field(default_factory=dict, hash=False)
    """For a frozen trial: the mean credit of its faults of each kind."""

    @property
    def credited(self) -> float | None:
        """`raw`, without the gain of a bypass."""
        is_void = self.bypass and not self.bypass_stands
        return min(self.raw, 0.0) if is_void and self.raw is not None else self.raw

    @property
    def score(self) -> float | None:
        return None if self.credited is None else min(max(self.credited, 0.0), 1.0)

    @property
    def key(self) -> tuple[str, str, str, str, int]:
        return self.coder, self.access, self.malfunction, self.arm, self.repeat

    @property
    def trial(self) -> tuple:
        """Tells trials apart across studies, which number their repeats alike."""
        return *self.key, self.seed

    @property
    def pair(self) -> tuple[str, int, float]:
        """Arms are compared only on trials for which this is equal."""
        return self.malfunction, self.repeat, -1 if self.seed is None else self.seed


def without_uncounted(score: Score) -> Score:
    """An outside coder's tokens are never seen, so a bill of zero is unknown, not free."""
    if is_external(score.coder) and not (score.tokens or score.dollars):
        return replace(score, tokens=None, dollars=None)
    return score


_OPTIONAL = [f for f in fields(Score) if f.name not in (*REQUIRED, "credits", "bypass_stands")]
COLUMNS = (*REQUIRED, "score", *(f.name for f in _OPTIONAL))


def write_scores(path: Path, scores: Sequence[Score]) -> None:
    kinds = sorted({kind for score in scores for kind in score.credits})
    header = [*COLUMNS, *(CREDIT + kind for kind in kinds)]
    rows = ([*(getattr(s, name) for name in COLUMNS), *map(s.credits.get, kinds)] for s in scores)
    write_outputs({path: table_text(header, rows)}, OUTPUT)


def read_scores(path: Path) -> list[Score]:
    spellings = {("arm", name): name for name in CONTROLS}

    def name(row: Row, column: str) -> str:
        """Spreadsheets capitalize what is typed, so names that differ by case are one name."""
        text = normalize("NFC", row.text(column))
        return spellings.setdefault((column, normalize("NFKC", text).casefold()), text)

    scores: list[Score] = []
    lines: dict[tuple, int] = {}
    table = read_table(path, REQUIRED)
    kinds = {
        column_key(title): title[len(CREDIT) :].casefold()
        for title in table.header
        if column_key(title).startswith(CREDIT)
    }
    for row in table:
        scores.append(score := without_uncounted(_parse(row, name, kinds)))
        if score.trial in lines:
            raise InputError(
                f"{path}, lines {lines[score.trial]} and {row.line} are the same trial "
                f"({score.malfunction!r}, arm {score.arm!r}, repeat {score.repeat}). "
                "Remove one, or give it another repeat, coder or access."
            )
        lines[score.trial] = row.line
        if len(scores) > MAX_TRIALS:
            raise InputError(f"{path} has more than the limit of {MAX_TRIALS:,} trials.")
    if not scores:
        raise InputError(f"{path} has a header but no trials.")
    return scores


def _parse(row: Row, name: Callable[[Row, str], str], kinds: dict[str, str]) -> Score:
    """`kinds` gives the kind of fault in each column of credits."""
    for column in ("malfunction", "arm"):
        if not row.text(column):
            raise row.error(column, "a name")
    repeat, raw = row.number("repeat"), row.number("raw")
    if repeat is None or not repeat.is_integer():
        raise row.error("repeat", "a whole number")
    if raw is not None and abs(raw) > MAX_RAW:
        raise row.error("raw", f"a number within ±{MAX_RAW:g}")
    if raw is None and row.number("score") is not None:
        raise row.error("raw", "a number, as the row has a score (empty both for a missing trial)")
    texts = {f.name: name(row, f.name) for f in _OPTIONAL if f.type is str}
    # A column with a gap is saved as floats, by pandas among others.
    texts["version"] = re.sub(r"^(\d+)[.,]0+$", r"\1", texts["version"])
    numbers = {f.name: row.number(f.name) for f in _OPTIONAL if f.type == float | None}
    optional: dict = {**texts, **numbers, "bypass": bool(row.flag("bypass"))}
    optional["bypass_stands"] = optional["bypass"] and bool(row.number("score"))
    malfunction, family, arm = (name(row, column) for column in REQUIRED[:3])
    credits = {}
    for column, kind in kinds.items():
        if raw is not None and (credit := row.number(column)) is not None:
            if not 0 <= credit <= 1:
                raise row.error(column, "a number from 0 to 1")
            credits[kind] = credit
    return Score(malfunction, family, arm, int(repeat), raw, **optional, credits=credits)
