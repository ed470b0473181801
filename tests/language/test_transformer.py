"""Stopping and resuming a model gives what `transformers` itself computes, with no download."""

import numpy as np
import pytest

from evalxrl.core.errors import InputError

QUEUES = ["billing", "legal"]
TICKETS = ["fee fee Ann", "patent", "Ann patent fee", "patent Ann"]
SIZES = {"vocab_size": 8, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}


def tiny(architecture, queues=QUEUES):
    pytest.importorskip("nnsight", reason="needs the lm extra")
    import tokenizers
    import torch
    import transformers

    from evalxrl.adapters.language import Transformer

    words = ["?", "Ticket", "->", "fee", "patent", "Ann", *QUEUES]
    raw = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: i for i, w in enumerate(words)}, "?")
    )
    raw.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=raw)
    more = {"intermediate_size": 16, "num_key_value_heads": 2, "initializer_range": 0.3}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **SIZES, **more)
    own = transformers.AutoModelForCausalLM.from_config(config)
    model, rng = Transformer(own, tokenizer, queues), np.random.default_rng(0)
    model.adapter = {name: rng.normal(0, 0.1, a.shape) for name, a in model.adapter.items()}
    return model, own, tokenizer


@pytest.mark.parametrize(
    "architecture",
    [
        *("gpt2", "llama"),
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ("qwen3", "gemma3_text", "gpt_neox", "mistral", "opt", "phi")
        ),
    ],
)
def test_every_layer_gives_the_models_own_logits_and_gradients(architecture):
    model, own, tokenizer = tiny(architecture)
    model.require_faithful(TICKETS[0])
    weights, logits, gradients = np.array([[1.0, -2.0]] * len(TICKETS)), [], []
    own.enable_input_require_grads()
    for ticket in TICKETS:
        ids = tokenizer(f"Ticket {ticket} ->", return_tensors="pt")["input_ids"]
        output = own(ids, output_hidden_states=True)
        output.hidden_states[1].retain_grad()
        (output.logits[0, -1, -2] - 2 * output.logits[0, -1, -1]).backward()
        logits.append(output.logits[0, -1, -2:].detach().numpy())
        gradients.append(output.hidden_states[1].grad[0].numpy())
    embedded = model.embed(TICKETS)
    for layer in range(4):
        states = model.advance(embedded, 0, layer)
        np.testing.assert_allclose(model.scores(states, layer), logits, atol=1e-4)
    np.testing.assert_allclose(model.read_out(states[0])[-1], logits[0], atol=1e-4)
    found = model.gradients(model.advance(embedded, 0, 1), 1, weights)
    np.testing.assert_allclose(np.concatenate(found), np.concatenate(gradients), atol=1e-4)
    assert model.spans("fee Ann")[1:3] == [(0, 3), (4, 7)]


def test_tuning_reaches_its_targets_and_leaves_the_lower_blocks():
    model, *_ = tiny("llama")
    from evalxrl.worlds.language.tuning import tune

    states = model.advance(model.embed(TICKETS), 0, model.lowest_tuned)
    targets = np.array([[1.0, 0], [0, 1], [0, 1], [1, 0]])
    tune(model, states, targets, np.zeros(4), 1500, np.random.default_rng(0))
    scores = model.scores(model.embed(TICKETS), 0)
    np.testing.assert_allclose(np.diff(scores), np.diff(targets), atol=0.2)
    np.testing.assert_allclose(model.scores(states, model.lowest_tuned), scores, atol=1e-4)


def test_queues_that_share_a_token_are_refused():
    with pytest.raises(InputError, match="same token"):
        tiny("gpt2", ["unknown", "unheard"])
