"""A study's bill: a journal that every worker consults before each request to a model."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from filelock import FileLock
from pydantic import PositiveFloat, PositiveInt

from evalxrl.core.errors import InputError
from evalxrl.harness.records import Record
from evalxrl.llm.host import Answer
from evalxrl.llm.usage import Usage


class Caps(Record):
    """On a whole study, over all its runs. They change no score, so a resume may raise them."""

    tokens: PositiveInt | None = None
    dollars: PositiveFloat | None = None

    def passed_by(self, tokens: int, dollars: float) -> Answer | None:
        if self.tokens is not None and tokens > self.tokens:
            return "tokens"
        return "dollars" if self.dollars is not None and dollars > self.dollars else None


@dataclass
class Totals:
    """The journal as far as it has been read. A ticket's second line replaces its first."""

    position: int = 0
    tokens: int = 0
    dollars: float = 0.0
    charges: dict[str, tuple[int, float]] = field(default_factory=dict)
    reserved: dict[str, float] = field(default_factory=dict)
    """By ticket, when its request times out."""

    def enter(self, ticket: str, tokens: int, dollars: float, until: float | None) -> None:
        earlier, self.charges[ticket] = self.charges.get(ticket, (0, 0.0)), (tokens, dollars)
        self.reserved.pop(ticket, None)
        self.tokens += tokens - earlier[0]
        self.dollars += dollars - earlier[1]
        if until is not None:
            self.reserved[ticket] = until

    def in_flight(self) -> tuple[int, float]:
        live = [self.charges[each] for each, until in self.reserved.items() if until > time.time()]
        return sum(entry[0] for entry in live), sum(entry[1] for entry in live)


class Journal:
    """An `Account` for all threads and processes that can see `path`. Lines are only appended."""

    def __init__(self, path: Path, caps: Caps) -> None:
        self._path, self._caps = path.resolve(), caps
        self._totals, self._turn = Totals(), Lock()
        self._lock = FileLock(self._path.with_name(".spending.lock"))

    def __reduce__(self) -> tuple:
        return Journal, (self._path, self._caps)

    def reserve(self, ticket: str, most: Usage, seconds: float) -> Answer:
        with self._turn, self._lock:
            totals = self._read()
            tokens, dollars = totals.tokens + most.tokens, totals.dollars + (most.dollars or 0)
            if self._caps.passed_by(tokens, dollars):
                pending = totals.in_flight()
                return self._caps.passed_by(tokens - pending[0], dollars - pending[1]) or "wait"
            self._append(ticket, most.tokens, most.dollars or 0, time.time() + seconds)
            return "granted"

    def settle(self, ticket: str, used: Usage) -> None:
        with self._turn, self._lock:
            self._append(ticket, used.tokens, used.dollars or 0, None)

    def write_off(self) -> None:
        """When a run begins. What a killed run had reserved may have been billed, so it counts."""
        with self._turn, self._lock:
            totals = self._read()
            for ticket in list(totals.reserved):
                self._append(ticket, *totals.charges[ticket], None)

    def total(self) -> tuple[int, float]:
        """Tokens and dollars, with requests whose answer never came counted at their most."""
        with self._turn:
            totals = self._read()
            return totals.tokens, max(totals.dollars, 0.0)

    def charges(self) -> dict[str, tuple[int, float]]:
        """The same, by ticket."""
        with self._turn:
            return dict(self._read().charges)

    def _read(self) -> Totals:
        """Without a last line that a kill or a full disk left unfinished."""
        totals = self._totals
        if self._path.exists():
            with self._path.open("rb") as file:
                file.seek(totals.position)
                for line in file.read().split(b"\n")[:-1]:
                    try:
                        totals.enter(**json.loads(line))
                    except (ValueError, TypeError):
                        raise InputError(f"{self._path} is damaged. Restore it.") from None
                    totals.position += len(line) + 1
        return totals

    def _append(self, ticket: str, tokens: int, dollars: float, until: float | None) -> None:
        line = json.dumps({"ticket": ticket, "tokens": tokens, "dollars": dollars, "until": until})
        try:
            with self._path.open("ab") as file:
                file.truncate(self._read().position)
                file.write(line.encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from error
