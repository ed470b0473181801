"""`evalxrl.diagnose`, `evalxrl.compare` and `evalxrl.replay`."""

from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalxrl.adapters.gym.guard import PATIENCE, watching
from evalxrl.adapters.runs.folder import find_inputs
from evalxrl.api.findings import FindingsReport, name_of, witnesses_in
from evalxrl.core.errors import InputError, unknown
from evalxrl.core.explanation import Figure
from evalxrl.core.finding import Finding
from evalxrl.core.witness import Source, Witness
from evalxrl.diagnosis.compare import Comparison
from evalxrl.diagnosis.compare import compare as run_comparison
from evalxrl.diagnosis.diagnose import Diagnosis
from evalxrl.diagnosis.diagnose import diagnose as run_diagnosis
from evalxrl.diagnosis.registry import get_check
from evalxrl.diagnosis.replay import Replay
from evalxrl.diagnosis.replay_inputs import request_for
from evalxrl.diagnosis.request import ObjectiveSpec, Request
from evalxrl.diagnosis.result import Tell


class DiagnosisReport(FindingsReport, Diagnosis):
    KIND = "diagnosis"

    def _figures(self) -> list[Figure]:
        return [self.reliance_bars()] if any(self.reliance.values()) else []


class ComparisonReport(FindingsReport, Comparison):
    KIND = "comparison"


def diagnose(
    env: Any = None,
    policy: Any = None,
    *,
    folder: str | Path | None = None,
    logs: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    curve: str | Path | None = None,
    objective: ObjectiveSpec = None,
    normalizer: Any = None,
    gamma: float | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    feature_names: Sequence[str] | None = None,
    horizon: int | None = None,
    trust: bool = False,
    timeout: float = PATIENCE,
    tell: Tell = lambda _: None,
) -> DiagnosisReport:
    """Find why `policy` does badly in `env`. Each may be a name, a file or a live object.

    A training `folder` supplies whichever of them, the normalizer and the curve are not given.
    Ctrl-C returns what was found so far. `tell` hears the return, then each finding as it comes.
    """
    request = Request(
        env=env,
        env_kwargs=env_kwargs,
        feature_names=feature_names,
        horizon=horizon,
        policy=policy,
        normalizer=normalizer,
        trust=trust,
        logs=logs,
        columns=columns,
        curve=curve,
        objective=objective,
        gamma=gamma,
        seed=seed,
        episodes=episodes,
        steps=steps,
        seconds=seconds,
    )
    if found := find_inputs(folder, vars(request)):
        request = replace(request, **found)
        named = (f"--{key.replace('_', '-')} {value}" for key, value in found.items() if value)
        tell(f"Using {' '.join(named)}")
    with watching(timeout):
        result = run_diagnosis(request, tell)
    name = name_of(logs if request.env is None else request.env)
    return DiagnosisReport(env=name, **dict(result)).filmed(request)


def compare(
    env: Any,
    policy: Any = None,
    *,
    other_env: Any = None,
    other_policy: Any = None,
    objective: ObjectiveSpec = None,
    normalizer: Any = None,
    other_normalizer: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    other_env_kwargs: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    feature_names: Sequence[str] | None = None,
    horizon: int | None = None,
    trust: bool = False,
    timeout: float = PATIENCE,
) -> ComparisonReport:
    """Two policies or two environments on paired seeds: where they first differ, and why."""
    request = Request(
        env=env,
        env_kwargs=env_kwargs,
        feature_names=feature_names,
        horizon=horizon,
        policy=policy,
        normalizer=normalizer,
        trust=trust,
        objective=objective,
        other_env=other_env,
        other_env_kwargs=other_env_kwargs,
        other_policy=other_policy,
        other_normalizer=other_normalizer,
        seed=seed,
        episodes=episodes,
    )
    with watching(timeout):
        return ComparisonReport(env=name_of(env), **dict(run_comparison(request))).filmed(request)


def replay(
    witness: str | Path | Witness | Finding, *, timeout: float = PATIENCE, **instead: Any
) -> Replay:
    """Test whether a finding still holds: `assert not evalxrl.replay(path).holds` in your CI.

    Keywords such as `env` and `policy` take the place of those that the witness names.
    """
    for name in instead.keys() - (known := {*Source.model_fields, "trust"}):
        raise unknown("option", name, known)
    witness = _witness(witness)
    given = {name: _absolute(value) for name, value in instead.items() if value is not None}
    recheck = get_check(witness.check).recheck
    with watching(timeout), chdir(witness.folder):  # All that loads a file is done there.
        replayed = Replay(witness, request_for(witness, given), recheck)
        _ = replayed.holds, replayed.scores
    return replayed


def _witness(given: str | Path | Witness | Finding) -> Witness:
    if isinstance(given, Witness | Finding):
        return given if isinstance(given, Witness) else given.witness
    if Path(given).is_dir() and (paths := witnesses_in(Path(given))):
        raise InputError(f"{given} is a folder. Give one witness: {', '.join(map(str, paths))}.")
    return Witness.load(given)


def _absolute(value: Any) -> Any:
    """A file, or `file.py:name`, as seen from the caller's folder."""
    if not isinstance(value, str | Path):
        return value
    is_file = any(Path(each).exists() for each in (value, str(value).rpartition(":")[0] or value))
    return str(Path(value).absolute()) if is_file else value
