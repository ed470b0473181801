"""From a seed to a certified instance. It trains on, then redraws, until the bars hold."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from evalxrl.core.errors import UnavailableError
from evalxrl.core.language import States
from evalxrl.worlds.frozen.certification import Evidence
from evalxrl.worlds.language.base import Base
from evalxrl.worlds.language.causes import Cause, draw_causes, planted, resized
from evalxrl.worlds.language.certification import measure
from evalxrl.worlds.language.repaired import Router
from evalxrl.worlds.language.storage import Instance
from evalxrl.worlds.language.tickets import Tickets
from evalxrl.worlds.language.tuning import tune

DRAWS, SEARCHED_FOR_PAIRS = 3, 13_000
ROUNDS = ((22_000, 3e-3), (6_000, 1e-3), (6_000, 1e-3))
"""The examples and the learning rate of each training on one draw."""


def generate(base: Base, seed: int) -> Instance:
    rng = np.random.default_rng(seed)
    for _ in range(DRAWS):
        causes, adapter = draw_causes(base, rng), base.healthy.adapter
        tickets, states, healthy_scores = _training_set(base, causes, rng)
        targets = planted(causes, tickets, healthy_scores)
        priorities = (targets.argmax(1) != tickets.queues).astype(float)
        for examples, learning_rate in ROUNDS:
            with base.model(adapter) as model:
                tune(model, states, targets, priorities, examples, rng, learning_rate)
                router = Router(base, adapter := model.adapter)
            evidence = measure(router, [c.kind for c in causes], [c.repair for c in causes])
            if not (failures := evidence.failures(by_kind=False)):
                return _instance(router, causes, evidence)
            scores = router.scores(base.judged.texts)
            causes = [c if c.words else resized(base, c, causes, scores) for c in causes]
            targets = planted(causes, tickets, healthy_scores)
    raise UnavailableError(
        f"{base.model_name} did not learn {len(causes)} faults cleanly. In the last try, "
        f"{'; '.join(failures)}. Use another number, or another model."
    )


def _training_set(
    base: Base, causes: Sequence[Cause], rng: np.random.Generator
) -> tuple[Tickets, States, np.ndarray]:
    """The shared tickets and more that hold a pair, with their states and healthy scores. From the
    shared ones alone, the adapter learns a pair's tickets by heart."""
    pool = base.grammar.draw(SEARCHED_FOR_PAIRS, int(rng.integers(2**31)))
    rows = np.any([cause.acts_on(pool) for cause in causes if cause.kind == "pair"], axis=0)
    texts = list(compress(pool.texts, rows))
    with base.model(base.healthy.adapter) as model:
        states = model.advance(model.embed(texts), 0, model.lowest_tuned)
        scores = model.scores(states, model.lowest_tuned)
    return (
        Tickets(base.training.texts + texts, np.append(base.training.queues, pool.queues[rows])),
        [*base.untuned_states(base.training), *states],
        np.vstack([base.healthy.training_scores, scores]),
    )


def _instance(router: Router, causes: Sequence[Cause], evidence: Evidence) -> Instance:
    language = router.base.language
    faults = evidence.faults(
        [cause.description(language.queues) for cause in causes],
        [language.write([cause.repair]) for cause in causes],
    )
    return Instance(
        router.adapter,
        texts=list(router.known),
        scores=np.array(list(router.known.values())),
        faults=faults,
        blind_repairs={name: language.write(each) for name, each in evidence.blind_repairs.items()},  # type: ignore[arg-type]
        certificate=evidence.certificate,
    )
