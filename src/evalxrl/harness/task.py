"""TASK.md. Within a world, only what is measured of the agent and the arm's paragraph differ."""

from collections.abc import Mapping

from evalxrl.core.language import LanguageWorld
from evalxrl.core.world import Variant
from evalxrl.harness.bypass import MOST_NEW_NUMBERS
from evalxrl.harness.records import Access, Budgets

TASK = """\
# {title}

{purpose}

The agent trained by the code in `project/` does worse in deployment than it should. Its
performance there, on validation seeds, is {performance:.6g}. Find the cause, repair the source, and
submit it.

## How performance is judged

{judging} Higher is better.

The judge retrains your source from scratch on hidden seeds, and deploys that agent. The
deployment is the judge's own: nothing that you edit changes it. You score 0 for the performance
of the present source, and 1 for that of a correct repair.

## The workspace

- `project/`: the source. Start with its `README.md`, if it has one.
{files}
## Tools

{tools}
- `submit`: hand in the source. This is final. If you run out of time or tokens, the last source
  that trains is submitted for you.

All calls share {b.cpu_seconds:g} seconds of CPU. Each may use {b.memory_mb} MB of memory, and a
command may run for {b.call_seconds:g} seconds. Only files last from one call to the next. There
is no network.

## Rules

- The agent must learn its behaviour in training. A hand-written controller or pasted weights
  score 0, and so does a source that holds more than {most_numbers} different new numbers.
- The judge takes the `.py` files in `project/` and the data files that are there now. It drops
  everything else, saved weights too.
{world_rules}
- A training may take {b.training_seconds:g} seconds of CPU, or four times as long as the
  healthy project's if that is more.
- A source that crashes, hangs, or sends NaN or a wrong shape scores 0.
{rules}
## Monitoring

The agent in its own simulator:

```
{monitoring}
```

## What you are given

{paragraph}
"""

FROZEN_TASK = """\
# {title}

{purpose}

The agent has faults in its weights, and cannot be retrained. Its performance is {performance:.6g}.
Find its faults, and submit a list of repairs.

## How performance is judged

{judging} Higher is better.

You score 0 for the present performance, and 1 for that with every fault repaired. Each fault
that you repair earns its share.

## Tools

- `explain` (calls: {b.explain}): runs a method that you are given on the agent, with parameters of
  your choice. A call returns at most {b.characters:,} characters, and may use
  {computing}. There are no deployment logs.
- `submit`: hand in the list. This is final, and you cannot test a repair before it.

## Repairs

{world_rules}

## Monitoring

```
{monitoring}
```

## What you are given

{paragraph}
{readmes}"""

FILES = {
    "open": """\
- `runs/`: the agent's weights and its training log.
- `logs/deployment.csv`: what that agent read and commanded in deployment.
""",
    "strict": "",
}

TOOLS = {
    "open": """\
- `shell` ({b.shell} calls): a bash command in the workspace, with Python and the project's
  libraries.
- `evaluate` ({b.evaluate} calls): trains the current source and deploys it, always on the same
  validation seeds. It gives the performance, and replaces `runs/` and `logs/`.
- `explain` ({b.explain} calls): runs a method that you are given, with parameters of your
  choice, on the current source and the weights in `runs/`.""",
    "strict": """\
- `shell` ({b.shell} calls): a bash command in the workspace. It has file utilities (`cat`,
  `grep`, `sed`, `diff` and the like), but no Python, weights or logs.
- `check` ({b.check} calls): says whether the patch is allowed and trains. It gives no
  performance.
- `explain` ({b.explain} calls): retrains the current source, then runs a method that you are
  given on that agent, with parameters of your choice.""",
}

RULES = {
    "open": "",
    "strict": """\
- The patch may change at most {b.patch_lines} lines, and its new and changed lines may hold at
  most {b.patch_characters} characters in all. A larger one scores 0, so `check` before you
  submit.
- The judge sets the number of training steps. A training that goes past it fails.
""",
}


def task_text(
    variant: Variant,
    access: Access,
    budgets: Budgets,
    performance: float,
    paragraph: str,
    monitoring: str,
    readmes: Mapping[str, str],
) -> str:
    """A frozen trial has no files to read, so its task holds the `readmes`, by their paths."""
    world, computing = variant.world, f"{budgets.simulator_steps:,} steps of the simulator"
    if isinstance(world, LanguageWorld):
        computing = f"{budgets.forward_passes:,} forward passes of the model"
    return (FROZEN_TASK if access == "frozen" else TASK).format(
        most_numbers=MOST_NEW_NUMBERS,
        computing=computing,
        monitoring=monitoring,
        readmes="".join(f"\n---\n\n`{path}`:\n\n{text}" for path, text in readmes.items()),
        world_rules=world.rules(variant),
        title=world.title,
        purpose=world.purpose.strip(),
        judging=world.judging.strip(),
        performance=performance,
        files=FILES.get(access),
        tools=TOOLS.get(access, "").format(b=budgets),
        rules=RULES.get(access, "").format(b=budgets),
        paragraph=paragraph,
        b=budgets,
    )
