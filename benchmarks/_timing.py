"""Shared by the benchmarks: fresh processes on one BLAS thread, and the median of their times."""

import os
import statistics
import subprocess
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled already.

EVALXRL = (sys.executable, "-m", "evalxrl")


def interleaved_seconds(works, repeats=5):
    """The median time of each function in the dict `works`, by name.

    They take turns (a, b, a, b, ...), so that a change in the machine's speed falls on all alike.
    """
    times = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(each) for name, each in times.items()}


def fresh_process(*command, **options):
    """A function that runs the command to its end."""
    arguments = list(map(str, command))
    return lambda: subprocess.run(arguments, check=True, capture_output=True, **options)


def median_seconds(work, repeats=5):
    return interleaved_seconds({"work": work}, repeats)["work"]


def command_seconds(*command, repeats=5, **options):
    return median_seconds(fresh_process(*command, **options), repeats)
