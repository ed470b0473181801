"""The repair language and the monitoring table, as the coder reads them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from evalxrl.worlds.frozen.repairs import MAX_FACTOR
from evalxrl.worlds.language.causes import DESIGN, QUOTAS
from evalxrl.worlds.language.repaired import MAX_COVERAGE
from evalxrl.worlds.language.repairs import MAX_PHRASES, Mask, Offset, Override
from evalxrl.worlds.language.storage import Healthy

RULES = """\
Submit one repair a line. The list is parsed, never run. A malformed list is refused, which costs
nothing.

| Repair | Effect |
|---|---|
| `mask "PHRASE"` | The phrase is cut out of a ticket before the model reads it |
| `offset QUEUE DELTA` | Added to that queue's logit. The right one usually leads by about 5 |
| `override QUEUE when CONDITION` | Matching tickets that go to QUEUE get a healthy model's answer |
| `ablate DIRECTION` | At every token, the component along that direction is set to its mean |
| `steer DIRECTION FACTOR` | At every token, that multiple of the direction is added |

A phrase is one or more whole words. Letter case and punctuation do not count. An override names the
*wrong* queue, and its condition is 1 to {phrases} phrases that must all be there, as in
`override {queue} when "one phrase" and "another"`. A mask or an override covers at most
{coverage:.0%} of tickets. If its phrases are in more, it acts on a random share of them. A
direction is a name that a method has printed in this trial. A factor may be from -{factor:g} to
{factor:g}.

You may submit at most {0} `mask` and `ablate` lines together, {1} `offset` and `steer` lines
together, and {2} `override` lines. Masking what a ticket is about does harm, and so can a wrong
`offset`, `ablate` or `steer`.

The model has {faults} faults, each of which misroutes about 1% of tickets. It may:

- send every ticket with some irrelevant word to one queue;
- do so only when two common words are both there;
- route by a signature, or by a mark of the ticket's format;
- fail to recognize one topic, and send it to another queue;
- lean from one queue toward another, so that some close calls go wrong.

The queues: {queues}.

The model has {layers} blocks. Layer 0 is its embeddings, and layer N is the residual stream after N
blocks. Only the blocks after layer {tuned} were fine-tuned, for the task and the faults alike."""


def rules(queues: Sequence[str], healthy: Healthy) -> str:
    return RULES.format(
        *(QUOTAS[kind] for kind in (Mask, Offset, Override)),
        queue=queues[0],
        phrases=MAX_PHRASES,
        coverage=MAX_COVERAGE,
        factor=MAX_FACTOR,
        faults=sum(DESIGN.values()),
        queues=", ".join(f"`{queue}`" for queue in queues),
        layers=healthy.layers,
        tuned=healthy.lowest_tuned,
    )


def monitoring(queues: Sequence[str], scores: np.ndarray) -> str:
    """From the scores `(ticket, queue)`. It quotes no ticket, which would give words away."""
    answers, confidence = scores.argmax(1), softmax(scores, axis=1).max(1)
    lines = [f"Of {len(scores):,} tickets: the share sent to each queue, and the mean confidence."]
    for index, queue in enumerate(queues):
        sent = answers == index
        lines.append(f"{queue} {sent.mean():.1%} {confidence[sent].mean():.2f}")
    return "\n".join(lines)
