"""From `provider:model` to a verdict, through each real client."""

import json

import pytest

from evalxrl.coders.llm import NUDGE, TOO_LONG
from evalxrl.coders.registry import get_coder
from evalxrl.harness.records import TrialSpec
from evalxrl.harness.trial import Trial

pytestmark = pytest.mark.needs("bwrap")

REPAIR = r"""sed -i -E 's/("discount": )[0-9.]+/\10.99/' project/hyperparameters.py"""

every_client = pytest.mark.parametrize(
    "name",
    ["anthropic:claude-sonnet-4-6", "openai:m", "google:gemini-flash-latest", "compatible:m"],
)


@every_client
def test_a_trial_runs_through_the_client(provider, tmp_path, name):
    provider.calls("shell", command="echo $((6 * 7))-done")
    provider.calls("submit")
    trial = Trial.start(TrialSpec(malfunction="treasure-grid/myopia"), tmp_path)
    attempt = get_coder(name).repair(trial, 0)
    assert (attempt.stop, attempt.verdict.score, attempt.usage.tokens) == ("submitted", 0, 240)
    first, second = map(json.dumps, provider.requests)
    assert "42-done" in second
    # A method's parameters are free-form, and no client may close that object on its way out.
    assert '"additionalProperties": true' in first


@every_client
def test_half_a_character_in_a_call_is_survived(provider, tmp_path, name):
    provider.calls("shell", command="echo \ud83d")
    provider.calls("submit")
    trial = Trial.start(TrialSpec(malfunction="treasure-grid/myopia"), tmp_path)
    attempt = get_coder(name).repair(trial, 0)
    assert json.loads(attempt.model_dump_json())["stop"] == "submitted"
    assert [call.tool for call in trial.ledger()] == ["submit"]


@every_client
def test_figures_reach_the_model_only_if_the_trial_allows(provider, tmp_path, name):
    for images in (False, True):
        provider.calls("explain", method="highlights")
        provider.calls("submit")
        spec = TrialSpec(malfunction="treasure-grid/myopia", arm="highlights", images=images)
        attempt = get_coder(name).repair(Trial.start(spec, tmp_path), 0)
    png = "iVBORw0KGgo"
    assert [png in json.dumps(body) for body in provider.requests] == [False, False, False, True]
    without, with_images = provider.requests[1::2]
    for key in ("system", "systemInstruction", "instructions", "tools"):
        assert without.get(key) == with_images.get(key)
    assert json.dumps(without).count('"system"') == json.dumps(with_images).count('"system"')
    assert attempt.tokens_by_call == [120, 240]


def repair(name, root):
    trial = Trial.start(TrialSpec(malfunction="treasure-grid/myopia"), root)
    return get_coder(name).repair(trial, 0), [call.tool for call in trial.ledger()]


@every_client
def test_empty_replies_are_turns_and_the_trial_is_scored(provider, tmp_path, name):
    provider.calls("shell", command=REPAIR)
    provider.ends("length", used=(100, 16_000))
    provider.ends("empty", used=(100, 0))
    provider.ends("empty", used=(100, 2))
    attempt, _ = repair(name, tmp_path)
    assert (attempt.stop, attempt.verdict.score, len(provider.requests)) == ("idle", 1, 4)
    last = json.dumps(provider.requests[-1])
    assert TOO_LONG in last and NUDGE in last and "rs_1" not in last


@every_client
def test_a_refusal_ends_the_trial_with_a_score_and_its_call_is_not_run(provider, tmp_path, name):
    provider.calls("shell", command=REPAIR)
    provider.ends("refusal", ("shell", {"command": "rm -r project"}))
    attempt, tools = repair(name, tmp_path)
    assert (attempt.stop, attempt.verdict.score, tools) == ("refusal", 1, ["shell", "submit"])


def test_a_refusal_sent_as_an_error_is_scored_too(provider, tmp_path):
    provider.fails(400, "Your prompt was flagged.", code="invalid_prompt")
    attempt, _ = repair("openai:m", tmp_path)
    assert (attempt.stop, attempt.verdict.score, attempt.usage.tokens) == ("refusal", 0, 0)
    assert "flagged" in attempt.transcript[-1].text


def test_a_window_that_stays_full_ends_the_trial_with_a_score(provider, tmp_path):
    provider.calls("shell", command=f"{REPAIR}; seq 100")
    provider.fails(413)
    provider.fails(413)
    attempt, _ = repair("compatible:m", tmp_path)
    assert (attempt.stop, attempt.verdict.score, len(provider.requests)) == ("context", 1, 3)


def test_the_prompt_is_marked_for_caching(provider, tmp_path):
    provider.calls("submit")
    trial = Trial.start(TrialSpec(malfunction="treasure-grid/myopia"), tmp_path)
    get_coder("anthropic:claude-sonnet-4-6").repair(trial, 0)
    assert "cache_control" in json.dumps(provider.requests[0])


def test_a_model_repairs_a_frozen_agent(provider, tmp_path, frozen_case):
    name, arm = frozen_case
    trial = Trial.start(TrialSpec(malfunction=name, arm=arm, sandbox="process"), tmp_path)
    provider.calls("explain", method=arm)
    provider.calls("submit", repairs="mend everything")
    provider.calls("submit", repairs="".join(fault.line for fault in trial.variant().faults))
    attempt = get_coder("compatible:m").repair(trial, 0)
    offered = [tool["function"]["name"] for tool in provider.requests[0]["tools"]]
    assert (offered, attempt.verdict.score) == (["explain", "submit"], 1)
    shown = {"rows": "episode,step", "prompts": "two likeliest queues"}[arm]
    assert shown in json.dumps(provider.requests[-1]["messages"][2:])
