"""`evalxrl.explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalxrl.core.errors import InputError
from evalxrl.core.explanation import Explanation, Figure, Table
from evalxrl.core.files import write_outputs
from evalxrl.core.language import LanguageWorld
from evalxrl.core.method import load_method
from evalxrl.core.subject import Subject
from evalxrl.core.world import Variant
from evalxrl.llm.usage import Usage
from evalxrl.methods.controls import CONTROLS
from evalxrl.methods.narration import explain_here, require_narrator
from evalxrl.methods.registry import Dossier, get_arm, get_dossier, require_fit
from evalxrl.reports.text import inert

OUTPUT = "explanation page"


@dataclass(frozen=True, repr=False)
class ExplanationReport:
    """Prints as its text, and shows with its figures and tables in a notebook."""

    method: str
    agent: str
    parameters: Mapping[str, Any]
    seed: int
    explanation: Explanation
    narration: Usage
    """What the method's own model used, if it has one."""

    @property
    def text(self) -> str:
        return self.explanation.text

    @property
    def tables(self) -> list[Table]:
        return self.explanation.tables

    @property
    def figures(self) -> list[Figure]:
        """As data. `evalxrl.figures.draw` turns one into a PNG or an SVG."""
        return self.explanation.figures

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        asked = {"method": self.method, "agent": self.agent, "seed": self.seed}
        used = {"parameters": dict(self.parameters), "narration": self.narration.model_dump()}
        return asked | used | self.explanation.model_dump(mode="json")

    def html(self) -> str:
        from evalxrl.reports.explanation import page  # Matplotlib is slow to import.

        dossier = _dossier(self.method)
        return page(dossier, self.agent, {**self.parameters, "seed": self.seed}, self.explanation)

    def save(self, path: str | Path) -> None:
        """One HTML file that works offline."""
        write_outputs({Path(path): self.html()}, OUTPUT)

    def __repr__(self) -> str:
        return inert(self.text)

    def _repr_html_(self) -> str:
        from evalxrl.reports.pages import notebook_frame

        return notebook_frame(self.html(), self.method)


def explain(
    method: str,
    env: Any = None,
    policy: Any = None,
    *,
    malfunction: str | None = None,
    world: str | None = None,
    seed: int = 0,
    narrator: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    normalizer: Any = None,
    gamma: float | None = None,
    feature_names: Sequence[str] | None = None,
    horizon: int | None = None,
    logs: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    trust: bool = False,
    parameters: Mapping[str, Any] | None = None,
    **more: Any,
) -> ExplanationReport:
    """Explain your `policy` in `env`, a `malfunction`'s agent, or a `world`'s healthy one.

    Other keywords, and `parameters`, go to the method. `narrator` is the model for a method that
    needs one, as `provider:model`.
    """
    if not isinstance(method, str):
        raise InputError('Name the method first, as in explain("saliency", env, policy).')
    dossier, values = _dossier(method), {**(parameters or {}), **more}
    settings = load_method(dossier.folder).parse(values)  # Before anything slow.
    require_narrator([dossier], narrator)
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0, not {seed!r}.")
    options = {"env_kwargs": env_kwargs, "normalizer": normalizer, "gamma": gamma, "logs": logs}
    options |= {"feature_names": feature_names, "horizon": horizon, "policy": policy}
    options["columns"] = columns
    if sum(choice is not None for choice in (env, malfunction, world)) != 1:
        raise InputError("Name one agent: --env with --policy, or --malfunction, or --world.")
    if env is None:
        from evalxrl.harness.agents import explain_broken

        agent, variant = _catalogued(malfunction, world, options)
        require_fit([dossier], isinstance(variant.world, LanguageWorld))
        explanation, usage = explain_broken(dossier, variant, values, seed, narrator)
    else:
        require_fit([dossier], language=False)
        agent, subject = _own(env, trust, options)
        explanation, usage = explain_here(dossier, subject, values, seed, narrator)
    given = settings.model_dump(mode="json", exclude_unset=True)
    return ExplanationReport(dossier.id, agent, given, seed, explanation, usage)


def _dossier(name: str) -> Dossier:
    """A method, or a control such as `rows` that a trial's `explain` runs under its own name."""
    granted = get_arm(name).granted if name in CONTROLS else {}
    return granted.get(name) or get_dossier(name)


def _catalogued(
    malfunction: str | None, world: str | None, options: Mapping[str, Any]
) -> tuple[str, Variant]:
    from evalxrl.worlds.catalogue import get_malfunction, select_variant

    for name, value in options.items():
        if value is not None:
            option = name.replace("_", "-")
            raise InputError(f"--{option} goes with --env. A benchmark agent brings its own.")
    if malfunction is not None:
        return malfunction, get_malfunction(malfunction).variant(None)
    return f"{world}, healthy", select_variant(str(world))


def _own(env: Any, trust: bool, options: Mapping[str, Any]) -> tuple[str, Subject]:
    from evalxrl.adapters.subjects import load_subject

    if options["policy"] is None:
        raise InputError("--env needs --policy: the agent to explain.")
    name = env if isinstance(env, str) else getattr(getattr(env, "spec", None), "id", "your agent")
    return name, load_subject(env, trust=trust, **options)
