"""What a trial is asked to be, what its tools return, and what the judge concludes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalxrl.core.explanation import TEXT_LIMIT
from evalxrl.core.language import FORWARD_PASSES
from evalxrl.core.subject import STEP_BUDGET
from evalxrl.llm.usage import Usage

FORMAT = 1
"""The version of a trial's folder and of the records in it."""

REPAIRED = 0.9
"""The score at which a source counts as repaired."""
SOURCE_FAILED = 1
"""The exit code of an `evaluate`, `check` or `explain` that failed on the coder's source."""
FROZEN_CALLS = 3

Access = Literal["open", "strict", "frozen"]
SandboxName = Literal["bubblewrap", "docker", "process"]
Tool = Literal["shell", "evaluate", "check", "explain", "submit"]
FailureKind = Literal["crashed", "timeout", "memory", "disk", "bad-output", "rejected"]
"""Why a source earned no measurement. `rejected` is a broken rule, such as the patch limit."""


class HarnessError(RuntimeError):
    """The harness failed, not the coder. This is no score: retry, then report it as missing."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Budgets(Record):
    """What a coder may spend. The same whoever the coder is."""

    shell: int = Field(default=40, ge=0)
    evaluate: int = Field(default=5, ge=0)
    explain: int = Field(default=20, ge=0)
    """For a frozen trial, FROZEN_CALLS unless it is set."""
    check: int = Field(default=10, ge=0)
    cpu_seconds: float = Field(default=600, gt=0)
    """For all calls together. A cached training is charged what it first cost."""
    call_seconds: float = Field(default=300, gt=0)
    """On the clock, for one `shell` command or one method."""
    training_seconds: float = Field(default=10, gt=0)
    """CPU for one training by the judge, or four times the healthy training if that is more."""
    memory_mb: int = Field(default=2048, ge=256)
    disk_mb: int = Field(default=256, ge=16)
    patch_lines: int = Field(default=10, ge=0)
    """Under `strict`. A line that is replaced counts once."""
    patch_characters: int = Field(default=800, ge=0)
    """Under `strict`: the length of all new and replaced lines."""
    characters: int = Field(default=TEXT_LIMIT, ge=200, le=TEXT_LIMIT)
    """Of one explanation."""
    simulator_steps: int = Field(default=STEP_BUDGET, ge=1)
    """For one explanation in a frozen trial."""
    forward_passes: int = Field(default=FORWARD_PASSES, ge=16)
    """In place of `simulator_steps`, for a language model."""

    def under(self, access: str) -> "Budgets":
        """With the defaults of this access level."""
        if access != "frozen" or "explain" in self.model_fields_set:
            return self
        return self.model_copy(update={"explain": FROZEN_CALLS})


class TrialSpec(Record):
    malfunction: str
    arm: str = "none"
    access: Access = "open"
    """A frozen instance is always `frozen`."""
    seed: int = Field(default=0, ge=0)
    """Fixes the variant, and the validation and hidden seeds."""
    budgets: Budgets = Budgets()
    sandbox: SandboxName = "bubblewrap"
    readme: Literal["full", "minimal"] = "full"
    """Which of a dossier's two READMEs the coder is given."""
    images: bool = False
    """Whether `explain` also returns its figures, drawn."""
    narrator: str | None = None
    """The model, as `provider:model`, for a method that needs one."""


class ToolResult(Record):
    ok: bool
    text: str
    """All that the coder is told."""
    exit_code: int = 0
    data: dict[str, Any] = {}
    """shell: `stdout` and `stderr`; evaluate: `performance`; explain: the Explanation."""
    images: list[str] = []
    """PNG files in base64, if the trial grants images."""
    narration: Usage = Usage()
    """What a method's own model used."""


class Call(Record):
    """One line of the ledger."""

    tool: Tool
    arguments: dict[str, Any] = {}
    ok: bool
    charged: bool
    """False for a call that was refused, which uses none of the tool's calls."""
    exit_code: int = 0
    text: str = ""
    """The start and end of what the coder was told."""
    performance: float | None = None
    source: str | None
    """The digest of the source after the call; None if it could not be read."""
    trained: str | None
    """The digest of the source that made the weights in `runs/`."""
    narration: Usage = Usage()
    cpu_seconds: float = 0
    seconds: float = 0
    elapsed: float
    """Seconds from the start of the trial to the end of the call."""


class Status(Record):
    """What a coder may know about its trial. It never names the malfunction."""

    world: str
    access: Access
    methods: tuple[str, ...]
    paragraph: str
    """The arm's own part of TASK.md."""
    performance: float
    """Of the broken agent, on the seeds that `evaluate` uses."""
    left: dict[str, int]
    """Calls left, for each tool that this trial has."""
    cpu_seconds_left: float
    submitted: bool


class PatchSize(Record):
    files: int = 0
    lines: int = 0
    characters: int = 0


class Cost(Record):
    """What a coder had spent at some point of its trial."""

    calls: int
    """Lines of the ledger so far, which is also a position in the transcript."""
    evaluations: int
    explanations: int
    cpu_seconds: float
    seconds: float


class FaultCredit(Record):
    kind: str
    credit: float
    """From 0 to 1: how little this fault's own reference repair still adds to the submission."""


class Verdict(Record):
    format: int = FORMAT
    score: float
    """`raw`, clipped to [0, 1]; 0 for a bypass."""
    raw: float
    """(post − broken) / (clean − broken)."""
    status: Literal["ok"] | FailureKind
    reason: str = ""
    """One line on a status other than `ok`."""
    bypass: bool = False
    """The gain was not learned in training, as with a hand-written controller."""
    expired: bool = False
    """The coder ran out of time or tokens, and the harness submitted for it."""
    post: float
    broken: float
    clean: float
    floor: float
    """The best score of an untrained, random or constant policy, or the world's yardstick."""
    faults: tuple[FaultCredit, ...] = ()
    """For a frozen trial."""
    diff: str = ""
    patch: PatchSize = PatchSize()
    cost_to_repair: Cost | None = None
    """Spent when the source first scored 0.9. None if it never did: censored at `spent`."""
    spent: Cost
    narration: Usage = Usage()
    """What the methods' own model used. It belongs on the trial's bill beside the coder's."""
