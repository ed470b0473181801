"""A study with every name resolved and checked, and the trials that it consists of."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import product

from pydantic import Field, ValidationError

from evalxrl.coders.external import is_external
from evalxrl.coders.registry import BUILT_IN, get_coder, is_model
from evalxrl.core.errors import InputError, unknown
from evalxrl.core.language import LanguageWorld
from evalxrl.harness.records import Access, Budgets, Record, SandboxName, TrialSpec
from evalxrl.llm.sampling import Sampling
from evalxrl.llm.usage import Limits
from evalxrl.methods.registry import get_arm, require_fit
from evalxrl.study.scores import CONDITION, MAX_TRIALS
from evalxrl.study.settings import Condition, Readme, Settings

FORMAT = 1
"""The version of a study's folder and of the records in it."""

STRICT_SUITES = {"hard"}
PEOPLE = "external:people"


class Entry(Record):
    """A malfunction as it was when the study began."""

    id: str
    family: str
    version: str


class Job(Record):
    """One trial. It holds all that a worker needs, so none shares a disk with the runner."""

    coder: str
    spec: TrialSpec
    repeat: int
    family: str
    version: str
    limits: Limits
    condition: str = ""
    sampling: Sampling = Sampling()

    @property
    def arm(self) -> str:
        """As reports name it."""
        return CONDITION.join(filter(None, [self.spec.arm, self.condition]))

    @property
    def seeded(self) -> bool:
        return self.coder in BUILT_IN

    @property
    def isolation(self) -> str:
        if is_external(self.coder):
            return "unenforced"
        return "none" if self.spec.sandbox == "process" else self.spec.sandbox

    @property
    def key(self) -> tuple[str, str, str, str, int]:
        """Equal to the `key` of this trial's Score."""
        return self.coder, self.spec.access, self.spec.malfunction, self.arm, self.repeat

    @property
    def name(self) -> str:
        """Readable, unique in its study, and a valid file name on every system."""
        spec = self.spec
        words = re.sub(r"[^\w-]+", ".", f"{spec.malfunction} {self.arm}", flags=re.ASCII)
        return f"{words[:80]}.{self.repeat}.{_digest(*self.key)[:10]}"


class Plan(Record):
    """Everything that the scores depend on. A study resumes only under an equal plan."""

    format: int = FORMAT
    evalxrl: str
    malfunctions: list[Entry]
    arms: list[str]
    coders: dict[str, SandboxName]
    access: list[Access]
    repeats: int
    seed: int
    budgets: Budgets
    limits: Limits
    readme: Readme = "full"
    images: bool = False
    narrator: str | None = None
    conditions: dict[str, Condition] = Field(default_factory=dict)
    sampling: Sampling = Sampling()

    @property
    def size(self) -> int:
        cells = len(self.malfunctions) * len(self.arms)
        return cells * len(self.coders) * len(self.access) * self.repeats

    @property
    def has_people(self) -> bool:
        """Whether some of its trials are for a browser."""
        return PEOPLE in self.coders and self.access == ["frozen"]

    @property
    def digest(self) -> str:
        # A study from before `sampling` keeps the name of its folder.
        unset = {"sampling"} if self.sampling == Sampling() else None
        return _digest(self.model_dump_json(exclude=unset))[:8]

    def jobs(self) -> Iterator[Job]:
        """Repeat by repeat, so that a study stopped early is still balanced.

        The arms of one variant lie apart, so that the first fills the training cache for the rest.
        """
        axes = range(self.repeats), self.coders, self.access, self.arms, self.malfunctions
        terms = {name: self.terms(name) for name in ("", *self.conditions)}
        for repeat, coder, access, label, entry in product(*axes):
            arm, _, condition = label.partition(CONDITION)
            spec = TrialSpec(
                malfunction=entry.id,
                arm=arm,
                access=access,
                seed=trial_seed(self.seed, entry.id, repeat),
                sandbox=self.coders[coder],
                narrator=self.narrator,
                **terms[condition],
            )
            about = {**entry.model_dump(exclude={"id"}), "condition": condition}
            yield Job(
                coder=coder,
                spec=spec,
                repeat=repeat,
                limits=self.limits,
                sampling=self.sampling,
                **about,
            )

    def terms(self, name: str) -> dict:
        """The fields of a trial's spec that the condition of this name may change."""
        condition = self.conditions.get(name, Condition())
        try:
            budgets = Budgets.model_validate(self.budgets.model_dump() | condition.budgets)
        except ValidationError as error:
            problem = error.errors()[0]
            place = f"conditions.{name}.budgets.{problem['loc'][0]}"
            raise InputError(f"{place} is {problem['input']!r}. {problem['msg']}.") from None
        changes = condition.model_dump(exclude={"budgets"}, exclude_none=True)
        return {"budgets": budgets, "readme": self.readme, "images": self.images, **changes}


def trial_seed(study_seed: int, malfunction: str, repeat: int) -> int:
    """Shared by all arms, coders and access levels, and unmoved by what else a study holds."""
    return int(_digest(study_seed, malfunction, repeat), 16) % 2**31


def make_plan(settings: Settings) -> Plan:
    entries, access = _entries(settings)
    # People get figures unless told otherwise. Beside another coder, that would change its terms.
    only_people = settings.coder == [PEOPLE] and access == ["frozen"]
    plan = Plan(
        evalxrl=version("evalxrl"),
        malfunctions=entries,
        arms=_sorted_once(_arm(name, settings) for name in settings.arms),
        coders={name: _sandbox(name, settings, access) for name in _sorted_once(settings.coder)},
        access=access,
        repeats=settings.repeats,
        seed=settings.seed,
        budgets=settings.budgets.under(access[0]),
        limits=settings.limits,
        sampling=settings.sampling,
        readme=settings.readme,
        images=settings.images if "images" in settings.model_fields_set else only_people,
        narrator=settings.narrator,
        conditions=settings.conditions,
    )
    for name in plan.conditions:
        plan.terms(name)
    if plan.size > MAX_TRIALS:
        raise InputError(
            f"{plan.size:,} trials is past the limit of {MAX_TRIALS:,}. Lower repeats."
        )
    return plan


def _arm(label: str, settings: Settings) -> str:
    name, marked, condition = label.partition(CONDITION)
    if marked and condition not in settings.conditions:
        raise unknown("condition", condition, settings.conditions)
    arm = get_arm(name)
    if not settings.narrator and (narrated := [m.id for m in arm.methods if m.narrated]):
        raise InputError(
            f'The method {narrated[0]!r} needs a model. Set narrator = "PROVIDER:MODEL" in the '
            "study file, or give --narrator."
        )
    return f"{arm.id}{marked}{condition}"


def _entries(settings: Settings) -> tuple[list[Entry], list[Access]]:
    """With the access levels to run them at."""
    from evalxrl.worlds.catalogue import get_malfunction, suite

    chosen = suite(settings.suite) if settings.suite is not None else []
    if settings.malfunctions:
        chosen = [get_malfunction(name) for name in settings.malfunctions]
    if not chosen:
        raise InputError(f"The suite {settings.suite!r} has no malfunctions. Choose another.")
    entries = {m.id: Entry(id=m.id, family=m.family, version=str(m.version)) for m in chosen}
    offered, *others = {m.world.access for m in chosen}
    if others:
        raise InputError(
            "Frozen instances and other malfunctions need a study each. Split this one."
        )
    access = _sorted_once(
        settings.access or ["strict" if settings.suite in STRICT_SUITES else offered[0]]
    )
    for language in {isinstance(m.world, LanguageWorld) for m in chosen}:
        for label in settings.arms:
            require_fit(get_arm(label.partition(CONDITION)[0]).granted.values(), language)
        if language and "search" in settings.coder:
            raise InputError("The coder 'search' cannot repair a language model. Name a --coder.")
    if wrong := [level for level in access if level not in offered]:
        raise InputError(f"These malfunctions have access {' or '.join(offered)}, not {wrong[0]}.")
    return [entries[name] for name in sorted(entries)], access


def _sandbox(coder: str, settings: Settings, access: list[Access]) -> SandboxName:
    needed = (is_model(coder) or get_coder(coder).needs_sandbox) and access != ["frozen"]
    if settings.sandbox == "auto":
        return "bubblewrap" if needed else "process"
    if needed and settings.sandbox == "process":
        raise InputError(
            f"The coder {coder!r} runs code that is not ours, and sandbox 'process' isolates "
            "nothing. Use sandbox 'bubblewrap', 'docker' or 'auto'."
        )
    return settings.sandbox


def _sorted_once(names: Iterable[str]) -> list:
    return sorted(set(names))


def _digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()
