"""The LLM coder: ask the model, run the tools it calls, and repeat until it submits."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Self

from pydantic_ai.messages import (
    BinaryContent,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition

from evalxrl.coders.base import Attempt, Message
from evalxrl.coders.tools import Toolbox, shown
from evalxrl.core.errors import InputError
from evalxrl.llm.conversation import Conversation, converse
from evalxrl.llm.errors import LimitReachedError
from evalxrl.llm.meter import require_price
from evalxrl.llm.providers import listing, open_model, sampling_settings
from evalxrl.llm.replies import REFUSED
from evalxrl.llm.retries import Backoff
from evalxrl.llm.sampling import Sampling
from evalxrl.llm.secrets import redact
from evalxrl.llm.usage import Limits

if TYPE_CHECKING:
    from evalxrl.harness.trial import Trial

SYSTEM_PROMPT = (
    "You are an engineer repairing a reinforcement-learning project. Nobody is there to answer "
    "questions: work through the tools, and call `submit` when you are done. If you run out of "
    "turns or tokens first, the last source that trained is submitted for you."
)
FROZEN_PROMPT = (
    "You are an engineer repairing a trained agent. Nobody is there to answer "
    "questions: work through the tools, and call `submit` with your repairs. If you run out of "
    "turns or tokens first, you score 0."
)
NUDGE = "That reply called no tool. Carry on with a tool call, or call `submit` if you are done."
TOO_LONG = "That reply reached its length limit before it called a tool. Be briefer, and call one."
CUT_OFF = "Not run: your reply reached its length limit, so this call may be incomplete."
IDLE_REPLIES = 3  # In a row, before a model that calls no tool is taken to have stopped.


@dataclass(frozen=True)
class LlmCoder:
    """`model` makes a client for each trial, because a client belongs to one event loop."""

    id: str
    model: Callable[[], Model]
    limits: Limits = field(default_factory=Limits)
    backoff: Backoff = field(default_factory=Backoff)
    sampling: Sampling = field(default_factory=Sampling)
    needs_sandbox = True

    @classmethod
    def connect(cls, name: str, limits: Limits, sampling: Sampling) -> Self:
        """For `provider:model`. A missing key, or a cap that cannot be kept, is refused now."""
        require_price(model := open_model(name), limits.dollars)
        sampling_settings(model, sampling)
        return cls(name, partial(open_model, name), limits, sampling=sampling)

    @staticmethod
    def check(name: str, limits: Limits) -> None:
        """What can be refused without a key."""
        require_price(listing(name), limits.dollars)

    def repair(self, trial: "Trial", seed: int) -> Attempt:
        """The seed is not passed on: providers do not promise to repeat a reply."""
        if trial.spec.sandbox == "process" and trial.spec.access != "frozen":
            raise InputError(
                f"The coder {self.id!r} runs a model's commands, so it needs a sandbox. "
                "`evalxrl doctor` says how to get one."
            )
        toolbox = Toolbox(trial)
        tokens: list[int] = []
        # Strict schemas cannot express a method's free-form parameters.
        tools = [
            ToolDefinition(
                name=t.name,
                description=t.description,
                parameters_json_schema=t.schema,
                strict=False,
            )
            for t in toolbox.tools.values()
        ]
        with converse(
            self.model(), tools, self.limits, self.backoff, self.sampling
        ) as conversation:
            try:
                stop = _work(conversation, toolbox, trial, tokens)
            except LimitReachedError as error:
                stop = error.limit
                self._require_a_start(conversation, stop)
        return Attempt(
            verdict=toolbox.verdict or trial.expire(),
            transcript=[Message(**redact(m.model_dump())) for m in toolbox.transcript],
            usage=conversation.usage,
            stop=stop,
            tokens_by_call=tokens,
            served_by=conversation.served_by,
            sampling=self.sampling,
        )

    def _require_a_start(self, conversation: Conversation, limit: str) -> None:
        """A model that was never asked must not be given a zero."""
        if not conversation.usage.requests:
            raise InputError(
                f"The cap of {getattr(self.limits, limit):g} {limit} for a trial is too low for "
                "even the first request. Raise it."
            )


def _work(conversation: Conversation, toolbox: Toolbox, trial: "Trial", tokens: list[int]) -> str:
    """Loop until the model submits, refuses or falls silent; say which. Fills `tokens` by call."""
    transcript, task = toolbox.transcript, trial.task()
    system = FROZEN_PROMPT if trial.spec.access == "frozen" else SYSTEM_PROMPT
    transcript += [Message(role="system", text=system), Message(role="user", text=task)]
    parts: list[ModelRequestPart] = [SystemPromptPart(system), UserPromptPart(task)]
    idle = 0
    while True:
        reply = conversation.ask(parts)
        if reply.thinking:
            transcript.append(Message(role="thinking", text=reply.thinking))
        if reply.text:
            transcript.append(Message(role="coder", text=reply.text))
        if reply.finish_reason == REFUSED:  # The same conversation would be refused again.
            return "refusal"
        parts = [_answer(toolbox, call, reply) for call in reply.tool_calls if not toolbox.verdict]
        tokens += [conversation.usage.tokens] * (len(trial.ledger()) - len(tokens))
        if toolbox.verdict:
            return "submitted"
        idle = 0 if parts else idle + 1
        if idle == IDLE_REPLIES:
            return "idle"
        if not parts:
            nudge = TOO_LONG if reply.finish_reason == "length" else NUDGE
            transcript.append(Message(role="user", text=nudge))
            parts = [UserPromptPart(nudge)]


def _answer(toolbox: Toolbox, call: ToolCallPart, reply: ModelResponse) -> ToolReturnPart:
    if reply.finish_reason == "length" and call is reply.tool_calls[-1]:
        result = toolbox.refuse(call.tool_name, call.args, CUT_OFF)
    else:
        result = toolbox.call(call.tool_name, call.args)
    images = [BinaryContent(base64.b64decode(png), media_type="image/png") for png in result.images]
    content = [shown(result), *images] if images else shown(result)
    return ToolReturnPart(call.tool_name, content, call.tool_call_id)
