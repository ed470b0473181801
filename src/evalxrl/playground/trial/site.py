"""A server that has nothing but private links to trials."""

import socket
from collections.abc import Mapping
from contextlib import closing, suppress

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from evalxrl.playground.guard import POLICY, Guard
from evalxrl.playground.pages import STATIC, trial_page
from evalxrl.playground.server import serve
from evalxrl.playground.trial.desk import PRIVATE, Desk
from evalxrl.playground.trial.visit import Visit

NO_SUCH_LINK = "No trial has this address. Open the whole link that you were given."


def serve_visits(
    visits: Mapping[str, Visit], listener: socket.socket, host: str, public_url: str = ""
) -> None:
    """Each at `/TOKEN`, until Ctrl+C."""

    async def page(request: Request) -> Response:
        if request.path_params.get("token") not in visits:
            return PlainTextResponse(NO_SUCH_LINK, 404)
        return HTMLResponse(trial_page(), headers={"Content-Security-Policy": POLICY, **PRIVATE})

    with closing(Desk(visits)) as desk, suppress(KeyboardInterrupt):
        routes = [
            Route("/api/trial/{token}/{verb}", desk.answer, methods=["POST"]),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route("/{token:path}", page),
        ]
        guard = Middleware(Guard, host=host, public_url=public_url)
        serve(listener, Starlette(routes=routes, middleware=[guard]))
