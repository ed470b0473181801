"""The environment checks on their own."""

from collections.abc import Iterator

from evalxrl.adapters.gym.environment import GymEnvironment
from evalxrl.core.finding import Finding
from evalxrl.core.subject import Act
from evalxrl.diagnosis.environment import CHECKS
from evalxrl.diagnosis.environment.sample import Sample


def check_honesty(
    environment: GymEnvironment, seed: int = 0, act: Act | None = None
) -> Iterator[Finding]:
    """`act` is a policy on batches. Some faults show only after competent play."""
    control = (lambda seen, _: act(seen)) if act else None
    sample = Sample.drawn(environment, seed, control, environment.finite_mdp)
    return (found for check in CHECKS for found in check.run(sample))
