"""A trial: a locked folder with a workspace and a ledger. There is no daemon."""

import secrets
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from evalxrl.core.errors import InputError, UnavailableError
from evalxrl.core.files import write_atomically
from evalxrl.core.language import DIRECTIONS, MODEL_VARIABLE, LanguageWorld
from evalxrl.core.world import REPAIRS, Variant, World
from evalxrl.harness import folders
from evalxrl.harness.agents import monitoring_table
from evalxrl.harness.cache import require_room
from evalxrl.harness.failures import SourceError
from evalxrl.harness.judge import Judge
from evalxrl.harness.ledger import Ledger, cost, used
from evalxrl.harness.objections import objection_to, out_of_budget, plain_parameters
from evalxrl.harness.records import Call, Status, Tool, ToolResult, TrialSpec, Verdict
from evalxrl.harness.sandboxes import get_sandbox
from evalxrl.harness.sandboxes.base import Stream
from evalxrl.harness.scoring import last_that_trains, verdict_on
from evalxrl.harness.state import HANDLE_BYTES, STATE, State, read_state, trial_folder
from evalxrl.harness.task import task_text
from evalxrl.harness.tools import Outcome, Tools, refusal
from evalxrl.harness.workspace import Workspace, dossier_files
from evalxrl.methods.narration import require_narrator
from evalxrl.methods.registry import README, get_arm, require_fit
from evalxrl.worlds.catalogue import get_malfunction, get_world
from evalxrl.worlds.released import variants_in_every_release
from evalxrl.worlds.tree import digest

TOOLS: dict[str, tuple[Tool, ...]] = {
    "open": ("shell", "evaluate", "check", "explain"),
    "strict": ("shell", "check", "explain"),
    "frozen": ("explain",),
}
LEDGER_TEXT = 16_000
INTERRUPTED = Outcome(ToolResult(ok=False, text="[Interrupted.]", exit_code=130))


class Trial:
    """Calls from several threads or processes take turns. A call that is refused is a result with
    `ok=False`; only a failure of the harness itself raises, as HarnessError."""

    def __init__(self, folder: Path, state: State) -> None:
        self.folder, self.handle, self.spec, self._state = folder, folder.name, state.spec, state
        self._ledger = Ledger(folder)
        self._workspace = Workspace(folder / "box", state.files, state.trained_files)
        self._tools = Tools(state.spec, self._workspace, state.libraries, lambda: self._judge)
        self._lock = FileLock(folder / "lock")

    @classmethod
    def start(cls, spec: TrialSpec, root: Path | None = None) -> Self:
        """The path of `root` shows inside the sandbox, so it must name no malfunction."""
        malfunction, arm = get_malfunction(spec.malfunction), get_arm(spec.arm)
        spec = _settled(spec, malfunction.world)
        require_fit(arm.granted.values(), isinstance(malfunction.world, LanguageWorld))
        require_narrator(arm.methods, spec.narrator)
        dossiers = dossier_files(arm, spec.readme)
        judge, world = judge_for(spec, malfunction.variant(spec.seed)), malfunction.world
        tree = judge.variant.broken
        run = judge.run(tree, judge.validation)
        paragraph = arm.paragraph(judge.variant.description)
        readmes = {path: text for path, text in dossiers.items() if path.endswith(README)}
        told = (paragraph, monitoring_table(judge.variant, run, spec.sandbox), readmes)
        state = State(
            spec=spec,
            world=world.id,
            version=malfunction.version,
            source=digest(tree),
            files=tuple(tree),
            trained_files=tuple(run.training.files()),
            libraries=tuple(world.libraries),
            methods=tuple(arm.granted),
            paragraph=paragraph,
            task=task_text(judge.variant, spec.access, spec.budgets, run.performance, *told),
            performance=run.performance,
            started=time.time(),
        )
        folder = trial_folder(secrets.token_hex(HANDLE_BYTES), root)
        folder.mkdir(mode=0o700, parents=True)
        trial = cls(folder, state)
        trial._judge = judge
        try:
            trial._ledger.create()
            trial._ledger.keep(tree)
            agent = run.files() if spec.access == "open" else {}
            trial._workspace.create(state.task, tree, {**dossiers, **agent})
            write_atomically(folder / STATE, state.model_dump_json())
        except BaseException:
            trial.discard()
            raise
        return trial

    @classmethod
    def open(cls, handle: str, root: Path | None = None) -> Self:
        folder = trial_folder(handle.strip().lower(), root)
        return cls(folder, read_state(folder))

    @property
    def workspace(self) -> Path:
        """On the host."""
        return self._workspace.path

    def task(self) -> str:
        return self._state.task

    def ledger(self) -> list[Call]:
        return self._ledger.calls()

    def elapsed(self) -> float:
        """Seconds since the trial started, which is how the ledger tells the time."""
        return time.time() - self._state.started

    def status(self) -> Status:
        return self._status(self.ledger())

    def verdict(self) -> Verdict | None:
        """None if it is damaged too: `submit` then makes it again from the ledger."""
        with suppress(FileNotFoundError, ValueError):
            return Verdict.model_validate_json((self.folder / "verdict.json").read_bytes())
        return None

    def variant(self) -> Variant:
        """With the answers: not for a coder's eyes."""
        return self._judge.variant

    def submission(self) -> dict[str, str | None]:
        """The text of each file that the submitted source changes; None for one that it lacks."""
        before = self._ledger.source(self._state.source)
        after = self._ledger.source(self.ledger()[-1].source or self._state.source)
        names = sorted({*before, *after})
        return {name: after.get(name) for name in names if before.get(name) != after.get(name)}

    def shell(self, command: str, stdin: Stream = subprocess.DEVNULL) -> ToolResult:
        def run(status: Status, _: str | None) -> Outcome:
            return self._tools.shell(command, stdin, status.cpu_seconds_left)

        return self._call("shell", {"command": _loggable(command)}, run, objection_to(command))

    def evaluate(self) -> ToolResult:
        return self._call(
            "evaluate", {}, lambda status, _: self._tools.evaluate(status.performance)
        )

    def check(self) -> ToolResult:
        return self._call("check", {}, lambda *_: self._tools.check())

    def explain(self, method: str, parameters: Mapping[str, Any] | None = None) -> ToolResult:
        values, objection = plain_parameters(parameters or {})
        if method not in self._state.methods:
            granted = ", ".join(self._state.methods) or "none"
            objection = f"This trial has no method {method!r:.80}. Its methods: {granted}."
        return self._call(
            "explain",
            {"method": _loggable(method), "parameters": values},
            lambda _, trained: self._tools.explain(method, values, trained),
            objection,
        )

    def submit(self, repairs: str | None = None) -> Verdict:
        """Final. Calling it again gives the same verdict, or finishes judging the same source.

        A frozen trial takes its `repairs`. If they are malformed this raises InputError, and the
        trial stays open.
        """
        with self._lock:
            self.hand_in(repairs)
            return self._finish(expired=False)

    def hand_in(self, repairs: str | None = None) -> None:
        """The quick half of `submit`: the submission is final and stored, but not yet judged."""
        with self._lock:
            if repairs is not None and not self.status().submitted:
                folders.put(self.workspace / "project", self.repair_files(repairs))
            self._close(expired=False)

    def repair_files(self, repairs: str) -> dict[str, str]:
        """The files that these repairs would change. Raises MalformedError, and costs nothing."""
        variant, repairs = self.variant(), repairs.encode(errors="replace").decode()
        if REPAIRS not in variant.broken:
            raise InputError("Only a frozen trial takes a list of repairs. Edit project/.")
        files = {REPAIRS: repairs}
        if DIRECTIONS in variant.broken:
            files[DIRECTIONS] = self._workspace.directions_named_in(repairs)
        variant.world.require_valid(variant, {**variant.broken, **files})
        return files

    def expire(self) -> Verdict:
        """Submit the last source that trains, for a coder that ran out of time or tokens."""
        return self._finish(expired=True)

    def discard(self) -> None:
        folders.remove(self.folder)

    @cached_property
    def _judge(self) -> Judge:
        spec, state = self.spec, self._state
        for variant in variants_in_every_release(spec.malfunction, spec.seed, state.version):
            if digest(variant.broken) == state.source:
                return judge_for(spec, variant)
        world = get_world(state.world)  # If it cannot be found or read, that is the cause.
        if isinstance(world, LanguageWorld):
            raise InputError(
                f"Trial {self.handle} began with another model or world. Set {MODEL_VARIABLE} as "
                "it was then, or start anew."
            )
        raise InputError(f"The world has changed since trial {self.handle} began. Start anew.")

    def _status(self, calls: list[Call]) -> Status:
        budgets, access = self.spec.budgets, self.spec.access
        return Status(
            **self._state.model_dump(include={"world", "methods", "paragraph", "performance"}),
            access=access,
            left={tool: getattr(budgets, tool) - used(calls, tool) for tool in TOOLS[access]},
            cpu_seconds_left=max(budgets.cpu_seconds - cost(calls).cpu_seconds, 0.0),
            submitted=bool(used(calls, "submit")),
        )

    def _call(
        self,
        tool: Tool,
        arguments: dict[str, Any],
        run: Callable[[Status, str | None], Outcome],
        objection: str | None = None,
    ) -> ToolResult:
        with self._lock:
            calls, started = self.ledger(), time.perf_counter()
            status = self._status(calls)
            trained = calls[-1].trained if calls else self._state.source
            if status.submitted:
                return refusal("This trial has been submitted, and takes no more calls.").result
            objection = out_of_budget(tool, status) or objection
            require_room(self.folder)  # Or an edit could leave a file cut short.
            interrupt = None
            try:
                outcome = refusal(objection) if objection else run(status, trained)
            except KeyboardInterrupt as error:  # The call may have done its work, so it counts.
                outcome, interrupt = INTERRUPTED, error
            source, _ = self._snapshot()
            self._record(
                tool=tool,
                arguments=arguments,
                **outcome.result.model_dump(include={"ok", "exit_code"}),
                charged=outcome.charged,
                narration=outcome.result.narration,
                text=_loggable(outcome.result.text),
                performance=outcome.result.data.get("performance"),
                source=source,
                trained=source if outcome.trained else trained,
                cpu_seconds=outcome.cpu_seconds,
                seconds=time.perf_counter() - started,
            )
            if interrupt:
                raise interrupt
            return outcome.result

    def _finish(self, expired: bool) -> Verdict:
        with self._lock:
            if verdict := self.verdict():
                return verdict
            self._close(expired)
            verdict = verdict_on(self._judge, self._ledger)
            write_atomically(self.folder / "verdict.json", verdict.model_dump_json())
            return verdict

    def _close(self, expired: bool) -> None:
        if used(calls := self.ledger(), "submit"):
            return
        require_room(self.folder)
        source, problem = self._snapshot()
        if expired:
            sources = [*(call.source for call in calls), source]
            tree = last_that_trains(self._judge, self._ledger, sources)
            source, problem = self._ledger.keep(tree), ""
        fields = {"ok": True, "charged": True, "source": source, "trained": None}
        self._record(tool="submit", arguments={"expired": expired}, text=problem, **fields)

    def _snapshot(self) -> tuple[str | None, str]:
        """The digest of the source as it is now, or why it has none."""
        try:
            return self._ledger.keep(self._workspace.source()), ""
        except SourceError as error:
            return None, error.reason

    def _record(self, **fields: Any) -> None:
        self._ledger.append(Call(elapsed=self.elapsed(), **fields))


def _settled(spec: TrialSpec, world: World) -> TrialSpec:
    """With the access level, budgets and sandbox that the trial will really have."""
    access = world.access[0] if len(world.access) == 1 else spec.access
    if access not in world.access:
        raise InputError(
            f"Only a frozen instance, such as {world.id}/frozen-1, has access {access}."
        )
    sandbox = "process" if isinstance(world, LanguageWorld) else spec.sandbox
    try:
        get_sandbox(sandbox).require()
    except UnavailableError:
        if access != "frozen":
            raise
        sandbox = "process"  # Its coder runs no code, and the methods are the user's own.
    changes = {"access": access, "sandbox": sandbox, "budgets": spec.budgets.under(access)}
    return spec.model_copy(update=changes)


def judge_for(spec: TrialSpec, variant: Variant) -> Judge:
    return Judge(variant, spec.seed, spec.sandbox, spec.access, spec.budgets)


def _loggable(text: str) -> str:
    if len(text) > LEDGER_TEXT:
        text = f"{text[: LEDGER_TEXT // 2]}\n[…]\n{text[-LEDGER_TEXT // 2 :]}"
    return text.encode(errors="replace").decode()
