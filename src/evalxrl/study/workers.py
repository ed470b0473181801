"""Where a study's trials run, and how many at once."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from loky import cpu_count

from evalxrl.coders.external import is_external
from evalxrl.coders.registry import is_model
from evalxrl.core.errors import InputError
from evalxrl.core.extras import missing_extra
from evalxrl.core.pool import LocalPool
from evalxrl.llm.host import Account
from evalxrl.study.plan import Plan

WAITING = 8
"""Trials of a model in flight, unless there are more cores. Each is a process of its own."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    slots: Callable[[], int]
    account: Account
    """As a worker reaches it."""


def count_jobs(jobs: int | None, plan: Plan | None = None) -> int:
    """`jobs` if given. Otherwise one per core, or more where a plan's trials wait on a model."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}. It must be at least 1.")
    waits = plan is not None and any(map(is_model, plan.coders))
    return jobs or max(cpu_count(), WAITING if waits else 1)


def check_placement(plan: Plan, jobs: int | None, where: Executor | str | None) -> None:
    count_jobs(jobs)
    if isinstance(where, str) and any(map(is_external, plan.coders)):
        raise InputError(
            "An outside coder's trials must be on this machine. Leave out --scheduler."
        )


@contextmanager
def open_workers(
    plan: Plan, account: Account, jobs: int | None, where: Executor | str | None
) -> Iterator[Workers]:
    """`where` is a Dask scheduler's address, an executor on this machine, or None for our own."""
    slots = partial(count_jobs, jobs, plan)
    if where is None:
        with LocalPool() as pool:
            yield Workers(pool, slots, account)
    elif isinstance(where, str):
        try:
            from evalxrl.study.cluster import connect
        except ImportError as error:
            raise missing_extra("cluster", "--scheduler", error) from error
        with connect(where, account) as cluster:
            # With `jobs` too the scheduler is asked, which is how its loss is noticed.
            yield Workers(
                cluster.executor, lambda: min(cluster.threads(), jobs or plan.size), cluster.account
            )
    else:
        yield Workers(where, slots, account)
