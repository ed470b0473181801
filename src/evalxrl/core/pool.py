"""Worker processes on this machine, behind the `Executor` interface that clusters also offer."""

import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from typing import Any

import psutil
from loky import ProcessPoolExecutor

Progress = Callable[[int, int], None]
"""Called with the number done and the total."""
# Tasks are the parallelism. Threads inside one would only fight over the same cores.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class LocalPool(Executor):
    """Starts a process for each task in flight, and reuses it. The caller bounds their number.

    An ordinary pool fails every task when one worker dies; here a death costs one task only.
    Loky's workers, unlike the standard library's, start from a notebook or an unguarded script.
    """

    def __init__(self) -> None:
        self._workers: dict[ProcessPoolExecutor, Future] = {}

    def submit(self, function: Callable, /, *args: Any, **kwargs: Any) -> Future:
        for worker in [worker for worker, last in self._workers.items() if last.done()]:
            try:
                self._workers[worker] = worker.submit(function, *args, **kwargs)
                return self._workers[worker]
            except BrokenExecutor:
                del self._workers[worker]
                worker.shutdown()
        runner = psutil.Process().pid
        worker = ProcessPoolExecutor(1, initializer=_prepare, initargs=(runner,), env=ONE_THREAD)
        self._workers[worker] = worker.submit(function, *args, **kwargs)
        return self._workers[worker]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Work still in flight is killed: nobody is left to record it."""
        for worker, last in self._workers.items():
            worker.shutdown(wait, kill_workers=not last.done())

    def each(
        self, work: Callable, items: Sequence, jobs: int, progress: Progress = lambda *_: None
    ) -> list:
        """The results of `work`, in order, from `jobs` processes. The first error is raised."""
        futures: list[Future] = []
        running: set[Future] = set()
        while running or len(futures) < len(items):
            while len(running) < jobs and len(futures) < len(items):
                futures.append(self.submit(work, items[len(futures)]))
                running.add(futures[-1])
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                future.result()
            progress(len(futures) - len(running), len(items))
        return [future.result() for future in futures]


def each_of(work: Callable, items: Sequence, jobs: int, progress: Progress) -> list:
    """As `LocalPool.each`, in a pool that the first error ends."""
    with LocalPool() as pool:
        return pool.each(work, items, jobs, progress)


def _prepare(runner: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the runner's to handle.
    threading.Thread(target=_end_with, args=(runner,), daemon=True).start()


def _end_with(runner: int) -> None:
    """A worker whose runner was killed must not go on spending CPU and money."""
    worker, tick = psutil.Process(), threading.Event()
    while (parent := worker.parent()) and parent.pid == runner:
        tick.wait(0.25)
    for process in (*worker.children(recursive=True), worker):
        with suppress(psutil.NoSuchProcess):
            process.kill()
