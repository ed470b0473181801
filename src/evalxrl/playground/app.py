"""The routes. Work is done in slices on the event loop: threads would only fight for the GIL."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    ExitStack,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from functools import cache
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from evalxrl.playground.challenge import judge
from evalxrl.playground.chapters import Slider
from evalxrl.playground.guard import POLICY, Guard, read_body
from evalxrl.playground.pages import STATIC, live_page, recorded_page
from evalxrl.playground.run import Run
from evalxrl.playground.scene import Scene, SceneError, read_scene, whole_number
from evalxrl.playground.verdict import Work, bands, verdict

if TYPE_CHECKING:
    from evalxrl.playground.trial.debugger import Debugger

MAX_REQUEST_BYTES = 4096
MAX_RUNS = 300
FRAME_ROUNDS = 100
"""More rounds than this at once are a long job, and not a frame of an animation."""


def create_app(host: str) -> Starlette:
    routes = [
        Route("/", _page),
        Route("/api/status", _status),
        Route("/api/trial", _new_visit, methods=["POST"]),
        Route("/api/trial/{token}/{verb}", _visit, methods=["POST"]),
        Route("/api/{question}", _answer, methods=["POST"]),
        WebSocketRoute("/api/run", _run),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(Guard, host=host)], lifespan=_lifespan)
    app.state.runs, app.state.turn = set(), asyncio.Lock()
    return app


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    """The last chapter needs the whole harness, which is loaded only if somebody begins it."""
    with ExitStack() as stack:

        @cache
        def debugger() -> "Debugger":
            from evalxrl.playground.trial.debugger import Debugger

            return stack.enter_context(closing(Debugger()))

        app.state.debugger = debugger
        yield


async def _new_visit(request: Request) -> Response:
    return JSONResponse({"token": request.app.state.debugger().new_visit()})


async def _visit(request: Request) -> Response:
    return await request.app.state.debugger().desk.answer(request)


async def _page(request: Request) -> Response:
    return HTMLResponse(live_page(), headers={"Content-Security-Policy": POLICY})


async def _status(request: Request) -> Response:
    return JSONResponse({"runs": len(request.app.state.runs)})


async def _answer(request: Request) -> Response:
    """A refused scene is an answer like any other, which the page shows in place."""
    try:
        asked = _parsed(await _body(request))
        scene = read_scene(asked)
        if (question := request.path_params["question"]) == "verdict":
            return JSONResponse(verdict(scene))
        job = _job(question, scene, asked)
        return JSONResponse(await _finish(job, request.app.state.turn, request.is_disconnected))
    except SceneError as error:
        return JSONResponse(error.document, 400 if error.code == "request" else 200)
    except ClientDisconnect:
        return Response(status_code=204)


def _job(question: str, scene: Scene, asked: dict[str, Any]) -> Work:
    if question == "bands":
        return bands(scene, asked.get("slider"))
    if question == "score":
        return judge(scene)
    if question == "recording":
        return recorded_page(scene, "pt" if asked.get("language") == "pt" else "en")
    raise SceneError("request")


async def _run(socket: WebSocket) -> None:
    """The first message is a scene, and each later one a number of rounds to learn for.

    Nothing is computed unasked, and the run lives no longer than its socket.
    """
    runs = socket.app.state.runs
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            scene = read_scene(await _message(socket))
            if len(runs) >= MAX_RUNS:
                raise SceneError("busy")
            runs.add(id(socket))
            run = Run(scene)
            await socket.send_json(run.opening())
            while True:
                rounds = whole_number("round", await _message(socket), Slider(1, run.rounds, 1))
                turn = socket.app.state.turn if rounds > FRAME_ROUNDS else nullcontext()
                await socket.send_json(await _finish(run.advance(rounds), turn))
        except SceneError as error:
            await socket.send_json(error.document)
            await socket.close()
        finally:
            runs.discard(id(socket))


async def _finish(
    work: Work,
    turn: AbstractAsyncContextManager[None],
    is_abandoned: Callable[[], Awaitable[bool]] | None = None,
) -> Any:
    """Long jobs take turns, so that however many there are, a frame waits for one slice only."""
    while True:
        async with turn:
            try:
                next(work)
            except StopIteration as end:
                return end.value
            await asyncio.sleep(0)
        if is_abandoned and await is_abandoned():
            raise ClientDisconnect


async def _body(request: Request) -> bytes:
    if (body := await read_body(request, MAX_REQUEST_BYTES)) is None:
        raise SceneError("too_long", bytes=MAX_REQUEST_BYTES)
    return body


async def _message(socket: WebSocket) -> Any:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return _parsed(message.get("text") or "")


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SceneError("request") from error
