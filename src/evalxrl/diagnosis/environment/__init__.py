"""Whether `reset` and `step` keep Gymnasium's contract.

Each check is a function of a `Sample` of episodes, under `sample.environment_check`. Its witness
holds the episodes that it needed, so replaying is running the same check on them again.
"""

from evalxrl.diagnosis.check import discover

CHECKS = discover(__name__)
