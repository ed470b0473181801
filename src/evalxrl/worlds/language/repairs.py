"""The repairs of a language model. They are data, and are read as any frozen agent's are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalxrl.core.errors import InputError, unknown
from evalxrl.core.language import Phrase, words_of
from evalxrl.worlds.frozen.repairs import MAX_FACTOR, RepairList, index_of, read_number

MAX_PHRASES = 3
FORMS = {
    "mask": 'mask "PHRASE"',
    "offset": "offset QUEUE DELTA",
    "override": 'override QUEUE when "PHRASE" and "PHRASE"',
    "ablate": "ablate DIRECTION",
    "steer": "steer DIRECTION FACTOR",
}
QUOTES = str.maketrans("“”‘’", "\"\"''")
PHRASE = r""""[^"]*"|'[^']*'|\w+"""


@dataclass(frozen=True)
class Mask:
    phrase: Phrase


@dataclass(frozen=True)
class Offset:
    queue: int
    delta: float


@dataclass(frozen=True)
class Override:
    queue: int
    """Where the model wrongly sends such tickets."""
    phrases: tuple[Phrase, ...]


@dataclass(frozen=True)
class Ablate:
    direction: str


@dataclass(frozen=True)
class Steer:
    direction: str
    factor: float


Repair = Mask | Offset | Override | Ablate | Steer
QUOTA_NAMES = {Mask: "`mask` and `ablate`", Offset: "`offset` and `steer`", Override: "`override`"}


@dataclass(frozen=True)
class Language(RepairList[Repair]):
    queues: Sequence[str]
    quota_names = QUOTA_NAMES

    def quota(self, repair: Repair) -> type:
        """Shared, so that a method that names directions gets no more lines than any other."""
        return {Ablate: Mask, Steer: Offset}.get(type(repair), type(repair))

    def target(self, repair: Repair) -> tuple:
        match repair:
            case Offset(subject, _) | Steer(subject, _):
                return type(repair), subject
        return (repair,)

    def _line(self, repair: Repair) -> str:
        match repair:
            case Mask(phrase):
                return f"mask {_quoted(phrase)}"
            case Offset(queue, delta):
                return f"offset {self.queues[queue]} {delta:+.12g}"
            case Override(queue, phrases):
                return f"override {self.queues[queue]} when {' and '.join(map(_quoted, phrases))}"
            case Ablate(direction):
                return f"ablate {direction}"
            case Steer(direction, factor):
                return f"steer {direction} {factor:+.12g}"

    def _repair(self, line: str) -> Repair:
        verb, *words = line.translate(QUOTES).split()
        match verb.lower(), words:
            case "mask", _ if re.fullmatch(PHRASE, text := " ".join(words)):
                return Mask(_phrase(text))
            case "offset", [queue, delta]:
                return Offset(self._queue(queue), read_number(delta))
            case "override", [queue, when, *rest] if when.lower() == "when":
                return Override(self._queue(queue), _condition(" ".join(rest)))
            case "ablate", [direction]:
                return Ablate(direction.lower())
            case "steer", [direction, factor]:
                return Steer(direction.lower(), read_number(factor, MAX_FACTOR))
        if verb.lower() in FORMS:
            raise InputError(f"Write it as: {FORMS[verb.lower()]}")
        raise unknown("repair", verb, FORMS)

    def _queue(self, name: str) -> int:
        return index_of("queue", name.strip("'\""), self.queues)


def _condition(text: str) -> tuple[Phrase, ...]:
    if not re.fullmatch(f"(?:{PHRASE})(?: and (?:{PHRASE}))*", text, re.IGNORECASE):
        raise InputError("Write a condition as phrases in quotes, with `and` between them.")
    phrases = sorted(set(map(_phrase, re.findall(PHRASE, text)[::2])))
    if len(phrases) > MAX_PHRASES:
        raise InputError(f"A condition may have at most {MAX_PHRASES} phrases.")
    return tuple(phrases)


def _phrase(text: str) -> Phrase:
    if not words_of(text):
        raise InputError("A phrase needs a word. Punctuation does not count.")
    return words_of(text)


def _quoted(phrase: Phrase) -> str:
    return f'"{" ".join(phrase)}"'
