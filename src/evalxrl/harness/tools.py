"""What each tool does, once the trial has allowed the call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalxrl.core.explanation import Explanation
from evalxrl.core.fingerprints import fingerprint
from evalxrl.core.language import LanguageWorld
from evalxrl.core.sitelog import SITE_LOG
from evalxrl.core.world import Tree
from evalxrl.harness import folders
from evalxrl.harness.explaining import REFUSALS, MethodJob, drawn
from evalxrl.harness.failures import SourceError
from evalxrl.harness.judge import Judge
from evalxrl.harness.limits import MB
from evalxrl.harness.placebo import stranger
from evalxrl.harness.records import SOURCE_FAILED, ToolResult, TrialSpec
from evalxrl.harness.sandboxes import get_sandbox
from evalxrl.harness.sandboxes.base import Stream
from evalxrl.harness.seeds import derive
from evalxrl.harness.shell import call_limits, run_shell, shell_job
from evalxrl.harness.source import patch_size
from evalxrl.harness.training import Run
from evalxrl.harness.workspace import Workspace
from evalxrl.methods.registry import get_arm
from evalxrl.worlds.tree import digest

STALE = (
    "[The weights in runs/ are stale: the source has changed since they were trained. Train or "
    "evaluate to explain the new agent.]\n"
)


@dataclass(frozen=True)
class Outcome:
    result: ToolResult
    cpu_seconds: float = 0.0
    charged: bool = True
    trained: bool = False
    """Whether the call wrote new weights into the workspace."""


def refusal(text: str, cpu_seconds: float = 0.0) -> Outcome:
    return Outcome(ToolResult(ok=False, text=text, exit_code=2), cpu_seconds, charged=False)


@dataclass(frozen=True)
class Tools:
    spec: TrialSpec
    workspace: Workspace
    libraries: Sequence[str]
    judge: Callable[[], Judge]
    """Called only by the tools that need it, so that `shell` never builds the variant."""

    def shell(self, command: str, stdin: Stream, cpu_left: float) -> Outcome:
        spec, before = self.spec, self.workspace.weights_stamp()
        libraries = self.libraries if spec.access == "open" else None
        job = shell_job(command, self.workspace.home, libraries, spec.budgets, cpu_left)
        result, cpu_seconds = run_shell(get_sandbox(spec.sandbox), job, stdin)
        return Outcome(result, cpu_seconds, trained=self.workspace.weights_stamp() != before)

    def evaluate(self, at_start: float) -> Outcome:
        judge = self.judge()
        try:
            run = judge.run(self.workspace.source(), judge.validation)
        except SourceError as error:
            return self._failed("The source failed", error)
        folders.put(self.workspace.path, run.files())
        text = (
            f"Performance: {run.performance:.6g} (at the start: {at_start:.6g}). "
            f"runs/ and {SITE_LOG} now belong to this agent."
        )
        result = ToolResult(ok=True, text=text, data={"performance": run.performance})
        return Outcome(result, run.cpu_seconds, trained=True)

    def check(self) -> Outcome:
        judge = self.judge()
        try:
            training = judge.train(tree := self.workspace.source(), judge.validation)
        except SourceError as error:
            return self._failed("The source failed", error)
        size = patch_size(judge.variant.broken, tree)
        text = (
            f"The patch is allowed and trains. Lines: {size.lines}; characters: {size.characters}."
        )
        return Outcome(ToolResult(ok=True, text=text, data=size.model_dump()), training.cpu_seconds)

    def explain(self, method: str, parameters: Mapping[str, Any], trained: str | None) -> Outcome:
        spec, spent, note = self.spec, 0.0, ""
        limits = call_limits(spec.budgets, spec.budgets.call_seconds, spec.budgets.disk_mb * MB)
        try:
            variant, tree = self.judge().variant, self.workspace.source()
            if spec.access != "open":
                run = self._deploy_unseen(tree)
                agent, spent = run.files(), run.cpu_seconds
            else:
                agent, note = self.workspace.agent_files(), "" if digest(tree) == trained else STALE
        except SourceError as error:
            return self._failed("No explanation", error)
        try:
            arm, seed = get_arm(spec.arm), derive(spec.seed, "method")
            if arm.is_placebo(method):
                # The parameters name things of another world, so they only vary the output.
                variant, agent = stranger(spec, variant.world.id)
                seed = derive(seed, fingerprint(dict(parameters)))
                tree, parameters = variant.broken, {}
            sandbox = get_sandbox(spec.sandbox)
            apart = spec.access == "strict" and tree != variant.broken
            steps = spec.budgets.simulator_steps if spec.access == "frozen" else None
            if isinstance(variant.world, LanguageWorld):
                steps = spec.budgets.forward_passes
                limits = replace(limits, memory=limits.memory + variant.world.model_mb() * MB)
            job = MethodJob(
                sandbox, arm.granted[method], variant, tree, agent, limits, apart, steps
            )
            explanation, cpu_seconds, usage = job.explain(parameters, seed, spec.narrator)
        except SourceError as error:
            error.cpu_seconds += spent
            if error.kind in REFUSALS and not error.place:
                refused = refusal(" ".join(error.reason.split()), error.cpu_seconds)
                return replace(refused, charged=REFUSALS[error.kind])
            return self._failed(f"{note}No explanation", error)
        explanation = explanation.within_limit(spec.budgets.characters)
        if spec.access == "frozen":  # Tables and figures would pass the budget of characters.
            self.workspace.keep_directions(explanation.directions)
            figures = explanation.figures if spec.images else []
            explanation = Explanation(text=explanation.text, figures=figures)
        data = explanation.model_dump(mode="json")
        images = drawn(explanation) if spec.images else []
        result = ToolResult(
            ok=True, text=note + explanation.text, data=data, images=images, narration=usage
        )
        return Outcome(result, spent + cpu_seconds)

    def _deploy_unseen(self, tree: Tree) -> Run:
        judge = self.judge()
        try:
            return judge.run(tree, judge.validation)
        except SourceError as error:
            if error.deployed:
                judge.rehearse(tree)  # If this fails too, the coder may be told how.
            raise

    def _failed(self, what: str, error: SourceError) -> Outcome:
        told = error.without_data() if self.spec.access == "strict" else error.in_full()
        result = ToolResult(ok=False, text=f"{what}: {told}", exit_code=SOURCE_FAILED)
        # A source that was refused before it ran has told the coder nothing new.
        ran = error.status != "rejected" or bool(error.cpu_seconds)
        return Outcome(result, error.cpu_seconds, charged=ran)
