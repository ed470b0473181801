"""For methods on a language model: which tickets a call is about, and findings on their words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints

from evalxrl.core.errors import InputError, ParameterError, unknown
from evalxrl.core.explanation import TEXT_LIMIT, Explanation, Table
from evalxrl.core.formatting import counted
from evalxrl.core.language import WORD, Direction, LanguageSubject, States, contains, words_of
from evalxrl.core.method import Parameters

ONE_BY_ONE = 30
"""Up to this many tickets are shown singly. More are summed up by queue."""
LEAST_TICKETS = 3
"""With a word and without it, for a direction to be fitted to that word."""


def _listed(separator: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        parts = re.split(separator, value) if isinstance(value, str) else None
        return value if parts is None else [part for part in parts if part.strip()]

    return BeforeValidator(split)


Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w", max_length=200)]


class TicketAim(Parameters):
    tickets: Annotated[list[Line], _listed(r"[|\n]")] = Field(
        [], description="Your own, as a list or with | between them, in place of the inbox's."
    )
    containing: Annotated[list[Line], _listed(",")] = Field(
        [], description="Only tickets with all of these phrases, by commas."
    )
    routed: str = Field("", description="Only tickets that the model sends to this queue.")
    sample: int = Field(0, ge=0, description="Another number draws other tickets from the inbox.")


class LayerAim(TicketAim):
    layer: int | None = Field(None, ge=0, description="The layer to look at.")


@dataclass(frozen=True)
class Selection:
    texts: list[str]
    states: States
    scores: np.ndarray
    """`(ticket, queue)`."""

    @property
    def answers(self) -> np.ndarray:
        return self.scores.argmax(1)

    @property
    def contrasts(self) -> np.ndarray:
        """`(ticket, queue)`: the weights that give its answer's score less the others' mean."""
        queues = self.scores.shape[1]
        return (queues * np.eye(queues)[self.answers] - 1) / (queues - 1)

    @property
    def last_states(self) -> np.ndarray:
        """`(ticket, width)`: at the token where the answer is read."""
        return np.array([each[-1] for each in self.states])

    @property
    def token_states(self) -> np.ndarray:
        """`(token, width)`, without each ticket's first, which is an attention sink."""
        return np.concatenate([each[1:] for each in self.states])

    def word_presence(self) -> tuple[list[str], np.ndarray]:
        """The words that some tickets have and some lack, and `(word, ticket)`: which have them."""
        bags = [set(words_of(text)) for text in self.texts]
        words = sorted(set().union(*bags))
        present = np.array([[word in bag for bag in bags] for word in words], bool, ndmin=2)
        kept = np.minimum(present.sum(1), len(bags) - present.sum(1)) >= LEAST_TICKETS
        if not kept.any():
            raise InputError(f"No word is in {LEAST_TICKETS} of these tickets and out of as many.")
        return [word for word, keep in zip(words, kept, strict=True) if keep], present[kept]


def select(
    subject: LanguageSubject, aim: TicketAim, seed: int, layer: int, reserve: float = 0
) -> Selection:
    """As many tickets as the budget covers, with their states at `layer`. It keeps back enough to
    run each through `reserve` more blocks."""
    if aim.routed and aim.routed not in subject.queues:
        raise unknown("queue", aim.routed, subject.queues)
    drawn = np.random.default_rng([seed, aim.sample]).permutation(len(subject.inbox))
    texts = aim.tickets or [subject.inbox[row] for row in drawn]
    texts = [t for t in texts if all(contains(t, words_of(each)) for each in aim.containing)]
    kept_share = 1 / len(subject.queues) if aim.routed and not aim.tickets else 1
    most = subject.affordable(subject.layers + reserve * kept_share)
    if aim.tickets and len(texts) > most:
        raise ParameterError(f"The budget covers {most} tickets, not {len(texts)}. Send fewer.")
    if not most:
        raise ParameterError("The budget does not cover one ticket. Ask for less.")
    if not texts:
        raise InputError("No ticket has all of those phrases.")
    states = subject.states(texts[:most], layer)
    scores = subject.scores(states, layer)
    rows = [
        i for i, best in enumerate(scores.argmax(1)) if aim.routed in ("", subject.queues[best])
    ]
    if not (rows := rows[: subject.affordable(reserve) if reserve else None]):
        raise InputError(f"None of {counted(len(states), 'ticket')} went to {aim.routed}.")
    return Selection([texts[row] for row in rows], [states[row] for row in rows], scores[rows])


def word_tokens(subject: LanguageSubject, text: str) -> list[tuple[str, list[int]]]:
    """Each word as it is written, with the positions of its tokens."""
    spans = list(enumerate(subject.spans(text)))
    return [
        (word[0], [at for at, (a, b) in spans if a < word.end() and b > word.start()])
        for word in WORD.finditer(text)
    ]


def word_report(
    heading: str,
    queues: Sequence[str],
    chosen: Selection,
    effects: Sequence[Sequence[tuple[str, float]]],
) -> Explanation:
    """`effects` has, for each ticket, each word with what it adds to that ticket's answer."""
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for answer, words in zip(chosen.answers, effects, strict=True):
        for word, effect in words:
            found[queues[answer], word.lower()].append(effect)
    rows: list[list] = [[*key, float(np.mean(each)), len(each)] for key, each in found.items()]
    rows.sort(key=lambda row: -row[2])
    table = Table(title="Words", columns=["queue", "word", "effect", "tickets"], rows=rows)
    heading = f"{heading} {counted(len(chosen.texts), 'ticket')}."
    if len(chosen.texts) > ONE_BY_ONE:
        entries = [(queue, f"{word} {mean:+.1f} ({n})") for queue, word, mean, n in rows]
        heading += " By the queue that they went to: word, mean effect (tickets)."
        return Explanation(text=by_queue(heading, queues, entries)[0], tables=[table])
    lines = [f"{heading} Each with its queue and its words' effects, where those reach 0.5."]
    for answer, words in zip(chosen.answers, effects, strict=True):
        marked = [word + (f"[{x:+.1f}]" if abs(x) >= 0.5 else "") for word, x in words]
        lines.append(f"{queues[answer]}: {' '.join(marked)}")
    return Explanation(text="\n".join(lines), tables=[table])


def by_queue(
    heading: str, queues: Sequence[str], entries: Iterable[tuple[str, str]]
) -> tuple[str, int]:
    """A line for each queue, from pairs of a queue and an entry, best first. Also how many fit."""
    lines: dict[str, list[str]] = {queue: [] for queue in queues}
    room = TEXT_LIMIT - len(heading) - sum(len(queue) + 1 for queue in queues)
    for queue, entry in entries:
        if (room := room - len(entry) - 2) < 0:
            break
        lines[queue].append(entry)
    text = [heading, *(f"{queue}: {'; '.join(each)}" for queue, each in lines.items() if each)]
    return "\n".join(text), sum(map(len, lines.values()))


def direction_report(
    heading: str,
    queues: Sequence[str],
    rows: Sequence[tuple[Direction, str, Mapping[str, Any]]],
    entry: str,
) -> Explanation:
    """Each row is a direction, its queue, and the figures that fill the template `entry`. They come
    best first, and those that fit can be named in repairs."""
    entries = ((queue, f"{entry.format(**figures)} {each.name}") for each, queue, figures in rows)
    text, shown = by_queue(heading, queues, entries)
    table = Table(
        title="Directions",
        columns=["direction", "queue", *(rows[0][2] if rows else ())],
        rows=[[each.name, queue, *figures.values()] for each, queue, figures in rows[:shown]],
    )
    directions = {each.name: each.encode() for each, _, _ in rows[:shown]}
    return Explanation(text=text, tables=[table], directions=directions)
