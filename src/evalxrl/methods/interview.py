"""A narrator's interview of the simulator: it asks, and then answers in claims that cite."""

import json
from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError
from pydantic_ai.messages import (
    ModelRequestPart,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition

from evalxrl.core.errors import InputError
from evalxrl.core.explanation import Explanation, Table
from evalxrl.core.formatting import counted
from evalxrl.core.method import Ask, Method
from evalxrl.llm.conversation import Conversation, converse
from evalxrl.llm.errors import LimitReachedError
from evalxrl.llm.retries import Backoff
from evalxrl.llm.usage import Limits, Usage
from evalxrl.methods.shared.wording import fitted

ROUNDS = 6
SPARE_TURNS = 4
"""Beyond one for each query: for the answer, and for mending it."""
TOKENS, REPLY_TOKENS = 300_000, 4000
ANSWER = "answer"
EXCERPT = 320

PROMPT = """\
You explain the behaviour of a reinforcement-learning agent by questioning its simulator. The \
briefing below is Q0. You may make {rounds} more queries, numbered Q1, Q2 and so on. Use each \
result to choose the next query, and test the explanation that you doubt most. Then call \
`answer`. Say only what the results show, give their numbers, and cite for every claim the \
queries that support it. A claim without such a citation is thrown away."""


class Claim(BaseModel):
    text: str = Field(max_length=600, description="One or two plain sentences.")
    queries: list[int] = Field(description="The numbers of the queries that show it.")


class Answer(BaseModel):
    claims: list[Claim] = Field(min_length=1, max_length=6)


@dataclass(frozen=True)
class Query:
    call: str
    result: str
    ok: bool


class Interview:
    def __init__(self, method: Method, briefing: Explanation, ask: Ask, rounds: int) -> None:
        self._method, self._ask, self._rounds = method, ask, rounds
        self._log = [Query("briefing", briefing.text, True)]
        self._figures = list(briefing.figures)
        self._claims: list[Claim] = []
        self._answers = 0
        self._done = False

    def hold(self, model: Model) -> tuple[Explanation, Usage]:
        turns = self._rounds + SPARE_TURNS
        limits = Limits(turns=turns, tokens=TOKENS, reply_tokens=REPLY_TOKENS)
        with converse(model, self._tools(), limits, Backoff()) as conversation:
            self._talk(conversation)
        return self._explanation().within_limit(), conversation.usage

    def _tools(self) -> list[ToolDefinition]:
        forms: dict[str, type[BaseModel]] = {
            name: query.parameters for name, query in self._method.queries.items()
        }
        forms[ANSWER] = Answer
        return [
            ToolDefinition(
                name=name,
                description=form.__doc__ or "Give the final answer.",
                parameters_json_schema=form.model_json_schema(),
                strict=False,
            )
            for name, form in forms.items()
        ]

    def _talk(self, conversation: Conversation) -> None:
        prompt = SystemPromptPart(PROMPT.format(rounds=self._rounds))
        parts: list[ModelRequestPart] = [prompt, UserPromptPart(self._log[0].result)]
        while not self._done:
            try:
                calls = conversation.ask(parts).tool_calls
            except LimitReachedError:
                return
            parts = [ToolReturnPart(c.tool_name, self._reply(c), c.tool_call_id) for c in calls]
            parts = parts or [UserPromptPart(f"Make a query, or call `{ANSWER}`.")]

    def _reply(self, call: ToolCallPart) -> str:
        try:
            values = json.loads(call.args_as_json_str())
        except ValueError:
            values = None
        if not isinstance(values, dict):
            return "Not run: the arguments must be a JSON object."
        if call.tool_name == ANSWER:
            return self._accept(values)
        if call.tool_name not in self._method.queries:
            return f"There is no such tool. Use {', '.join(self._method.queries)} or {ANSWER}."
        if len(self._log) > self._rounds:
            return f"No queries are left. Call `{ANSWER}`."
        asked = f"{call.tool_name}({', '.join(f'{k}={v}' for k, v in values.items())})"
        try:
            result = self._ask(call.tool_name, values)
        except InputError as error:
            self._log.append(Query(asked, f"Failed: {error}", False))
        else:
            self._log.append(Query(asked, result.text, True))
            self._figures += result.figures
        return f"Q{len(self._log) - 1}: {self._log[-1].result}"

    def _accept(self, values: dict) -> str:
        try:
            self._claims = Answer.model_validate(values).claims
        except ValidationError as error:
            return "; ".join(f"{e['loc']}: {e['msg']}" for e in error.errors())
        self._answers += 1
        self._done = all(map(self._is_supported, self._claims)) or self._answers > 1
        if self._done:
            return "Done."
        usable = [number for number, query in enumerate(self._log) if query.ok]
        return f"Every claim must cite one or more of the queries {usable}, and no other."

    def _is_supported(self, claim: Claim) -> bool:
        numbers = claim.queries
        return bool(numbers) and all(0 <= n < len(self._log) and self._log[n].ok for n in numbers)

    def _explanation(self) -> Explanation:
        kept = list(filter(self._is_supported, self._claims))
        lines = [
            f"- {_one_line(claim.text)} [{', '.join(f'Q{n}' for n in sorted(set(claim.queries)))}]"
            for claim in kept
        ] or ["It gave no answer that cites a query."]
        if dropped := len(self._claims) - len(kept):
            lines.append(f"Left out: {counted(dropped, 'claim')} that cited no query in the log.")
        head = (
            "A language model questioned the simulator. The claims are its words, and may misread "
            "the queries, whose results are measured."
        )
        told = [f"Q{n} {q.call:.120}: {_excerpt(q.result)}" for n, q in enumerate(self._log)]
        rows: list[list] = [[n, query.call, query.result] for n, query in enumerate(self._log)]
        return Explanation(
            text=fitted([head, "\n".join(lines)], told, "result"),
            tables=[Table(title="Queries", columns=["number", "query", "result"], rows=rows)],
            figures=self._figures,
        )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _excerpt(text: str) -> str:
    line = _one_line(text)
    return line if len(line) <= EXCERPT else f"{line[:EXCERPT].rsplit(' ', 1)[0]} …"
