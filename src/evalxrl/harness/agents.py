"""A variant's broken agent outside any trial: as a Subject, or explained by a method."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from evalxrl.core.errors import InputError
from evalxrl.core.explanation import Explanation
from evalxrl.core.language import LanguageWorld
from evalxrl.core.subject import Subject
from evalxrl.core.world import Variant
from evalxrl.harness import folders
from evalxrl.harness.cache import cached_folder
from evalxrl.harness.explaining import MethodJob
from evalxrl.harness.failures import SourceError
from evalxrl.harness.limits import PATIENT
from evalxrl.harness.records import HarnessError
from evalxrl.harness.sandboxes import get_sandbox
from evalxrl.harness.seeds import plain_seeds
from evalxrl.harness.training import Order, Run, Trainer
from evalxrl.llm.usage import Usage
from evalxrl.methods.controls import OVERVIEW
from evalxrl.methods.narration import explain_here
from evalxrl.methods.registry import Dossier
from evalxrl.methods.shared.overview import overview
from evalxrl.worlds.tree import digest


def broken_subject(variant: Variant, seed: int = 0) -> Subject:
    """What a method's sandbox would load, deployment logs included, but in this process."""
    return _subject(variant, _run(variant, seed))


def monitoring_table(variant: Variant, run: Run, sandbox: str) -> str:
    """What every arm is told of the broken agent. It reads only the simulator, never the logs."""
    if isinstance(variant.world, LanguageWorld):
        return variant.world.monitoring(variant)
    if _runs_here(variant):
        return overview(_subject(variant, run))
    try:
        return _job(Dossier.read(OVERVIEW), variant, run, sandbox).run({}, 0)[0].text
    except SourceError as error:
        raise HarnessError(f"The variant's own agent could not be loaded: {error}") from error


def explain_broken(
    dossier: Dossier, variant: Variant, parameters: Mapping[str, Any], seed: int, narrator: Any
) -> tuple[Explanation, Usage]:
    """In this process if the world's code can run here, and otherwise in a process of its own."""
    if _runs_here(variant):
        return explain_here(dossier, broken_subject(variant, seed), parameters, seed, narrator)
    try:
        job = _job(dossier, variant, _run(variant, seed), "process")
        explanation, _, usage = job.explain(parameters, seed, narrator)
    except SourceError as error:
        raise InputError(error.in_full()) from None
    return explanation, usage


def _runs_here(variant: Variant) -> bool:
    return variant.world.runtime(variant, variant.broken, trusted=True) is not None


def _subject(variant: Variant, run: Run) -> Subject:
    files, program = variant.world.sandbox_files(variant, variant.broken), variant.world.program
    key = [run.folder.name, digest(files)]
    folder = cached_folder("agents", key, lambda to: folders.put(to, {**files, **run.files()}))
    return import_module(program.module).subject(folder, **program.settings)


def _job(dossier: Dossier, variant: Variant, run: Run, sandbox: str) -> MethodJob:
    return MethodJob(get_sandbox(sandbox), dossier, variant, variant.broken, run.files(), PATIENT)


def _run(variant: Variant, seed: int) -> Run:
    return Trainer(variant).run(Order(variant.broken, plain_seeds(seed)))
