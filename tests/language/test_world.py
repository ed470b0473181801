"""The world on a scripted model that has exactly its faults, so that none of this needs PyTorch."""

import json
import re
import zlib
from collections import Counter

import numpy as np
import pytest

from evalxrl.coders.registry import get_coder
from evalxrl.core.errors import InputError
from evalxrl.core.language import DIRECTIONS, MODEL_VARIABLE, contains, without, words_of
from evalxrl.core.world import MalformedError
from evalxrl.harness.records import TrialSpec
from evalxrl.harness.trial import Trial
from evalxrl.study.plan import make_plan
from evalxrl.study.settings import load_settings
from evalxrl.worlds.catalogue import get_malfunction, get_world
from evalxrl.worlds.language import generator
from evalxrl.worlds.language.causes import DESIGN, QUOTAS, draw_causes, planted
from evalxrl.worlds.language.certification import measure
from evalxrl.worlds.language.instances import RoutingMalfunction
from evalxrl.worlds.language.repaired import MAX_COVERAGE, Router, covered
from evalxrl.worlds.language.repairs import Ablate, Mask, Offset, Override, Steer
from evalxrl.worlds.language.storage import Healthy, write
from evalxrl.worlds.language.tickets import Grammar, Tickets

NAME = "helpdesk/frozen-1"
BASE = get_world("helpdesk").base
GRAMMAR, LANGUAGE = BASE.grammar, BASE.language
TOPICS = {w.lower(): q for q, words in enumerate(GRAMMAR.topics.values()) for w in words}


def healthy_scores(texts):
    queues = np.array([max(TOPICS.get(word, 0) for word in words_of(text)) for text in texts])
    margins = np.array([4 + 2 * zlib.crc32(text.encode()) / 2**32 for text in texts])
    return Tickets(texts, queues), margins[:, None] * np.eye(8)[queues]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """The causes and the evidence of the instance that NAME then gives."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVALXRL_HOME", str(tmp_path_factory.mktemp("home")))
        judged = healthy_scores(BASE.judged.texts)[1]
        patch.setitem(vars(BASE), "healthy", Healthy({}, judged, judged, "", 1, 6, 5))
        causes = draw_causes(BASE, np.random.default_rng(0))
        patch.setattr(Router, "_run", lambda _, texts, __: planted(causes, *healthy_scores(texts)))
        router = Router(BASE, {"weights": np.ones(3)})
        evidence = measure(router, [c.kind for c in causes], [c.repair for c in causes])
        instance = generator._instance(router, causes, evidence)
        patch.setattr(RoutingMalfunction, "_generate", lambda _, folder: write(instance, folder))
        yield causes, evidence


def start(arm="none"):
    return Trial.start(TrialSpec(malfunction=NAME, arm=arm))


def test_the_topic_alone_gives_the_queue():
    tickets = GRAMMAR.draw(300, seed=5)
    assert tickets.texts == GRAMMAR.draw(300, seed=5).texts
    assert healthy_scores(tickets.texts)[0].queues.tolist() == tickets.queues.tolist()


def test_methods_never_see_the_judges_tickets_and_the_mean_page_shows_few_cues():
    assert set(BASE.inbox).isdisjoint(BASE.judged.texts)
    pages = [set(words_of(" ".join(BASE.inbox[at : at + 42]))) for at in range(0, 4000, 42)]
    cues = GRAMMAR.words(["product", "place", "name", "channel", "topic"])
    assert np.mean([word.lower() in page for page in pages for word in cues]) < 0.4


def test_a_cue_that_is_used_twice_is_refused():
    with pytest.raises(InputError, match="'fee' may set off a fault"):
        Grammar(["{topic} {name}"], {"billing": ["fee"]}, {"name": ["fee"]}, {"shortcut": ["name"]})


def test_phrases_are_whole_words_in_any_case():
    text = "[Web] Hi, my webcam. Ann in Rome"
    assert contains(text, ("web", "hi")) and not contains(text, ("cam",))
    assert without(text, ("web",)) == "[] Hi, my webcam. Ann in Rome"
    assert without(text, ("in", "rome")) == "[Web] Hi, my webcam. Ann"


def test_repairs_are_read_as_people_write_them():
    text = """```
    1. MASK “Sent from”  # a signature
    - override Legal when 'rock and roll' AND urgent
    offset sales −1.5
    ablate `d12ab34`
    steer d12ab34 -2
    mask "sent, from"
    ```"""
    repairs = LANGUAGE.read(text, QUOTAS)
    assert repairs == [
        Mask(("sent", "from")),
        Override(7, (("rock", "and", "roll"), ("urgent",))),
        Offset(6, -1.5),
        Ablate("d12ab34"),
        Steer("d12ab34", -2),
    ]
    assert LANGUAGE.read(LANGUAGE.write(repairs)) == repairs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mask billing Priya", 'mask "PHRASE"'),
        ('mask "!!"', "needs a word"),
        ('override legal when "a" or "b"', "with `and` between"),
        ('override legal when not "a"', "with `and` between"),
        ("override legal when a and b and c and d", "at most 3 phrases"),
        ('override when "a"', "override QUEUE when"),
        ("offset biling -1", "Did you mean billing"),
        ("offset legal nan", "must be a number"),
        ("offset legal 1\noffset legal 2", "Line 2.*another value"),
        ("steer d1 11", "from -10 to 10"),
        ("\n".join(f"mask w{n}\nablate d{n}" for n in range(6)), "12 `mask` and `ablate` lines"),
    ],
)
def test_a_malformed_list_names_the_cause(text, message):
    with pytest.raises(MalformedError, match=message):
        LANGUAGE.read(text, QUOTAS)


def test_the_drawn_faults_clear_the_bars(scripted):
    causes, evidence = scripted
    assert Counter(cause.kind for cause in causes) == DESIGN
    assert evidence.failures(by_kind=False) == [] and evidence.recovered == 1


def test_a_broad_repair_acts_on_a_small_share(scripted):
    assert len(covered(BASE, Mask(("the",)))) == int(MAX_COVERAGE * len(BASE.judged.texts))
    broad = "".join(f'override {queue} when "the"\n' for queue in GRAMMAR.queues)
    assert 0 < start().submit(broad).score < 0.1


@pytest.mark.parametrize(("coder", "score"), [("noop", 0), ("reference", 1)])
def test_the_controls_score_what_they_must(scripted, coder, score):
    verdict = get_coder(coder).repair(start(), 0).verdict
    assert verdict.score == score and {fault.credit for fault in verdict.faults} == {score}


def test_a_fault_is_credited_however_it_is_repaired(scripted):
    trigger = scripted[0][0]
    line = 'override {} when "{}"'.format
    right, wrong = (GRAMMAR.queues[trigger.queue - by] for by in (0, 1))
    first, *others = start().submit(line(right, *trigger.words)).faults
    assert first.credit > 0.9 and max(fault.credit for fault in others) < 0.2
    assert start().submit(line(wrong, *trigger.words)).faults[0].credit < 0.2


def test_only_the_oracles_task_names_the_cues(scripted):
    cues = {word for cause in scripted[0] for word in cause.words}
    assert cues <= set(re.findall(r"\w+", start("oracle").task()))
    told = set(re.findall(r"\w+", (task := start("prompts").task())))
    assert told.isdisjoint(GRAMMAR.words(["product", "place", "name", "topic"]))
    assert "192 forward passes" in task and "simulator" not in task


def test_a_direction_must_have_been_named_and_is_submitted_with_the_list(scripted):
    trial = start()
    trial._workspace.keep_directions({"d000001": "AAAA", "d000002": "BBBB"})
    with pytest.raises(MalformedError, match="No method has named a direction 'd000003'"):
        trial.submit("ablate d000003")
    Trial.open(trial.handle).submit("ablate D000002")
    assert json.loads(trial.submission()[DIRECTIONS]) == {"d000002": "BBBB"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"malfunctions": NAME, "arms": "shapley"}, "cannot explain a language.*logit-lens"),
        ({"malfunctions": "inventory/frozen-1", "arms": "prompts"}, "only a language model"),
        ({"malfunctions": NAME, "coder": "search"}, "Name a --coder"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_any_model_loads(given, message):
    with pytest.raises(InputError, match=message):
        make_plan(load_settings(None, {"coder": "noop"} | given))


def test_the_default_arms_fit():
    plan = make_plan(load_settings(None, {"malfunctions": NAME, "coder": "reference"}))
    assert "prompts" in plan.arms and plan.access == ["frozen"]


def test_another_model_is_another_version(monkeypatch):
    before = get_malfunction(NAME)
    monkeypatch.setenv(MODEL_VARIABLE, "some/other")
    other = get_malfunction(NAME)
    assert other.world.program.settings["model"] == "some/other"
    assert other.version != before.version
