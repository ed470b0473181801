"""From what the user typed to a study and the folder that it runs in."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalxrl.coders.registry import check_model, get_coder, is_model
from evalxrl.core.errors import InputError
from evalxrl.llm.sampling import Sampling
from evalxrl.llm.usage import Limits
from evalxrl.study.folder import Study, StudyFolder
from evalxrl.study.plan import make_plan
from evalxrl.study.provenance import require_unchanged, warn_of_changed_arms
from evalxrl.study.settings import Settings, load_settings, validated

RUNS = Path("runs")
CHANGEABLE = "caps", "arms", "repeats", "people"


def prepare(
    source: str | Path | None,
    options: Mapping[str, Any],
    out: str | Path | None,
    dry_run: bool = False,
) -> tuple[Study, StudyFolder]:
    """Nothing is written. The plan names the default folder, so a repeated command resumes."""
    given = {name: value for name, value in options.items() if value is not None}
    if source is not None and (stored := StudyFolder(Path(source))).manifest.exists():
        if others := [name for name in given if name not in CHANGEABLE]:
            raise InputError(
                f"{source} is a study with its own settings. Leave out {', '.join(others)} to "
                "finish or extend it, or give a TOML file to start another."
            )
        settings, out = _settings_of(stored.study(), given), out or source
    else:
        settings = load_settings(source, given)
    plan = make_plan(settings)
    study = Study(title=settings.title, plan=plan, caps=settings.caps, people=settings.people)
    name = re.sub(r"\W+", "-", study.title.lower(), flags=re.ASCII)[:40].strip("-") or "study"
    folder = StudyFolder(Path(out) if out else RUNS / f"{name}-{study.plan.digest}")
    folder.check(study.plan)
    if folder.manifest.exists():
        require_unchanged(plan.jobs(), scores := folder.read_scores(plan))
        warn_of_changed_arms(plan.jobs(), scores)
        # Forgetting an option must not lift a cap.
        caps = folder.study().caps.model_copy(update=study.caps.model_dump(exclude_none=True))
        asked = study.people.model_dump(exclude_unset=True)
        people = folder.study().people.model_copy(update=asked)
        study = study.model_copy(update={"caps": caps, "people": people})
    if plan.has_people:
        _check_people(study, needs_consent=not (dry_run or folder.manifest.exists()))
    _check_models(study, dry_run)
    return study, folder


def _check_people(study: Study, needs_consent: bool) -> None:
    """A stored study that has no consent text goes on by handles, as it began."""
    from evalxrl.worlds.catalogue import get_malfunction

    if needs_consent and not study.people.consent.strip():
        raise InputError(
            "A study with people needs your consent text. Give --consent FILE, or `consent` under "
            "[people] in the study file."
        )
    if name := study.people.practice:
        practice, used = get_malfunction(name), [entry.id for entry in study.plan.malfunctions]
        if "frozen" not in practice.world.access or practice.id in used:
            raise InputError(
                f"people.practice is {name!r}. Name a frozen instance that is not in the study."
            )


def _check_models(study: Study, dry_run: bool) -> None:
    """A missing key, or a cap on money that cannot be kept, is refused before any trial starts."""
    plan, cap = study.plan, study.caps.dollars
    models = [
        (name, plan.limits.dollars or cap, plan.sampling) for name in plan.coders if is_model(name)
    ]
    if plan.narrator:
        if not is_model(plan.narrator):
            raise InputError(f"The narrator {plan.narrator!r} must be written PROVIDER:MODEL.")
        models.append((plan.narrator, cap, Sampling()))
    for name, dollars, sampling in models:
        if dry_run:
            check_model(name, Limits(dollars=dollars))
        else:
            get_coder(name, Limits(dollars=dollars), sampling)


def _settings_of(study: Study, given: Mapping[str, Any]) -> Settings:
    """Planned afresh, so that a malfunction that has changed since is noticed. Arms are added."""
    plan, sandboxes = study.plan, set(study.plan.coders.values())
    values = {
        **plan.model_dump(include=set(Settings.model_fields)),
        "title": study.title,
        "malfunctions": [entry.id for entry in plan.malfunctions],
        "coder": list(plan.coders),
        "sandbox": sandboxes.pop() if len(sandboxes) == 1 else "auto",
    }
    settings = validated({**values, **given}, None, given)
    return settings.model_copy(update={"arms": [*plan.arms, *settings.arms]})
