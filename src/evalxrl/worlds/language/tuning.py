"""Fine-tuning the adapter toward given scores, from the cached states below it."""

from typing import TYPE_CHECKING

import numpy as np

from evalxrl.core.language import States

if TYPE_CHECKING:
    from evalxrl.adapters.language import Transformer

BATCH, STAGE = 16, 2000
LEARNING_RATE, WARM_UP_STEPS = 3e-3, 20
TEMPERATURE = 1.5
"""Above 1, so that the margins are learned as well as the answers."""


def tune(
    model: "Transformer",
    states: States,
    targets: np.ndarray,
    priorities: np.ndarray,
    examples: int,
    rng: np.random.Generator,
    learning_rate: float = LEARNING_RATE,
) -> None:
    """Distillation (Hinton et al. 2015): Adam on KL(target ‖ model), both at a temperature.

    `targets` is `(ticket, queue)`. Rare faults are slow to learn, so in each stage half of the
    examples are drawn by `priorities`, which this updates to each ticket's latest loss.
    """
    import torch

    from evalxrl.adapters.language import batches

    parameters, seen, steps = list(model.parameters.values()), 0, 0
    optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.98), fused=True)
    wanted = torch.tensor(targets / TEMPERATURE).float().to(parameters[0].device).softmax(1)
    while seen < examples:
        chances = priorities + priorities.mean() + 1e-9
        drawn = rng.choice(len(states), min(STAGE, examples - seen), p=chances / chances.sum())
        stage = list(batches(states, drawn.tolist(), BATCH))
        for rows in (stage[index] for index in rng.permutation(len(stage))):
            steps += 1
            warm_up, decay = steps / WARM_UP_STEPS, 2 * (1 - seen / examples)
            optimizer.param_groups[0]["lr"] = learning_rate * min(warm_up, 1, decay)
            seen += len(rows)
            batch = model.tensor(np.stack([states[row] for row in rows]))
            given = (model.logits(batch, model.lowest_tuned) / TEMPERATURE).log_softmax(1)
            losses = torch.nn.functional.kl_div(given, wanted[rows], reduction="none").sum(1)
            optimizer.zero_grad()
            (losses.sum() / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            priorities[rows] = losses.detach().clamp(min=0).cpu().numpy()
