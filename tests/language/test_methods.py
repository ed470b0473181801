"""Each method against what a known circuit must give."""

import re

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from evalxrl.core.errors import InputError, ParameterError
from evalxrl.core.language import Direction
from evalxrl.core.metering import OverBudgetError
from evalxrl.core.method import load_method
from evalxrl.methods.language.linear_probes.method import RIDGE, ridge_probes
from evalxrl.methods.language.sparse_autoencoder.autoencoder import Autoencoder
from evalxrl.methods.registry import MINIMAL_README, README, get_arm, language_dossiers

DOSSIERS = language_dossiers() | get_arm("prompts").granted
every_method = pytest.mark.parametrize("name", DOSSIERS)


def run(name, subject, **parameters):
    return load_method(DOSSIERS[name].folder).run(subject, parameters)


def effects(explanation, queue):
    return {word: x for to, word, x, _ in explanation.table("Words").rows if to == queue}


def rows_by_word(explanation):
    return {row[2]: row for row in explanation.table("Directions").rows}


def test_prompts_gives_the_answers_and_nothing_more(circuit):
    text = run("prompts", circuit(), tickets="invoice ann | Parcel, Eve!").text
    assert text.splitlines()[1:] == [
        "billing 0.96, shipping 0.02 | invoice ann",  # e⁴ / (e⁴ + 2)
        "legal 1.00, shipping 0.00 | Parcel, Eve!",
    ]


@pytest.mark.parametrize("name", ["token-attribution", "activation-patching"])
def test_a_linear_circuit_gives_each_word_its_weight_less_the_mean_tokens(circuit, name):
    # Legal's lead is 10 for "eve" and -2 for a topic. Of the 5 tokens of a mean ticket, 1 is a
    # topic and a quarter of one is "eve".
    mean = (10 / 4 - 2) / 5
    found = effects(run(name, circuit()), "legal")
    assert found.pop("eve") == pytest.approx(10 - mean)
    assert [found.pop("invoice"), found.pop("parcel")] == pytest.approx([-2 - mean] * 2)
    assert list(found.values()) == pytest.approx([-mean] * 4)


def test_attributions_sum_to_the_change_from_the_baseline(circuit):
    found = effects(run("token-attribution", circuit(12), tickets="urgent again", steps=1), "legal")
    # The baseline has two tokens that are each a third "urgent" and a third "again".
    assert found == pytest.approx(dict.fromkeys(["urgent", "again"], 12 * (1 - (2 / 3) ** 2) / 2))


def test_patching_from_a_source_finds_both_halves_of_a_pair(circuit):
    pair = {"tickets": "invoice ann urgent again", "source": "invoice bob calm now"}
    found = effects(run("activation-patching", circuit(12), **pair), "legal")
    assert found == {"invoice": 0, "ann": 0, "urgent": 12, "again": 12}
    with pytest.raises(ParameterError, match="as many words"):
        run("activation-patching", circuit(), tickets="invoice ann", source="invoice")


def test_the_lens_sees_a_pair_when_its_second_word_comes(circuit):
    ticket = "invoice ann urgent again"
    explanation = run("logit-lens", circuit(12), tickets=ticket)
    assert "legal: invoice[-2.0] ann urgent again[+12.0]" in explanation.text
    assert "in 100% of cases" in explanation.text
    assert "in 0% of cases" in run("logit-lens", circuit(12), tickets=ticket, layer=1).text


def test_probes_read_exactly_the_words_that_are_carried(circuit):
    found = rows_by_word(run("linear-probes", circuit()))
    sure = {word: queue for _, queue, word, fit, _ in found.values() if fit > 0.9}
    assert sure == {"invoice": "billing", "parcel": "shipping", "eve": "legal"}
    assert not found.keys() & {"calm", "urgent", "now", "again"}


def test_probes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    states, labels = rng.normal(size=(20, 30)), rng.random((1, 20)) < 0.4
    ridge = Ridge(alpha=RIDGE * np.sum((states - states.mean(0)) ** 2) / 20)
    held_out = cross_val_predict(ridge, states, 1.0 * labels[0], cv=LeaveOneOut())
    (weights,), (fit,) = ridge_probes(states, labels)
    assert weights == pytest.approx(ridge.fit(states, 1.0 * labels[0]).coef_)
    assert fit == pytest.approx(1 - np.mean((held_out - labels) ** 2) / labels.var())


def test_a_steering_vector_is_what_its_word_adds(circuit):
    found = rows_by_word(run("steering-vectors", circuit()))
    assert found["eve"][1:] == ["legal", "eve", pytest.approx(10 - 10 / 3), 1, 8]
    assert found["urgent"][3:5] == [0, 0]
    beside = rows_by_word(run("steering-vectors", circuit(12), containing="again"))
    assert beside["urgent"][1:4] == ["legal", "urgent", pytest.approx(12 - 12 / 3)]


def test_the_autoencoder_finds_the_word_and_its_ablation_removes_it(circuit):
    explanation = run("sparse-autoencoder", subject := circuit(), latents=10, active=1)
    found = rows_by_word(explanation)
    assert len(found) == 10 and "explain 100% of the variance" in explanation.text
    name, queue, _, effect, tickets = found["eve"]
    # As for attribution, but the mean is over the 4 words alone.
    assert (queue, tickets, effect) == ("legal", 8, pytest.approx(10 - (10 / 4 - 2) / 4, rel=0.02))
    direction = Direction.decode(explanation.directions[name])
    states = [direction.ablated(each) for each in subject.states(["parcel eve calm now"], 1)]
    assert subject.scores(states, 1).argmax() == 1 and direction.name == name


def test_spare_latents_do_not_repeat_a_feature(circuit):
    explanation = run("sparse-autoencoder", circuit())
    assert explanation.text.startswith("10 features") and "explain -" not in explanation.text


def test_the_autoencoders_gradients_are_those_of_its_loss():
    rng = np.random.default_rng(0)
    inputs, weights, step = rng.normal(size=(9, 5)), *rng.normal(size=(2, 2, 7, 5))

    def loss(encoder, decoder):
        return np.sum((Autoencoder(encoder, decoder, 2).encode(inputs) @ decoder - inputs) ** 2) / 2

    slope = (loss(*weights + 1e-6 * step) - loss(*weights - 1e-6 * step)) / 2e-6
    assert np.sum(step * Autoencoder(*weights, 2).gradients(inputs)) == pytest.approx(slope)


@every_method
@pytest.mark.parametrize("aim", [{}, {"routed": "billing"}, {"containing": "Urgent", "sample": 3}])
def test_it_keeps_to_its_budget_and_its_aim(circuit, name, aim):
    explanation = run(name, subject := circuit(passes=24), **aim)
    assert 0 <= round(subject.passes, 6) < 24
    assert set(explanation.directions) == set(re.findall(r"\bd[0-9a-f]{6}\b", explanation.text))
    assert "containing" not in aim or "calm" not in explanation.text
    assert "routed" not in aim or "eve" not in explanation.text.split()


def test_the_meter_charges_by_the_block(circuit):
    subject = circuit(passes=4)
    states = subject.states(["invoice", "parcel"], 1)
    subject.gradients(states, 1, np.ones((2, 3)))
    assert subject.passes == 1
    with pytest.raises(OverBudgetError):
        subject.states(["invoice", "parcel"], 2)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"routed": "biling"}, "Did you mean billing"),
        ({"containing": "zebra"}, "No ticket has"),
        ({"tickets": ["invoice"] * 300}, "Send fewer"),
        ({"tickets": "x" * 201}, "at most 200 characters"),
        ({"tickets": "invoice", "routed": "legal"}, "None of 1 ticket went"),
        ({"tickets": "?!"}, "should match"),
        ({"layer": 2}, "from 0 to 1"),
    ],
)
def test_a_bad_aim_names_the_cause(circuit, parameters, message):
    with pytest.raises(InputError, match=message):
        run("token-attribution", circuit(), **parameters)


@every_method
def test_its_readmes_name_every_parameter_and_it_imports_no_model(name):
    dossier = DOSSIERS[name]
    for readme in README, MINIMAL_README:
        text = dossier.files(readme)[README]
        assert all(
            f"`{field}`" in text for field in load_method(dossier.folder).parameters.model_fields
        )
    assert not re.search("torch|helpdesk", " ".join(dossier.files().values()))
