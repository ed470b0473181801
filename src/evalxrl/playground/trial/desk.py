"""Answers the page's requests. A link's token is all that selects a visit."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from loky import cpu_count
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from evalxrl.core.pool import LocalPool
from evalxrl.core.world import MalformedError
from evalxrl.playground.guard import read_body
from evalxrl.playground.trial import work
from evalxrl.playground.trial.visit import Document, Visit, save_draft

MAX_REQUEST_BYTES = 100_000
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
EXPLAINING = "explain"
LONGEST_WAIT = 0.7
"""Seconds, after which the page asks again. A server that is stopped gives a request one."""


class Asked(BaseModel):
    position: int = 0
    """How many trials the page believes to have begun. A stale tab must not act on a later one."""
    calls: int = 0
    """How many calls it has seen. A request that is sent again must not spend another."""
    method: str = ""
    parameters: dict[str, str] = {}
    repairs: str = ""


@dataclass
class _Activity:
    """What is going on for one visit."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    jobs: dict[str, asyncio.Task] = field(default_factory=dict)
    failed: bool = False


class Desk:
    """No request but `wait` waits for a job, and a job goes on if its page is closed."""

    def __init__(self, visits: Mapping[str, Visit]) -> None:
        self.visits, self.activities = visits, defaultdict[str, _Activity](_Activity)
        self._pool, self._cores = LocalPool(), asyncio.Semaphore(cpu_count())

    def close(self) -> None:
        self._pool.shutdown()

    async def answer(self, request: Request) -> Response:
        """A refusal is an answer like any other, which the page shows in place."""
        token, verb = request.path_params["token"], request.path_params["verb"]
        if token not in self.visits:
            return _refusal("unknown")
        try:
            if (body := await read_body(request, MAX_REQUEST_BYTES)) is None:
                return _refusal("too_long")
            asked = Asked.model_validate_json(body)
        except (ValidationError, ClientDisconnect):
            return _refusal("request", 400)
        visit, activity = self.visits[token], self.activities[token]
        if verb == "wait" and activity.jobs:
            jobs, first = activity.jobs.values(), asyncio.FIRST_COMPLETED
            done, _ = await asyncio.wait(jobs, timeout=LONGEST_WAIT, return_when=first)
            if not done:
                return JSONResponse({"waiting": True}, headers=PRIVATE)
        try:
            async with activity.turn:
                return JSONResponse(await self._act(verb, asked, visit, activity), headers=PRIVATE)
        except MalformedError as error:
            return _refusal("malformed", text=str(error))
        except Exception:
            _log_failure()
            return _refusal("failed")

    async def _act(self, verb: str, asked: Asked, visit: Visit, activity: _Activity) -> Document:
        """What cannot be done now is left undone, and the state tells the page how things stand."""
        trial, is_free = visit.current, EXPLAINING not in activity.jobs
        match verb if asked.position == len(visit.trials) else "state":
            case "check" if trial:
                return {"problems": await run_in_threadpool(save_draft, trial, asked.repairs)}
            case "explain" if trial and is_free and asked.calls == len(trial.ledger()):
                job = partial(work.explain, trial.folder, asked.method, asked.parameters)
                self._start(activity, EXPLAINING, job)
            case "submit" if trial and is_free:
                await run_in_threadpool(trial.hand_in, asked.repairs)
            case "begin" if not trial and not visit.is_over:
                await run_in_threadpool(visit.begin, asked.method)
        for each in visit.unjudged():
            if each.handle not in activity.jobs:
                self._start(activity, each.handle, visit.judging(each))
        # Read first: a job that ends meanwhile then costs one more `wait`, and is not missed.
        explaining, failed, activity.failed = EXPLAINING in activity.jobs, activity.failed, False
        state = await run_in_threadpool(visit.state)
        return {**state, "explaining": explaining, "failed": failed}

    def _start(self, activity: _Activity, name: str, job: Callable[[], None]) -> None:
        async def run() -> None:
            try:
                async with self._cores:
                    await asyncio.wrap_future(self._pool.submit(job))
            except Exception:
                _log_failure()
                activity.failed = True
            finally:
                del activity.jobs[name]

        activity.jobs[name] = asyncio.create_task(run())


def _refusal(code: str, status: int = 200, **details: str) -> Response:
    return JSONResponse({"error": {"code": code, **details}}, status, PRIVATE)


def _log_failure() -> None:
    """For the terminal alone, since the reason may name the instance or its faults."""
    logging.getLogger(__name__).exception("A request of the trial page failed.")
