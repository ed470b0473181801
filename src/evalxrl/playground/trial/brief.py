"""What the page shows of a trial before it is submitted. Nothing here reads the faults."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from evalxrl.core.method import load_method
from evalxrl.core.spaces import DiscreteActions
from evalxrl.core.world import MalformedError
from evalxrl.harness.trial import Trial
from evalxrl.methods.registry import get_arm
from evalxrl.worlds.catalogue import get_malfunction
from evalxrl.worlds.frozen.world import FrozenWorld

MOST_LINES = 200
README_HEADING = re.compile(r"\n---\n\n`methods/([\w-]+)/README\.md`:\n\n")
FORM = re.compile(r"[a-z-]+ .*\b[A-Z]{2,}\b.*")
"""As a world's rules write a repair: a verb, then placeholders in capitals."""

# Markup in the text stays text, and no picture is fetched from anywhere.
as_html = cache(MarkdownIt("js-default").disable("image").render)


def brief(trial: Trial) -> dict[str, Any]:
    """The task word for word, with each method's README moved beside its form."""
    task, *parts = README_HEADING.split(trial.task())
    readmes = dict(zip(parts[::2], parts[1::2], strict=True))
    methods = [
        {"id": name, "readme": as_html(readmes[name]), "fields": _fields(dossier.folder)}
        for name, dossier in get_arm(trial.spec.arm).granted.items()
    ]
    return {"task": as_html(task), "methods": methods, **_vocabulary(trial.spec.malfunction)}


@cache
def _fields(dossier: Path) -> list[dict[str, Any]]:
    """A field for each of the method's parameters. A frozen trial has no logs to choose."""
    fields = []
    for name, schema in load_method(dossier).parameters.model_json_schema()["properties"].items():
        kind = schema.get("anyOf", [schema])[0]
        choices = [choice for choice in kind.get("enum", ()) if choice != "logs"]
        field = {
            "name": name,
            "description": schema.get("description", ""),
            "default": schema.get("default"),
            "numeric": kind.get("type") in ("integer", "number"),
            "choices": ["true", "false"] if kind.get("type") == "boolean" else choices,
        }
        if len(choices) != 1:  # One choice is no choice.
            fields.append(field)
    return fields


@cache
def _vocabulary(malfunction: str) -> dict[str, Any]:
    """The forms of a repair, and the names that may stand for each placeholder.

    `*` is for any placeholder. Where there is no RL agent, it holds the rules' other code words.
    """
    variant = get_malfunction(malfunction).variant(None)
    spans = dict.fromkeys(re.findall(r"`([^`]+)`", variant.world.rules(variant)))
    forms = list(filter(FORM.fullmatch, spans))
    verbs = {form.split()[0] for form in forms}
    words = [span for span in spans if " " not in span and span not in verbs]
    names = {"ACTION": [], "FEATURE": [], "*": words}
    if isinstance(variant.world, FrozenWorld):
        language = variant.world.base.language
        actions = language.actions
        names |= {"ACTION": list(actions.names), "FEATURE": list(language.features), "*": []}
        if isinstance(actions, DiscreteActions):
            choices = [(a, c) for a, size in enumerate(actions.sizes) for c in range(size)]
            names["ACTION=CHOICE"] = [language.output(*choice) for choice in choices]
    return {"forms": forms, "names": names}


def problems(trial: Trial, repairs: str) -> list[str | None]:
    """For each line, what the world's own parser has against it, given the good lines above it."""
    lines = repairs.split("\n")
    if _objection(trial, lines) is None:
        return [None] * len(lines)
    if len(lines) > MOST_LINES:
        return [f"There are over {MOST_LINES} lines. Write fewer."]
    good: list[str] = []
    found = []
    for line in lines:
        found.append(problem := _objection(trial, [*good, line]))
        good.append("" if problem else line)  # Blank, so that the parser's line numbers hold.
    return found


def _objection(trial: Trial, lines: list[str]) -> str | None:
    try:
        trial.repair_files("\n".join(lines))
    except MalformedError as error:
        return str(error)
    return None
