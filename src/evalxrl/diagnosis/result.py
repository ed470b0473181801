"""What `diagnose`, `audit` and `compare` all return, and the running of checks that fills it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from evalxrl.core.errors import UnavailableError
from evalxrl.core.finding import Finding, ranked
from evalxrl.core.formatting import counted
from evalxrl.diagnosis.check import Check
from evalxrl.diagnosis.meter import OutOfTime
from evalxrl.diagnosis.request import Request

Tell = Callable[[str | Finding], None]
T = TypeVar("T")


class Result(BaseModel):
    model_config = ConfigDict(defer_build=True)

    findings: list[Finding] = []
    checks: list[str] = []
    """Those that were completed."""
    skipped: dict[str, str] = {}
    """What was left out, and why."""
    inputs: dict[str, str] = {}
    """What was looked at, by the names of the options."""
    stopped: Literal["interrupted", "out of time"] | None = None

    @property
    def opening(self) -> str:
        """What was measured, to read before the findings."""
        return ""

    @property
    def details(self) -> list[str]:
        return []

    @property
    def summary(self) -> list[str]:
        """What was done, and so how far an absence of findings goes."""
        lines = (
            [f"It stopped early ({self.stopped}), so there may be more."] if self.stopped else []
        )
        lines += self.details
        if self.checks:
            lines.append(f"{counted(len(self.checks), 'check')} ran: {', '.join(self.checks)}.")
        for why in dict.fromkeys(self.skipped.values()):
            names = [name for name, reason in self.skipped.items() if reason == why]
            lines.append(f"Skipped {', '.join(names)}: {why}")
        return lines


@dataclass
class Runner:
    """As a context, it ends the work at Ctrl-C or a meter's deadline and ranks what was found."""

    result: Result
    request: Request
    tell: Tell

    def run(self, checks: Iterable[Check[T]], on: T) -> None:
        for check in checks:
            try:
                self.keep(check.run(on))
                self.result.checks.append(check.name)
            except UnavailableError as error:
                self.result.skipped[check.name] = str(error)

    def keep(self, findings: Iterable[Finding]) -> None:
        arguments = self.request.budget | {"policy": self.request.policy is not None}
        if live := self.request.live:
            arguments["live"] = live
        for found in findings:
            origin = {"source": self.request.source, "folders": [str(Path.cwd())]}
            self.result.findings.append(found.with_witness(arguments, **origin))
            self.tell(self.result.findings[-1])

    def __enter__(self) -> Self:
        self.result.inputs = self.request.inputs
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, KeyboardInterrupt | OutOfTime):
            self.result.stopped = "out of time" if isinstance(error, OutOfTime) else "interrupted"
        self.result.findings = ranked(self.result.findings)
        return self.result.stopped is not None
