"""A Hugging Face causal model with a low-rank adapter in its top blocks, as a `Model`.

This needs the `lm` extra. Tickets run in batches of one length, so nothing is ever padded.
"""

import hashlib
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import nnsight
import numpy as np
import peft
import torch
import transformers
from transformers.pytorch_utils import Conv1D

from evalxrl.core.errors import InputError
from evalxrl.core.language import Adapter, States

BEFORE, AFTER = "Ticket ", " ->"
"""The prompt round a ticket. Fine-tuning teaches the task, so it needs no instruction."""
RANK, BATCH = 16, 64
TUNED_SHARE = 0.1
"""Of the blocks. The states below them are computed once, and serve every adapter."""


def load(name: str, queues: Sequence[str], **options: Any) -> "Transformer":
    """By its name on the hub or its folder. The `options` are those of `from_pretrained`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    dtype = torch.float32 if device.type == "cpu" else "auto"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot load {name!r} as a causal language model. {cause:.400}") from None
    return Transformer(model.to(device), tokenizer, queues)


class Transformer:
    """The adapter at first changes nothing."""

    def __init__(self, model: Any, tokenizer: Any, queues: Sequence[str]) -> None:
        self.queues, self._tokenizer, self._model = queues, tokenizer, model
        self.layers = model.config.get_text_config().num_hidden_layers
        self.lowest_tuned = self.layers - math.ceil(TUNED_SHARE * self.layers)
        self.megabytes: int = model.get_memory_footprint() // 2**20
        self._ids = [tokenizer.encode(f" {queue}", add_special_tokens=False)[0] for queue in queues]
        if len(set(self._ids)) < len(queues):
            raise InputError("Two queues begin with the same token of this model. Rename one.")
        self._body = model.eval().requires_grad_(False).get_decoder()
        stack, self._norm = _stack_and_norm(self._body, self.layers)
        self._add_adapter(stack)
        self._hooked = nnsight.NNsight(self._body)
        self._blocks = self._hooked.get(stack)

    def _add_adapter(self, stack: str) -> None:
        tuned = tuple(f"{stack}.{block}." for block in range(self.lowest_tuned, self.layers))
        targets = [
            name
            for name, module in self._body.named_modules()
            if name.startswith(tuned) and isinstance(module, torch.nn.Linear | Conv1D)
        ]
        config = peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules=targets)
        # peft warns as it adjusts itself to GPT-2's transposed weights.
        with torch.random.fork_rng(), warnings.catch_warnings(action="ignore"):
            torch.manual_seed(0)
            peft.inject_adapter_in_model(config, self._body)
        self.parameters = {n: p for n, p in self._body.named_parameters() if p.requires_grad}
        for parameter in self.parameters.values():  # Half precision would lose small updates.
            parameter.data = parameter.data.float()

    @property
    def digest(self) -> str:
        """Of the queues' unembeddings. It changes if the model is replaced under its name."""
        rows = self._model.get_output_embeddings().weight[self._ids].bfloat16()
        return hashlib.sha256(_array(rows).tobytes()).hexdigest()[:32]

    @property
    def adapter(self) -> Adapter:
        return {name: _array(parameter).copy() for name, parameter in self.parameters.items()}

    @adapter.setter
    def adapter(self, arrays: Adapter) -> None:
        for name, parameter in self.parameters.items():
            parameter.data.copy_(torch.tensor(arrays[name]))

    def spans(self, ticket: str) -> list[tuple[int, int]]:
        encoded = self._tokenizer(BEFORE + ticket + AFTER, return_offsets_mapping=True)
        return [(a - len(BEFORE), b - len(BEFORE)) for a, b in encoded["offset_mapping"]]

    @torch.no_grad()
    def embed(self, tickets: Sequence[str]) -> States:
        def first_layer(ids: torch.Tensor, _: list[int]) -> torch.Tensor:
            with self._hooked.trace(input_ids=ids, use_cache=False) as tracer:
                states = self._blocks[0].input.save()
                tracer.stop()
            return states

        return self._batched(first_layer, [self._encode(ticket) for ticket in tickets])

    @torch.no_grad()
    def advance(self, states: States, start: int, stop: int) -> States:
        return self._batched(lambda batch, _: self._run(batch, start, stop), states)

    @torch.no_grad()
    def scores(self, states: States, start: int) -> np.ndarray:
        rows = self._batched(lambda batch, _: self.logits(batch, start), states)
        return np.reshape(rows, (len(states), len(self.queues)))

    def gradients(self, states: States, start: int, weights: np.ndarray) -> States:
        def gradient(batch: torch.Tensor, rows: list[int]) -> torch.Tensor:
            logits = self.logits(batch.requires_grad_(), start)
            return torch.autograd.grad(logits, batch, logits.new_tensor(weights[rows]))[0]

        return self._batched(gradient, states)

    @torch.no_grad()
    def read_out(self, states: np.ndarray) -> np.ndarray:
        return _array(self._unembed(self.tensor(states)))

    def logits(self, states: torch.Tensor, start: int) -> torch.Tensor:
        """From `(ticket, token, width)` at the layer `start` to `(ticket, queue)`."""
        return self._unembed(self._run(states, start, self.layers, last_token=True)[:, -1])

    @torch.no_grad()
    def require_faithful(self, ticket: str) -> None:
        """Refuse an architecture whose blocks pass on more than the residual stream."""
        own = self._model(self.tensor(self._encode(ticket)[None])).logits[0, -1, self._ids]
        states = self.advance(self.embed([ticket]), 0, self.lowest_tuned)
        # Some models scale or cap their logits, which changes no answer.
        if not np.corrcoef(_array(own), self.scores(states, self.lowest_tuned))[0, 1] > 0.99:
            raise InputError("This model cannot be resumed from its residual stream. Use another.")

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        dtype = self._model.dtype if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype, device=self._model.device)

    def _encode(self, ticket: str) -> np.ndarray:
        return np.array(self._tokenizer.encode(BEFORE + ticket + AFTER))

    def _run(
        self, states: torch.Tensor, start: int, stop: int, last_token: bool = False
    ) -> torch.Tensor:
        """With `last_token`, only that token's result is right."""
        if start == stop:
            return states
        blocks, ids = self._blocks, states.new_zeros(states.shape[:2], dtype=torch.long)
        end = blocks[stop] if stop < self.layers else self._hooked.get(self._norm)
        with self._hooked.trace(input_ids=ids, use_cache=False) as tracer:
            for skipped in range(start):
                blocks[skipped].skip(states)
            blocks[start].input = states
            if last_token and hasattr(blocks[-1], "mlp"):  # That is two thirds of a block's work.
                blocks[-1].mlp.input = blocks[-1].mlp.input[:, -1:]
            result = end.input.save()
            tracer.stop()
        return result

    def _unembed(self, states: torch.Tensor) -> torch.Tensor:
        """Only the rows of the queues' first tokens, not the whole vocabulary."""
        head, normalized = self._model.get_output_embeddings(), self._body.get_submodule(self._norm)
        bias = None if head.bias is None else head.bias[self._ids].float()
        weight = head.weight[self._ids].float()
        return torch.nn.functional.linear(normalized(states).float(), weight, bias)

    def _batched(
        self, work: Callable[[torch.Tensor, list[int]], torch.Tensor], tickets: States
    ) -> list[np.ndarray]:
        results: dict[int, np.ndarray] = {}
        for rows in batches(tickets, range(len(tickets)), BATCH):
            batch = self.tensor(np.stack([tickets[row] for row in rows]))
            results.update(zip(rows, _array(work(batch, rows)), strict=True))
        return [results[row] for row in range(len(tickets))]


def batches(tickets: States, rows: Sequence[int], size: int) -> Iterator[list[int]]:
    """The rows in turn, gathered into batches whose tickets have one length."""
    waiting: dict[int, list[int]] = defaultdict(list)
    for row in rows:
        waiting[length := len(tickets[row])].append(row)
        if len(waiting[length]) == size:
            yield waiting.pop(length)
    yield from waiting.values()


def _stack_and_norm(body: torch.nn.Module, layers: int) -> tuple[str, str]:
    """The names of the list of blocks and of the normalization after it."""
    children = dict(body.named_children())
    stacks = [
        n for n, m in children.items() if isinstance(m, torch.nn.ModuleList) and len(m) == layers
    ]
    norms = [name for name, module in children.items() if "Norm" in type(module).__name__]
    if not stacks or not norms:
        raise InputError("This model is not a list of blocks and a final norm. Use another.")
    return stacks[0], norms[-1]


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().float().cpu().numpy()
