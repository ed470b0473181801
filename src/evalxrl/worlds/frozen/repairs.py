"""The repair language. A list of repairs is data: it is parsed, and never executed."""

import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from evalxrl.core.errors import InputError, unknown
from evalxrl.core.spaces import Actions, DiscreteActions
from evalxrl.core.world import MalformedError

MAX_CHARACTERS, MAX_COMPARISONS = 20_000, 3
MAX_FACTOR, MAX_NUMBER = 10.0, 1e12
FORMS = {
    "mask": "mask ACTION FEATURE",
    "scale": "scale ACTION FEATURE FACTOR",
    "offset": "offset ACTION DELTA",
    "override": "override ACTION when CONDITION",
}
SPELLINGS = str.maketrans({"−": "-", "≥": ">=", "≤": "<=", "`": "", "\ufeff": ""})
MIRRORED = str.maketrans("<>", "><")
BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")


class Comparison(NamedTuple):
    feature: int
    operator: str
    """One of `<`, `<=`, `>`, `>=` and `==`."""
    threshold: float


@dataclass(frozen=True)
class Scale:
    """One action is computed with a feature's distance from its mean multiplied. 0 is a mask."""

    action: int
    feature: int
    factor: float


@dataclass(frozen=True)
class Offset:
    action: int
    choice: int
    """0 for a continuous action."""
    delta: float


@dataclass(frozen=True)
class Override:
    action: int
    condition: tuple[Comparison, ...]


Repair = Scale | Offset | Override
QUOTA_NAMES = {Scale: "`mask` and `scale`", Offset: "`offset`", Override: "`override`"}
Quotas = Mapping[type, int]
R = TypeVar("R")


def target(repair: Repair) -> tuple:
    """Two repairs with one target contradict or repeat each other."""
    if isinstance(repair, Override):
        return Override, repair.action, frozenset(repair.condition)
    part = repair.feature if isinstance(repair, Scale) else repair.choice
    return type(repair), repair.action, part


class RepairList(ABC, Generic[R]):
    """How every kind of frozen world reads and writes its repairs."""

    quota_names: ClassVar[Mapping[type, str]]

    def read(self, text: str, quotas: Quotas | None = None) -> list[R]:
        """One repair a line. Letter case, bullets, code fences and `#` comments do not matter."""
        if len(text) > MAX_CHARACTERS:
            raise MalformedError(
                f"The repairs have over {MAX_CHARACTERS:,} characters. Send fewer."
            )
        repairs: dict[tuple, R] = {}
        for number, written in enumerate(text.splitlines(), 1):
            line = BULLET.sub("", written.partition("#")[0].translate(SPELLINGS).strip())
            if not line or written.lstrip("\ufeff \t").startswith("```"):
                continue
            try:
                repair = self._repair(line)
                if repairs.setdefault(self.target(repair), repair) != repair:
                    raise InputError("An earlier line gives the same thing another value.")
            except InputError as error:
                raise MalformedError(f"Line {number}, {line!r:.120}: {error}") from None
        for kind, count in Counter(map(self.quota, repairs.values())).items():
            if quotas is not None and count > quotas[kind]:
                lines, limit = f"{count} {self.quota_names[kind]} lines", quotas[kind]
                raise MalformedError(f"There are {lines}, and at most {limit} are allowed.")
        return list(repairs.values())

    def write(self, repairs: Iterable[R]) -> str:
        return "".join(f"{self._line(repair)}\n" for repair in repairs)

    def quota(self, repair: R) -> type:
        """Which one it counts against."""
        return type(repair)

    @abstractmethod
    def target(self, repair: R) -> tuple:
        """Two repairs with one target contradict or repeat each other."""

    @abstractmethod
    def _repair(self, line: str) -> R: ...

    @abstractmethod
    def _line(self, repair: R) -> str: ...


@dataclass(frozen=True)
class Language(RepairList[Repair]):
    """For the features and actions of one world."""

    features: Sequence[str]
    actions: Actions
    quota_names = QUOTA_NAMES

    def target(self, repair: Repair) -> tuple:
        return target(repair)

    def condition(self, comparisons: Iterable[Comparison]) -> str:
        return " and ".join(f"{self.features[f]} {op} {x:.12g}" for f, op, x in comparisons)

    def output(self, action: int, choice: int) -> str:
        """`ACTION`, or for a discrete one `ACTION=CHOICE`."""
        name = self.actions.names[action]
        if isinstance(self.actions, DiscreteActions):
            return f"{name}={self.actions.labels[action][choice]}"
        return name

    def _line(self, repair: Repair) -> str:
        action = self.actions.names[repair.action]
        match repair:
            case Scale(_, feature, 0):
                return f"mask {action} {self.features[feature]}"
            case Scale(_, feature, factor):
                return f"scale {action} {self.features[feature]} {factor:.12g}"
            case Offset(_, choice, delta):
                return f"offset {self.output(repair.action, choice)} {delta:+.12g}"
        assert isinstance(repair, Override)
        return f"override {action} when {self.condition(repair.condition)}"

    def _repair(self, line: str) -> Repair:
        verb, *words = line.split()
        match verb.lower(), words:
            case "mask", [action, feature]:
                return Scale(self._action(action), self._feature(feature), 0.0)
            case "scale", [action, feature, factor]:
                size = read_number(factor, MAX_FACTOR)
                return Scale(self._action(action), self._feature(feature), size)
            case "offset", [_, *_, delta]:
                return Offset(*self._output(" ".join(words[:-1])), read_number(delta))
            case "override", [action, when, _, *_] if when.lower() == "when":
                return Override(self._action(action), self._condition(" ".join(words[2:])))
        if verb.lower() in FORMS:
            raise InputError(f"Write it as: {FORMS[verb.lower()]}")
        raise unknown("repair", verb, FORMS)

    def _output(self, text: str) -> tuple[int, int]:
        name, equals, choice = (part.strip() for part in text.partition("="))
        action = self._action(name)
        if not isinstance(self.actions, DiscreteActions):
            if equals:
                raise InputError(f"{name} is continuous. Write it as: {FORMS['offset']}")
            return action, 0
        labels = self.actions.labels[action]
        if not equals:
            raise InputError(f"{name} is discrete. Write it as: offset {name}={labels[0]} DELTA")
        if choice not in labels and choice in map(str, range(len(labels))):
            return action, int(choice)
        return action, index_of("choice", choice.strip("'\""), labels)

    def _condition(self, text: str) -> tuple[Comparison, ...]:
        comparisons: list[Comparison] = []
        for clause in re.split(r"\s+and\s+", text, flags=re.I):
            parts = [part.strip() for part in re.split(r"(<=|>=|==|<|>|=)", clause)]
            if len(parts) < 3 or " " in "".join(parts):
                raise InputError("Write a condition as FEATURE < NUMBER, with `and` between parts.")
            for left, operator, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
                if re.match(r"[-+.\d]", left):
                    left, operator, right = right, operator.translate(MIRRORED), left
                operator = "==" if operator == "=" else operator
                comparisons.append(Comparison(self._feature(left), operator, read_number(right)))
        if len(comparisons) > MAX_COMPARISONS:
            raise InputError(f"A condition may have at most {MAX_COMPARISONS} comparisons.")
        return tuple(comparisons)

    def _action(self, name: str) -> int:
        if "=" in name:
            raise InputError("Only `offset` names a choice. Give the action alone.")
        return index_of("action", name, self.actions.names)

    def _feature(self, name: str) -> int:
        return index_of("feature", name, self.features)


def index_of(kind: str, name: str, names: Sequence[str]) -> int:
    if name in names:
        return names.index(name)
    if len(alike := [i for i, each in enumerate(names) if each.lower() == name.lower()]) == 1:
        return alike[0]
    raise unknown(kind, name[:80], names)


def read_number(text: str, limit: float = MAX_NUMBER) -> float:
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{text!r:.40} is not a number. Write one like -0.25.") from None
    if not math.isfinite(value) or abs(value) > limit:
        raise InputError(f"{text!r:.40} must be a number from {-limit:g} to {limit:g}.")
    return value
